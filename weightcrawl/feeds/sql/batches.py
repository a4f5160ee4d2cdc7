"""Write rows to a table in transactions of bounded size."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.exc import DataError, IntegrityError

from weightcrawl.feeds.sql.destination import SqlDestination
from weightcrawl.feeds.sql.exported_keys import ExportedKeys
from weightcrawl.feeds.sql.links import LinksTable
from weightcrawl.feeds.sql.table import Key, TableWriter, hash_key
from weightcrawl.utils.sql import get_server_message

_MAX_BATCH_BYTES = 8 << 20  # of JSON, which bounds the memory use
_MAX_BATCH_ROWS = 5000  # bounds the duration of a transaction of small rows
_REJECTION_ERRORS = (DataError, IntegrityError)


@dataclass
class _PageRows:
    """The rows of one page in one batch, their records, and the keys of the rows to replace."""

    url: str
    keys: set[Key] = field(default_factory=set)
    rows: list[dict[str, Any]] = field(default_factory=list)
    records: list[Mapping[str, Any]] = field(default_factory=list)


class BatchWriter:
    """Buffers rows for `table_writer` and `links`, and records their keys in `exported_keys`.

    A page that `destination` rejects is listed in `errors_by_url`, and does not affect other pages.
    """

    def __init__(
        self,
        destination: SqlDestination,
        table_writer: TableWriter,
        links: LinksTable | None,
        exported_keys: ExportedKeys,
    ) -> None:
        self.table_writer = table_writer
        self.links = links
        self._destination = destination
        self._exported_keys = exported_keys
        self._pages: list[_PageRows] = []
        self._byte_count = 0
        self._row_count = 0
        self.errors_by_url: dict[str, str] = {}

    def add_page(self, url: str, records: Iterable[tuple[Mapping[str, Any], int]]) -> set[int]:
        """Buffer the `records` of the page `url`, and return the hashes of their row keys.

        Each record comes with its size in bytes. A full batch is flushed.
        """
        keys: set[Key] = set()
        rejected_keys: set[Key] = set()  # their earlier rows are not stale
        self.errors_by_url.pop(url, None)
        self._pages.append(_PageRows(url))
        for record, size in records:
            try:
                row = self.table_writer.build_row(record)
            except ValueError as error:
                self.errors_by_url[url] = str(error)
                with suppress(ValueError):
                    rejected_keys.add(self.table_writer.get_record_key(record))
                continue
            if self._byte_count > _MAX_BATCH_BYTES or self._row_count >= _MAX_BATCH_ROWS:
                self.flush()
                self._pages.append(_PageRows(url))
            page = self._pages[-1]
            # A page may span batches, and a later batch must not delete an earlier one's rows.
            if (key := self.table_writer.get_row_key(row)) not in keys:
                keys.add(key)
                page.keys.add(key)
            page.rows.append(row)
            page.records.append(record)
            self._byte_count += size
            self._row_count += 1
        return set(map(hash_key, keys | rejected_keys))

    def flush(self) -> None:
        """Write the buffered rows in one transaction or, if that is rejected, one per page."""
        pages = [page for page in self._pages if page.rows]
        self._pages = []
        self._byte_count = 0
        self._row_count = 0
        if not pages:
            return
        self._exported_keys.add_hashes(hash_key(key) for page in pages for key in page.keys)
        try:
            self._write_transaction(pages)
        except _REJECTION_ERRORS:
            for page in pages:
                try:
                    self._write_transaction([page])
                except _REJECTION_ERRORS as error:
                    self.errors_by_url[page.url] = get_server_message(error)

    def _write_transaction(self, pages: list[_PageRows]) -> None:
        keys = {key for page in pages for key in page.keys}
        with self._destination.begin_transaction(passthrough=_REJECTION_ERRORS) as connection:
            self.table_writer.replace_rows(
                connection, keys, [row for page in pages for row in page.rows]
            )
            if self.links:
                self.links.replace_links(
                    connection, [record for page in pages for record in page.records]
                )
