"""Parse pages in child processes, on other cores and under CPU time and memory limits."""

import asyncio
import math
import sys
from collections.abc import Callable
from functools import partial

from scrapy import signals
from scrapy.crawler import Crawler

from weightcrawl.core.config import CrawlConfig
from weightcrawl.extract.documents import Document, Unreadable, get_readable_types
from weightcrawl.extract.media import is_textual
from weightcrawl.parsers.page import Page
from weightcrawl.processes.cores import count_usable_cores
from weightcrawl.processes.monitoring import FailureCause, ResourceLimits
from weightcrawl.processes.pool import (
    CallFailedError,
    PoolClosedError,
    ProcessPool,
    SpawnUnavailableError,
)
from weightcrawl.scrapy_utils.exceptions import RequestPostponed
from weightcrawl.scrapy_utils.signals import close_requested

_SERVICE_PATH = "weightcrawl.parsers.service:ParserService"
_MEGABYTE = 1 << 20
_UNLIMITED_MEMORY_BYTES = sys.maxsize // 2
# Bytes of text pages that may be in flight to one process, so that it does not wait for input.
_TEXT_WINDOW_BYTES = _MEGABYTE


class ParserPool:
    """Computes each page's `html` or `document` before the spider needs it.

    PDF and office files have their own processes, so that a large one does not delay HTML pages.
    """

    def __init__(self, crawler: Crawler, config: CrawlConfig) -> None:
        """Size the pools by the settings of `crawler`, and parse with the options of `config`."""
        settings = crawler.settings
        self._limits = ResourceLimits(
            settings.getfloat("WEIGHTCRAWL_READ_TIMEOUT") or math.inf,
            settings.getint("WEIGHTCRAWL_READ_MEMORY_MB") * _MEGABYTE or _UNLIMITED_MEMORY_BYTES,
        )
        process_count = settings.getint("WEIGHTCRAWL_READ_PROCESSES")
        if process_count < 1:
            process_count = max(1, count_usable_cores() // config.arguments.workers)
        create_pool = partial(
            ProcessPool, _SERVICE_PATH, config.options, size=process_count, limits=self._limits
        )
        self._document_pool = create_pool()
        self._text_pool: ProcessPool | None = None
        if settings.getbool("WEIGHTCRAWL_SECOND_CORE"):
            self._text_pool = create_pool(window_bytes=_TEXT_WINDOW_BYTES)
            self._text_pool.preload_process()
            crawler.signals.connect(self._text_pool.start_supervisor, signals.spider_opened)
        crawler.signals.connect(self._interrupt_pools, close_requested)
        crawler.signals.connect(self._close_pools, signals.spider_closed)

    async def parse_page(self, page: Page, on_sent: Callable[[], object]) -> None:
        """Parse `page` in place, and call `on_sent` once a process has been sent its body.

        If no pool handles the page, it is parsed in this process on first access. Raise Unreadable
        for HTML that exceeds a limit, and RequestPostponed if the crawl is closing.
        """
        text_pool = self._text_pool if is_textual(page.media_type) else None
        if not (text_pool if page.is_html else page.media_type in get_readable_types()):
            return
        source = page.replaced_text if page.replaced_text is not None else page.body
        selector_overrides = page.options.content, page.options.exclude
        try:
            parsed = await (text_pool or self._document_pool).call_method(
                *(
                    "parse_source",
                    page.url,
                    source,
                    page.media_type,
                    page.charset,
                    selector_overrides,
                ),
                size=len(source),
                on_sent=on_sent,
            )
        except SpawnUnavailableError:
            return
        except PoolClosedError:
            raise RequestPostponed(0) from None
        except CallFailedError as failure:
            parsed = self._describe_failure(failure.cause)
        if isinstance(parsed, Unreadable):
            if page.is_html:
                raise parsed
            parsed = Document(problem=parsed)  # a site parser may still be able to parse it
        page.set_parsed({"html" if page.is_html else "document": parsed})

    def _describe_failure(self, cause: FailureCause) -> Unreadable:
        match cause:
            case FailureCause.TIME:
                seconds = self._limits.cpu_seconds
                detail = f"over {seconds:g} s; -s WEIGHTCRAWL_READ_TIMEOUT= raises the limit"
                return Unreadable("too_slow_to_read", detail)
            case FailureCause.MEMORY:
                megabytes = self._limits.memory_bytes // _MEGABYTE
                detail = f"over {megabytes} MB; -s WEIGHTCRAWL_READ_MEMORY_MB= raises the limit"
                return Unreadable("too_big_to_read", detail)
        return Unreadable("reader_crashed", "every parser process that received it crashed")

    def _interrupt_pools(self) -> None:
        """Fail the pending calls: Scrapy closes the spider only after their callbacks return."""
        for pool in filter(None, (self._text_pool, self._document_pool)):
            pool.abort_calls()

    async def _close_pools(self) -> None:
        pools = filter(None, (self._text_pool, self._document_pool))
        await asyncio.gather(*(pool.close() for pool in pools))
