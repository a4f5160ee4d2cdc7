"""The extension that updates SQL feeds while the crawl runs."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import apply_uri_params
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from w3lib.url import file_uri_to_path

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.results import report_error, report_skipped, report_written
from weightcrawl.feeds.settings import SQL_FEEDS, is_database_url
from weightcrawl.feeds.source import get_feed_source, is_feed_writer
from weightcrawl.feeds.sql.options import SqlFeedConfig, TableStatus
from weightcrawl.processes.rpc_client import RpcClient
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, has_failed
from weightcrawl.store.serialization import to_json
from weightcrawl.utils.redact import redact_credentials

logger = logging.getLogger("weightcrawl")

_POLL_INTERVAL_SECONDS = 0.25  # trades the tables' lag against queries of the crawl database


class SqlFeeds:
    """Runs a `SqlWriter` process for each SQL feed of `crawler`."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._writers: list[tuple[str, RpcClient]] = []
        self._unstored_items: list[tuple[bytes, str]] = []
        self._closing = asyncio.Event()
        self._sync_task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Connect to the signals of `crawler`. Raise NotConfigured if it writes no SQL feed."""
        if not (crawler.settings.getdict(SQL_FEEDS) and is_feed_writer(crawler)):
            raise NotConfigured
        feeds = cls(crawler)
        crawler.signals.connect(feeds.spider_opened, signals.spider_opened)
        crawler.signals.connect(feeds.item_scraped, signals.item_scraped)
        crawler.signals.connect(feeds.spider_closed, signals.spider_closed)
        return feeds

    async def spider_opened(self, spider: Spider) -> None:
        """Start the writers, and fail the crawl of `spider` if a feed is invalid."""
        settings = self._crawler.settings
        defaults = {
            "fields": settings.getdictorlist("FEED_EXPORT_FIELDS"),
            "uri_params": settings["FEED_URI_PARAMS"],
        }
        with fail_crawl_on_error(self._crawler):
            source = get_feed_source(self._crawler)
            for template, user_options in settings.getdict(SQL_FEEDS).items():
                options = defaults | user_options
                uri = _expand_uri_template(template, spider, options.pop("uri_params"))
                feed = SqlFeedConfig(
                    _to_database_url(uri), options, source.location, source.query, source.source_id
                )
                writer = await RpcClient.start_server(
                    "weightcrawl.feeds.sql.writer:SqlWriter", feed
                )
                self._writers.append((redact_credentials(uri).partition("?")[0], writer))
            if source.query.selected:
                self._sync_task = asyncio.create_task(self._sync_tables())

    def item_scraped(self, item: Any, response: Any) -> None:
        """Buffer `item` if it is not stored with the page of `response`."""
        if get_feed_source(self._crawler).accepts_unstored_items(response):
            fields = to_json(ItemAdapter(item).asdict())
            self._unstored_items.append((fields, global_object_name(type(item))))

    async def spider_closed(self, reason: str) -> None:
        """Finish each feed for the close `reason` unless the crawl failed, and stop the writers."""
        self._closing.set()
        if self._sync_task:
            await self._sync_task
        if not has_failed(self._crawler):
            await asyncio.gather(*(self._finish_feed(*entry, reason) for entry in self._writers))
        await asyncio.gather(*(writer.close() for _, writer in self._writers))

    async def _sync_tables(self) -> None:
        with fail_crawl_on_error(self._crawler):
            while not self._closing.is_set():
                has_more_pages = await asyncio.gather(
                    *(writer.call_method("write_changed_pages") for _, writer in self._writers)
                )
                if not any(has_more_pages):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._closing.wait(), _POLL_INTERVAL_SECONDS)

    async def _finish_feed(self, name: str, writer: RpcClient, reason: str) -> None:
        try:
            is_complete = get_feed_source(self._crawler).is_complete(reason)
            status, warnings = await writer.call_method(
                "finish_feed", self._unstored_items, is_complete
            )
        except Exception as error:
            report_error(self._crawler, name, error)
            return
        for warning in warnings:
            logger.warning("%s: %s", name, warning)
        if status is TableStatus.WRITTEN:
            report_written(self._crawler, name, is_complete=is_complete)
        else:
            report_skipped(self._crawler, name, status.value)


def _expand_uri_template(template: str, spider: Spider, uri_params: Any) -> str:
    """Fill the placeholders of `template` as Scrapy does, with the `uri_params` function if any."""
    if "%(" not in template:
        return template
    params = {name: getattr(spider, name) for name in dir(spider)}
    params["time"] = datetime.now(UTC).isoformat(timespec="seconds").replace(":", "-")
    try:
        return apply_uri_params(
            template, (uri_params and load_object(uri_params)(params, spider)) or params
        )
    except KeyError as error:
        raise UserError(f"A SQL feed's URI has no value for {error}. Remove it.") from None


def _to_database_url(uri: str) -> str:
    if is_database_url(uri):
        return uri
    path = file_uri_to_path(uri) if uri.startswith("file:") else uri
    if "://" in path:
        raise UserError(
            f"{redact_credentials(uri)} cannot be a SQL feed. Name a database or a local file."
        )
    return f"sqlite:///{Path(path).expanduser()}"
