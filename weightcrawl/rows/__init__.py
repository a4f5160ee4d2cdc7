"""A stored crawl as rows, for feeds and for Python callers."""

from collections.abc import Iterator
from typing import Any

from weightcrawl.rows.reader import CHUNK_SIZE, RowQuery, RowReader
from weightcrawl.rows.row import Row
from weightcrawl.rows.times import Since, format_stored_time
from weightcrawl.store.database import Database

__all__ = ["CHUNK_SIZE", "Row", "RowQuery", "RowReader", "Since", "format_stored_time", "read_rows"]


def read_rows(
    db: Database,
    kind: str = "pages",
    *,
    since: Since = None,
    chunk_size: int = CHUNK_SIZE,
    selected: bool = False,
) -> Iterator[dict[str, Any]]:
    """Stream the rows of the crawl in `db` as dictionaries.

    `kind`, `since`, `chunk_size` and `selected` are as in `RowQuery`. Raise `UserError` for an
    invalid value.
    """
    query = RowQuery(
        kind, chunk_size, None if since is None else format_stored_time(since), selected
    )
    return map(Row.to_dict, RowReader(db, query))
