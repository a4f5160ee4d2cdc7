"""Download errors that Scrapy does not define. Each extends the closest Scrapy exception."""

from scrapy.exceptions import (
    DownloadCancelledError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
)


class RequestRefused(IgnoreRequest):
    """A policy forbids the request. Its URL is reported as skipped, with `reason` and `detail`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class RequestPostponed(IgnoreRequest):
    """Requeue the URL without using an attempt. `seconds` is the host's delay between requests."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class BodyTooLargeError(DownloadCancelledError):
    """The response body exceeds `limit` bytes."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"over {limit:,} bytes; -s DOWNLOAD_MAXSIZE= raises the limit")


class BodyTooSlowError(DownloadTimeoutError):
    """The response body arrives too slowly to complete. The download is not retried."""


class TlsError(DownloadFailedError):
    """The TLS handshake failed."""


class CertificateError(TlsError):
    """The server's certificate failed verification because of `problem`."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}; -s DOWNLOAD_VERIFY_CERTIFICATES=False turns all checks off")


class RobotsUnavailableError(DownloadFailedError):
    """robots.txt returned the error `status`. `retry_after` is in seconds, or 0 if absent."""

    def __init__(self, status: int, retry_after: float) -> None:
        super().__init__(f"robots.txt answered {status}, which forbids crawling for now")
        self.status = status
        self.retry_after = retry_after


class WaitTooLongError(DownloadCancelledError):
    """`directive`, such as Retry-After, requires more `seconds` than WEIGHTCRAWL_MAX_WAIT."""

    def __init__(self, directive: str, seconds: float) -> None:
        super().__init__(
            f"{directive} asks for {seconds:g} s; -s WEIGHTCRAWL_MAX_WAIT= raises the limit"
        )


class RenderError(Exception):
    """The browser failed to render a page."""
