"""Send and store cookies. Supports `Request.cookies`, `cookiejar` and `dont_merge_cookies`."""

import logging
from collections.abc import Iterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.download.cookies import (
    Cookie,
    has_valid_prefix,
    merge_cookie_lines,
    parse_set_cookie,
)
from weightcrawl.download.network import get_network
from weightcrawl.scrapy_utils.meta_keys import COOKIE_HEADERS
from weightcrawl.urls.canonical import get_hostname
from weightcrawl.urls.policy import get_domain

logger = logging.getLogger(__name__)


class CookiesMiddleware:
    """Replaces Scrapy's cookies middleware, with jars that store bytes and have size limits."""

    def __init__(self, crawler: Crawler) -> None:
        self._network = get_network(crawler)
        self._is_debug_enabled = crawler.settings.getbool("COOKIES_DEBUG")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise NotConfigured without COOKIES_ENABLED."""
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        """Store `request.cookies`, and merge the jar's cookies into the header of `request`."""
        jars = self._network.cookie_jars
        meta = request.meta
        if not (jars or request.cookies) or not _uses_cookies(request):
            return
        jar = jars[meta.get("cookiejar")]
        jar.add_cookies(_parse_request_cookies(request))
        cookies = jar.get_cookies(request.url)
        if any(cookie.is_login for cookie in cookies) and not self._is_on_seed_domain(request):
            cookies = [cookie for cookie in cookies if not cookie.is_login]
        original_header = b"; ".join(request.headers.pop(b"Cookie", []))
        if original_header and COOKIE_HEADERS in meta:
            previous_original_header, previous_sent_header = meta[COOKIE_HEADERS]
            if original_header == previous_sent_header:  # a redirect or a retry has copied it
                original_header = previous_original_header
        header = b"; ".join(cookie.name_value_pair for cookie in cookies)
        if original_header:
            header = merge_cookie_lines(original_header, header)
        if header:
            request.headers[b"Cookie"] = header
            meta[COOKIE_HEADERS] = original_header, header
            self._log_cookies("Sending cookies to %s: %s", request, cookies)

    def process_response(self, request: Request, response: Response) -> Response:
        """Store the valid cookies of `response` in the jar of `request`, and return `response`."""
        if (lines := response.headers.getlist(b"Set-Cookie")) and _uses_cookies(request):
            parsed = (parse_set_cookie(line, request.url) for line in lines)
            cookies = [
                cookie for cookie in parsed if cookie and has_valid_prefix(cookie, request.url)
            ]
            self._network.cookie_jars[request.meta.get("cookiejar")].add_cookies(cookies)
            self._log_cookies("Received cookies from %s: %s", response, cookies)
        return response

    def _is_on_seed_domain(self, request: Request) -> bool:
        """Return whether `request` is for the registrable domain of its seed.

        A browser's cookie file also has sessions of other sites, which a link must not use.
        """
        origin = self._network.get_provenance(request).seed_origin
        host = get_hostname(request.url)
        seed_host = origin and get_hostname(origin)
        return bool(seed_host) and (host == seed_host or get_domain(host) == get_domain(seed_host))

    def _log_cookies(self, message: str, subject: object, cookies: list[Cookie]) -> None:
        if self._is_debug_enabled:  # log only the names, since the values are secrets
            logger.debug(
                message, subject, [cookie.name.decode(errors="replace") for cookie in cookies]
            )


def _uses_cookies(request: Request) -> bool:
    return request.url.startswith("http") and not request.meta.get("dont_merge_cookies")


def _parse_request_cookies(request: Request) -> Iterator[Cookie]:
    request_cookies: Any = request.cookies
    if isinstance(request_cookies, dict):
        request_cookies = [
            {"name": name, "value": value} for name, value in request_cookies.items()
        ]
    for fields in request_cookies:
        if fields.get("name") is None or fields.get("value") is None:
            logger.warning("Ignoring a cookie of %s: its name or value is missing", request)
            continue
        parts = {
            key: value if isinstance(value, bytes) else str(value).encode()
            for key, value in fields.items()
        }
        line = parts["name"] + b"=" + parts["value"]
        line += b"".join(
            b"; %b=%b" % (key.encode(), parts[key]) for key in ("domain", "path") if fields.get(key)
        )
        if cookie := parse_set_cookie(line, request.url):
            yield cookie._replace(is_secure=fields.get("secure", request.url.startswith("https:")))
