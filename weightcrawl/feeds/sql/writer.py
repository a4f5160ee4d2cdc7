"""The writer of a SQL feed, which runs in a child process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, islice
from typing import Any

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.fields import MissingFieldTracker
from weightcrawl.feeds.partial import PartialFeedMarker
from weightcrawl.feeds.sql.batches import BatchWriter
from weightcrawl.feeds.sql.destination import SqlDestination
from weightcrawl.feeds.sql.exported_keys import ExportedKeys
from weightcrawl.feeds.sql.layout import check_layout, open_failures_table, open_rows_table
from weightcrawl.feeds.sql.links import LinksTable
from weightcrawl.feeds.sql.options import SqlFeedConfig, TableStatus
from weightcrawl.feeds.sql.table import count_rows
from weightcrawl.rows import Row, RowReader
from weightcrawl.rows.reader import build_gone_row
from weightcrawl.store.connection import open_database
from weightcrawl.store.records import StoredPage, get_removed_urls, get_selected_after
from weightcrawl.store.report import ProblemQuery
from weightcrawl.store.schema import Phase

_PAGES_PER_CALL = 500  # bounds the duration of one `write_changed_pages` call
_FAILURES_PER_STATEMENT = 1000  # bounds the memory use of writing the failures table
_PAGES_PER_LOOKUP = 100  # pages whose compressed records are in memory during one SELECT


class SqlWriter:
    """Copies changed pages from the crawl database to `feed`, and finally deletes stale rows.

    Until the run is complete, it only adds pages: the table's earlier rows stay as they are.
    """

    def __init__(self, feed: SqlFeedConfig) -> None:
        self._options = feed.options
        self._query = feed.query
        self._is_overwrite = feed.options["mode"] == "overwrite"
        self._destination = destination = SqlDestination(feed)
        self._has_known_columns = check_layout(destination, feed.query.kind)
        self._db = open_database(feed.crawl_db_location)
        self._reader = RowReader(self._db, feed.query)
        # This identifies the feed's stored key hashes and partial marker, so it must not change.
        feed_id = f"{destination.name} {destination.table_name} {feed.source_id}"
        self._exported_keys = ExportedKeys(self._db, feed_id, is_optional=not feed.query.selected)
        self._missing_fields = MissingFieldTracker(destination.columns.values())
        self._partial_marker = PartialFeedMarker(self._db, feed_id)
        with destination.open_connection() as connection:
            row_count = count_rows(connection, destination.table_name)
        self._protects_rows = row_count > 0  # while True, pages that have rows are skipped
        self._was_partial = self._partial_marker.matches_fingerprint(str(row_count))
        self._last_written_version = 0
        self._key_hashes_by_page: dict[int, tuple[int, ...]] = {}  # for the pages written so far

    def write_changed_pages(self) -> bool:
        """Write the next batch of changed pages, and return True if there may be more."""
        if not self._has_known_columns or self._is_seeding():
            return False
        page_ids, self._last_written_version = get_selected_after(
            self._db, self._last_written_version, _PAGES_PER_CALL
        )
        if page_ids:
            self._write_pages(page_ids)
        return len(page_ids) == _PAGES_PER_CALL

    def finish_feed(
        self, unstored_items: list[tuple[bytes, str]], is_complete: bool
    ) -> tuple[TableStatus, list[str]]:
        """Write the remaining pages, and return the table's status and warnings for the user.

        `unstored_items` has the JSON and class name of each item that belongs to no page. Earlier
        rows are replaced and deleted only if `is_complete`. Raise UserError if the table rejected a
        page.
        """
        if self._is_seeding():
            return TableStatus.SEEDING, []
        if is_complete:
            self._protects_rows = False
        is_kept = self._protects_rows and not self._was_partial
        while self._query.selected and self.write_changed_pages():
            pass
        page_ids = self._reader.get_page_ids()
        self._write_pages(
            [page_id for page_id in page_ids if page_id not in self._key_hashes_by_page]
        )
        warnings = self._reader.collect_warnings()
        key_hashes = self._add_page(
            "", (Row(*item) for item in unstored_items if not self._protects_rows)
        )
        if is_complete:
            for page_id in page_ids:
                key_hashes.update(self._key_hashes_by_page.get(page_id, ()))
            self._remove_stale_rows(key_hashes)
        self._batch_writer.flush()
        if not is_kept:
            self._write_failures()
            self._save_partial_marker(is_complete=is_complete)
        self._destination.close()
        if errors := self._batch_writer.errors_by_url:
            url, message = next(iter(errors.items()))
            raise UserError(
                f"Table {self._destination.table_name} rejected rows of {len(errors):,} pages and "
                f"accepted the others. The first was {url}: {message}"
            )
        warnings += self._batch_writer.table_writer.get_warnings()
        warnings += self._missing_fields.get_warnings()
        return TableStatus.KEPT if is_kept else TableStatus.WRITTEN, warnings

    def _save_partial_marker(self, *, is_complete: bool) -> None:
        if not is_complete:
            with self._destination.open_connection() as connection:
                row_count = count_rows(connection, self._destination.table_name)
                self._partial_marker.save_fingerprint(str(row_count))
        elif self._was_partial:
            self._partial_marker.save_fingerprint("")

    def _is_seeding(self) -> bool:
        """Return True while seeds are read: a URL may gain labels, and a SQLite list is locked."""
        return (
            self._query.selected
            and self._db.fetch_scalar("SELECT phase FROM crawl") == Phase.SEEDING
        )

    @cached_property
    def _batch_writer(self) -> BatchWriter:
        """The writer of the rows table, which is created on first use."""
        destination = self._destination
        query = self._query
        marks_gone = query.since is not None and self._is_overwrite
        table_writer = open_rows_table(destination, self._reader, marks_gone=marks_gone)
        if query.since and table_writer.mapping[table_writer.url_column] != "url":
            raise UserError("--since identifies pages by `url`. Give the feed a column for it.")
        links = None
        if (
            destination.is_sqlite
            and not destination.columns
            and LinksTable.is_applicable(table_writer)
        ):
            with destination.begin_transaction() as connection:
                links = LinksTable(connection, table_writer.table.name)
        return BatchWriter(destination, table_writer, links, self._exported_keys)

    def _write_pages(self, page_ids: Sequence[int]) -> None:
        table_writer = self._batch_writer.table_writer
        pages = self._reader.read_pages(page_ids)
        for page in self._skip_exported_pages(pages) if self._protects_rows else pages:
            if page.parent and table_writer.mapping[table_writer.url_column] == "seed":
                raise UserError(
                    "Several pages have the same `seed`. Give the feed a column for `url` too."
                )
            self._key_hashes_by_page[page.id] = tuple(
                self._add_page(page.url, self._reader.get_rows(page))
            )
        self._batch_writer.flush()

    def _skip_exported_pages(self, pages: Iterable[StoredPage]) -> Iterator[StoredPage]:
        """Yield the `pages` that have no rows in the table, or only rows from this process."""
        table_writer = self._batch_writer.table_writer
        is_keyed_by_url = table_writer.mapping[table_writer.url_column] == "url"

        def get_keys(page: StoredPage) -> list[str]:
            return [page.url] if is_keyed_by_url else [seed for seed, _ in page.listings]

        for batch in batched(pages, _PAGES_PER_LOOKUP, strict=False):
            keys = {
                key
                for page in batch
                if page.id not in self._key_hashes_by_page
                for key in get_keys(page)
            }
            with self._destination.open_connection() as connection:
                present = table_writer.find_urls(connection, keys)
            yield from (page for page in batch if present.isdisjoint(get_keys(page)))

    def _add_page(self, url: str, rows: Iterable[Row]) -> set[int]:
        return self._batch_writer.add_page(url, self._iter_records(rows))

    def _iter_records(self, rows: Iterable[Row]) -> Iterator[tuple[Mapping[str, Any], int]]:
        for row in rows:
            for record in self._row_processor(row) if self._row_processor else (row.fields,):
                self._missing_fields.observe_row(record)
                yield record, len(row.json)

    @cached_property
    def _row_processor(self) -> Any:
        if not (self._options.get("item_filter") or self._options.get("item_processor")):
            return None
        from weightcrawl.feeds.items import build_row_processor  # it imports Scrapy

        return build_row_processor(self._options)

    def _remove_stale_rows(self, current_hashes: set[int]) -> None:
        """Delete the rows that left the crawl. `current_hashes` identifies those to keep."""
        table_writer = self._batch_writer.table_writer
        gone_urls = self._reader.get_gone_urls()
        if self._is_overwrite:
            for url in gone_urls:
                current_hashes.update(self._add_page(url, [build_gone_row(url)]))
        self._batch_writer.flush()
        with self._destination.begin_transaction() as connection:
            if self._is_overwrite:
                table_writer.remove_stale_rows(
                    connection, lambda key_hash: key_hash not in current_hashes
                )
            elif self._query.since:
                table_writer.remove_urls(connection, gone_urls)
            else:
                table_writer.remove_urls(connection, get_removed_urls(self._db))
                if stale_hashes := self._exported_keys.hashes - current_hashes:
                    table_writer.remove_stale_rows(connection, stale_hashes.__contains__)
            if self._batch_writer.links:
                self._batch_writer.links.remove_orphans(connection)
        if self._is_overwrite or not self._query.since:
            self._exported_keys.replace_hashes(current_hashes)

    def _write_failures(self) -> None:
        if self._destination.failures_table_name is None:
            return
        with self._destination.begin_transaction() as connection:
            table_writer = open_failures_table(
                connection, self._destination.failures_table_name, self._reader
            )
            connection.execute(table_writer.table.delete())
            problems = ProblemQuery(self._db, is_recent=self._query.selected).iter_rows()
            rows = (
                table_writer.build_row(problem) for problem in problems if not problem["is_kept"]
            )
            while batch := list(islice(rows, _FAILURES_PER_STATEMENT)):
                table_writer.insert_rows(connection, batch)
