"""Open a crawl database on the backend that its location names."""

import re

from weightcrawl.exceptions import UserError
from weightcrawl.store.database import Database


def open_database(location: str, *, create: bool = False) -> Database:
    """Open the path or `postgresql://` URL `location`; with `create`, create it if missing.

    Raise UserError if it is invalid or missing. A foreign database is rejected unmodified.
    """
    if re.match(r"postgres(ql)?(\+\w+)?://", location):
        try:
            from weightcrawl.store.postgres import PostgresDatabase
        except ImportError:
            raise UserError("PostgreSQL needs its driver: install the `postgres` extra.") from None
        return PostgresDatabase(location, create=create)
    from weightcrawl.store.sqlite import SqliteDatabase

    path = location.removeprefix("sqlite:///")
    if "://" in path:
        raise UserError("The crawl database must be a file's path or a postgresql:// URL.")
    return SqliteDatabase(path, create=create)
