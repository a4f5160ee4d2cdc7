"""The search facade. The command, the Python API, the web server and MCP all query through it."""

import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import orjson

from weightcrawl.exceptions import UserError
from weightcrawl.search.filters import parse_filters
from weightcrawl.search.highlighter import find_highlights
from weightcrawl.search.indexer import (
    CrawlVersion,
    ProgressCallback,
    SearchIndex,
    get_crawl_version,
    get_index_directory,
)
from weightcrawl.search.keywords import extract_keywords
from weightcrawl.search.page_reader import PageOutline, build_outline, find_page_record
from weightcrawl.search.query_parser import parse_query
from weightcrawl.search.ranking import PageRanker
from weightcrawl.search.request import MAX_QUERY_LENGTH, SearchRequest
from weightcrawl.search.results import Results, build_hit
from weightcrawl.search.snapshot import INBOUND_FIELD, IndexSnapshot
from weightcrawl.search.spellchecker import SpellChecker, apply_corrections
from weightcrawl.store.connection import open_database
from weightcrawl.store.records import find_record

_MAX_WEIGHT = 1_000_000  # keeps scores finite
# A running crawl changes the database constantly, so updates are spaced out: otherwise every
# search would wait for one, and indexing would compete with the crawl for CPU.
_UPDATE_BACKOFF_FACTOR = 3  # multiplies the duration of the last update
_MAX_UPDATE_BACKOFF_SECONDS = 60  # bounds how stale the index gets


class Searcher:
    """Searches the crawl database `db`, a path or a PostgreSQL URL.

    The index is built on first use and updated when the database changes. It is stored beside a
    SQLite database, or in the directory `folder` for PostgreSQL. `weights` overrides bucket
    weights for every search, and `progress` receives the completed fraction of each update.

    A server that must not block on indexing pairs it with a `BackgroundIndexUpdater`, and uses
    `execute_request` and `highlight_page`, which never update the index and work after `close`.
    """

    _snapshot: IndexSnapshot  # set by the first update

    def __init__(
        self,
        db: str | Path,
        *,
        weights: Mapping[str, float] | None = None,
        folder: str | Path = "crawls",
        progress: ProgressCallback | None = None,
    ) -> None:
        self.database_location = str(db)
        self.fallback_directory = folder
        self._db = open_database(self.database_location)
        self._index = SearchIndex(get_index_directory(self._db, folder))
        self._progress = progress or (lambda fraction: None)
        self._weight_overrides = dict(weights or {})
        self._indexed_version: CrawlVersion | None = None
        self._next_update_time = 0.0

    def update(self) -> int:
        """Index the database's changes now, and return the number of pages that changed."""
        start_time = time.monotonic()
        version = get_crawl_version(self._db)
        page_count = 0
        if version != self._indexed_version:
            self._snapshot, page_count = self._index.update_from(self._db, self._progress)
            self._indexed_version = version
        end_time = time.monotonic()
        self._next_update_time = end_time + compute_update_backoff(end_time - start_time)
        return page_count

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        offset: int = 0,
        under: str | None = None,
        language: str | None = None,
        weights: Mapping[str, float] | None = None,
        explain: bool = False,
        complete: bool = False,
    ) -> Results:
        """Return up to `limit` hits for `query`, skipping `offset`. Update the index first if due.

        `under` (a path or URL) and `language` filter the pages, and `weights` overrides bucket
        weights. `explain` adds each score's components. `complete` treats the last word as a
        prefix. Raise UserError for an invalid argument.
        """
        request = SearchRequest(query, limit, offset, under, language, explain, complete)
        if time.monotonic() >= self._next_update_time:
            self.update()
        return self.execute_request(request, weights)

    @property
    def weights(self) -> dict[str, float]:
        """The effective weight of each bucket, and of `inbound`, the links to a page."""
        if self._indexed_version is None:
            self.update()
        return self._resolve_weights(self._snapshot)

    def execute_request(
        self, request: SearchRequest, weights: Mapping[str, float] | None = None
    ) -> Results:
        """Run `request`, with `weights` overridden, on the snapshot from the last update."""
        snapshot = self._snapshot  # read once: another thread may call `replace_snapshot`
        weights = self._resolve_weights(snapshot, weights)
        query = request.query.encode(errors="replace").decode()  # replaces lone surrogates
        filters = parse_filters(snapshot.pages.schema, request.under, request.language)
        keywords = extract_keywords(query)
        # The last keyword is no prefix if it is not what was typed last.
        complete = request.complete and query[-1:] == keywords[-1:]
        corrections = SpellChecker(snapshot, keywords).find_corrections(complete=complete)
        parsed_query = parse_query(apply_corrections(keywords, corrections))
        ranker = PageRanker(snapshot, parsed_query, weights, filters)
        pages, total = ranker.rank_pages(request.offset + request.limit)
        hits = [
            build_hit(ranker, page, explain=request.explain) for page in pages[request.offset :]
        ]
        corrected = apply_corrections(query, corrections) if corrections else None
        return Results(hits, query, corrected, total)

    def highlight_page(self, url: str, query: str) -> dict[str, Any] | None:
        """Return the `/api/page` object for `url`, or None if no such page is stored.

        It has the record, the weights, and each bucket's text with the spans that match `query`.
        """
        with closing(open_database(self.database_location)) as db:
            serialized_record = find_record(db, url)
        if serialized_record is None:
            return None
        record = orjson.loads(serialized_record)
        stems = set(parse_query(extract_keywords(query[:MAX_QUERY_LENGTH])).stems)
        buckets = record.get("buckets")
        if not isinstance(buckets, dict):
            buckets = {"content": record.get("text")}
        texts = [
            {"bucket": bucket, "text": text, "highlights": find_highlights(text, stems)}
            for bucket, text in buckets.items()
            if text and isinstance(text, str)
        ]
        return {"record": record, "texts": texts, "weights": self.weights}

    def read_outline(self, url: str) -> PageOutline | None:
        """Return the page at `url` or its redirect target, or None if no such page is stored."""
        record = find_page_record(self._db, url)
        return None if record is None else build_outline(record)

    def replace_snapshot(self, snapshot: IndexSnapshot) -> None:
        """Search `snapshot` from now on.

        Raise UserError, and keep the current one, if it lacks a bucket whose weight is overridden.
        """
        self._resolve_weights(snapshot)
        self._snapshot = snapshot

    def close(self) -> None:
        """Close the database connection."""
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _resolve_weights(
        self, snapshot: IndexSnapshot, overrides: Mapping[str, float] | None = None
    ) -> dict[str, float]:
        """Return the weights of `snapshot`, overridden by the constructor's and by `overrides`."""
        weights = {INBOUND_FIELD: 1, **snapshot.weights}
        for name, weight in (*self._weight_overrides.items(), *(overrides or {}).items()):
            if name not in weights:
                raise UserError(f"There is no weight named {name!r}. Use {', '.join(weights)}.")
            if not 0 <= weight <= _MAX_WEIGHT:
                raise UserError(
                    f"The weight of {name} must be from 0 to {_MAX_WEIGHT:,}, not {weight}."
                )
            weights[name] = weight
        return weights


def compute_update_backoff(update_seconds: float) -> float:
    """Return the seconds to wait before the next update, after one that took `update_seconds`."""
    return min(_UPDATE_BACKOFF_FACTOR * update_seconds, _MAX_UPDATE_BACKOFF_SECONDS)
