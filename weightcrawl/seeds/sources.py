"""Choose the reader for the value of `seeds=`."""

from collections.abc import Iterator
from pathlib import Path

from weightcrawl.exceptions import UserError
from weightcrawl.seeds.columns import SeedEntry
from weightcrawl.seeds.files import read_file

_SQLITE_EXTENSIONS = (".db", ".sqlite", ".sqlite3")


def read_entries(source: str, query: str | None, column: str | None) -> Iterator[SeedEntry]:
    """Return the entries of `source`, which is a file path or, with `query`, a database.

    `column` is the user's choice of URL column. Raise UserError if `source` and `query` conflict.
    """
    if source.lower().endswith(_SQLITE_EXTENSIONS) and "://" not in source:
        source = f"sqlite:///{Path(source).expanduser()}"
    if source.lower().startswith(("http://", "https://")):
        raise UserError("-a seeds= takes a file or a database. For one URL, use -a seed=.")
    if "://" not in source:
        if query:
            raise UserError("-a query needs a database. Pass its URL as -a seeds=.")
        return read_file(Path(source).expanduser(), column)
    if not query:
        raise UserError("A database of seeds needs its query: -a query='SELECT url FROM …'.")
    from weightcrawl.seeds.query import read_query  # SQLAlchemy is slow to import

    return read_query(source, query, column)
