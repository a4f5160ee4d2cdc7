"""Set each text response's encoding from its bytes, even where its charset labels are wrong."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import BodyFileResponse, HtmlResponse, Response, TextResponse, XmlResponse
from scrapy.statscollectors import StatsCollector

from weightcrawl.extract import media
from weightcrawl.extract.charset import choose_charset
from weightcrawl.scrapy_utils.headers import get_header
from weightcrawl.scrapy_utils.meta_keys import CHARSET, CHARSET_BODY_SIZE


class CharsetMiddleware:
    """Sets `response.encoding` to the actual encoding of the body, and counts corrections.

    The detection itself is `choose_charset`, in `weightcrawl.extract.charset`.
    """

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware with the stats collector of `crawler`."""
        return cls(crawler.stats)

    def process_response(self, request: Request, response: Response) -> Response:
        """Return a copy of a text `response` with the detected encoding, or else `response` itself.

        Store the detection result and the size of the body that it applies to in `request.meta`.
        """
        if isinstance(response, BodyFileResponse):
            return response
        content_type = get_header(response, b"Content-Type")
        media_type = media.get_media_type(content_type, response.url, response.body)
        if not media.is_textual(media_type):
            return response
        charset = choose_charset(response.body, content_type, response.url)
        request.meta[CHARSET] = charset
        request.meta[CHARSET_BODY_SIZE] = len(response.body)
        if charset.overruled:
            self._stats.inc_value("charset/corrected")
        return _copy_with_encoding(response, charset.name, is_html=media_type in media.HTML_TYPES)


def _copy_with_encoding(response: Response, encoding: str, *, is_html: bool) -> Response:
    """Return `response` as a text response with `encoding`, and as an HTML one if `is_html`.

    `Response.replace` would first run Scrapy's own detection, and would copy the headers.
    """
    response_class = type(response) if isinstance(response, TextResponse) else TextResponse
    if is_html and response_class in (TextResponse, XmlResponse):  # keep a plugin's subclass
        response_class = HtmlResponse
    names = (name for name in response_class.attributes if name not in ("headers", "encoding"))
    copy = response_class(encoding=encoding, **{name: getattr(response, name) for name in names})
    copy.headers = response.headers
    return copy
