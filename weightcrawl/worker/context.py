"""The state that the components of one crawl share."""

import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from weightcrawl.archive.staged_mirror import StagedMirror
from weightcrawl.core.config import CrawlConfig
from weightcrawl.frontier.frontier import Frontier
from weightcrawl.login.link_guard import LinkGuard
from weightcrawl.store.connection import open_database
from weightcrawl.store.database import Database
from weightcrawl.worker.parser_pool import ParserPool
from weightcrawl.worker.seed_stream import SeedStream


class CrawlContext:
    """A crawl's configuration and seeds, and between `open` and `close`, its database."""

    # Set by `open`. The frontier has a second connection, which may be in use on another thread.
    db: Database
    frontier: Frontier

    def __init__(
        self,
        config: CrawlConfig,
        parser_pool: ParserPool,
        spider_kwargs: Mapping[str, Any],
        run_id: int | None,
    ) -> None:
        """Validate the seeds of `config`, without accessing the crawl database. Raise UserError.

        `spider_kwargs` are the spider's keyword arguments. `run_id` is the run that a secondary
        worker joins, or None in the primary worker.
        """
        self.config = config
        self.parser_pool = parser_pool
        self.spider_kwargs = spider_kwargs
        self.is_secondary_worker = run_id is not None
        self.seeds = SeedStream(config.arguments, read_list=not self.is_secondary_worker)
        self.link_guard = LinkGuard(config.arguments, config.auth, self.seeds.logins)
        self.seed_origins: set[str] = set()  # of the start requests, but not of a seed list's rows
        self.mirror: StagedMirror | None = None
        self._run_id = run_id
        self._connections = ExitStack()

    def open(self) -> None:
        """Create or open the database, and start, resume or join its run."""
        config = self.config
        # Scrapy sends no signal if the engine fails to start. The connections are then closed
        # when this context is garbage-collected, or at exit.
        weakref.finalize(self, self._connections.close)
        frontier_db = open_database(config.database, create=True)
        self._connections.callback(frontier_db.close)
        self.db = open_database(config.database)
        self._connections.callback(self.db.close)
        if mirror_directory := config.arguments.mirror:
            self.mirror = StagedMirror(mirror_directory, config.frontier.job_id, self.db)
            # Publish what a killed process left staged, before a new run overwrites the outcomes.
            self.mirror.publish_files()
        self.frontier = Frontier(frontier_db, config.frontier, self._run_id)
        if self.mirror:
            self.mirror.join_run(self.frontier.run)

    def close(self) -> None:
        """Close both database connections. A second call does nothing."""
        self._connections.close()

    def close_after_engine(self, crawler: Crawler) -> None:
        """Arrange for `close` to be the last receiver of the `engine_stopped` signal of `crawler`.

        Feeds read `db` on `spider_closed`, and the summary on `engine_stopped`. Receivers run in
        the order of their connection, so `close` is connected only when the spider closes.
        """

        def connect_close() -> None:
            crawler.signals.connect(self.close, signals.engine_stopped)

        self._connect_close = connect_close  # signals hold only weak references
        crawler.signals.connect(connect_close, signals.spider_closed)


def get_context(crawler: Crawler) -> CrawlContext | None:
    """Return the context of `crawler`, or None if its spider is not a WeightedSpider."""
    return getattr(crawler.spider, "crawl_context", None)
