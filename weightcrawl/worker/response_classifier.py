"""Map an HTTP status or a download error to its meaning for the URL and for its host."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from scrapy import Spider, exceptions
from scrapy.http import Response

from weightcrawl.download.ip_filter import is_public
from weightcrawl.download.redirects import REDIRECT_STATUSES, decode_location
from weightcrawl.frontier.results import (
    Failed,
    HostStatus,
    Lease,
    Redirect,
    Retry,
    Skipped,
    Unchanged,
)
from weightcrawl.scrapy_utils import exceptions as errors
from weightcrawl.scrapy_utils.headers import get_header, get_retry_after
from weightcrawl.urls.canonical import BaseUrl
from weightcrawl.utils.redact import redact_credentials

_DOCUMENT_STATUSES = (200, 201, 203)  # other 2xx bodies are pending, partial or empty
_PERMANENT_REDIRECT_STATUSES = (301, 308)
_GONE_STATUSES = (404, 410)  # these remove the stored page
_OVERRIDING_META_KEYS = frozenset(
    "handle_httpstatus_list handle_httpstatus_all dont_retry max_retry_times dont_redirect".split()
)

# A rate limit applies to the host, not the page, so the page's retries are multiplied.
_RETRY_AFTER_RETRY_FACTOR = 5  # for a response with Retry-After
_RATE_LIMIT_RETRY_FACTOR = 3  # for a 429 response without it
_RATE_LIMIT_WAIT_SECONDS = 1  # the host's pause after such a 429 response

# Exception type, reason, host status, and whether a retry may succeed. The first match applies.
_ERROR_TABLE: tuple[tuple[type[BaseException], str, HostStatus, bool], ...] = (
    (errors.BodyTooLargeError, "too_large", HostStatus.OK, False),
    (errors.BodyTooSlowError, "too_slow", HostStatus.TIMEOUT, False),
    (errors.CertificateError, "certificate", HostStatus.PERMANENT_FAILURE, False),
    (errors.TlsError, "tls", HostStatus.UNREACHABLE, True),
    (errors.RobotsUnavailableError, "robots_unavailable", HostStatus.UNREACHABLE, True),
    (errors.WaitTooLongError, "wait_too_long", HostStatus.PERMANENT_FAILURE, False),
    (errors.RenderError, "render_failed", HostStatus.OK, False),
    (exceptions.CannotResolveHostError, "dns", HostStatus.UNREACHABLE, True),
    (exceptions.DownloadConnectionRefusedError, "cannot_connect", HostStatus.UNREACHABLE, True),
    (exceptions.DownloadTimeoutError, "timeout", HostStatus.TIMEOUT, True),
    (exceptions.DecompressionError, "bad_compression", HostStatus.OK, True),
    (exceptions.ResponseDataLossError, "connection_lost", HostStatus.OVERLOADED, True),
    (exceptions.DownloadFailedError, "connection_lost", HostStatus.OVERLOADED, True),
    (BaseException, "error", HostStatus.UNKNOWN, False),
)


class FetchError(NamedTuple):
    """A failure that may be transient or host-wide. RetryPolicy decides its outcome."""

    reason: str
    detail: str | None
    host_status: HostStatus
    max_attempts: int
    wait_seconds: float = 0  # before the host's next request


@dataclass(frozen=True)
class StatusRules:
    """The values of Scrapy's settings for statuses, redirects and retries."""

    max_attempts: int
    retry_statuses: frozenset[int]
    document_statuses: frozenset[int]  # responses with these are passed to the spider
    follows_redirects: bool
    max_wait_seconds: float  # the longest Retry-After that is obeyed

    @classmethod
    def from_spider(cls, spider: Spider, max_attempts: int) -> Self:
        """Return the rules in the settings and attributes of `spider`, with `max_attempts`."""
        settings = spider.settings
        allowed_statuses = settings.getlist("HTTPERROR_ALLOWED_CODES")
        if settings.getbool("HTTPERROR_ALLOW_ALL"):
            allowed_statuses = list(range(400, 600))
        allowed_statuses = getattr(spider, "handle_httpstatus_list", allowed_statuses)
        return cls(
            max_attempts,
            frozenset(map(int, settings.getlist("RETRY_HTTP_CODES"))),
            frozenset(map(int, (*_DOCUMENT_STATUSES, *allowed_statuses))),
            settings.getbool("REDIRECT_ENABLED"),
            settings.getfloat("WEIGHTCRAWL_MAX_WAIT"),
        )

    def apply_meta(self, meta: Mapping[str, Any]) -> Self:
        """Return these rules as Scrapy's keys in a request's `meta` override them."""
        if _OVERRIDING_META_KEYS.isdisjoint(meta):
            return self
        allowed_statuses = meta.get("handle_httpstatus_list", ())
        if meta.get("handle_httpstatus_all"):
            allowed_statuses = range(200, 600)
        max_retries = meta.get("max_retry_times", self.max_attempts - 1)
        return replace(
            self,
            max_attempts=1 if meta.get("dont_retry") else max_retries + 1,
            document_statuses=self.document_statuses.union(allowed_statuses),
            follows_redirects=self.follows_redirects and not meta.get("dont_redirect"),
        )


def classify_response(
    response: Response, lease: Lease, rules: StatusRules
) -> Unchanged | Redirect | Retry | Failed | FetchError | None:
    """Return what `response` means for `lease` under `rules`, or None if it is a document."""
    status = response.status
    is_document = status in rules.document_statuses
    if status in REDIRECT_STATUSES and rules.follows_redirects and not is_document:
        href = decode_location(response.headers.get(b"Location") or b"")
        is_permanent = status in _PERMANENT_REDIRECT_STATUSES
        return build_redirect(href, response, lease, is_permanent=is_permanent)
    if "redirect_urls" in response.meta:  # RedirectMiddleware has followed redirects
        redirect = build_redirect(response.url, response, lease, is_permanent=False)
        if not isinstance(redirect, Redirect) or redirect.target != lease.url:
            return redirect
    if status == 304 and lease.stored_links is not None:
        return _classify_not_modified(response, lease)
    is_last_attempt = lease.attempts + 1 >= rules.max_attempts
    if status in rules.retry_statuses and not (is_document and is_last_attempt):
        return _classify_retry_status(status, get_retry_after(response), rules)
    if is_document:
        return None
    if status == 403:  # the host may be blocking the crawler, which a health check detects
        return FetchError("http_403", None, HostStatus.SERVER_ERROR, max_attempts=1)
    return Failed(f"http_{status}", removes_page=status in _GONE_STATUSES)


def classify_error(
    error: BaseException, rules: StatusRules
) -> Retry | Skipped | Failed | FetchError:
    """Return what the download `error` means for its URL and host under `rules`."""
    detail = redact_credentials(str(error))
    if isinstance(error, errors.RequestPostponed):
        return Retry()
    if isinstance(error, errors.RequestRefused):
        return Skipped(error.reason, detail, removes_page=error.reason == "robots")
    if isinstance(error, exceptions.IgnoreRequest):
        return Skipped("dropped", detail)
    wait_seconds = 0.0
    if isinstance(error, errors.RobotsUnavailableError):
        wait_seconds = error.retry_after
        if error.status == 429:  # the host's quota was exhausted before this run began
            return _classify_retry_status(429, wait_seconds, rules)
    _, reason, host_status, is_retryable = next(
        row for row in _ERROR_TABLE if isinstance(error, row[0])
    )
    if reason == "error":
        detail = f"{type(error).__name__}: {detail}"
    max_attempts = rules.max_attempts if is_retryable else 1
    return FetchError(reason, detail, host_status, max_attempts, wait_seconds)


def build_redirect(
    href: str, response: Response, lease: Lease, *, is_permanent: bool
) -> Redirect | Failed:
    """Return the redirect to `href` from the `response` of `lease`, or Failed if it is invalid."""
    base_url = response.url if "redirect_urls" in response.meta else lease.url
    if not (target := href and BaseUrl(base_url).resolve_href(href)):
        return Failed("bad_redirect")
    if "?" in response.url and response.url != base_url:
        # Remove parameters, such as an API key, that a middleware added and the host echoed.
        added = set(_split_query(response.url)) - set(_split_query(base_url))
        query = "&".join(parameter for parameter in _split_query(target) if parameter not in added)
        target = target.partition("?")[0] + (f"?{query}" if query else "")
    ip_address = response.ip_address
    return Redirect(target, is_permanent, ip_address is None or is_public(ip_address))


def _split_query(url: str) -> list[str]:
    return url.partition("?")[2].split("&")


def _classify_not_modified(response: Response, lease: Lease) -> Unchanged | Retry:
    """Accept a 304, or retry unconditionally if its Last-Modified differs from the stored one.

    A server that compares dates also responds with 304 for a page older than the stored one.
    """
    validators = lease.validators
    last_modified = get_header(response, b"Last-Modified")
    has_other_date = not validators.etag and last_modified not in ("", validators.last_modified)
    return Retry(uses_attempt=True) if has_other_date and not lease.attempts else Unchanged()


def _classify_retry_status(status: int, retry_after: float, rules: StatusRules) -> FetchError:
    """Classify a `status` of RETRY_HTTP_CODES. `retry_after` is in seconds, or 0 if absent."""
    if retry_after > rules.max_wait_seconds:
        detail = str(errors.WaitTooLongError("Retry-After", retry_after))
        return FetchError("wait_too_long", detail, HostStatus.PERMANENT_FAILURE, max_attempts=1)
    reason = f"http_{status}"
    max_retries = rules.max_attempts - 1
    if retry_after:
        max_attempts = 1 + _RETRY_AFTER_RETRY_FACTOR * max_retries
        return FetchError(reason, None, HostStatus.DOWN, max_attempts, retry_after)
    if status == 429:
        max_attempts = 1 + _RATE_LIMIT_RETRY_FACTOR * max_retries
        return FetchError(
            reason, None, HostStatus.OVERLOADED, max_attempts, _RATE_LIMIT_WAIT_SECONDS
        )
    host_status = HostStatus.SERVER_ERROR if status == 500 else HostStatus.OVERLOADED
    return FetchError(reason, None, host_status, rules.max_attempts)
