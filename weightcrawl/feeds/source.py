"""The crawl database and row query from which a crawler's feeds are written."""

from typing import Any, NamedTuple

from scrapy.crawler import Crawler

from weightcrawl.feeds.spider import ExportSpider
from weightcrawl.rows import RowQuery, RowReader
from weightcrawl.store.database import Database
from weightcrawl.store.schema import Phase
from weightcrawl.worker.context import get_context
from weightcrawl.worker.visit import are_items_stored


class FeedSource(NamedTuple):
    """The rows that `query` selects from the crawl database `db`."""

    db: Database
    location: str  # for another process to open
    query: RowQuery
    source_id: str = ""  # identifies the seeds, as several seed lists can share a database

    def create_reader(self) -> RowReader:
        """Return a new reader of the rows."""
        return RowReader(self.db, self.query)

    def is_complete(self, close_reason: str) -> bool:
        """Return True if the rows are those of a finished run.

        The database decides, since any component can close the spider with any `close_reason`.
        """
        select = "SELECT phase, is_staging, version FROM crawl"
        [(phase, is_staging, version)] = self.db.query(select)
        if self.query.selected:
            return bool(phase == Phase.FINISHED)
        # A finished run sets `version`, and a refresh changes no page until it has finished too.
        has_finished_run = phase == Phase.FINISHED or bool(is_staging and version)
        return has_finished_run and close_reason != "shutdown"

    def is_seeding(self) -> bool:
        """Return True if the run has not read all seeds, so that its selection is undefined."""
        return (
            self.query.selected and self.db.fetch_scalar("SELECT phase FROM crawl") == Phase.SEEDING
        )

    def accepts_unstored_items(self, response: Any) -> bool:
        """Return True if the items of `response` are stored with no page, but belong in feeds."""
        return self.query.kind != "chunks" and not are_items_stored(response)


def is_feed_writer(crawler: Crawler) -> bool:
    """Return True if `crawler` runs an export or the first worker, which writes all feeds."""
    context = get_context(crawler)
    return not context.is_secondary_worker if context else isinstance(crawler.spider, ExportSpider)


def get_feed_source(crawler: Crawler) -> FeedSource:
    """Return the source of the feeds of `crawler`, which runs a crawl or an export."""
    if isinstance(spider := crawler.spider, ExportSpider):
        return FeedSource(spider.db, spider.location, spider.query)
    context = get_context(crawler)
    assert context is not None
    arguments = context.config.arguments
    query = RowQuery(str(arguments.rows), arguments.chunk_size, selected=True)
    return FeedSource(context.db, context.config.database, query, context.config.frontier.source_id)
