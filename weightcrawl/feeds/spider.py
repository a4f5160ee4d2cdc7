"""A spider that fetches nothing, so that `scrapy export` can use Scrapy's feed components."""

from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler

from weightcrawl.core import defaults
from weightcrawl.feeds import install_feeds
from weightcrawl.rows import RowQuery
from weightcrawl.store.database import Database


class ExportSpider(Spider):
    """Exports the rows that `query` selects from `db`, which other processes open at `location`.

    It has no class-level name, so `scrapy list` does not show it.
    """

    def __init__(self, db: Database, location: str, query: RowQuery) -> None:
        super().__init__("export")
        self.db = db
        self.location = location
        self.query = query

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Install the defaults and the feed components in `crawler`, and return the spider."""
        crawler.settings.setmodule(defaults, "addon")
        install_feeds(crawler.settings)
        return super().from_crawler(crawler, *args, **kwargs)
