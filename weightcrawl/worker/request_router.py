"""Route each new request to the frontier: as a seed, as a link of its page, or as a root."""

import logging

from scrapy import Request

from weightcrawl.frontier.discovery import DiscoveredUrl
from weightcrawl.frontier.results import Failed, Redirect
from weightcrawl.scrapy_utils.meta_keys import RETRY, SEED, SOURCE_VISIT, VISIT
from weightcrawl.store.seeds import Seed
from weightcrawl.urls.canonical import BaseUrl, get_origin, parse_seed
from weightcrawl.urls.policy import Provenance, SkipReason
from weightcrawl.utils.redact import redact_credentials
from weightcrawl.worker.context import CrawlContext
from weightcrawl.worker.lease_buffer import LeaseBuffer
from weightcrawl.worker.request_codec import RequestCodec
from weightcrawl.worker.visit import Visit

logger = logging.getLogger(__name__)


class RequestRouter:
    """Serializes the scheduler's new requests with `codec`, for `lease_buffer` to commit.

    The frontier applies the link policy to them when they are committed.
    """

    def __init__(
        self, context: CrawlContext, codec: RequestCodec, lease_buffer: LeaseBuffer
    ) -> None:
        self._context = context
        self._codec = codec
        self._lease_buffer = lease_buffer
        self._hash_routes = context.config.options.hash_routes

    def add_request(self, request: Request) -> bool:
        """Queue `request` for the frontier. Return False if it is dropped."""
        if SEED in request.meta:
            return self._add_seed(request)
        source: Visit | None = request.meta.get(SOURCE_VISIT)
        if source is not None and request.meta.pop(RETRY, False):
            self._codec.keep_retry_request(source.lease, request)
            source.request_retry()
            return True
        filtered_url = source.get_canonical_url(request.url) if source else None
        if (url := filtered_url or self._canonicalize_url(request.url)) is None:
            logger.warning(
                "Only http and https can be crawled, not %s", redact_credentials(request.url)
            )
            return False
        if source is not None and not source.is_finished:
            return self._add_link(url, request, source, is_filtered=filtered_url is not None)
        self._add_root(url, request, source)
        return True

    def check_redirect(self, request: Request) -> bool:
        """Return True if `request`, which replaces a leased request, may be downloaded.

        If it is a redirect that the link policy or the redirect limit forbids, finish its visit.
        """
        if not (redirect_count := request.meta.get("redirect_times")):
            return True
        visit: Visit = request.meta[VISIT]
        lease = visit.lease
        config = self._context.config
        target = self._canonicalize_url(request.url)
        if target is None:
            visit.finish(Failed("bad_redirect"))
        elif redirect_count >= config.frontier.max_redirects:
            visit.finish(Failed("redirect_loop"))
        elif target != lease.url and config.policy.get_skip_reason(target, lease.provenance):
            serialized_request = self._codec.serialize_redirect(lease, target)
            visit.finish(Redirect(target, is_permanent=False, request=serialized_request))
        else:
            return True
        return False

    def _add_seed(self, request: Request) -> bool:
        seed: Seed | None = request.meta[SEED]
        url, login = parse_seed(request.url, hash_routes=self._hash_routes) or (None, None)
        if url is None:  # it is stored so that the report lists it as invalid
            self._lease_buffer.add_seed(Seed(None, redact_credentials(request.url)), b"")
            return False
        self._context.seed_origins.add(get_origin(url))
        if login:
            self._context.seeds.logins[get_origin(url)] = login
        serialized = self._codec.serialize_request(url, request, is_seed=True)
        listed_url = seed.listed if seed else url
        self._lease_buffer.add_seed(Seed(serialized.key, listed_url), serialized.data)
        return True

    def _add_link(self, url: str, request: Request, source: Visit, *, is_filtered: bool) -> bool:
        if "rule" in request.meta and not source.follows_links:
            source.refuse_links([url], SkipReason.NOFOLLOW)
            return False
        key, data, has_custom_route = self._codec.serialize_request(url, request)
        if has_custom_route:
            source.discard_validators()  # routes are not stored with links, so a 304 would lose it
        link_text = request.meta.get("link_text") or ""
        if self._context.link_guard.is_forbidden(url, source.lease.provenance, link_text):
            source.refuse_links([key], SkipReason.UNSAFE)
            return False
        return source.add_link(key, data, is_filtered=is_filtered)

    def _add_root(self, url: str, request: Request, source: Visit | None) -> None:
        """Queue a request of the finished visit `source`, or of an extension if that is None."""
        if source is not None:
            provenance = source.lease.provenance.derive_for_link(source.lease.url)
        else:
            # Only a seed's origin gets that seed's login and access to private IP addresses.
            origin = get_origin(url)
            seed_origin = origin if origin in self._context.seed_origins else ""
            provenance = Provenance(0, None, url, seed_origin)
        serialized = self._codec.serialize_request(url, request)
        self._lease_buffer.add_root(DiscoveredUrl(serialized.key, provenance, serialized.data))

    def _canonicalize_url(self, url: str) -> str | None:
        """Return the canonical form of the absolute `url`, or None if it cannot be crawled."""
        return BaseUrl("http://localhost/", hash_routes=self._hash_routes).resolve_href(url)
