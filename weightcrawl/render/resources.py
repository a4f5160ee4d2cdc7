"""Fetch a page's subresources through Scrapy, so robots.txt, limits and the IP filter apply."""

from typing import NamedTuple

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from weightcrawl.scrapy_utils.meta_keys import PROVENANCE
from weightcrawl.urls.canonical import get_hostname
from weightcrawl.urls.policy import LinkPolicy, Provenance, get_domain

_MAX_CACHE_BYTES = 64 * 1024 * 1024  # bounds the cache of scripts, which a site's pages share
_CACHE_ENTRY_OVERHEAD_BYTES = 1000  # estimate for an entry's key and headers
_DATA_RESOURCE_TYPES = ("fetch", "xhr")
FETCHED_RESOURCE_TYPES = ("script", *_DATA_RESOURCE_TYPES)
# Prefixes of the browser's request headers that are dropped; Scrapy sets its own.
_DROPPED_REQUEST_HEADERS = (
    "user-agent",
    "accept-language",
    "accept-encoding",
    "content-length",
    "sec-",
)
# Response headers that Scrapy has already processed, or that would trigger preloading.
_DROPPED_RESPONSE_HEADERS = (
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "set-cookie",
    "link",
)


class ResourceRequest(NamedTuple):
    """A subresource request that the browser made."""

    resource_type: str
    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None


class ResourceResponse(NamedTuple):
    """The response with which a `ResourceRequest` is fulfilled."""

    status: int
    headers: dict[str, str]
    body: bytes


class ResourceFetcher:
    """Downloads subresources with `crawler`, subject to `policy`, and caches scripts."""

    def __init__(self, crawler: Crawler, policy: LinkPolicy) -> None:
        self._crawler = crawler
        self._policy = policy
        self._script_cache: LRUCache[tuple[str, str], ResourceResponse] = LRUCache(
            _MAX_CACHE_BYTES,
            lambda script: min(len(script.body) + _CACHE_ENTRY_OVERHEAD_BYTES, _MAX_CACHE_BYTES),
        )

    async def fetch_resource(
        self, request: ResourceRequest, page_url: str, provenance: Provenance
    ) -> ResourceResponse | None:
        """Fetch `request` for `page_url`, with `provenance`. Return None if denied or failed."""
        if not self._is_allowed(request, page_url, provenance):
            return None
        cache_key = request.url, provenance.seed_origin
        if request.resource_type == "script" and cache_key in self._script_cache:
            return self._script_cache[cache_key]
        resource = await self._download_resource(request, provenance)
        if request.resource_type == "script" and resource and resource.status in (200, 404):
            self._script_cache[cache_key] = resource
        return resource

    def _is_allowed(self, request: ResourceRequest, page_url: str, provenance: Provenance) -> bool:
        url = request.url
        policy = self._policy
        if not url.startswith(("http://", "https://")) or (policy.deny and policy.deny.search(url)):
            return False
        if request.resource_type not in _DATA_RESOURCE_TYPES:
            # Scripts may come from any host, because sites use CDNs.
            return request.resource_type in FETCHED_RESOURCE_TYPES
        if policy.is_in_scope(url, provenance.seed):
            return True
        return get_domain(get_hostname(url)) == get_domain(get_hostname(page_url))

    async def _download_resource(
        self, request: ResourceRequest, provenance: Provenance
    ) -> ResourceResponse | None:
        scrapy_request = Request(
            request.url,
            NO_CALLBACK,
            method=request.method,
            headers={
                name: value
                for name, value in request.headers.items()
                if not name.startswith(_DROPPED_REQUEST_HEADERS)
            },
            body=request.body,
            meta={PROVENANCE: provenance, "verbatim_url": True},
        )
        try:
            response = await self._crawler.engine.download_async(scrapy_request)
        except Exception:  # the page's script sees a network error, as in any browser
            self._crawler.stats.inc_value("render/failed_requests")
            return None
        # If this header is missing, Playwright lets any origin read the response.
        headers = {"access-control-allow-origin": "none"}
        headers |= {name.lower(): value for name, value in response.headers.to_tuple_list()}
        return ResourceResponse(
            response.status,
            {
                name: value
                for name, value in headers.items()
                if name not in _DROPPED_RESPONSE_HEADERS
            },
            response.body,
        )
