"""Per-host throttling: one concurrency limit, delay and back-off, shared by all workers.

The limit follows additive increase and multiplicative decrease, as in TCP congestion control.
The factors and thresholds in this module were set empirically.
"""

from dataclasses import dataclass, fields

from weightcrawl.frontier.results import FetchResult, HostFeedback, HostStatus, Stored, Unchanged

# A response is slow if its latency exceeds the average times this factor, plus the margin.
_SLOW_LATENCY_FACTOR = 2
_SLOW_LATENCY_MARGIN_SECONDS = 0.5
# The average moves by the difference to a new latency, divided by one of these. It rises slowly,
# so that a host that slows down under our load is not taken as normal.
_LATENCY_FALL_DIVISOR = 2
_LATENCY_RISE_DIVISOR = 20
# `slots` is multiplied by these after a slow response and after a failure.
_SLOW_RESPONSE_SLOT_FACTOR = 0.8
_FAILURE_SLOT_FACTOR = 0.5
# The wait after the nth consecutive failure is base ** (n - 1) seconds, up to the maximum.
_BACK_OFF_BASE = 2.0
_MAX_BACK_OFF_SECONDS = 10.0
_MAX_BACK_OFF_EXPONENT = 8  # prevents an overflow
# The share of `outage_timeout` for a host that has served no page and has sent no 429.
_UNPROVEN_HOST_TIMEOUT_SHARE = 0.25
# A host that has responded before is abandoned after `max_attempts` times this many failures.
_UNREACHABLE_ATTEMPT_FACTOR = 2
_TIMEOUT_ATTEMPT_FACTOR = 4


@dataclass(frozen=True)
class PolitenessConfig:
    """The limits that apply to each host."""

    max_slots: int = 16  # concurrent requests
    max_attempts: int = 3
    outage_timeout: float = 120  # seconds to wait for an outage or an exhausted quota to end
    initial_slots: int = 1


@dataclass(slots=True)
class Host:
    """The throttling state of one origin. The field names are the columns of `hosts`."""

    origin: str
    next_rank: int | None  # the lowest rank in its queue; None if that is empty
    leased: int  # downloads in progress
    ready_at: float  # the Unix time before which nothing is leased
    slots: float  # the concurrency limit
    is_throttled: int  # 1 after the first back-off; `slots` then grows more slowly
    delay: float  # seconds between requests
    latency: float | None  # a moving average in seconds; None before the first response
    failures: int  # consecutive failed rounds of requests
    reason: str | None  # why it was abandoned; None while it is crawled
    detail: str | None
    health_check_url: str | None  # the latest page that it served quickly and successfully
    quick_at: float  # the Unix time of the latest response that was not slow
    down_since: float | None  # the Unix time at which the current outage began

    @property
    def max_concurrency(self) -> int:
        """The number of concurrent requests that are allowed now."""
        return 1 if self.delay else int(self.slots)

    def record_result(self, result: FetchResult, now: float, politeness: PolitenessConfig) -> None:
        """Update the state from the feedback of `result`, at the Unix time `now`.

        If the host exceeds the limits of `politeness`, set `reason`, which abandons it.
        """
        feedback = result.feedback
        self.delay = max(self.delay, feedback.delay)
        wait = max(self.delay, feedback.wait)
        if feedback.status is HostStatus.OK:
            is_quick = self._record_response(feedback.latency, now, politeness)
            is_served = (
                isinstance(result.outcome, Stored | Unchanged) and "#" not in result.lease.url
            )
            if is_served and (is_quick or not self.health_check_url):
                self.health_check_url = result.lease.url
        elif feedback.passed_health_check:
            self.failures = 0
            self.down_since = None
            if feedback.status is HostStatus.OVERLOADED:
                self._reduce_slots(_FAILURE_SLOT_FACTOR)
            elif not self.is_throttled:  # slow pages must not occupy all slots
                self.slots = politeness.max_slots
        elif feedback.status is HostStatus.PERMANENT_FAILURE:
            self._mark_abandoned(feedback)
        # Concurrent requests fail together. Only the first of them increments `failures`.
        elif (
            feedback.status is not HostStatus.UNKNOWN
            and result.lease.host_failures == self.failures
        ):
            wait = max(wait, self._record_failure(feedback, now, politeness))
        self.ready_at = 0 if self.reason else max(self.ready_at, now + wait)

    def _record_response(self, latency: float, now: float, politeness: PolitenessConfig) -> bool:
        """Adjust `slots` after a successful response. Return False if `latency` is slow."""
        average = latency if self.latency is None else self.latency
        divisor = _LATENCY_FALL_DIVISOR if latency < average else _LATENCY_RISE_DIVISOR
        self.latency = average + (latency - average) / divisor
        self.failures = 0
        self.down_since = None
        if is_quick := latency <= _SLOW_LATENCY_FACTOR * average + _SLOW_LATENCY_MARGIN_SECONDS:
            self.quick_at = now
        # A quick response during this request shows that the page is slow, and not the host.
        if self.quick_at > now - latency or is_quick:
            increment = 1 / self.slots if self.is_throttled else 1
            self.slots = min(self.slots + increment, politeness.max_slots)
        else:
            self._reduce_slots(_SLOW_RESPONSE_SLOT_FACTOR)
        return is_quick

    def _record_failure(
        self, feedback: HostFeedback, now: float, politeness: PolitenessConfig
    ) -> float:
        """Count a failed round, and return the back-off before the next request, in seconds."""
        status = feedback.status
        self.failures += 1
        # With a `health_check_url`, the retry will show whether the page or the host timed out.
        may_be_page_fault = status is HostStatus.SERVER_ERROR or (
            status is HostStatus.TIMEOUT and self.health_check_url
        )
        if not may_be_page_fault:
            self._reduce_slots(_FAILURE_SLOT_FACTOR)
        if status is HostStatus.DOWN:
            self.slots = 1
            self.down_since = self.down_since or now
            timeout = politeness.outage_timeout
            if not (self.health_check_url or feedback.reason == "http_429"):
                timeout *= _UNPROVEN_HOST_TIMEOUT_SHARE
            if now - self.down_since >= timeout and self.failures >= politeness.max_attempts:
                self._mark_abandoned(feedback)
        elif status in (HostStatus.TIMEOUT, HostStatus.UNREACHABLE):
            max_failures = self._get_max_failures(status, politeness)
            if self.failures >= max_failures and self.down_since is None:
                self._mark_abandoned(feedback)
        if status in (HostStatus.DOWN, HostStatus.UNREACHABLE):
            exponent = min(self.failures - 1, _MAX_BACK_OFF_EXPONENT)
            return min(_BACK_OFF_BASE**exponent, _MAX_BACK_OFF_SECONDS)
        return 0

    def _get_max_failures(self, status: HostStatus, politeness: PolitenessConfig) -> int:
        if self.latency is None:
            return politeness.max_attempts
        if status is HostStatus.UNREACHABLE:
            return politeness.max_attempts * _UNREACHABLE_ATTEMPT_FACTOR
        return politeness.max_attempts * _TIMEOUT_ATTEMPT_FACTOR

    def _reduce_slots(self, factor: float) -> None:
        self.slots = max(self.slots * factor, 1)
        self.is_throttled = 1

    def _mark_abandoned(self, feedback: HostFeedback) -> None:
        self.reason = feedback.reason
        self.detail = feedback.detail


HOST_COLUMNS = tuple(column.name for column in fields(Host))
