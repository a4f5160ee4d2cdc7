"""Attach the spider's output to its visit, and finish the visit after the last of that output."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.http import Response
from twisted.python.failure import Failure

from weightcrawl.frontier.results import Retry
from weightcrawl.scrapy_utils.meta_keys import SEED
from weightcrawl.scrapy_utils.shutdown import fail_crawl
from weightcrawl.scrapy_utils.signals import start_exhausted
from weightcrawl.worker.context import get_context
from weightcrawl.worker.visit import Visit, attach_to_source, build_failure, get_visit


class _PipelineResult(NamedTuple):
    """The `item` that the pipelines returned, or the `error` that one of them raised."""

    item: Any = None
    error: BaseException | None = None


class VisitMiddleware:
    """Must be the last to process the spider's output, so that a page is committed atomically.

    A page's items enter the pipelines one at a time. A pipeline may replace an item, and Scrapy's
    signals do not identify the original, so only the order distinguishes the record from the rest.
    """

    def __init__(self, crawler: Crawler, *, skips_start: bool) -> None:
        """Listen to the item signals of `crawler`. `skips_start` discards the start requests."""
        self._crawler = crawler
        self._skips_start = skips_start
        self._pending_results: dict[Visit, asyncio.Future[_PipelineResult]] = {}
        crawler.signals.connect(self._on_item_scraped, signals.item_scraped)
        crawler.signals.connect(self._on_item_dropped, signals.item_dropped)
        crawler.signals.connect(self._on_item_error, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the middleware of `crawler`. Raise NotConfigured for an ordinary spider."""
        if (context := get_context(crawler)) is None:
            raise NotConfigured
        return cls(crawler, skips_start=context.is_secondary_worker)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Mark the requests of `start` as seeds. Fail the crawl if `start` raises."""
        if self._skips_start:
            return
        try:
            async for output in start:
                if isinstance(output, Request):
                    output.meta.setdefault(SEED, None)
                yield output
        except CloseSpider:
            raise
        except Exception as error:
            # If the run continued, it would treat the missing seeds' pages as removed.
            fail_crawl(self._crawler, f"start() failed: {type(error).__name__}: {error}", error)
        else:
            self._crawler.signals.send_catch_log(start_exhausted)

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        """Add the requests and items in `result` to the visit of `response`, and then finish it."""
        visit = get_visit(response)
        async for output in result:
            if isinstance(output, Request):
                attach_to_source(output, visit, getattr(response, "request", None))
                # If it were yielded, Scrapy would schedule it after the visit has finished.
                self._crawler.engine.crawl(output)
            elif output is None or visit is None or not visit.stores_items:
                yield output
            elif page_builder := visit.page_builder:  # None after a 304: the items are stored
                role = page_builder.classify_item(output)
                future = self._pending_results[visit] = asyncio.get_running_loop().create_future()
                yield output
                item, error = await future
                if error is None:
                    visit.add_item(item, role)
                else:
                    visit.reject_item(error, role)
        if visit:
            visit.finish()

    def process_spider_exception(self, response: Response | None, exception: Exception) -> None:
        """Fail the visit of `response` with `exception`; for CloseSpider, requeue its URL."""
        if visit := get_visit(response):
            is_closing = isinstance(exception, CloseSpider)
            visit.finish(Retry() if is_closing else build_failure("spider_error", exception))

    def _on_item_scraped(self, item: Any, response: Any) -> None:
        self._resolve_pending_result(response, _PipelineResult(item))

    def _on_item_dropped(self, response: Any, exception: Exception) -> None:
        self._resolve_pending_result(response, _PipelineResult(error=exception))

    def _on_item_error(self, response: Any, failure: Failure) -> None:
        self._resolve_pending_result(response, _PipelineResult(error=failure.value))

    def _resolve_pending_result(self, response: Any, result: _PipelineResult) -> None:
        visit = get_visit(response)
        if visit and (future := self._pending_results.pop(visit, None)) and not future.done():
            future.set_result(result)
