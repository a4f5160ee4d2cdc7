"""Stream seed lists from a SQL query."""

from collections.abc import Iterator
from pathlib import Path

from weightcrawl.exceptions import UserError
from weightcrawl.seeds.columns import SeedEntry, read_rows
from weightcrawl.utils.sql import format_safe_url, make_engine, translate_errors


def read_query(location: str, query: str, column: str | None) -> Iterator[SeedEntry]:
    """Yield an entry for each row that `query` returns from the database URL `location`.

    `column` is the user's choice of URL column. Raise UserError on a database error.
    """
    engine = make_engine(location)
    safe_url = format_safe_url(engine.url)
    if engine.name == "sqlite" and not Path(engine.url.database or "").is_file():
        raise UserError(f"There is no file at {safe_url}. An absolute path needs four slashes.")
    try:
        with translate_errors(f"read the seeds from {safe_url}"), engine.connect() as connection:
            options = {"stream_results": True, "no_parameters": True}
            result = connection.exec_driver_sql(query.rstrip("; \n"), execution_options=options)
            yield from read_rows(list(result.keys()), result, column)
    finally:
        engine.dispose()
