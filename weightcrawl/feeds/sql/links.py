"""The links table that accompanies a pages table in SQLite."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from weightcrawl.feeds.sql.table import TableWriter


class LinksTable:
    """The links of the pages in `pages_table_name`. The table is created if it is missing."""

    def __init__(self, connection: sa.Connection, pages_table_name: str) -> None:
        quote = connection.dialect.identifier_preparer.quote_identifier
        name = "links" if pages_table_name == "pages" else f"{pages_table_name}_links"
        self._quoted_pages_name = quote(pages_table_name)
        self._quoted_name = quote(name)
        connection.exec_driver_sql(
            f"CREATE TABLE IF NOT EXISTS {self._quoted_name} "
            "(page_url TEXT, position INTEGER, url TEXT, text TEXT)"
        )
        connection.exec_driver_sql(
            f"CREATE INDEX IF NOT EXISTS {quote(f'{name}_page_url')}"
            f" ON {self._quoted_name} (page_url)"
        )

    @staticmethod
    def is_applicable(table_writer: TableWriter) -> bool:
        """Return True if `table_writer` has the default columns and a plain table name."""
        sources = table_writer.mapping.values()
        has_default_columns = "links" not in sources and "duplicate_of" in sources
        return has_default_columns and bool(re.fullmatch(r"\w+", table_writer.table.fullname))

    def replace_links(
        self, connection: sa.Connection, records: Sequence[Mapping[str, Any]]
    ) -> None:
        """Replace the links of each page record in `records`."""
        links = {record["url"]: record.get("links") for record in records if "depth" in record}
        rows = [
            (page_url, position, link["url"], link["text"])
            for page_url, page_links in links.items()
            for position, link in enumerate(page_links or (), 1)
        ]
        if links:
            delete = f"DELETE FROM {self._quoted_name} WHERE page_url = ?"
            connection.exec_driver_sql(delete, [(url,) for url in links])
        if rows:
            connection.exec_driver_sql(f"INSERT INTO {self._quoted_name} VALUES (?, ?, ?, ?)", rows)

    def remove_orphans(self, connection: sa.Connection) -> None:
        """Delete the links of pages that are not in the pages table."""
        connection.exec_driver_sql(
            f"DELETE FROM {self._quoted_name} WHERE page_url IN"
            f" (SELECT DISTINCT page_url FROM {self._quoted_name}"
            f" EXCEPT SELECT url FROM {self._quoted_pages_name})"
        )
