"""The FIFO scheduler. Its queue and its visited set are the crawl database."""

from collections import deque
from typing import Self

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from weightcrawl.exceptions import UserError
from weightcrawl.frontier.results import Failed
from weightcrawl.scrapy_utils.meta_keys import VISIT
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, schedule_close
from weightcrawl.scrapy_utils.signals import start_exhausted
from weightcrawl.spiders.weighted import WeightedSpider
from weightcrawl.worker.context import CrawlContext
from weightcrawl.worker.flush_timer import TICK_SECONDS
from weightcrawl.worker.lease_buffer import LeaseBuffer
from weightcrawl.worker.request_builder import RequestBuilder
from weightcrawl.worker.request_codec import RequestCodec, RequestLostError
from weightcrawl.worker.request_router import RequestRouter
from weightcrawl.worker.response_handler import ResponseHandler
from weightcrawl.worker.run_result import check_run_result

# How long downloads may continue after Ctrl-C. Scrapy alone would wait for a hanging one.
_SHUTDOWN_GRACE_SECONDS = 1.0


class FrontierScheduler(BaseScheduler):
    """Queues the requests of `spider` in the frontier of `context`, and serves them breadth-first.

    The queue survives a kill, and other workers share it. A request passes through four stages:

    1. RequestRouter attaches it to the Visit of the page that yielded it.
    2. LeaseBuffer commits it with that page's result, and later leases its URL as a new Visit.
    3. RequestBuilder restores the request for the engine.
    4. ResponseHandler receives the response, and passes a document to the spider.
    """

    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler, spider: WeightedSpider, context: CrawlContext) -> None:
        self._crawler = crawler
        self._context = context
        callback_router = spider.callback_router
        codec = RequestCodec(spider, has_own_rules=callback_router.has_own_rules)
        self._lease_buffer = LeaseBuffer(crawler, context, self._wake_engine)
        self._request_router = RequestRouter(context, codec, self._lease_buffer)
        self._request_builder = RequestBuilder(
            crawler.settings, context.config, codec, callback_router
        )
        self._response_handler = ResponseHandler(spider, context, codec, callback_router)
        self._leased_requests: deque[Request] = deque()  # their URLs are already leased
        self._tick_loop = create_looping_call(self._on_tick)
        self._remaining_grace_seconds = _SHUTDOWN_GRACE_SECONDS
        crawler.signals.connect(self._on_engine_started, signals.engine_started)
        crawler.signals.connect(self._on_spider_idle, signals.spider_idle)
        crawler.signals.connect(self._lease_buffer.on_start_exhausted, start_exhausted)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the scheduler of `crawler`. Raise UserError unless it runs a WeightedSpider."""
        if not isinstance(crawler.spider, WeightedSpider):
            raise UserError("FrontierScheduler requires a WeightedSpider. Leave SCHEDULER unset.")
        return cls(crawler, crawler.spider, crawler.spider.crawl_context)

    def enqueue_request(self, request: Request) -> bool:
        """Queue `request`. Return False if it is a duplicate or is not allowed."""
        if VISIT not in request.meta:
            return self._request_router.add_request(request)
        # It comes from `_wake_engine`, or a downloader middleware has replaced or redirected it.
        if is_allowed := self._request_router.check_redirect(request):
            self._leased_requests.append(request)
        return is_allowed

    def next_request(self) -> Request | None:
        """Return the request for the next leased URL, or None if the buffer is empty."""
        if self._leased_requests:
            return self._leased_requests.popleft()
        return self._build_next_request()

    def has_pending_requests(self) -> bool:
        """Return True if a leased URL is waiting. The frontier may have more."""
        return len(self) > 0

    def __len__(self) -> int:
        return len(self._leased_requests) + len(self._lease_buffer.pending_visits)

    def close(self, reason: str) -> Deferred[None]:
        """Commit the finished visits and leave the run, whatever the `reason`."""
        return deferred_from_coro(self._leave_run())

    def _build_next_request(self) -> Request | None:
        pending_visits = self._lease_buffer.pending_visits
        handler = self._response_handler
        while pending_visits:
            visit = pending_visits.popleft()
            try:
                return self._request_builder.build_request(
                    visit, handler.handle_response, handler.handle_failure
                )
            except RequestLostError as error:
                visit.finish(Failed("request_lost", str(error)))
        return None

    def _wake_engine(self) -> None:
        """Give the engine a request, or close it: when idle, it polls only every five seconds."""
        engine = self._crawler.engine
        if not engine.running:
            return
        if not self._leased_requests and (request := self._build_next_request()):
            engine.crawl(request)
        elif self._lease_buffer.is_run_finished and engine.spider_is_idle():
            schedule_close(self._crawler, "finished")

    def _on_engine_started(self) -> None:
        self._lease_buffer.open()
        self._tick_loop.start(TICK_SECONDS, now=False)

    def _on_tick(self) -> None:
        if not self._crawler.crawling:  # after Ctrl-C
            self._remaining_grace_seconds -= TICK_SECONDS
            if self._remaining_grace_seconds < 0:
                schedule_close(self._crawler, "shutdown")  # unfinished URLs stay queued
        self._lease_buffer.on_tick()
        if self._lease_buffer.is_run_finished:
            self._wake_engine()

    def _on_spider_idle(self) -> None:
        # No request is in progress, so a middleware has dropped that of any visit still open.
        for visit in list(self._lease_buffer.open_visits):
            visit.finish()
        if not self._lease_buffer.is_run_finished:
            raise DontCloseSpider

    async def _leave_run(self) -> None:
        if self._tick_loop.running:
            self._tick_loop.stop()
        await self._lease_buffer.close()
        if self._lease_buffer.is_run_finished and not self._context.is_secondary_worker:
            with fail_crawl_on_error(self._crawler):
                check_run_result(self._crawler, self._context.db)
