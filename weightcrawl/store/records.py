"""Read records from the database.

A page's content is stored as compressed JSON. Its provenance can change without a fetch, so it is
stored in columns, and is concatenated with the JSON without parsing it.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import orjson

from weightcrawl.store.database import Database
from weightcrawl.store.schema import Outcome
from weightcrawl.store.seeds import ListingIndex
from weightcrawl.store.serialization import decompress_bytes, deserialize_json
from weightcrawl.store.versions import get_committed_version

# These three bound the memory of one query's result.
_IDS_PER_QUERY = 10_000
_PAGES_PER_QUERY = 200
_BYTES_PER_QUERY = 4 * 1024 * 1024
_AND_IS_SELECTED = "AND selected_in = (SELECT run FROM crawl)"
_REMOVED_OUTCOMES = [Outcome.GONE.value, Outcome.REDIRECTED.value]


class StoredPage(NamedTuple):
    """A published page, with its content still compressed."""

    id: int
    url: str
    depth: int
    parent: str | None
    seed: str
    fetched_at: str
    changed_at: str
    duplicate_of: str | None
    kind: str | None
    record: bytes | None  # compressed, like the next two; None if there are only items
    items: bytes | None
    notes: bytes | None
    listings: list[tuple[str, str]]  # (listed URL, labels) for each seed listing that leads here

    def iter_records(self) -> Iterator[bytes]:
        """Yield the record as a serialized JSON object, once for each listing."""
        if self.record is None:
            return
        body = memoryview(decompress_bytes(self.record))[1:]  # without the opening brace
        for listed, labels in self.listings:
            column_fields = {
                "url": self.url,
                "depth": self.depth,
                "parent": self.parent,
                "seed": listed,
                "labels": orjson.Fragment(labels),
                "fetched_at": self.fetched_at,
                "changed_at": self.changed_at,
                "duplicate_of": self.duplicate_of,
            }
            yield orjson.dumps(column_fields)[:-1] + (b"," if len(body) > 1 else b"") + body


def get_page_ids(
    db: Database, *, selected: bool = False, since: str | None = None
) -> Sequence[int]:
    """Return the page ids, ordered by depth and then by id.

    `selected` limits them to the pages that the latest run's arguments select, and `since` to those
    that changed at or after that ISO 8601 time.
    """
    by_depth: dict[int, array[int]] = defaultdict(lambda: array("q"))
    selection = _AND_IS_SELECTED if selected else ""
    select = f"SELECT id, depth FROM pages WHERE {{}} {selection}"
    if since is not None:
        for page_id, depth in sorted(db.query(select.format("changed_at >= ?"), since)):
            by_depth[depth].append(page_id)
    else:
        last_id = 0
        sql = f"{select.format('id > ?')} ORDER BY id LIMIT {_IDS_PER_QUERY}"
        while rows := db.query(sql, last_id):
            for last_id, depth in rows:
                by_depth[depth].append(last_id)
    return array("q", chain.from_iterable(by_depth[depth] for depth in sorted(by_depth)))


def read_pages(db: Database, ids: Sequence[int], *, selected: bool = False) -> Iterator[StoredPage]:
    """Yield the pages of `ids` in order. With `selected`, use only the latest run's listings."""
    run = db.fetch_scalar("SELECT run FROM crawl") if selected else None
    for batch in _iter_batches(db, ids):
        rows = db.query(
            """SELECT id, url, pages.depth, pages.parent, pages.seed, fetched_at, changed_at,
                duplicate_of, kind, record, items, notes
            FROM urls JOIN pages USING (id) JOIN contents USING (id) WHERE id IN ?""",
            batch,
        )
        by_id = {row[0]: row for row in rows}
        listing_index = ListingIndex(db, {row[4] for row in rows}, run)
        for row in filter(None, map(by_id.get, batch)):
            yield StoredPage._make((*row, listing_index.get_listings(row[1], row[4])))


def _iter_batches(db: Database, ids: Sequence[int]) -> Iterator[list[int]]:
    """Split `ids` into batches that are limited by `_PAGES_PER_QUERY` and `_BYTES_PER_QUERY`."""
    for start in range(0, len(ids), _PAGES_PER_QUERY):
        chunk = list(ids[start : start + _PAGES_PER_QUERY])
        sizes = dict[int, int](
            db.query(
                "SELECT id, coalesce(length(record), 0) + coalesce(length(items), 0)"
                " FROM contents WHERE id IN ?",
                chunk,
            )
        )
        batch = []
        size = 0
        for page_id in chunk:
            batch.append(page_id)
            size += sizes.get(page_id, 0)
            if size > _BYTES_PER_QUERY:
                yield batch
                batch = []
                size = 0
        if batch:
            yield batch


def read_contents(db: Database, ids: Sequence[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield (id, record with its notes and `url`) once for each of `ids` that has a record."""
    for batch in _iter_batches(db, ids):
        for page_id, url, record, notes in db.query(
            "SELECT id, url, record, notes FROM urls JOIN contents USING (id)"
            " WHERE id IN ? AND record IS NOT NULL ORDER BY id",
            batch,
        ):
            yield (
                page_id,
                deserialize_json(record)
                | (deserialize_json(notes) if notes else {})
                | {"url": url},
            )


def find_record(db: Database, url: str) -> bytes | None:
    """Return the JSON record of the page at `url` with its first listing, or None."""
    rows = db.query("SELECT id FROM urls JOIN pages USING (id) WHERE url = ?", url)
    pages = read_pages(db, [page_id for (page_id,) in rows])
    return next((record for page in pages for record in page.iter_records()), None)


def resolve_page(db: Database, url: str, *, selected: bool = False) -> int | None:
    """Return the id of the page that stands for `url`, after redirects and duplicates.

    With `selected`, only a page that the latest run's arguments select is returned.
    """
    visited = set()
    while url not in visited:
        visited.add(url)
        rows = db.query(
            """SELECT pages.id, coalesce(duplicate_of, target),
                selected_in = (SELECT run FROM crawl)
            FROM urls LEFT JOIN pages USING (id) WHERE url = ?""",
            url,
        )
        page_id, next_url, is_selected = rows[0] if rows else (None, None, False)
        if next_url is None:
            return page_id if is_selected or not selected else None
        url = next_url
    return None


def get_distinct_pages(db: Database) -> dict[int, bytes]:
    """Return the digest, by id, of each page that has a record and is not a duplicate."""
    where = "duplicate_of IS NULL AND kind IS NOT NULL"
    return dict(db.query(f"SELECT id, digest FROM pages WHERE {where} ORDER BY id"))


def map_urls_to_pages(db: Database) -> dict[str, int]:
    """Return the page id for each URL: its own, its original's, or its redirect target's."""
    rows = db.query("SELECT url, id, duplicate_of FROM pages JOIN urls USING (id)")
    ids_by_url = {url: page_id for url, page_id, _ in rows}
    ids_by_url |= {url: ids_by_url[original] for url, _, original in rows if original in ids_by_url}
    redirects = dict[str, str](db.query("SELECT url, target FROM urls WHERE target IS NOT NULL"))
    while resolved := {
        url: ids_by_url[target]
        for url, target in redirects.items()
        if target in ids_by_url and url not in ids_by_url
    }:
        ids_by_url |= resolved
    return ids_by_url


def get_selected_after(db: Database, version: int, limit: int) -> tuple[list[int], int]:
    """Return the ids of up to `limit` selected pages after `version`, and their last version."""
    rows = db.query(
        f"""SELECT id, version FROM pages WHERE version > ? AND version <= ? {_AND_IS_SELECTED}
        ORDER BY version LIMIT ?""",
        version,
        get_committed_version(db),
        limit,
    )
    return [page_id for page_id, _ in rows], rows[-1][1] if rows else version


def get_departures(db: Database, since: str) -> list[tuple[str, int | None]]:
    """Return (URL, current page id or None) for URLs that lost feed rows at or after `since`."""
    return db.query(
        """SELECT url, pages.id FROM departures
        LEFT JOIN urls USING (url) LEFT JOIN pages USING (id)
        WHERE left_at >= ? ORDER BY left_at, url""",
        since,
    )


def get_last_change_time(db: Database, url: str) -> str | None:
    """Return when the page at `url` last changed or was removed; None if it was never stored."""
    times = db.query(
        """SELECT changed_at FROM urls JOIN pages USING (id) WHERE url = ?
        UNION ALL SELECT left_at FROM departures WHERE url = ?
        UNION ALL SELECT '' FROM urls WHERE url = ? AND outcome IN ?""",
        url,
        url,
        url,
        _REMOVED_OUTCOMES,
    )
    return max((time for (time,) in times), default=None)


def has_items(db: Database) -> bool:
    """Return True if any page has stored items."""
    return bool(db.query("SELECT 1 FROM pages WHERE has_items = 1 LIMIT 1"))


def has_earlier_seeds(db: Database) -> bool:
    """Return True if the database has seeds that the latest run did not list."""
    return bool(db.query("SELECT 1 FROM listings WHERE run < (SELECT run FROM crawl) LIMIT 1"))


def get_labels(db: Database, url: str) -> list[tuple[bool, dict[str, Any]]]:
    """Return (is in the latest run, labels) for each listing of the seed of the page `url`."""
    rows = db.query(
        "SELECT pages.seed, crawl.run FROM crawl, urls JOIN pages USING (id) WHERE url = ?", url
    )
    return [
        (run == latest_run, orjson.loads(labels))
        for seed, latest_run in rows
        for run, labels in ListingIndex(db, [seed]).get_label_history(seed)
    ]


def get_removed_urls(db: Database) -> list[str]:
    """Return the URLs without a page that are gone or redirect."""
    rows = db.query(
        "SELECT url FROM urls WHERE outcome IN ? AND "
        "NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = urls.id)",
        _REMOVED_OUTCOMES,
    )
    return [url for (url,) in rows]
