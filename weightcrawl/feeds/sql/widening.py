"""Widen the columns of an items table when a later run brings values of another type."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from weightcrawl.feeds.sql.columns import build_column
from weightcrawl.feeds.sql.table import reload_table
from weightcrawl.utils.column_types import EXACT_DOUBLE_RANGE, get_common_type

_TEMPORARY_COLUMN = "weightcrawl_widened"
# The first match counts.
_TYPE_NAMES = {
    sa.Boolean: "boolean",
    sa.Integer: "integer",
    sa.Float: "float",
    sa.Numeric: "long_decimal",
}


def widen_columns(
    connection: sa.Connection, table: sa.Table, types: Mapping[str, str | None]
) -> sa.Table:
    """Alter each column of `table` that cannot hold its type in `types`, and reflect it again."""
    for column in table.columns:
        required = types.get(column.name)
        if required and (current := _get_type_name(connection, column, required)):
            common = get_common_type(current, required)
            if common != current and (current, common) != ("integer", "long_integer"):
                _alter_type(connection, column, common)
    return reload_table(connection, table)


def _get_type_name(connection: sa.Connection, column: sa.Column[Any], required: str) -> str | None:
    """Return None for text, and for a type that item values never have."""
    if getattr(column.type, "display_width", None) == 1:  # MySQL's BOOLEAN is TINYINT(1)
        return "boolean"
    name = next((n for cls, n in _TYPE_NAMES.items() if isinstance(column.type, cls)), None)
    if (name, required) == ("integer", "float"):  # the earlier rows must not be rounded
        value: sa.ColumnClause[int] = sa.column(sa.quoted_name(column.name, quote=True))
        is_long = ~value.between(EXACT_DOUBLE_RANGE[0], EXACT_DOUBLE_RANGE[-1])
        if connection.scalar(sa.select(value).select_from(column.table).where(is_long).limit(1)):
            return "long_integer"
    return name


def _alter_type(connection: sa.Connection, column: sa.Column[Any], type_name: str) -> None:
    preparer = connection.dialect.identifier_preparer
    table = preparer.format_table(column.table)
    name = preparer.quote_identifier(column.name)
    sql_type = build_column(column.name, type_name).type.compile(connection.dialect)
    alter = f"ALTER TABLE {table}"
    if connection.dialect.name == "postgresql":
        statements = [f"{alter} ALTER COLUMN {name} TYPE {sql_type} USING {name}::{sql_type}"]
    elif connection.dialect.name == "mysql":
        statements = [f"{alter} MODIFY COLUMN {name} {sql_type}"]
    else:  # SQLite cannot change a column's type
        statements = [
            f"{alter} ADD COLUMN {_TEMPORARY_COLUMN} {sql_type}",
            f"UPDATE {table} SET {_TEMPORARY_COLUMN} = {name}",
            f"{alter} DROP COLUMN {name}",
            f"{alter} RENAME COLUMN {_TEMPORARY_COLUMN} TO {name}",
        ]
    for statement in statements:
        connection.exec_driver_sql(statement)
