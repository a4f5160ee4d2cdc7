"""`Host.record_result`: slots, back-off, delay, and abandoning a host."""

from dataclasses import replace

import pytest

from weightcrawl.frontier.politeness import Host, PolitenessConfig
from weightcrawl.frontier.results import (
    Failed,
    FetchResult,
    HostFeedback,
    HostStatus,
    Lease,
    PageLinks,
    Unchanged,
    Validators,
)
from weightcrawl.urls.policy import Provenance

ORIGIN = "http://site.test"
URL = f"{ORIGIN}/page"
OLD_URL = f"{ORIGIN}/old"
NOW = 1000.0
CONFIG = PolitenessConfig(max_slots=16, max_attempts=3, outage_timeout=120)
INITIAL_HOST = Host(
    origin=ORIGIN,
    next_rank=0,
    leased=0,
    ready_at=0,
    slots=8,
    is_throttled=0,
    delay=0,
    latency=None,
    failures=0,
    reason=None,
    detail=None,
    health_check_url=None,
    quick_at=0,
    down_since=None,
)

FAST = HostFeedback(HostStatus.OK, latency=0.1)
SLOW = HostFeedback(HostStatus.OK, latency=5)
SERVER_ERROR = HostFeedback(HostStatus.SERVER_ERROR, reason="http_500")
OVERLOADED = HostFeedback(HostStatus.OVERLOADED, reason="http_503")
TIMEOUT = HostFeedback(HostStatus.TIMEOUT, reason="timeout")
UNREACHABLE = HostFeedback(HostStatus.UNREACHABLE, reason="connection")
DOWN = HostFeedback(HostStatus.DOWN, reason="http_503")
RATE_LIMITED = HostFeedback(HostStatus.DOWN, reason="http_429")
PERMANENT = HostFeedback(HostStatus.PERMANENT_FAILURE, reason="dns", detail="no such host")


def build_result(host, feedback, url=URL, outcome=None):
    lease = Lease(
        id=1,
        url=url,
        host=ORIGIN,
        worker="worker",
        provenance=Provenance(0, None, url, ORIGIN),
        attempts=0,
        follow_redirects=False,
        request=None,
        validators=Validators(),
        stored_links=None,
        host_delay=host.delay,
        host_failures=host.failures,
        health_check_url=host.health_check_url,
    )
    return FetchResult(lease, outcome or Unchanged(), PageLinks(), feedback, "")


def apply_feedback(state, feedback, **result_fields):
    host = replace(INITIAL_HOST, **state)
    host.record_result(build_result(host, feedback, **result_fields), NOW, CONFIG)
    return host


@pytest.mark.parametrize(
    ("state", "feedback", "expected_slots", "expected_is_throttled"),
    [
        ({}, FAST, 9, 0),
        ({}, SLOW, 9, 0),  # the first response defines the average latency
        ({"slots": 16}, FAST, 16, 0),
        ({"is_throttled": 1}, FAST, 8.125, 1),
        ({"latency": 0.1}, SLOW, 6.4, 1),
        ({"latency": 2.25}, SLOW, 9, 0),  # exactly at the threshold
        ({"latency": 0.1, "quick_at": NOW - 1}, SLOW, 9, 0),  # the page is slow, not the host
        ({}, HostFeedback(), 8, 0),
        ({}, SERVER_ERROR, 8, 0),
        ({}, OVERLOADED, 4, 1),
        ({"slots": 1.5}, OVERLOADED, 1, 1),
        ({}, TIMEOUT, 4, 1),
        ({"health_check_url": OLD_URL}, TIMEOUT, 8, 0),
        ({}, UNREACHABLE, 4, 1),
        ({}, DOWN, 1, 1),
        ({}, TIMEOUT._replace(passed_health_check=True), 16, 0),
        ({"is_throttled": 1}, TIMEOUT._replace(passed_health_check=True), 8, 1),
        ({}, OVERLOADED._replace(passed_health_check=True), 4, 1),
    ],
)
def test_slots_follow_feedback(state, feedback, expected_slots, expected_is_throttled):
    host = apply_feedback(state, feedback)
    assert host.slots == pytest.approx(expected_slots)
    assert host.is_throttled == expected_is_throttled


@pytest.mark.parametrize(("average", "latency", "expected"), [(None, 3, 3), (3, 1, 2), (1, 21, 2)])
def test_average_latency_falls_faster_than_it_rises(average, latency, expected):
    assert apply_feedback({"latency": average}, FAST._replace(latency=latency)).latency == expected


@pytest.mark.parametrize(
    ("state", "feedback", "expected_seconds"),
    [
        ({}, FAST, 0),
        ({}, SERVER_ERROR, 0),
        ({}, TIMEOUT, 0),
        ({}, UNREACHABLE, 1),
        ({}, DOWN, 1),
        ({"failures": 1}, DOWN, 2),
        ({"failures": 3}, DOWN, 8),
        ({"failures": 4}, DOWN, 10),
        ({"failures": 5000}, DOWN, 10),
        ({}, DOWN._replace(wait=30), 30),
        ({"failures": 3}, DOWN._replace(wait=2), 8),
        ({"delay": 3}, FAST, 3),
        ({}, FAST._replace(delay=2), 2),
        ({"ready_at": NOW + 60}, FAST, 60),
    ],
)
def test_next_request_waits_for_back_off_or_delay(state, feedback, expected_seconds):
    assert apply_feedback(state, feedback).ready_at == NOW + expected_seconds


@pytest.mark.parametrize(
    ("stored_delay", "new_delay", "expected_delay", "expected_concurrency"),
    [(0, 0, 0, 9), (0, 2, 2, 1), (5, 2, 5, 1), (5, 0, 5, 1)],
)
def test_delay_never_decreases_and_disables_concurrency(
    stored_delay, new_delay, expected_delay, expected_concurrency
):
    host = apply_feedback({"delay": stored_delay}, FAST._replace(delay=new_delay))
    assert (host.delay, host.max_concurrency) == (expected_delay, expected_concurrency)


@pytest.mark.parametrize(
    ("latency", "feedback", "expected_failures"),
    [
        (None, PERMANENT, 1),
        (None, UNREACHABLE, 3),
        (None, TIMEOUT, 3),
        (0.1, UNREACHABLE, 6),
        (0.1, TIMEOUT, 12),
        (None, SERVER_ERROR, None),
        (None, OVERLOADED, None),
    ],
)
def test_host_is_abandoned_after_consecutive_failures(latency, feedback, expected_failures):
    host = replace(INITIAL_HOST, latency=latency)
    abandoned_after = None
    for failure_count in range(1, 50):
        host.record_result(build_result(host, feedback), NOW, CONFIG)
        if host.reason:
            abandoned_after = failure_count
            assert (host.reason, host.detail) == (feedback.reason, feedback.detail)
            assert host.ready_at == 0  # so that the leaser fails its queue at once
            break
    assert abandoned_after == expected_failures


@pytest.mark.parametrize(
    ("health_check_url", "feedback", "outage_seconds", "failures", "is_abandoned"),
    [
        (OLD_URL, DOWN, 119, 9, False),
        (OLD_URL, DOWN, 120, 2, True),
        (OLD_URL, DOWN, 120, 1, False),
        (None, DOWN, 29, 9, False),
        (None, DOWN, 30, 9, True),
        (None, RATE_LIMITED, 119, 9, False),
        (None, RATE_LIMITED, 120, 9, True),
        (None, TIMEOUT, 10, 99, False),
    ],
)
def test_host_is_abandoned_after_outage_timeout(
    health_check_url, feedback, outage_seconds, failures, is_abandoned
):
    state = {"health_check_url": health_check_url, "down_since": NOW - outage_seconds}
    host = apply_feedback(state | {"failures": failures}, feedback)
    assert (host.reason is not None) is is_abandoned


@pytest.mark.parametrize("feedback", [FAST, SERVER_ERROR._replace(passed_health_check=True)])
def test_success_ends_outage(feedback):
    host = apply_feedback({"failures": 5, "down_since": NOW - 10}, feedback)
    assert (host.failures, host.down_since) == (0, None)


def test_concurrent_failures_count_once():
    host = replace(INITIAL_HOST)
    for result in [build_result(host, UNREACHABLE) for _ in range(8)]:
        host.record_result(result, NOW, CONFIG)
    assert (host.failures, host.slots, host.reason) == (1, 4, None)


@pytest.mark.parametrize(
    ("previous_url", "feedback", "result_fields", "expected_url"),
    [
        (OLD_URL, FAST, {}, URL),
        (OLD_URL, SLOW, {}, OLD_URL),
        (None, SLOW, {}, URL),
        (None, FAST, {"outcome": Failed("http_404")}, None),
        (None, FAST, {"url": f"{URL}#/route"}, None),
    ],
)
def test_health_check_url_is_latest_fast_page(previous_url, feedback, result_fields, expected_url):
    state = {"latency": 0.1, "health_check_url": previous_url}
    assert apply_feedback(state, feedback, **result_fields).health_check_url == expected_url
