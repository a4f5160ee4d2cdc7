"""Distinguish a broken page from a host outage, so that an outage uses no page's attempts.

Both give the same errors. So a health check requests a URL that the host served recently: if that
fails too, the host is down, and the frontier suspends it.
"""

import asyncio

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from weightcrawl.frontier.results import Failed, HostFeedback, HostStatus, Lease, Retry
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES, PROVENANCE
from weightcrawl.worker.response_classifier import FetchError

# Either the page or its host may be the cause of these.
_AMBIGUOUS_STATUSES = (
    HostStatus.SERVER_ERROR,
    HostStatus.OVERLOADED,
    HostStatus.TIMEOUT,
    HostStatus.UNREACHABLE,
)
# A health check fails with these HTTP statuses, and with any 5xx.
_UNHEALTHY_CLIENT_STATUSES = (403, 408, 429)
# A health check needs only the status, so its body is truncated at this size.
_HEALTH_CHECK_BODY_BYTES = 1 << 16
# Hosts whose last served URL is cached. It bounds memory in a crawl of many hosts.
_MAX_CACHED_HOSTS = 2000
# The delay before a retry is 1 s, and doubles with each attempt up to this many times.
_MAX_BACKOFF_DOUBLINGS = 3


class RetryPolicy:
    """Decides whether a URL fails, is retried, or waits for its host to recover.

    Health checks are downloaded through `crawler`. A `max_attempts` of 1 disables them.
    """

    def __init__(self, crawler: Crawler, max_attempts: int) -> None:
        self._crawler = crawler
        self._max_attempts = max_attempts
        self._download_delay = crawler.settings.getfloat("DOWNLOAD_DELAY")
        self._health_checks: dict[str, asyncio.Task[bool]] = {}  # in progress, by host
        # The frontier sets `Lease.health_check_url` only after a page has been parsed and
        # committed, which may be many downloads later.
        self._served_urls: LRUCache[str, str] = LRUCache(_MAX_CACHED_HOSTS)

    def record_success(self, lease: Lease) -> None:
        """Remember the URL of `lease`, which was just served, for health checks of its host."""
        if lease.health_check_url is None and "#" not in lease.url:
            self._served_urls[lease.host] = lease.url

    async def decide_outcome(
        self, error: FetchError, lease: Lease
    ) -> tuple[Retry | Failed, HostFeedback]:
        """Return the outcome of `lease` after `error`, and the feedback for its host."""
        reason = error.reason
        feedback = HostFeedback(
            error.host_status, wait=error.wait_seconds, reason=reason, detail=error.detail
        )
        is_last_attempt = lease.attempts + 1 >= error.max_attempts
        is_timeout = error.host_status is HostStatus.TIMEOUT
        is_host_down = False
        if error.host_status in _AMBIGUOUS_STATUSES and self._max_attempts > 1:
            health_check_url = lease.health_check_url or self._served_urls.get(lease.host)
            if health_check_url is None:  # rely on the standard meaning of the status
                is_unavailable = reason == "http_503" and lease.host_failures >= self._max_attempts
                is_host_down = is_unavailable or reason == "http_429"
            elif is_last_attempt or is_timeout or lease.host_failures:
                is_host_down = not await self._check_host_health(health_check_url, lease)
                feedback = feedback._replace(passed_health_check=not is_host_down)
        if is_host_down:
            return Retry(), feedback._replace(status=HostStatus.DOWN)
        if is_last_attempt:
            return Failed(reason, error.detail), feedback
        delay = 2.0 ** min(lease.attempts, _MAX_BACKOFF_DOUBLINGS)
        is_slow_page = is_timeout and feedback.passed_health_check
        return Retry(delay, uses_attempt=True, is_deprioritized=is_slow_page), feedback

    async def _check_host_health(self, url: str, lease: Lease) -> bool:
        """Return True if the host of `lease` serves `url`.

        Concurrent failures share one check, but not a check that began before they failed.
        """
        if stale_check := self._health_checks.get(lease.host):
            await asyncio.wait([stale_check])
        check = self._health_checks.get(lease.host)
        if check is None or check is stale_check:
            check = asyncio.create_task(self._run_health_check(url, lease))
            self._health_checks[lease.host] = check
        return await asyncio.shield(check)

    async def _run_health_check(self, url: str, lease: Lease) -> bool:
        meta = {
            PROVENANCE: lease.provenance,
            MAX_BODY_BYTES: _HEALTH_CHECK_BODY_BYTES,
            "verbatim_url": True,
            "dont_cache": True,
            "dont_redirect": True,
        }
        try:
            await asyncio.sleep(max(lease.host_delay, self._download_delay))
            request = Request(url, NO_CALLBACK, meta=meta)
            status = (await self._crawler.engine.download_async(request)).status
        except Exception:  # any download error
            return False
        finally:
            del self._health_checks[lease.host]
        return status < 500 and status not in _UNHEALTHY_CLIENT_STATUSES
