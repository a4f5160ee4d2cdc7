"""Scrapy's HTTP cache, without secrets and without incomplete bodies."""

from hashlib import sha256
from typing import Any

from scrapy import Request, Spider
from scrapy.downloadermiddlewares import httpcache
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.statscollectors import StatsCollector

from weightcrawl.core.auth import NON_SECRET_HEADERS
from weightcrawl.download.redirects import REDIRECT_STATUSES
from weightcrawl.download.responses import is_complete
from weightcrawl.scrapy_utils.meta_keys import LOGIN_GENERATION
from weightcrawl.scrapy_utils.original_url import get_original_url, remove_added_parameters


class HttpCacheMiddleware(httpcache.HttpCacheMiddleware):
    """Scrapy's middleware, with its storage wrapped in `RedactingCacheStorage`."""

    def __init__(self, settings: Settings, stats: StatsCollector) -> None:
        super().__init__(settings, stats)
        self.storage = RedactingCacheStorage(self.storage)


class RedactingCacheStorage:
    """Wraps `storage`, any HTTPCACHE_STORAGE, which would save all request and response headers."""

    def __init__(self, storage: Any) -> None:
        self._storage = storage

    def open_spider(self, spider: Spider) -> None:
        """Open the wrapped storage for `spider`."""
        self._storage.open_spider(spider)

    def close_spider(self, spider: Spider) -> None:
        """Close the wrapped storage for `spider`."""
        self._storage.close_spider(spider)

    def retrieve_response(self, spider: Spider, request: Request) -> Response | None:
        """Return the cached response to `request`, or None if it is absent or incomplete."""
        cache_request = _build_cache_request(request)
        response: Response | None = self._storage.retrieve_response(spider, cache_request)
        if response is None or not is_complete(response):
            return None
        request.meta.update(cache_request.meta)  # the storage adds `cache_timestamp`
        return response if response.url == request.url else response.replace(url=request.url)

    def store_response(self, spider: Spider, request: Request, response: Response) -> None:
        """Cache `response` to `request`, without cookies or the parameters that middlewares added.

        Skip an incomplete response, and a redirect that sets a cookie.
        """
        # Set-Cookie is not cached, so a cached redirect that sets a cookie would loop forever.
        is_cookie_redirect = 300 <= response.status < 400 and b"Set-Cookie" in response.headers
        if is_complete(response) and not is_cookie_redirect:
            cache_request = _build_cache_request(request)
            redacted = response.replace(url=cache_request.url, request=None)
            redacted.headers.pop(b"Set-Cookie", None)
            if cache_request.url != request.url:
                for name, values in list(redacted.headers.items()):
                    redacted.headers[name] = [
                        remove_added_parameters(value, request) for value in values
                    ]
                if response.status in REDIRECT_STATUSES:
                    body = remove_added_parameters(redacted.body, request)
                    redacted = redacted.replace(body=body.ljust(len(redacted.body)))
            self._storage.store_response(spider, cache_request, redacted)


def _build_cache_request(request: Request) -> Request:
    """Return the cache key of `request`, as a request without secrets.

    Its body is a digest of the other values that select the response.
    """
    url = get_original_url(request)
    headers = request.headers
    selectors = (
        request.url if request.url != url else None,
        request.body,
        headers.get(b"Accept-Language"),
        b"Authorization" in headers,
        LOGIN_GENERATION in request.meta,
    )
    return Request(
        url,
        method=request.method,
        headers={
            name: values for name, values in headers.items() if name.lower() in NON_SECRET_HEADERS
        },
        body=sha256(repr(selectors).encode()).hexdigest() if any(selectors) else None,
        meta={"verbatim_url": True},
    )
