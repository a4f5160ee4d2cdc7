"""The database that a SQL feed's URL names, and the options in that URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.fields import get_output_names
from weightcrawl.feeds.sql.options import SqlFeedConfig
from weightcrawl.store.sqlite import APPLICATION_ID
from weightcrawl.utils.atomic_file import make_directory
from weightcrawl.utils.sql import format_safe_url, make_engine, parse_url, translate_errors

_URL_OPTIONS = ("table", "columns", "failures")  # ours, so not passed to the driver
_MAX_LOCK_NAME_CHARACTERS = 64  # MySQL's limit
_MYSQL_LOCK_TIMEOUT_SECONDS = 600  # bounds the wait for another writer's transaction


class SqlDestination:
    """The database, table names and column mapping of `feed`.

    Raise UserError if its URL is invalid, or names a crawl database.
    """

    def __init__(self, feed: SqlFeedConfig) -> None:
        url = parse_url(feed.uri)
        options = {name: values[-1] for name, values in url.normalized_query.items()}
        self.name = format_safe_url(url)
        self.table_name = options.get("table") or feed.query.kind
        self.failures_table_name = options.get("failures")
        self.columns = _parse_columns_option(options.get("columns", "")) or {
            column: source.lower()
            for source, column in get_output_names(feed.options["fields"]).items()
        }
        self._engine = make_engine(url.difference_update_query(_URL_OPTIONS))
        self.is_sqlite = self._engine.name == "sqlite"
        if self.is_sqlite:
            make_directory(Path(url.database or "").parent, "the feed")
            with self.open_connection() as connection:
                if connection.scalar(sa.text("PRAGMA application_id")) == APPLICATION_ID:
                    raise UserError(
                        f"{self.name} is a crawl database. Name another file for the feed."
                    )

    @contextmanager
    def open_connection(
        self, passthrough: tuple[type[Exception], ...] = ()
    ) -> Iterator[sa.Connection]:
        """Yield a connection. Database errors become UserError, except `passthrough` classes."""
        with (
            translate_errors(f"write the feed {self.name}", passthrough=passthrough),
            self._engine.connect() as connection,
        ):
            yield connection

    @contextmanager
    def begin_transaction(
        self, passthrough: tuple[type[Exception], ...] = ()
    ) -> Iterator[sa.Connection]:
        """Yield a connection in a transaction. `passthrough` is as in `open_connection`.

        It holds a lock for the table, so that two machines cannot both insert the same row.
        """
        lock_parameters = {"name": f"weightcrawl {self.table_name}"[:_MAX_LOCK_NAME_CHARACTERS]}
        with self.open_connection(passthrough) as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif self._engine.name == "postgresql":
                connection.execute(
                    sa.text("SELECT pg_advisory_xact_lock(hashtext(:name))"), lock_parameters
                )
            elif self._engine.name == "mysql":
                get_lock = sa.text(f"SELECT get_lock(:name, {_MYSQL_LOCK_TIMEOUT_SECONDS})")
                connection.execute(get_lock, lock_parameters)
            try:
                yield connection
                connection.commit()
            finally:
                if self._engine.name == "mysql" and not connection.invalidated:
                    connection.rollback()
                    connection.execute(sa.text("SELECT release_lock(:name)"), lock_parameters)

    def close(self) -> None:
        """Close the pooled connections."""
        self._engine.dispose()


def _parse_columns_option(text: str) -> dict[str, str]:
    """Map each column to its source, given a `text` such as `userid,webaddress:seed,title`."""
    pairs = (part.partition(":") for part in text.split(",") if part.strip())
    return {column.strip(): (source or column).strip().lower() for column, _, source in pairs}
