"""Sort each page's text into buckets by tag weight."""

from typing import Any, Self, cast

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from weightcrawl.extract.buckets import BucketTable
from weightcrawl.items import PageItem
from weightcrawl.parsers.record_builder import fill_buckets
from weightcrawl.worker.context import get_context


class BucketPipeline:
    """Groups a record's text spans into `buckets`, by the tag weights in `table`."""

    def __init__(self, table: BucketTable) -> None:
        self._table = table

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the pipeline of `crawler`. Raise NotConfigured for an ordinary spider."""
        if (context := get_context(crawler)) is None:
            raise NotConfigured
        return cls(context.config.options.table)

    def process_item(self, item: Any) -> Any:
        """Return `item`; if it has `_runs`, with `buckets` instead."""
        if isinstance(item, dict):
            fill_buckets(cast(PageItem, item), self._table)
        return item
