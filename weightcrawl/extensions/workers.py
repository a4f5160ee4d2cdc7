"""`workers=N`: start N - 1 secondary workers, which join the primary worker's run."""

import asyncio
import inspect
import pickle
import sys
from pathlib import Path
from typing import Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import SETTINGS_PRIORITIES, Settings

from weightcrawl.exceptions import UserError
from weightcrawl.processes.spawning import ChildProcess
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, has_failed
from weightcrawl.worker.context import CrawlContext, get_context

_SECONDARY_WORKER_SETTINGS = {"FEEDS": {}, "LOG_FILE_APPEND": True, "STATS_DUMP": False}


class Workers:
    """Starts secondary workers with the primary's spider, arguments and settings."""

    def __init__(self, crawler: Crawler, context: CrawlContext) -> None:
        self._crawler, self._context = crawler, context
        self._processes: list[ChildProcess] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the extension for `crawler`, or raise NotConfigured if it needs no workers."""
        context = get_context(crawler)
        if context is None or context.is_secondary_worker or context.config.arguments.workers == 1:
            raise NotConfigured
        workers = cls(crawler, context)
        crawler.signals.connect(workers._start_workers, signals.engine_started)
        crawler.signals.connect(workers._stop_workers, signals.spider_closed)
        return workers

    def _start_workers(self) -> None:
        crawler, context, settings = self._crawler, self._context, self._crawler.settings
        overrides = {
            name: value
            for name, value in settings.copy_to_dict().items()
            if (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["default"]
        }
        spider_kwargs = {
            **context.spider_kwargs,
            "db": context.config.database,
            "_run": context.frontier.run,
        }
        with fail_crawl_on_error(crawler):
            try:
                pickled_job = pickle.dumps(
                    (crawler.spidercls, spider_kwargs, overrides | _SECONDARY_WORKER_SETTINGS)
                )
                import_directory = _get_import_directory(crawler.spidercls)
                for _ in range(context.config.arguments.workers - 1):
                    self._processes.append(ChildProcess(_run_worker, import_directory, pickled_job))
            except (pickle.PicklingError, AttributeError) as error:
                raise UserError(
                    f"Workers need settings that can be imported by name: {error}"
                ) from None

    async def _stop_workers(self) -> None:
        await asyncio.gather(*map(ChildProcess.close_and_wait, self._processes))


def _get_import_directory(spider: type[Spider]) -> str | None:
    """Return the directory of `spider` if `scrapy runspider` has removed it from sys.path."""
    if spider.__module__ == "__main__":
        raise UserError(
            f"Workers must import {spider.__name__}. Move it from the script into a module."
        )
    return None if "." in spider.__module__ else str(Path(inspect.getfile(spider)).parent)


def _run_worker(import_directory: str | None, pickled_job: bytes) -> None:
    from weightcrawl.scrapy_utils.child_crawl import run_child_crawl

    if import_directory:
        sys.path.append(import_directory)
    spider, spider_kwargs, overrides = pickle.loads(pickled_job)
    settings = Settings()
    settings.setdict(overrides, "cmdline")
    sys.exit(has_failed(run_child_crawl(spider, spider_kwargs, settings)))
