"""Stop a download as soon as it is clear that nothing will read its body."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured, StopDownload
from scrapy.http import Headers

from weightcrawl.core.config import CrawlConfig
from weightcrawl.extract import media
from weightcrawl.scrapy_utils.meta_keys import ANY_TYPE, SNIFF_BUFFER, UNUSED_TYPE, VISIT
from weightcrawl.worker.context import get_context


class UnusedBodies:
    """Decides by the headers if they name a media type, and otherwise by the first bytes."""

    def __init__(self, config: CrawlConfig) -> None:
        self._config = config

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the extension for `crawler`, or raise NotConfigured for other spiders."""
        if (context := get_context(crawler)) is None:
            raise NotConfigured
        extension = cls(context.config)
        crawler.signals.connect(extension._on_headers, signals.headers_received)
        crawler.signals.connect(extension._on_bytes, signals.bytes_received)
        return extension

    def _on_headers(self, headers: Headers, request: Request) -> None:
        if VISIT not in request.meta or ANY_TYPE in request.meta:
            return
        for key in (UNUSED_TYPE, SNIFF_BUFFER):  # left by an earlier redirect of this request
            request.meta.pop(key, None)
        content_type, disposition = (
            (headers.get(name) or b"").decode("latin-1")
            for name in (b"Content-Type", b"Content-Disposition")
        )
        declared = media.get_declared_type(content_type, request.url, disposition)
        if declared is None:
            if b"Content-Encoding" not in headers:
                request.meta[SNIFF_BUFFER] = b"", content_type
        elif not self._config.needs_body(request.url, declared):
            headers.pop(b"Content-Encoding", None)  # there will be nothing to decompress
            request.meta[UNUSED_TYPE] = declared
            raise StopDownload(fail=False)

    def _on_bytes(self, data: bytes, request: Request) -> None:
        if SNIFF_BUFFER not in request.meta:
            return
        first_bytes, content_type = request.meta.pop(SNIFF_BUFFER)
        if len(first_bytes := first_bytes + data) < media.SNIFF_BYTES:
            request.meta[SNIFF_BUFFER] = first_bytes, content_type
        elif not self._config.needs_body(
            request.url, sniffed := media.sniff_type(first_bytes, content_type)
        ):
            request.meta[UNUSED_TYPE] = sniffed
            raise StopDownload(fail=False)
