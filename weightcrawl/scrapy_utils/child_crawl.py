"""Run a crawl in a child process, which its parent stops by closing the child's stdin."""

import asyncio
import os
import sys
import threading
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from weightcrawl.processes import raise_file_limit, raise_gc_threshold
from weightcrawl.scrapy_utils.crawler_process import run_crawler
from weightcrawl.scrapy_utils.shutdown import schedule_close


def run_child_crawl(
    spider_class: type[Spider], spider_kwargs: dict[str, Any], settings: Settings
) -> Crawler:
    """Run `spider_class` with `spider_kwargs` and `settings`, and return the stopped crawler."""
    raise_gc_threshold()
    raise_file_limit()
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider_class)

    def watch_parent() -> None:
        loop = asyncio.get_running_loop()

        def wait_for_eof() -> None:
            os.read(sys.stdin.fileno(), 1)
            if not loop.is_closed():
                loop.call_soon_threadsafe(schedule_close, crawler, "shutdown")

        threading.Thread(target=wait_for_eof, daemon=True).start()

    crawler.signals.connect(watch_parent, signals.engine_started)
    run_crawler(process, crawler, spider_kwargs)
    return crawler
