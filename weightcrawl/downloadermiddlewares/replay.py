"""Serve every request from the WARC files of `replay=`, so that none reaches the network."""

import sys
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.archive import replay
from weightcrawl.archive.records import CorruptRecordError
from weightcrawl.download import responses
from weightcrawl.download.budget import SMALL_BODY_BYTES
from weightcrawl.download.network import RawHead, get_network
from weightcrawl.scrapy_utils.exceptions import BodyTooLargeError, RequestRefused
from weightcrawl.scrapy_utils.meta_keys import CAPTURED_AT, RAW_HEAD
from weightcrawl.scrapy_utils.original_url import get_original_url
from weightcrawl.worker.context import get_context


class ReplayMiddleware:
    """Serves the requests of `crawler` from the WARC file or directory at `location`."""

    def __init__(self, crawler: Crawler, location: str) -> None:
        self._crawler = crawler
        self._archive = replay.open_archive(location)
        self._body_budget = get_network(crawler).body_budget
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise NotConfigured without `replay=`."""
        context = get_context(crawler)
        if not (context and context.config.arguments.replay):
            raise NotConfigured
        return cls(crawler, context.config.arguments.replay)

    async def process_request(self, request: Request) -> Response:
        """Return the archived response to `request`.

        Raise RequestRefused if it is absent, corrupt or truncated, and BodyTooLargeError if it
        exceeds the size limit.
        """
        request.meta["dont_cache"] = True
        max_size = request.meta.get("download_maxsize", self._max_size) or sys.maxsize
        await self._body_budget.wait_for_capacity(request)
        try:
            capture = self._archive.find_capture(get_original_url(request), max_size)
        except replay.RecordTooLargeError:
            raise BodyTooLargeError(max_size) from None
        except CorruptRecordError as error:
            raise RequestRefused("not_archived", f"the WARC record is corrupt: {error}") from None
        if capture is None:
            raise RequestRefused("not_archived", "the archive has no response for this URL")
        headers = responses.make_headers(capture.fields)
        size = len(capture.body)
        stop = responses.send_download_signal(
            self._crawler, signals.headers_received, request, headers=headers, body_length=size
        )
        if not (capture.is_complete or stop or capture.status >= 300):
            raise RequestRefused("not_archived", "the archived response is truncated")
        if size > SMALL_BODY_BYTES:
            self._body_budget.reserve_bytes(request, size)
        request.meta[CAPTURED_AT] = f"{capture.date}Z"
        if RAW_HEAD in request.meta and capture.raw_head and capture.date:
            request.meta[RAW_HEAD] = RawHead(capture.raw_head, request.meta[CAPTURED_AT])
        body = b"" if stop else capture.body
        response = responses.make_response(
            request.url, headers, body, status=capture.status, protocol=capture.protocol
        )
        return responses.apply_stop_download(response, stop)
