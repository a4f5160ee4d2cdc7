"""Append mode (`-o FILE`): replace this crawl's rows in a file, and keep all other rows."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from scrapy.crawler import Crawler
from scrapy.extensions.postprocessing import PostProcessingManager
from scrapy.utils.misc import build_from_crawler, load_object

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.compression import DECOMPRESSION_ERRORS, open_decompressed
from weightcrawl.feeds.exporters import RowExporter
from weightcrawl.feeds.fields import get_output_names
from weightcrawl.feeds.source import get_feed_source
from weightcrawl.store.database import Database
from weightcrawl.store.records import get_labels, has_earlier_seeds
from weightcrawl.store.serialization import to_json
from weightcrawl.utils.atomic_file import AtomicFile


class FeedMerger:
    """Merges the rows of `crawler` into the file `target`, which is written with `feed_options`."""

    def __init__(self, crawler: Crawler, target: Path, feed_options: dict[str, Any]) -> None:
        self._crawler = crawler
        self._target = target
        self._feed_options = feed_options
        exporters = crawler.settings.getwithbase("FEED_EXPORTERS")
        self._exporter_class = load_object(exporters[feed_options["format"]])
        self._plugins = feed_options.get("postprocessing") or []
        self._exporter_options = {
            "encoding": feed_options["encoding"],
            "indent": feed_options["indent"],
            **feed_options["item_export_kwargs"],
        }
        self._url_field = get_output_names(feed_options["fields"] or ["url"]).get("url")

    def check_readable(self) -> None:
        """Raise UserError if the first row of the target cannot be read back."""
        next(self._read_rows(self._target), None)

    def merge_rows(self, new_path: Path | None) -> bool:
        """Rewrite the target as the rows of other crawls, followed by those in `new_path`.

        Return False, and change nothing, if the target has no rows of other crawls.
        """
        if next(self._iter_foreign_rows(self._target), None) is None:
            return False
        # An item may have a `url` of its own, which is not in the crawl database.
        new_urls = (
            set(map(self._get_row_url, self._iter_foreign_rows(new_path))) - {None}
            if new_path
            else set()
        )
        kept_rows = (
            row
            for row in self._iter_foreign_rows(self._target)
            if self._get_row_url(row) not in new_urls
        )
        temp_file = AtomicFile(self._target)
        try:
            self._write_rows(
                chain(kept_rows, self._read_rows(new_path) if new_path else ()), temp_file
            )
            temp_file.replace_target()
        finally:
            temp_file.remove_temp_file()
        return True

    def _iter_foreign_rows(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield the rows in `path` that do not belong to this crawl's seeds."""
        reader = get_feed_source(self._crawler).create_reader()
        is_shared = reader.query.selected and has_earlier_seeds(reader.db)
        for row in self._read_rows(path):
            url = self._get_row_url(row)
            if (
                url is None
                or not reader.includes_url(url)
                or (is_shared and _belongs_to_earlier_seeds(reader.db, url, row))
            ):
                yield row

    def _get_row_url(self, row: dict[str, Any]) -> str | None:
        url = row.get(self._url_field or "")
        return url if url and isinstance(url, str) else None

    def _read_rows(self, path: Path) -> Iterator[dict[str, Any]]:
        try:
            if not issubclass(self._exporter_class, RowExporter):
                raise ValueError("only JSON, CSV, XML and Parquet can be read back")
            if self._url_field is None:
                raise ValueError("without the field `url`, its rows cannot be identified")
            with ExitStack() as stack:
                file = open_decompressed(stack.enter_context(path.open("rb")), self._plugins, stack)
                for row in self._exporter_class.read_rows(file, **self._exporter_options):
                    if not isinstance(row, dict):
                        raise ValueError("it has a value that is not an object")
                    yield row
        except (ValueError, *DECOMPRESSION_ERRORS) as error:
            raise UserError(
                f"Cannot add to {self._target}: {error}. Use -O to replace it."
            ) from None

    def _write_rows(self, rows: Iterator[dict[str, Any]], file: IO[bytes]) -> None:
        if self._plugins:
            file = cast("IO[bytes]", PostProcessingManager(self._plugins, file, self._feed_options))
        exporter = build_from_crawler(
            self._exporter_class, self._crawler, file, **self._exporter_options
        )
        exporter.start_exporting()
        for row in rows:
            exporter.export_item(row)
        exporter.finish_exporting()
        file.close()


def _belongs_to_earlier_seeds(db: Database, url: str, row: dict[str, Any]) -> bool:
    """Return True if the labels of `row` match only an earlier seed list's entry for `url`."""
    matches = [is_latest for is_latest, labels in get_labels(db, url) if _has_labels(row, labels)]
    return bool(matches) and not any(matches)


def _has_labels(row: dict[str, Any], labels: dict[str, Any]) -> bool:
    """Compare the labels that `row` has with `labels` as text, which CSV and XML values are."""
    if "labels" not in row:
        return all(str(row[name]) == str(labels[name]) for name in labels if row.get(name))
    row_labels = row["labels"] or {}
    if isinstance(row_labels, str):
        return row_labels == to_json(labels).decode()
    return all(
        str(row_labels.get(name)) == str(labels.get(name)) for name in (*row_labels, *labels)
    )
