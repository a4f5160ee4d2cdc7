"""File feeds, written when the crawl ends."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO, Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from scrapy.utils.defer import ensure_awaitable

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.exporters import RowExporter
from weightcrawl.feeds.fields import MissingFieldTracker, get_output_names
from weightcrawl.feeds.items import StoredItem
from weightcrawl.feeds.partial import PartialFeedMarker
from weightcrawl.feeds.results import report_error, report_skipped, report_written
from weightcrawl.feeds.source import get_feed_source, is_feed_writer
from weightcrawl.feeds.storage import AtomicFileStorage, fetch_fingerprint
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, has_failed
from weightcrawl.utils.redact import redact_credentials

logger = logging.getLogger("weightcrawl")

_ROWS_PER_YIELD = 100  # Scrapy stores each full batch in a task, which needs the event loop
_MAX_LISTED_BATCHES = 2  # more are reported as a range, to keep the log line short
_PLACEHOLDER = re.compile(r"(%\(\w+\)[^a-zA-Z]*[a-zA-Z])")
_TIME_PLACEHOLDER = re.compile(r"%\((?:batch_)?time\)")


class FileFeeds(FeedExporter):
    """Scrapy's FeedExporter, fed with the stored rows when the spider closes.

    Unlike a feed of scraped items, this includes the pages that were unchanged, stored before a
    kill, or fetched by another worker.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Raise NotConfigured if `crawler` writes no file feed, and UserError for a bad feed."""
        if not (crawler.settings.getdict("FEEDS") and is_feed_writer(crawler)):
            raise NotConfigured
        try:
            feeds = super().from_crawler(crawler)
        except NotConfigured:  # Scrapy has logged why, and would crawl on without the feed
            raise UserError("A feed cannot be written. Check its URI and format.") from None
        except ValueError as error:
            raise UserError(redact_credentials(f"A feed cannot be written. {error}")) from None
        return feeds

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Both are keyed by the feed's URI template.
        self._stored_uris: dict[str, list[str]] = {template: [] for template in self.feeds}
        self._errors: dict[str, Exception] = {}
        # Buffered, because a full batch would replace a file before the run's result is known.
        self._unstored_items: list[Any] = []

    def open_spider(self, spider: Spider) -> None:
        """Fail the crawl of `spider` now if a feed's URI, encoding or path is invalid."""
        with fail_crawl_on_error(self.crawler):
            super().open_spider(spider)
            if len(self.slots) < len(self.feeds):
                raise UserError(
                    "A feed URI has a %(placeholder)s that is no spider attribute. Remove it."
                )
            for slot in self.slots:
                _check_encoding(slot.feed_options["encoding"])
                if isinstance(slot.storage, AtomicFileStorage):
                    slot.storage.check_writable()

    async def item_scraped(self, item: Any, spider: Spider, response: Any = None) -> None:
        """Buffer `item` if it is not stored with the page of `response`."""
        if get_feed_source(self.crawler).accepts_unstored_items(response):
            self._unstored_items.append(item)

    async def close_spider(self, spider: Spider, reason: str = "finished") -> None:
        """Write each feed, unless the run is incomplete and the feed may hold a complete one."""
        if has_failed(self.crawler):
            return
        with fail_crawl_on_error(self.crawler):
            is_complete = get_feed_source(self.crawler).is_complete(reason)
            if not is_complete:
                self.slots = [
                    slot for slot in self.slots if await self._accept_partial_run(slot, reason)
                ]
            if not (first_slots := list(self.slots)):
                return
            try:
                await self._export_rows(spider)
            except UserError as error:  # from the row reader, so it affects every feed
                self._errors = dict.fromkeys(self.feeds, error) | self._errors
            await super().close_spider(spider)
            for slot in self.slots:
                if slot.uri_template not in self._errors:
                    with self._capture_error(slot):
                        self._remove_surplus_batches(slot)
            for slot in first_slots:
                await self._report_result(slot, is_complete=is_complete)

    async def _accept_partial_run(self, slot: FeedSlot, close_reason: str) -> bool:
        """Return True if an incomplete run may write `slot`. Otherwise report it as skipped."""
        source = get_feed_source(self.crawler)
        fingerprint = await fetch_fingerprint(slot.storage)
        if fingerprint is None:
            is_accepted = bool(_TIME_PLACEHOLDER.search(slot.uri_template))
        elif fingerprint:
            marker = PartialFeedMarker(source.db, slot.uri)
            is_accepted = marker.matches_fingerprint(fingerprint) and not source.is_seeding()
        else:
            # In the mode `create`, a partial feed would make the resumed run fail.
            is_accepted = not (close_reason == "shutdown" and slot.feed_options["mode"] == "create")
        if not is_accepted:
            status = "keeps its earlier content" if fingerprint else "was not written"
            report_skipped(self.crawler, slot.uri, status)
        return is_accepted

    async def _export_rows(self, spider: Spider) -> None:
        for item in self._unstored_items:
            await self._export_to_each_feed(item, spider)
        feeds = self.feeds.values()
        # Rows are parsed only for user code, which expects ordinary items.
        needs_items = any(
            feed.get("item_filter")
            or feed.get("item_processor")
            or not issubclass(self.exporters[feed["format"]], RowExporter)
            for feed in feeds
        )
        missing_fields = MissingFieldTracker(
            name
            for feed in feeds
            if not feed.get("item_processor")
            for name in get_output_names(feed["fields"])
        )
        for row_number, row in enumerate(get_feed_source(self.crawler).create_reader(), 1):
            missing_fields.observe_row(row)
            await self._export_to_each_feed(StoredItem(row) if needs_items else row, spider)
            if row_number % _ROWS_PER_YIELD == 0:
                await asyncio.sleep(0)
        for warning in missing_fields.get_warnings():
            logger.warning("%s", warning)

    async def _export_to_each_feed(self, item: Any, spider: Spider) -> None:
        """Export `item` to one slot at a time, as Scrapy's loop stops at the first exception."""
        next_slots = []
        for slot in list(self.slots):
            self.slots = [slot]
            if slot.uri_template not in self._errors:
                with self._capture_error(slot):
                    await super().item_scraped(item, spider)
            next_slots += self.slots
        self.slots = next_slots

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        """Record the result of `storage.store()`, which Scrapy only logs and counts by class."""
        store = slot.storage.store

        async def store_and_record(file: IO[bytes]) -> None:
            try:
                await ensure_awaitable(store(file))
            except Exception as error:
                self._errors.setdefault(slot.uri_template, error)
                raise
            self._stored_uris[slot.uri_template].append(slot.uri)

        if slot.uri_template not in self._errors:
            slot.storage.store = store_and_record  # type: ignore[method-assign]
            with self._capture_error(slot):
                await super()._close_slot(slot, spider)

    @contextmanager
    def _capture_error(self, slot: FeedSlot) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._errors.setdefault(slot.uri_template, error)

    def _remove_surplus_batches(self, slot: FeedSlot) -> None:
        """Remove this crawl's rows from the batch files beyond those that this run stored."""
        if isinstance(slot.storage, AtomicFileStorage):
            for uri in _iter_batch_uris(slot, len(self._stored_uris[slot.uri_template]) + 1):
                surplus = AtomicFileStorage(self.crawler, uri, slot.feed_options)
                if not surplus.has_content:
                    break
                surplus.remove_own_rows()

    async def _report_result(self, first_slot: FeedSlot, *, is_complete: bool) -> None:
        template = first_slot.uri_template
        uris = self._stored_uris[template]
        if error := self._errors.get(template):
            name = f"{template} (batches stored: {len(uris):,})" if uris else first_slot.uri
            report_error(self.crawler, name, error)
        elif uris:
            name = (
                ", ".join(uris) if len(uris) <= _MAX_LISTED_BATCHES else f"{uris[0]} to {uris[-1]}"
            )
            report_written(self.crawler, name, is_complete=is_complete)
            if not is_complete and (fingerprint := await fetch_fingerprint(first_slot.storage)):
                PartialFeedMarker(
                    get_feed_source(self.crawler).db, first_slot.uri
                ).save_fingerprint(fingerprint)


def _iter_batch_uris(slot: FeedSlot, first_batch_id: int) -> Iterator[str]:
    """Yield the URI of `slot` with each batch ID from `first_batch_id` on, if it has batches."""
    if not (slot.feed_options["batch_item_count"] and "%(batch_id)" in slot.uri_template):
        return
    template_parts = _PLACEHOLDER.split(slot.uri_template)

    def format_part(part: str, batch_id: int, default: str) -> str:
        return part % {"batch_id": batch_id} if part.startswith("%(batch_id)") else default

    # Recover the values of the other placeholders by matching the template against `slot.uri`.
    current_parts = [format_part(part, slot.batch_id, default=part) for part in template_parts]
    groups = (
        "(.*)" if _PLACEHOLDER.match(part) else f"({re.escape(part)})" for part in current_parts
    )
    match = re.fullmatch("".join(groups), slot.uri)
    assert match is not None
    for batch_id in count(first_batch_id):
        yield "".join(
            format_part(part, batch_id, default=value)
            for part, value in zip(template_parts, match.groups(), strict=True)
        )


def _check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise UserError(f"There is no encoding {encoding}. Check FEED_EXPORT_ENCODING.") from None
