"""The SQLite backend of the crawl database."""

import re
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import orjson

from weightcrawl.store.database import DATABASE_TIMEOUT, Database, Row, StoreError

APPLICATION_ID = int.from_bytes(b"wcrl")
_MIN_SQLITE_VERSION = (3, 33)  # for UPDATE ... FROM
_PRIMARY_CODE_MASK = 0xFF  # the low byte of an extended result code
# A busy database is polled at an interval that grows with the time already waited.
_MIN_POLL_SECONDS = 0.0002
_MAX_POLL_SECONDS = 0.02
_POLL_GROWTH_FACTOR = 0.1
_CACHE_KIB = 4000  # bounds the memory of each connection
_CHECKPOINT_PAGE_COUNT = 8000  # trades the size of the write-ahead log for fewer syncs


class SqliteDatabase(Database):
    """The crawl database in the file `path`, which is created if `create` is True."""

    types: ClassVar = {"id": "INTEGER PRIMARY KEY", "bytes": "BLOB"}
    is_remote = False
    clock = "(julianday('now') - 2440587.5) * 86400"  # from the Julian day to Unix time

    def __init__(self, path: str, *, create: bool) -> None:
        if sqlite3.sqlite_version_info < _MIN_SQLITE_VERSION:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and weightcrawl needs 3.33. "
                "Use a newer Python, or a postgresql:// database."
            )
        self.name = path
        self._checkpoint_thread: threading.Thread | None = None
        self.path = Path(path).expanduser()
        if not create and not self.path.exists():
            raise self.build_missing_crawl_error()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # No busy timeout: SQLite's own sleeps are far longer than our transactions.
            self._connection = sqlite3.connect(
                self.path, timeout=0, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot open {path}: {error}. Pass the path of a writable file."
            ) from None
        try:
            self._initialize_connection(create)
        except StoreError:
            self.close()
            raise

    def _initialize_connection(self, create: bool) -> None:
        if self._is_empty():
            if not create:
                raise self.build_missing_crawl_error()
            self.query("PRAGMA journal_mode = WAL")
            self.run_transaction(self._create_if_empty)
        if self.fetch_scalar("PRAGMA application_id") != APPLICATION_ID:
            raise self.build_foreign_database_error()
        self.check_format()
        # With WAL this survives a killed process; a power failure can lose only the last commits.
        self.query("PRAGMA synchronous = NORMAL")
        self.query("PRAGMA secure_delete = FAST")  # overwrite deleted data, such as labels
        self.query(f"PRAGMA cache_size = -{_CACHE_KIB}")
        self.query(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGE_COUNT}")

    def _is_empty(self) -> bool:
        return not self.fetch_scalar("SELECT count(*) FROM sqlite_master")

    def _create_if_empty(self) -> None:
        if self._is_empty():
            self.query(f"PRAGMA application_id = {APPLICATION_ID}")
            self.create_tables()

    def query(self, sql: str, *values: Any) -> list[Row]:
        """Execute `sql` with `values`, waiting up to `DATABASE_TIMEOUT` for a lock."""
        parameters = [
            orjson.dumps(value).decode() if type(value) is list else value for value in values
        ]
        waited_seconds = 0.0
        while True:
            try:
                return self._connection.execute(_translate_sql(sql), parameters).fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK
                if code != sqlite3.SQLITE_BUSY or waited_seconds > DATABASE_TIMEOUT:
                    raise self._convert_error(error) from error
            sleep_seconds = min(
                _MIN_POLL_SECONDS + waited_seconds * _POLL_GROWTH_FACTOR, _MAX_POLL_SECONDS
            )
            time.sleep(sleep_seconds)
            waited_seconds += sleep_seconds

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        """Execute `sql` for each of `rows`. It is not translated, so it cannot use `IN ?`."""
        try:
            if rows:
                self._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def run_transaction[T](self, operation: Callable[[], T], *, is_exclusive: bool = True) -> T:
        """Run `operation` under the file's write lock, whatever the value of `is_exclusive`."""
        self.query("BEGIN IMMEDIATE")
        try:
            result = operation()
            self.query("COMMIT")
        finally:
            self._connection.rollback()
        return result

    def start_checkpoint(self) -> None:
        """Copy the write-ahead log into the file in a thread, so that `close` has less to do."""
        self._checkpoint_thread = threading.Thread(target=self._run_checkpoint)
        self._checkpoint_thread.start()

    def _run_checkpoint(self) -> None:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        """Wait for a running checkpoint, and close the connection."""
        if self._checkpoint_thread:
            self._checkpoint_thread.join()
        self._connection.close()

    def _convert_error(self, error: sqlite3.Error) -> StoreError:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_NOTADB:
            return self.build_foreign_database_error()
        return StoreError(
            f"Cannot use {self.name}: {error}. Check the disk's space and the file's permissions, "
            "then run the same command again."
        )


@cache
def _translate_sql(sql: str) -> str:
    """Convert `sql` to SQLite's dialect. Row locks are removed: a writer locks the file."""
    sql = re.sub(r"FOR UPDATE( OF \w+)?( SKIP LOCKED)?", "", sql)
    sql = re.sub(r"= ANY\(ARRAY\((.*?)\)\)", r"IN (\1)", sql, flags=re.DOTALL)
    return sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
