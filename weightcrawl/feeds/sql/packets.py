"""Insert rows into MySQL and MariaDB whose statements would exceed `max_allowed_packet`."""

from itertools import groupby
from typing import Any

import sqlalchemy as sa

from weightcrawl.store.serialization import to_json

# Bytes that a character can take in a statement: 4 in UTF-8, and at most 2 when it is escaped.
_MAX_BYTES_PER_CHARACTER = 4
_PACKET_FRACTION = 2  # values fill at most 1/2 of a packet, which leaves the rest for the SQL


def get_packet_limit(connection: sa.Connection) -> int | None:
    """Return the server's `max_allowed_packet` in bytes, or None if it has no such limit."""
    if connection.dialect.name != "mysql":
        return None
    return int(connection.execute(sa.text("SELECT @@max_allowed_packet")).scalar_one())


def insert_within_packet_limit(
    connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]], packet_limit: int
) -> None:
    """Insert `rows` into `table`. A row may exceed `packet_limit` bytes, but no single value may.

    The values of a large row are sent in chunks, and concatenated in session variables.
    """
    chunk_length = packet_limit // _PACKET_FRACTION // _MAX_BYTES_PER_CHARACTER

    def is_large(row: dict[str, Any]) -> bool:
        return sum(len(text) for text in _get_texts(table, row).values()) > chunk_length

    for needs_variables, group in groupby(rows, is_large):
        if not needs_variables:
            connection.execute(table.insert(), list(group))
            continue
        for row in group:
            variables = {
                key: _upload_text(connection, f"@weightcrawl_{key}", text, chunk_length)
                for key, text in _get_texts(table, row).items()
            }
            connection.execute(table.insert().values(row | variables))


def _get_texts(table: sa.Table, row: dict[str, Any]) -> dict[str, str]:
    texts = {}
    for key, value in row.items():
        column_type = table.c[key].type
        if isinstance(column_type, sa.JSON):
            texts[key] = to_json(value).decode()
        elif isinstance(column_type, sa.String) and isinstance(value, str):
            texts[key] = value
    return texts


def _upload_text(
    connection: sa.Connection, variable: str, text: str, chunk_length: int
) -> sa.ColumnElement[Any]:
    connection.exec_driver_sql(f"SET {variable} = %s", (text[:chunk_length],))
    for start in range(chunk_length, len(text), chunk_length):
        chunk = text[start : start + chunk_length]
        connection.exec_driver_sql(f"SET {variable} = CONCAT({variable}, %s)", (chunk,))
    return sa.literal_column(variable)
