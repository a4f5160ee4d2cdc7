"""Save each fetched document under `mirror=DIR`."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.archive.staged_mirror import StagedMirror
from weightcrawl.download.responses import is_complete
from weightcrawl.extract import media
from weightcrawl.scrapy_utils.headers import get_header
from weightcrawl.scrapy_utils.meta_keys import MIRROR_FILE
from weightcrawl.scrapy_utils.original_url import get_original_url
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, postpone_on_user_error
from weightcrawl.worker.context import get_context
from weightcrawl.worker.visit import get_visit


class MirrorMiddleware:
    """Passes each complete document to `mirror`, and publishes staged files at the end."""

    def __init__(self, crawler: Crawler, mirror: StagedMirror) -> None:
        self._crawler = crawler
        self._mirror = mirror
        crawler.signals.connect(self._publish_files, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise NotConfigured without `mirror=`."""
        context = get_context(crawler)
        if not (context and context.mirror):
            raise NotConfigured
        return cls(crawler, context.mirror)

    def process_response(self, request: Request, response: Response) -> Response:
        """Save a complete, successful `response`, and store its file's path in `request.meta`."""
        if (
            response.status in (200, 203)
            and is_complete(response)
            and (visit := get_visit(request))
        ):
            media_type = media.get_media_type(
                get_header(response, b"Content-Type"), response.url, response.body
            )
            with postpone_on_user_error(self._crawler):
                url = get_original_url(request)
                request.meta[MIRROR_FILE] = self._mirror.save_file(
                    visit.lease.id, url, media_type, response.body
                )
        return response

    def _publish_files(self) -> None:
        with fail_crawl_on_error(self._crawler):
            self._mirror.publish_files()
