"""Build Scrapy responses, for both the download handler and WARC replay."""

import logging
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure

from weightcrawl.utils.http_parser import HeaderFields

logger = logging.getLogger(__name__)

# The flags of a response whose body is incomplete
STOPPED_FLAG = "download_stopped"  # Scrapy's: a signal receiver raised StopDownload
DATALOSS_FLAG = "dataloss"  # Scrapy's: the body is truncated
FIRST_PART_FLAG = "first_part"  # the download ended at meta[MAX_BODY_BYTES]
_INCOMPLETE_FLAGS = frozenset((STOPPED_FLAG, DATALOSS_FLAG, FIRST_PART_FLAG))


def is_complete(response: Response) -> bool:
    """Return whether `response` has its entire body."""
    return _INCOMPLETE_FLAGS.isdisjoint(response.flags)


def make_headers(fields: HeaderFields) -> Headers:
    """Return the equivalent of `Headers(fields)`, which is 5 times slower as it converts items."""
    headers = Headers()
    values_by_name: dict[bytes, list[bytes]] = {}
    for name, value in fields:
        if values := values_by_name.get(name.lower()):
            values.append(value)
        else:
            values_by_name[name.lower()] = values = [value]
            dict.__setitem__(headers, name, values)
    return headers


def list_fields(headers: Headers) -> HeaderFields:
    """Return each name and value of `headers`, without decoding them."""
    return [(name, value) for name, values in headers.items() for value in values]


def warn_if_large(request: Request, body_size: int, default_warn_size: int) -> None:
    """Log a warning if `body_size` exceeds the warn size of `request`, or `default_warn_size`.

    As in Scrapy, meta["download_maxsize"] disables the default.
    """
    meta = request.meta
    warn_size = meta.get(
        "download_warnsize", 0 if "download_maxsize" in meta else default_warn_size
    )
    if warn_size and body_size > warn_size:
        logger.warning(
            "The body of %s has %d bytes; the download warn size is %d",
            request,
            body_size,
            warn_size,
        )


def make_response(url: str, headers: Headers, body: bytes, **attributes: Any) -> Response:
    """Return a response of the class that fits `url`, `headers` and `body`.

    `headers` is not copied. `attributes` are further arguments of the response's constructor.
    """
    # With a TextResponse, decompression would make Scrapy detect the compressed bytes' charset.
    is_compressed = b"Content-Encoding" in headers
    response_class = Response if is_compressed else responsetypes.from_args(headers, url, body=body)
    response = response_class(url, body=body, **attributes)
    response.headers = headers
    return response


def send_download_signal(
    crawler: Crawler, signal: object, request: Request, **signal_kwargs: Any
) -> StopDownload | None:
    """Send `signal`, which is `headers_received` or `bytes_received`, for `request`.

    Return the StopDownload that a receiver raised, or None.
    """
    results = crawler.signals.send_catch_log(
        signal, request=request, spider=crawler.spider, **signal_kwargs
    )
    for _, result in results:
        if isinstance(result, Failure) and isinstance(result.value, StopDownload):
            return result.value
    return None


def apply_stop_download(response: Response, stop: StopDownload | None) -> Response:
    """Return `response`, flagged if there is a `stop`. Raise `stop` instead if `stop.fail`."""
    if stop:
        response.flags.append(STOPPED_FLAG)
        if stop.fail:
            stop.response = response
            raise stop
    return response
