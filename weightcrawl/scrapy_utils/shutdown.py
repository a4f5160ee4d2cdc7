"""End a crawl from any component, with one message and a failing exit status."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.crawler import Crawler

from weightcrawl.exceptions import UserError
from weightcrawl.scrapy_utils.exceptions import RequestPostponed
from weightcrawl.scrapy_utils.signals import close_requested
from weightcrawl.scrapy_utils.stats import FAILURE, HELD_BACK

logger = logging.getLogger("weightcrawl")

_close_tasks: set[asyncio.Task[None]] = set()  # the event loop holds only weak references


def fail_crawl(crawler: Crawler, message: str, cause: Exception | None = None) -> None:
    """Log `message` with the traceback of `cause`, and close `crawler`, unless it has failed."""
    if not has_failed(crawler):
        crawler.stats.set_value(FAILURE, message)
        logger.error("%s", message, exc_info=cause)
        schedule_close(crawler, "failed", error=True)


def get_failure_message(crawler: Crawler) -> str | None:
    """Return the reason why `crawler` must exit with status 1, or None."""
    message: str | None = crawler.stats.get_value(FAILURE) or crawler.stats.get_value(HELD_BACK)
    if message is None and crawler.stats.get_value("finish_reason_error"):
        return f"The crawl was closed: {crawler.stats.get_value('finish_reason')}."
    return message


def was_interrupted(crawler: Crawler) -> bool:
    """Return True if `crawler` was stopped by a signal or by its parent, or never closed."""
    return bool(crawler.stats.get_value("finish_reason", "shutdown") == "shutdown")


def has_failed(crawler: Crawler) -> bool:
    """Return True if `fail_crawl` was called for `crawler`."""
    return crawler.stats.get_value(FAILURE) is not None


def schedule_close(crawler: Crawler, reason: str, *, error: bool = False) -> None:
    """Close `crawler` with `reason`, as a failure if `error`.

    Downloads in progress are cancelled, and their URLs stay in the frontier.
    """
    crawler.signals.send_catch_log(close_requested)
    task = asyncio.create_task(
        crawler.engine.close_spider_async(reason=reason, mode="fast", error=error)
    )
    _close_tasks.add(task)
    task.add_done_callback(_close_tasks.discard)


@contextmanager
def fail_crawl_on_error(crawler: Crawler) -> Iterator[None]:
    """Fail `crawler` if the block raises. Scrapy alone would log the error and exit with 0."""
    try:
        yield
    except UserError as error:
        fail_crawl(crawler, str(error))
    except Exception as error:
        fail_crawl(crawler, f"{type(error).__name__}: {error}", error)


@contextmanager
def postpone_on_user_error(crawler: Crawler) -> Iterator[None]:
    """If the block raises UserError, fail `crawler` and raise RequestPostponed.

    The URL of a page that a downloader middleware cannot save thus stays queued.
    """
    try:
        yield
    except UserError as error:
        fail_crawl(crawler, str(error))
        raise RequestPostponed(0) from None
