"""Reading of a stored crawl as rows: its page records, its items or its chunks."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson

from weightcrawl.exceptions import UserError
from weightcrawl.rows.row import Row
from weightcrawl.store.database import Database
from weightcrawl.store.records import (
    StoredPage,
    get_departures,
    get_last_change_time,
    get_page_ids,
    has_items,
    read_pages,
)
from weightcrawl.store.serialization import deserialize_json

if TYPE_CHECKING:
    from weightcrawl.rows.teasers import TeaserFilter

logger = logging.getLogger("weightcrawl")

KINDS = ("pages", "items", "chunks")
# Default maximum characters in a chunk, to fit the input of an embedding model.
CHUNK_SIZE = 1500
# Characters below which a chunk cannot hold its Markdown syntax and useful text.
MIN_CHUNK_SIZE = 50
RECORD_CLASS = "weightcrawl.items.PageItem"

_MARKDOWN_HINT = "Crawl again with -a markdown=true."


@dataclass(frozen=True)
class RowQuery:
    """The rows to read. Raises `UserError` for an invalid `kind` or `chunk_size`."""

    kind: str = "pages"  # one of `KINDS`
    chunk_size: int = CHUNK_SIZE  # maximum characters in a chunk
    since: str | None = None  # only changes from this time on; see `format_stored_time`
    selected: bool = False  # only the pages that the latest run's arguments select

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise UserError(f"Unknown row kind {self.kind!r}. Use one of: {', '.join(KINDS)}.")
        if self.chunk_size < MIN_CHUNK_SIZE:
            raise UserError(
                f"The chunk size is {self.chunk_size}; the minimum is {MIN_CHUNK_SIZE} characters."
            )


class RowReader:
    """An iterable of the rows in `db` that `query` selects.

    With `query.since`, a changed page yields all of its current rows, or one `gone` row. A consumer
    that replaces all of its rows for each `url` therefore stays in sync with the crawl.
    """

    def __init__(self, db: Database, query: RowQuery) -> None:
        self.db = db
        self.query = query
        self._markdown_page_count = 0
        self._missing_markdown_count = 0

    def __iter__(self) -> Iterator[Row]:
        for url in self.get_gone_urls():
            yield build_gone_row(url)
        for page in self.read_pages(self.get_page_ids()):
            yield from self.get_rows(page)
        for warning in self.collect_warnings():
            logger.warning("%s", warning)

    def get_page_ids(self) -> Sequence[int]:
        """Return the ids of the pages that the query selects."""
        return get_page_ids(self.db, selected=self.query.selected, since=self.query.since)

    def read_pages(self, ids: Sequence[int]) -> Iterator[StoredPage]:
        """Yield the stored pages with the given `ids`."""
        return read_pages(self.db, ids, selected=self.query.selected)

    def get_rows(self, page: StoredPage) -> Iterable[Row]:
        """Return the rows of the query's kind for `page`."""
        if self.query.kind == "chunks":
            return self._build_chunk_rows(page)
        if self.query.kind == "items":
            return _iter_item_rows(page)
        return () if self.query.since and page.duplicate_of else _iter_page_rows(page)

    def get_gone_urls(self) -> list[str]:
        """Return the URLs that were removed since `query.since`, and have no rows now."""
        if self.query.since is None:
            return []
        departures = get_departures(self.db, self.query.since)
        pages = self.read_pages([page_id for _, page_id in departures if page_id is not None])
        restored_urls = {page.url for page in pages if any(True for _ in self.get_rows(page))}
        return [url for url, _ in departures if url not in restored_urls]

    def includes_url(self, url: str) -> bool:
        """Return whether the rows are authoritative for `url`, even if it has no row."""
        changed_at = get_last_change_time(self.db, url)
        return changed_at is not None and changed_at >= (self.query.since or "")

    def collect_warnings(self) -> list[str]:
        """Return warnings about the rows read so far.

        Raise `UserError` if chunks were requested, and no page had Markdown.
        """
        if self.query.kind == "items" and not has_items(self.db):
            return ["No page has items. They come from a site parser: see -a parsers=."]
        if not self._missing_markdown_count:
            return []
        if not self._markdown_page_count:
            raise UserError(f"Chunks need Markdown, but no page has any stored. {_MARKDOWN_HINT}")
        return [
            f"{self._missing_markdown_count:,} pages have no Markdown to chunk. {_MARKDOWN_HINT}"
        ]

    @cached_property
    def _teaser_filter(self) -> TeaserFilter:
        from weightcrawl.rows.teasers import TeaserFilter  # its patterns are slow to compile

        return TeaserFilter(self.db, selected=self.query.selected)

    def _build_chunk_rows(self, page: StoredPage) -> list[Row]:
        from weightcrawl.rows.chunks import make_chunks  # its patterns are slow to compile

        if page.record is None or page.duplicate_of:
            return []
        record = deserialize_json(page.record) | {"url": page.url, "changed_at": page.changed_at}
        if not isinstance(record.get("markdown"), str):
            self._missing_markdown_count += 1
            return []
        self._markdown_page_count += 1
        if page.kind == "listing":
            record["markdown"] = self._teaser_filter.remove_teasers(record)
        anchors = deserialize_json(page.notes).get("_anchors", ()) if page.notes else ()
        chunks = make_chunks(record, anchors, self.query.chunk_size)
        rows = [Row(orjson.dumps(chunk)) for chunk in chunks]
        # A page that is now empty needs a `gone` row, so that its old chunks are deleted.
        return [build_gone_row(page.url)] if self.query.since and not rows else rows


def build_gone_row(url: str) -> Row:
    """Return the row that tells a consumer to delete its rows for `url`."""
    return Row(orjson.dumps({"url": url, "gone": True}))


def _iter_page_rows(page: StoredPage) -> Iterator[Row]:
    for record in page.iter_records():
        yield Row(record, RECORD_CLASS)
    for item_class, fields in _load_items(page):
        if item_class is not None:
            yield Row(orjson.dumps({"url": page.url} | fields), item_class)


def _iter_item_rows(page: StoredPage) -> Iterator[Row]:
    for item_class, fields in _load_items(page):
        if (item_url := fields.pop("url", page.url)) != page.url:
            fields.setdefault("item_url", item_url)
        yield Row(orjson.dumps({"url": page.url} | fields), item_class or "builtins.dict")


def _load_items(page: StoredPage) -> list[tuple[str | None, dict[str, Any]]]:
    """Return the class path and the fields of each item; a site parser's items have no class."""
    return deserialize_json(page.items) if page.items else []
