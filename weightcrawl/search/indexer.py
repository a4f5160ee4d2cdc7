"""Synchronize the index with the crawl database. It is derived data, and may be deleted."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import orjson
from tantivy import Index

from weightcrawl.exceptions import UserError
from weightcrawl.extract.buckets import CONTENT
from weightcrawl.search.anchor_text import AnchorTextCounter
from weightcrawl.search.documents import (
    build_page_document,
    get_buckets,
    iter_page_fields,
    iter_section_documents,
)
from weightcrawl.search.index_writer import BatchIndexWriter, PageFieldsSpool
from weightcrawl.search.snapshot import INDEX_SUBDIRECTORIES, IndexSnapshot
from weightcrawl.store.database import Database
from weightcrawl.store.records import get_distinct_pages, map_urls_to_pages, read_contents
from weightcrawl.store.serialization import compute_digest
from weightcrawl.store.sqlite import SqliteDatabase
from weightcrawl.utils.atomic_file import make_directory

ProgressCallback = Callable[[float], None]  # receives the completed fraction, from 0 to 1

_INDEX_FORMAT = 3  # an index in another format is rebuilt
_LOCK_TIMEOUT_SECONDS = 3600  # for another process to finish indexing
_SPOOL_BUFFER_BYTES = 256 * 1024  # reduces the system calls on the spool file
_SECTION_PHASE_FRACTION = 0.7  # of the progress bar; writing the page index takes the rest
# The manifest records what was indexed. It is committed last, so a killed update is repeated.
_MANIFEST_FILE = "ledger.sqlite"
_MANIFEST_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS state (layout BLOB, crawl BLOB)",  # one `CrawlVersion`
    "CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, digest, links)",
    "CREATE TABLE IF NOT EXISTS inbound (id INTEGER PRIMARY KEY, digest)",
)
_PER_PAGE_TABLES = ("pages", "inbound")


class CrawlVersion(NamedTuple):
    """Identifies the contents of a crawl database, for comparison with its index."""

    identity: bytes  # JSON: index format, crawl uid and weights; a change requires a rebuild
    revision: bytes  # a change requires an incremental update


def get_crawl_version(db: Database) -> CrawlVersion:
    """Return the current version of the crawl in `db`."""
    uid, weights, *revision = db.query(
        "SELECT uid, weights, version, (SELECT count(*) FROM pages) FROM crawl"
    )[0]
    return CrawlVersion(orjson.dumps([_INDEX_FORMAT, uid, weights]), orjson.dumps(revision))


def get_index_directory(db: Database, fallback_directory: str | Path) -> Path:
    """Return the index's path: beside a SQLite `db`, or in `fallback_directory` for PostgreSQL."""
    if isinstance(db, SqliteDatabase):
        return db.path.with_name(f"{db.path.name}.index")
    return Path(fallback_directory, f"{db.fetch_scalar('SELECT uid FROM crawl')}.index")


class SearchIndex:
    """The two tantivy indexes in `directory`, and a manifest of the pages that they contain."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        # This file exists while the indexes may contain pages that the manifest lacks.
        self._dirty_marker = directory / "ahead"

    def open_snapshot(self) -> IndexSnapshot:
        """Return the index as of its last update. Raise UserError if it is incomplete."""
        with self._lock_manifest() as manifest:
            row = manifest.execute("SELECT layout FROM state").fetchone()
            if row is None or not self._is_complete():
                raise UserError(f"The search index in {self._directory} is not complete.")
            return self._create_snapshot(row[0])

    def update_from(self, db: Database, progress: ProgressCallback) -> tuple[IndexSnapshot, int]:
        """Index the changes in `db`, reporting to `progress`.

        Return the new snapshot, and the number of pages whose text was indexed.
        """
        page_count = 0
        with self._lock_manifest() as manifest:
            version = get_crawl_version(db)
            indexed_version = manifest.execute("SELECT * FROM state").fetchone()
            is_same_crawl = indexed_version is not None and indexed_version[0] == version.identity
            if not (is_same_crawl and self._is_complete()):
                indexed_version = None
                self._clear_index(manifest)
            snapshot = self._create_snapshot(version.identity)
            if indexed_version != version:
                page_count = self._index_changes(db, snapshot, manifest, progress)
                manifest.execute("DELETE FROM state")
                manifest.execute("INSERT INTO state VALUES (?, ?)", version)
                self._dirty_marker.unlink()
        return snapshot, page_count

    def _create_snapshot(self, identity: bytes) -> IndexSnapshot:
        _format, _uid, weights_json = orjson.loads(identity)
        return IndexSnapshot(self._directory, {CONTENT: 1} | orjson.loads(weights_json))

    def _is_complete(self) -> bool:
        paths = [self._directory / name for name in INDEX_SUBDIRECTORIES]
        return not self._dirty_marker.exists() and all(
            path.is_dir() and Index.exists(str(path)) and Index.is_compatible(str(path))
            for path in paths
        )

    def _clear_index(self, manifest: sqlite3.Connection) -> None:
        self._dirty_marker.touch()
        for table in _PER_PAGE_TABLES:
            manifest.execute(f"DROP TABLE {table}")  # an earlier format had other columns
        for statement in _MANIFEST_SCHEMA:
            manifest.execute(statement)
        for name in INDEX_SUBDIRECTORIES:
            shutil.rmtree(self._directory / name, ignore_errors=True)

    def _index_changes(
        self,
        db: Database,
        snapshot: IndexSnapshot,
        manifest: sqlite3.Connection,
        progress: ProgressCallback,
    ) -> int:
        """Reindex pages with changed content or anchor text. Return the count of the former."""
        digests = get_distinct_pages(db)
        indexed = dict(manifest.execute("SELECT id, digest FROM pages"))
        changed_ids = [page_id for page_id in digests if indexed.get(page_id) != digests[page_id]]
        stale_ids = [page_id for page_id in indexed if digests.get(page_id) != indexed[page_id]]
        for table in _PER_PAGE_TABLES:
            manifest.executemany(f"DELETE FROM {table} WHERE id = ?", zip(stale_ids))
        anchor_texts = AnchorTextCounter()
        for (serialized_links,) in manifest.execute("SELECT links FROM pages"):
            anchor_texts.add_serialized(serialized_links)

        def index_sections(writer: BatchIndexWriter) -> Iterator[tuple[int, bytes, bytes]]:
            """Index and spool each changed page, and yield its manifest row."""
            for done_count, (page_id, record) in enumerate(read_contents(db, changed_ids)):
                buckets = get_buckets(snapshot, record)
                for document in iter_section_documents(snapshot, page_id, record, buckets):
                    writer.add_document(document)
                spool.write_page(page_id, iter_page_fields(snapshot, record, buckets))
                yield page_id, digests[page_id], anchor_texts.add_record(record)
                progress(_SECTION_PHASE_FRACTION * done_count / len(changed_ids))

        with tempfile.TemporaryFile(buffering=_SPOOL_BUFFER_BYTES, dir=self._directory) as file:
            spool = PageFieldsSpool(file)
            with BatchIndexWriter(snapshot.sections, stale_ids) as writer:
                manifest.executemany("INSERT INTO pages VALUES (?, ?, ?)", index_sections(writer))
                self._dirty_marker.touch()
            inbound = anchor_texts.group_by_page(map_urls_to_pages(db))
            relinked_ids = _update_inbound_digests(manifest, digests, inbound)
            for page_id, record in read_contents(db, relinked_ids):
                buckets = get_buckets(snapshot, record)
                spool.write_page(page_id, iter_page_fields(snapshot, record, buckets))
            with BatchIndexWriter(snapshot.pages, stale_ids + relinked_ids) as writer:
                written_bytes = 0
                for page_id, fields, size in spool.iter_entries():
                    writer.add_document(
                        build_page_document(page_id, fields, inbound[page_id]), size
                    )
                    written_bytes += size
                    fraction = written_bytes / spool.total_bytes
                    progress(_SECTION_PHASE_FRACTION + (1 - _SECTION_PHASE_FRACTION) * fraction)
        progress(1)
        return len(changed_ids)

    @contextmanager
    def _lock_manifest(self) -> Iterator[sqlite3.Connection]:
        """Yield the manifest in a write transaction, which also excludes concurrent indexers."""
        path = make_directory(self._directory, "the search index") / _MANIFEST_FILE
        try:
            manifest = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
            with closing(manifest):
                manifest.execute("BEGIN IMMEDIATE")
                for statement in _MANIFEST_SCHEMA:
                    manifest.execute(statement)
                yield manifest
                manifest.commit()
        except (sqlite3.Error, ValueError, OSError) as error:  # tantivy raises ValueError
            raise UserError(
                f"Cannot update the search index: {error}. "
                f"Check the free disk space, or delete {self._directory} to rebuild the index."
            ) from None


def _update_inbound_digests(
    manifest: sqlite3.Connection, page_ids: Iterable[int], inbound: Mapping[int, dict[str, int]]
) -> list[int]:
    """Store each page's digest of `inbound` anchor text. Return the ids where only it changed."""
    old_digests = dict(manifest.execute("SELECT id, digest FROM inbound"))
    new_digests = {}
    for page_id in page_ids:
        digest = compute_digest(orjson.dumps(inbound[page_id], option=orjson.OPT_SORT_KEYS))
        if digest != old_digests.get(page_id):
            new_digests[page_id] = digest
    manifest.executemany("REPLACE INTO inbound VALUES (?, ?)", new_digests.items())
    return [page_id for page_id in new_digests if page_id in old_digests]
