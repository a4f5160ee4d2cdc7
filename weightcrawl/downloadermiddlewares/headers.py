"""Add DEFAULT_REQUEST_HEADERS and a seed's login. Send secrets only to the seed's site."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers
from scrapy.utils.python import to_bytes, without_none_values

from weightcrawl.core.auth import NON_SECRET_HEADERS
from weightcrawl.download.cookies import merge_cookie_lines
from weightcrawl.download.network import Network, get_network
from weightcrawl.downloadermiddlewares.compression import ACCEPT_ENCODING
from weightcrawl.urls.canonical import get_site
from weightcrawl.worker.context import get_context


class HeadersMiddleware:
    """Adds `headers` and `logins` to requests. It runs late, to merge its cookies with the jar's.

    `fallbacks` are the values that earlier middlewares give to absent headers, by name in lower
    case. As in Scrapy, `headers` take precedence over those.
    """

    def __init__(
        self,
        headers: Headers,
        logins: Mapping[str, str],
        network: Network,
        fallbacks: Mapping[bytes, bytes],
    ) -> None:
        self._overridden_fallbacks = [
            (name, value) for name, value in fallbacks.items() if name in headers
        ]
        self._public_headers = [
            pair for pair in headers.items() if pair[0].lower() in NON_SECRET_HEADERS
        ]
        self._secret_headers = [
            pair for pair in headers.items() if pair[0].lower() not in NON_SECRET_HEADERS
        ]
        self._logins = logins
        self._network = network

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware from the settings and the seeds' logins of `crawler`."""
        headers = Headers(without_none_values(crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")))
        context = get_context(crawler)
        fallbacks = {
            b"user-agent": to_bytes(crawler.settings["USER_AGENT"] or ""),
            b"accept-encoding": ACCEPT_ENCODING,
        }
        return cls(
            headers, context.seeds.logins if context else {}, get_network(crawler), fallbacks
        )

    def process_request(self, request: Request) -> None:
        """Add the default headers to `request`. Off the seed's site, remove the secret ones."""
        for name, fallback in self._overridden_fallbacks:
            if request.headers.get(name) == fallback:
                del request.headers[name]
        for name, values in self._public_headers:
            request.headers.setdefault(name, values)
        if not (self._secret_headers or self._logins):
            return
        seed_origin = self._network.get_provenance(request).seed_origin
        secret_headers = list(self._secret_headers)
        if login := self._logins.get(seed_origin):
            secret_headers.append((b"Authorization", [b"Basic " + b64encode(login.encode())]))
        is_downgrade = seed_origin.startswith("https:") and not request.url.startswith("https:")
        is_seed_site = (
            bool(seed_origin)
            and get_site(request.url) == get_site(seed_origin)
            and not is_downgrade
        )
        for name, values in secret_headers:
            current_values = request.headers.getlist(name)
            if not is_seed_site:
                if current_values == values:  # a redirect has copied it
                    del request.headers[name]
            elif current_values and current_values != values and name.lower() == b"cookie":
                # The cookies that the site has set take precedence.
                request.headers[name] = merge_cookie_lines(*values, *current_values)
            else:
                request.headers.setdefault(name, values)
