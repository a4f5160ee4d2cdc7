"""Read the charset that CharsetMiddleware chose for a response."""

from scrapy.http import Response, TextResponse

from weightcrawl.extract.charset import Charset, choose_charset, describe_charset
from weightcrawl.scrapy_utils.headers import get_header
from weightcrawl.scrapy_utils.meta_keys import CHARSET, CHARSET_BODY_SIZE


def get_charset(response: Response) -> Charset | None:
    """Return the charset of `response` with its source, or None if the response is not text."""
    if not isinstance(response, TextResponse):
        return None
    meta = response.request.meta if response.request else {}
    chosen: Charset | None = meta.get(CHARSET)
    if chosen is None or chosen.name != response.encoding:
        return describe_charset(
            response.encoding, response.body, get_header(response, b"Content-Type")
        )
    if meta[CHARSET_BODY_SIZE] == len(response.body):
        return chosen
    # A later middleware has replaced the body, and `replace()` kept the old body's encoding.
    redetected = choose_charset(response.body, f"charset={chosen.name}", response.url)
    return chosen if redetected.name == chosen.name else redetected
