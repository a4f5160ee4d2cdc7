"""Run one crawler as the main task of a process."""

import asyncio
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

if TYPE_CHECKING:
    from scrapy.crawler import Crawler, CrawlerProcessBase


def disable_reactor_by_default(settings: BaseSettings) -> None:
    """Disable Twisted's reactor unless `settings` names one; start-up and requests cost less."""
    if settings.getpriority("TWISTED_REACTOR") == SETTINGS_PRIORITIES["default"]:
        settings.set("TWISTED_REACTOR_ENABLED", False, "command")
    if sys.platform != "win32" and not settings.getbool("TWISTED_REACTOR_ENABLED"):
        settings.set("ASYNCIO_EVENT_LOOP", "uvloop.Loop", "command")


def run_crawler(
    process: CrawlerProcessBase, crawler: Crawler, spider_kwargs: Mapping[str, Any]
) -> None:
    """Run `crawler` in `process` with `spider_kwargs`. Raise any error that prevented its start."""
    crawl_task: Any = process.crawl(crawler, **spider_kwargs)
    process.start()
    if isinstance(crawl_task, asyncio.Future) and crawl_task.done() and not crawl_task.cancelled():
        crawl_task.result()
