"""RetryPolicy distinguishes a failing page from a host outage."""

import asyncio
from types import SimpleNamespace

import pytest
from scrapy.http import Response
from scrapy.settings import Settings

from tests.support.leases import HOST, make_lease
from weightcrawl.frontier.results import Failed, HostStatus, Retry
from weightcrawl.worker.response_classifier import FetchError
from weightcrawl.worker.retry_policy import RetryPolicy

HEALTH_CHECK_URL = f"{HOST}/healthy"
HTTP_429 = FetchError("http_429", None, HostStatus.OVERLOADED, 7, 1)
HTTP_500 = FetchError("http_500", None, HostStatus.SERVER_ERROR, 3)
HTTP_503 = FetchError("http_503", None, HostStatus.OVERLOADED, 3)
TIMEOUT = FetchError("timeout", None, HostStatus.TIMEOUT, 3)
TOO_LARGE = FetchError("too_large", "detail", HostStatus.OK, 1)


class MockHealthCheckEngine:
    """Responds to each download with the status `result`, or raises it if it is an exception."""

    def __init__(self, result=200):
        self.result = result
        self.requested_urls = []

    async def download_async(self, request):
        self.requested_urls.append(request.url)
        if isinstance(self.result, Exception):
            raise self.result
        return Response(request.url, status=self.result)


def make_policy(engine, max_attempts=3):
    crawler = SimpleNamespace(engine=engine, settings=Settings({"DOWNLOAD_DELAY": 0}))
    return RetryPolicy(crawler, max_attempts)


def run_policy(policy, error, **lease_fields):
    return asyncio.run(policy.decide_outcome(error, make_lease(**lease_fields)))


@pytest.mark.parametrize(("attempts", "delay"), [(0, 1), (1, 2), (2, 4), (3, 8), (8, 8)])
def test_retry_delay_doubles_up_to_a_limit(attempts, delay):
    error = HTTP_500._replace(max_attempts=10)
    outcome, _ = run_policy(make_policy(MockHealthCheckEngine()), error, attempts=attempts)
    assert outcome == Retry(delay, uses_attempt=True)


@pytest.mark.parametrize(
    ("error", "lease_fields", "expected_outcome", "expected_status"),
    [
        (HTTP_500, {"attempts": 2}, Failed("http_500"), HostStatus.SERVER_ERROR),
        (HTTP_500, {"host_failures": 3}, Retry(1, uses_attempt=True), HostStatus.SERVER_ERROR),
        (HTTP_503, {"host_failures": 2}, Retry(1, uses_attempt=True), HostStatus.OVERLOADED),
        (HTTP_503, {"host_failures": 3}, Retry(), HostStatus.DOWN),
        (HTTP_429, {}, Retry(), HostStatus.DOWN),
        (TIMEOUT, {}, Retry(1, uses_attempt=True), HostStatus.TIMEOUT),
    ],
)
def test_status_decides_without_health_check_url(
    error, lease_fields, expected_outcome, expected_status
):
    engine = MockHealthCheckEngine()
    outcome, feedback = run_policy(make_policy(engine), error, **lease_fields)
    assert (outcome, feedback.status) == (expected_outcome, expected_status)
    assert engine.requested_urls == []


@pytest.mark.parametrize(
    ("error", "lease_fields", "expected_outcome", "is_checked"),
    [
        (HTTP_500, {}, Retry(1, uses_attempt=True), False),
        (HTTP_500, {"host_failures": 1}, Retry(1, uses_attempt=True), True),
        (HTTP_500, {"attempts": 2}, Failed("http_500"), True),
        (TIMEOUT, {}, Retry(1, uses_attempt=True, is_deprioritized=True), True),
        (TOO_LARGE, {}, Failed("too_large", "detail"), False),
    ],
)
def test_error_on_healthy_host_is_attributed_to_page(
    error, lease_fields, expected_outcome, is_checked
):
    engine = MockHealthCheckEngine()
    outcome, feedback = run_policy(
        make_policy(engine), error, health_check_url=HEALTH_CHECK_URL, **lease_fields
    )
    assert outcome == expected_outcome
    assert (feedback.status, feedback.passed_health_check) == (error.host_status, is_checked)
    assert engine.requested_urls == ([HEALTH_CHECK_URL] if is_checked else [])


@pytest.mark.parametrize(
    ("result", "is_host_down"),
    [
        (200, False),
        (301, False),
        (404, False),
        (403, True),
        (408, True),
        (429, True),
        (500, True),
        (OSError(), True),
    ],
)
def test_failed_health_check_preserves_last_attempt(result, is_host_down):
    policy = make_policy(MockHealthCheckEngine(result))
    outcome, feedback = run_policy(policy, HTTP_500, attempts=2, health_check_url=HEALTH_CHECK_URL)
    assert outcome == (Retry() if is_host_down else Failed("http_500"))
    assert (feedback.status is HostStatus.DOWN) is is_host_down


def test_disabled_retries_send_no_health_check():
    engine = MockHealthCheckEngine(503)
    error = HTTP_503._replace(max_attempts=1)
    outcome, _ = run_policy(make_policy(engine, 1), error, health_check_url=HEALTH_CHECK_URL)
    assert (outcome, engine.requested_urls) == (Failed("http_503"), [])


@pytest.mark.parametrize(
    ("served_url", "expected_urls"),
    [(HEALTH_CHECK_URL, [HEALTH_CHECK_URL]), (f"{HOST}/form#request-1", [])],
)
def test_recent_get_request_is_fallback_health_check_url(served_url, expected_urls):
    engine = MockHealthCheckEngine()
    policy = make_policy(engine)
    policy.record_success(make_lease(url=served_url))
    run_policy(policy, TIMEOUT)
    assert engine.requested_urls == expected_urls


def test_failures_during_a_health_check_share_the_next_check():
    engine = MockHealthCheckEngine()
    policy = make_policy(engine)
    lease = make_lease(health_check_url=HEALTH_CHECK_URL)

    async def fail_concurrently():
        await asyncio.gather(*(policy.decide_outcome(TIMEOUT, lease) for _ in range(5)))

    asyncio.run(fail_concurrently())
    assert engine.requested_urls == [HEALTH_CHECK_URL] * 2
