"""The meaning of each HTTP status and download error for the URL and its host."""

from ipaddress import ip_address

import pytest
from scrapy import Request, exceptions
from scrapy.http import Response

from tests.support.leases import HOST, PAGE_URL, make_lease
from weightcrawl.frontier.results import (
    Failed,
    HostStatus,
    Redirect,
    Retry,
    Skipped,
    Unchanged,
    Validators,
)
from weightcrawl.scrapy_utils import exceptions as errors
from weightcrawl.worker.response_classifier import (
    FetchError,
    StatusRules,
    classify_error,
    classify_response,
)

RULES = StatusRules(
    max_attempts=3,
    retry_statuses=frozenset({429, 500, 503}),
    document_statuses=frozenset({200}),
    follows_redirects=True,
    max_wait_seconds=60,
)
TARGET_URL = f"{HOST}/target"
LOCATION = {"Location": "/target"}
STORED_DATE = "Mon, 05 Jan 2026 00:00:00 GMT"
OLDER_DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


def classify_status(status, headers=None, meta=None, url=PAGE_URL, **lease_fields):
    request = Request(url, meta=meta)
    response = Response(url, status=status, headers=headers, request=request)
    return classify_response(response, make_lease(**lease_fields), RULES.apply_meta(request.meta))


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        (200, {}, None),
        (204, {}, Failed("http_204")),
        (301, LOCATION, Redirect(TARGET_URL, True)),
        (308, LOCATION, Redirect(TARGET_URL, True)),
        (302, LOCATION, Redirect(TARGET_URL, False)),
        (302, {}, Failed("bad_redirect")),
        (302, {"Location": "mailto:a@site.test"}, Failed("bad_redirect")),
        (304, {}, Failed("http_304")),  # no page is stored
        (401, {}, Failed("http_401")),
        (403, {}, FetchError("http_403", None, HostStatus.SERVER_ERROR, 1)),
        (404, {}, Failed("http_404", removes_page=True)),
        (410, {}, Failed("http_410", removes_page=True)),
        (429, {}, FetchError("http_429", None, HostStatus.OVERLOADED, 7, 1)),
        (429, {"Retry-After": "60"}, FetchError("http_429", None, HostStatus.DOWN, 11, 60)),
        (500, {}, FetchError("http_500", None, HostStatus.SERVER_ERROR, 3)),
        (503, {}, FetchError("http_503", None, HostStatus.OVERLOADED, 3)),
        (503, {"Retry-After": OLDER_DATE}, FetchError("http_503", None, HostStatus.OVERLOADED, 3)),
    ],
)
def test_status_maps_to_outcome(status, headers, expected):
    assert classify_status(status, headers) == expected


def test_retry_after_above_max_wait_fails_permanently():
    error = classify_status(503, {"Retry-After": "61"})
    assert (error.reason, error.max_attempts) == ("wait_too_long", 1)
    assert error.host_status is HostStatus.PERMANENT_FAILURE
    assert "WEIGHTCRAWL_MAX_WAIT" in error.detail


@pytest.mark.parametrize(
    ("status", "meta", "attempts", "expected"),
    [
        (404, {"handle_httpstatus_list": [404]}, 0, None),
        (301, {"handle_httpstatus_all": True}, 0, None),
        (301, {"dont_redirect": True}, 0, Failed("http_301")),
        (500, {"dont_retry": True}, 0, FetchError("http_500", None, HostStatus.SERVER_ERROR, 1)),
        (500, {"max_retry_times": 5}, 0, FetchError("http_500", None, HostStatus.SERVER_ERROR, 6)),
        # An allowed status is retried first, and reaches the spider on the last attempt.
        (
            500,
            {"handle_httpstatus_all": True},
            1,
            FetchError("http_500", None, HostStatus.SERVER_ERROR, 3),
        ),
        (500, {"handle_httpstatus_all": True}, 2, None),
    ],
)
def test_request_meta_overrides_status_rules(status, meta, attempts, expected):
    assert classify_status(status, LOCATION, meta, attempts=attempts) == expected


@pytest.mark.parametrize(
    ("etag", "last_modified", "attempts", "expected"),
    [
        (None, None, 0, Unchanged()),
        (None, STORED_DATE, 0, Unchanged()),
        (None, OLDER_DATE, 0, Retry(uses_attempt=True)),
        (None, OLDER_DATE, 1, Unchanged()),
        ('"v1"', OLDER_DATE, 0, Unchanged()),
    ],
)
def test_304_with_different_date_and_no_etag_is_retried_once(
    etag, last_modified, attempts, expected
):
    headers = {"Last-Modified": last_modified} if last_modified else {}
    validators = Validators(etag, STORED_DATE)
    outcome = classify_status(
        304, headers, stored_links=b"", validators=validators, attempts=attempts
    )
    assert outcome == expected


@pytest.mark.parametrize(
    ("final_url", "expected"), [(PAGE_URL, None), (TARGET_URL, Redirect(TARGET_URL, False))]
)
def test_followed_redirects_yield_document_only_at_leased_url(final_url, expected):
    assert classify_status(200, meta={"redirect_urls": [PAGE_URL]}, url=final_url) == expected


@pytest.mark.parametrize(("query", "expected_query"), [("?key=S&a=1", "?a=1"), ("?key=S", "")])
def test_redirect_target_omits_parameters_added_by_middleware(query, expected_query):
    redirect = classify_status(302, {"Location": f"/target{query}"}, url=f"{PAGE_URL}?key=S")
    assert redirect.target == TARGET_URL + expected_query


def test_redirect_from_private_ip_address_is_marked():
    response = Response(
        PAGE_URL, 302, LOCATION, request=Request(PAGE_URL), ip_address=ip_address("127.0.0.1")
    )
    assert classify_response(response, make_lease(), RULES) == Redirect(TARGET_URL, False, False)


@pytest.mark.parametrize(
    ("error", "reason", "host_status", "max_attempts"),
    [
        (errors.BodyTooLargeError(10), "too_large", HostStatus.OK, 1),
        (errors.BodyTooSlowError(), "too_slow", HostStatus.TIMEOUT, 1),
        (errors.CertificateError("expired"), "certificate", HostStatus.PERMANENT_FAILURE, 1),
        (errors.TlsError(), "tls", HostStatus.UNREACHABLE, 3),
        (errors.RobotsUnavailableError(503, 0), "robots_unavailable", HostStatus.UNREACHABLE, 3),
        (errors.RobotsUnavailableError(429, 0), "http_429", HostStatus.OVERLOADED, 7),
        (
            errors.WaitTooLongError("Crawl-delay", 99),
            "wait_too_long",
            HostStatus.PERMANENT_FAILURE,
            1,
        ),
        (errors.RenderError(), "render_failed", HostStatus.OK, 1),
        (exceptions.CannotResolveHostError(), "dns", HostStatus.UNREACHABLE, 3),
        (exceptions.DownloadConnectionRefusedError(), "cannot_connect", HostStatus.UNREACHABLE, 3),
        (exceptions.DownloadTimeoutError(), "timeout", HostStatus.TIMEOUT, 3),
        (exceptions.DecompressionError(), "bad_compression", HostStatus.OK, 3),
        (exceptions.ResponseDataLossError(), "connection_lost", HostStatus.OVERLOADED, 3),
        (exceptions.DownloadFailedError(), "connection_lost", HostStatus.OVERLOADED, 3),
        (ValueError(), "error", HostStatus.UNKNOWN, 1),
    ],
)
def test_download_error_maps_to_reason_and_attempts(error, reason, host_status, max_attempts):
    result = classify_error(error, RULES)
    assert result.reason == reason
    assert result.host_status is host_status
    assert result.max_attempts == max_attempts


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (errors.RequestPostponed(2), Retry()),
        (errors.RequestRefused("robots", "detail"), Skipped("robots", "detail", removes_page=True)),
        (errors.RequestRefused("login_required", "detail"), Skipped("login_required", "detail")),
        (exceptions.IgnoreRequest("detail"), Skipped("dropped", "detail")),
    ],
)
def test_ignored_request_is_requeued_or_skipped(error, expected):
    assert classify_error(error, RULES) == expected


def test_retry_after_of_unavailable_robots_txt_delays_the_host():
    assert classify_error(errors.RobotsUnavailableError(503, 7), RULES).wait_seconds == 7


def test_unknown_error_detail_has_type_and_no_password():
    detail = classify_error(ValueError("http://user:s3cret@site.test/"), RULES).detail
    assert detail.startswith("ValueError: ")
    assert "s3cret" not in detail
