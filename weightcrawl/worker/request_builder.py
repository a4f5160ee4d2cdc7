"""Build the Scrapy request that fetches a leased URL."""

from scrapy import Request
from scrapy.settings import BaseSettings

from weightcrawl.core.config import CrawlConfig
from weightcrawl.extract import sitemaps
from weightcrawl.scrapy_utils.meta_keys import (
    ANY_TYPE,
    PASSES_REDIRECTS,
    PROVENANCE,
    ROUTE,
    STALL_TIMEOUT,
    VISIT,
)
from weightcrawl.worker.callback_router import Callback, CallbackRouter, Route
from weightcrawl.worker.request_codec import RequestCodec
from weightcrawl.worker.visit import Visit

# Attempt n gets n times WEIGHTCRAWL_STALL_TIMEOUT, up to this multiple, which bounds how long a
# hanging page occupies its host's slot.
_MAX_STALL_TIMEOUT_FACTOR = 3


class RequestBuilder:
    """Restores requests with `codec`, and adds the meta keys and headers that a visit needs."""

    def __init__(
        self,
        settings: BaseSettings,
        config: CrawlConfig,
        codec: RequestCodec,
        callback_router: CallbackRouter,
    ) -> None:
        self._config = config
        self._codec = codec
        self._callback_router = callback_router
        self._stall_timeout = settings.getfloat("WEIGHTCRAWL_STALL_TIMEOUT")

    def build_request(self, visit: Visit, callback: Callback, errback: Callback) -> Request:
        """Return the request of `visit`, with `callback` and `errback` instead of the spider's.

        Raise RequestLostError if the request cannot be restored.
        """
        lease = visit.lease
        provenance = lease.provenance
        request, route = self._codec.deserialize_request(lease)
        request.callback = callback
        request.errback = errback
        meta = request.meta
        meta |= {VISIT: visit, PROVENANCE: provenance, ROUTE: route, "depth": provenance.depth}
        if not (lease.follow_redirects or meta.get("handle_httpstatus_all")):
            # The frontier stores a redirect as an edge, so RedirectMiddleware must not follow it.
            meta["handle_httpstatus_all"] = meta[PASSES_REDIRECTS] = True
        if provenance.is_sitemap:
            meta |= {ANY_TYPE: True, "download_maxsize": sitemaps.MAX_BYTES}
        elif self._callback_router.needs_any_media_type(route):
            meta[ANY_TYPE] = True
        if not lease.attempts:
            if lease.validators.etag:
                request.headers[b"If-None-Match"] = lease.validators.etag
            if lease.validators.last_modified:
                request.headers[b"If-Modified-Since"] = lease.validators.last_modified
        elif lease.health_check_url:  # the host has served other pages, so this one may be slow
            timeout_factor = min(lease.attempts + 1, _MAX_STALL_TIMEOUT_FACTOR)
            meta[STALL_TIMEOUT] = self._stall_timeout * timeout_factor
        self._config.referrer_policy.set_header(request, provenance.parent)
        return request


def restore_request(request: Request) -> Route:
    """Give `request` the spider's callbacks and status handling again, and return its route.

    Call it before the spider sees the request, because a callback may copy it.
    """
    route: Route = request.meta[ROUTE]
    request.callback = route.callback
    request.errback = route.errback
    if request.meta.pop(PASSES_REDIRECTS, False):
        request.meta.pop("handle_httpstatus_all", None)
    return route
