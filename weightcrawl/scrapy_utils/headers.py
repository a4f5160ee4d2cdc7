"""Read the values of a response's headers."""

import time
from email.utils import mktime_tz, parsedate_tz

from scrapy.http import Response

# Digits of Retry-After that are read. More would exceed any limit, and may overflow a float.
_MAX_RETRY_AFTER_DIGITS = 12


def get_retry_after(response: Response) -> float:
    """Return the Retry-After of `response` in seconds, or 0 if it is absent, invalid or past."""
    value = get_header(response, b"Retry-After").strip()
    if value.isascii() and value.isdigit():
        return float(value[:_MAX_RETRY_AFTER_DIGITS])
    retry_at = parse_http_date(value)
    return max(retry_at - time.time(), 0) if retry_at else 0


def parse_http_date(value: str) -> float | None:
    """Return the HTTP date `value` as a Unix timestamp, or None if it is invalid."""
    try:
        date = parsedate_tz(value)
        return mktime_tz(date) if date else None
    except ValueError, OverflowError:
        return None


def get_header(response: Response, name: bytes) -> str:
    """Return the last value of the header `name` in `response`, or an empty string."""
    return (response.headers.get(name) or b"").decode("latin-1")


def get_validator(response: Response, name: bytes) -> str | None:
    """Return the header `name` of `response` if it is safe to send back in a request, or None."""
    value = get_header(response, name)
    return value if value and value.isascii() and value.isprintable() else None
