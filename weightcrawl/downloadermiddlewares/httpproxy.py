"""Scrapy's proxy middleware, reading the environment's proxy variables as curl does."""

from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.downloadermiddlewares import httpproxy

from weightcrawl.download.connector import get_endpoint
from weightcrawl.urls.canonical import get_origin

_CACHED_ORIGIN_COUNT = 4096  # `proxy_bypass` scans all environment variables on each call


class HttpProxyMiddleware(httpproxy.HttpProxyMiddleware):
    """Adds support for `no_proxy=HOST:PORT`, and for `https_proxy=HOST:PORT` without a scheme."""

    def __init__(self, auth_encoding: str | None = "latin-1") -> None:
        super().__init__(auth_encoding)
        self._is_bypassed = lru_cache(_CACHED_ORIGIN_COUNT)(_match_no_proxy)
        # Scrapy gives such a value the scheme https, for which the handler would start TLS.
        if "https" in self.proxies and "://" not in getproxies()["https"]:
            credentials, url = self.proxies["https"]
            self.proxies["https"] = credentials, url.replace("https://", "http://", 1)

    def process_request(self, request: Request) -> None:  # type: ignore[override]  # no `spider`
        """Set the proxy of `request` as Scrapy does, unless `no_proxy` matches its origin."""
        if (
            self.proxies
            and "proxy" not in request.meta
            and request.url.startswith(("http:", "https:"))
            and self._is_bypassed(get_origin(request.url))
        ):
            request.headers.pop(b"Proxy-Authorization", None)
        else:
            super().process_request(request)


def _match_no_proxy(origin: str) -> bool:
    server = get_endpoint(origin)
    host = f"[{server.host}]" if ":" in server.host else server.host
    return bool(proxy_bypass(f"{host}:{server.port}"))
