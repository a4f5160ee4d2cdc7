"""The interface of both database backends, so that each SQL statement is written once.

Statements use `?` for a value, `IN ?` for a list, and PostgreSQL's `FOR UPDATE` clauses.
"""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from weightcrawl.exceptions import UserError
from weightcrawl.store.migrations import MIGRATIONS
from weightcrawl.store.schema import FORMAT, INDEXES, TABLES
from weightcrawl.utils.liveness import has_process_ended

Row = tuple[Any, ...]

DATABASE_TIMEOUT = 120  # seconds to wait for a lock, or for a server that is restarting
LEASE_SECONDS = 30.0  # a worker without a heartbeat for this long is considered dead


class StoreError(UserError):
    """The database cannot be read or written. Committed data is intact."""


class Database(ABC):
    """One connection to a crawl database, for one thread at a time."""

    types: ClassVar[dict[str, str]]  # the SQL types for the placeholders in `TABLES`
    is_remote: ClassVar[bool]  # True for a server, where transactions can overlap
    clock: ClassVar[str]  # SQL for the Unix time that all workers share
    name: str  # the location, without credentials
    reconnections = 0

    @abstractmethod
    def query(self, sql: str, *values: Any) -> list[Row]:
        """Execute `sql` with `values` bound, and return its rows. Raise StoreError on failure."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        """Execute `sql` once for each of `rows`. Call it only inside a transaction."""

    def query_each(self, sql: str, rows: Sequence[Row]) -> list[list[Row]]:
        """Return the result of `sql` for each of `rows`. Call it only inside a transaction."""
        return [self.query(sql, *row) for row in rows]

    @abstractmethod
    def run_transaction[T](self, operation: Callable[[], T], *, is_exclusive: bool = True) -> T:
        """Run `operation` atomically, and return its result.

        It may be retried, so it must have no other side effects. Transactions without
        `is_exclusive` may overlap, and must lock the rows that they change.
        """

    def get_time(self) -> float:
        """Return the Unix time of the database's clock, which all workers share."""
        return float(self.fetch_scalar(f"SELECT {self.clock}"))

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""

    def extend_idle_timeout(self) -> None:  # noqa: B027
        """Allow the current transaction to compute for minutes between two statements."""

    def start_checkpoint(self) -> None:  # noqa: B027
        """Start background work for `close`. Call it after this process's last write."""

    def fetch_scalar(self, sql: str, *values: Any) -> Any:
        """Return the first column of the first row of `sql` with `values`, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    def create_tables(self) -> None:
        """Create the schema of the current format in an empty database."""
        for name, columns in TABLES.items():
            self.query(f"CREATE TABLE {name} {columns.format(**self.types)}")
        self._create_indexes()
        self.query("INSERT INTO crawl (format, uid) VALUES (?, ?)", FORMAT, uuid.uuid4().hex)

    def _create_indexes(self) -> None:
        for name, definition in INDEXES.items():
            self.query(f"CREATE INDEX IF NOT EXISTS {name} ON {definition}")

    def check_format(self) -> None:
        """Migrate an earlier format atomically. Raise StoreError for a later format."""
        if (stored_format := self.fetch_scalar("SELECT format FROM crawl")) > FORMAT:
            raise StoreError(
                f"{self.name} has format {stored_format}, and this release reads up to {FORMAT}. "
                "Upgrade weightcrawl."
            )
        if stored_format < FORMAT:
            self.run_transaction(self._run_migrations)

    def _run_migrations(self) -> None:
        if (stored_format := self.fetch_scalar("SELECT format FROM crawl")) == FORMAT:
            return  # another process has migrated it
        recent_workers = self.query(
            "SELECT machine, pid, started FROM workers WHERE seen_at > ?",
            self.get_time() - LEASE_SECONDS,
        )
        if not all(has_process_ended(*worker) for worker in recent_workers):
            raise StoreError(
                f"An earlier release is crawling into {self.name}. Stop it, or let it finish."
            )
        for source_format in range(stored_format, FORMAT):
            for statement in MIGRATIONS[source_format]:
                self.query(statement.format(**self.types))
        self._create_indexes()
        self.query("UPDATE crawl SET format = ?", FORMAT)

    def build_foreign_database_error(self) -> StoreError:
        """Return the error for a database that weightcrawl did not create."""
        return StoreError(f"{self.name} is not a weightcrawl database. Pass another location.")

    def build_missing_crawl_error(self) -> StoreError:
        """Return the error for a location that has no crawl."""
        return StoreError(f"There is no crawl in {self.name}. Run a crawl first, or check --db.")


def to_storable_text(text: str, max_length: int) -> str:
    """Truncate `text` to `max_length`, and replace NUL characters and lone surrogates."""
    return text[:max_length].replace("\0", "\ufffd").encode(errors="replace").decode()


def format_timestamp(seconds: float) -> str:
    """Format the Unix time `seconds` as ISO 8601 in UTC, which sorts as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
