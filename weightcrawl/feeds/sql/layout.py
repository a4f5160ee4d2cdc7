"""Create or reflect a feed's tables, and map each column to its source field."""

from collections import Counter
from collections.abc import Iterable, Mapping

import orjson
import sqlalchemy as sa

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.sql.destination import SqlDestination
from weightcrawl.feeds.sql.identifiers import assign_column_names, rename_invalid_columns
from weightcrawl.feeds.sql.table import (
    TableWriter,
    add_columns,
    create_table,
    find_url_column,
    is_managed_table,
    reflect_table,
)
from weightcrawl.feeds.sql.widening import widen_columns
from weightcrawl.items import FIELDS
from weightcrawl.rows import RowReader
from weightcrawl.rows.chunks import Chunk
from weightcrawl.utils.column_types import widen_types

ColumnTypes = dict[str, str | None]  # source field to type name; None is text

_RECORD_TYPES: ColumnTypes = dict.fromkeys(FIELDS) | {"depth": "integer", "status": "integer"}
_FAILURE_TYPES = dict.fromkeys(("url", "seed", "outcome", "reason", "detail", "referrer"))


def check_layout(destination: SqlDestination, row_kind: str) -> bool:
    """Validate the columns of `destination` without writing, and return True if they are known.

    If `row_kind` is "items", the columns of a missing or managed table are known only after the
    last item. Raise UserError if a requested column or the URL column is missing.
    """
    with destination.open_connection() as connection:
        table = reflect_table(connection, destination.table_name)
        if table is not None:
            TableWriter(
                connection,
                table,
                rename_invalid_columns(connection, destination.columns, table)
                or _map_columns_by_name(table),
                (),
            )
        elif destination.columns:
            find_url_column(destination.columns)
    return row_kind != "items" or not (table is None or is_managed_table(table))


def open_rows_table(
    destination: SqlDestination, reader: RowReader, *, marks_gone: bool
) -> TableWriter:
    """Return the writer for the rows of `reader`, creating or extending the `destination` table.

    `marks_gone` adds the column `gone`. Raise UserError for an unknown source field.
    """
    row_kind = reader.query.kind
    requested_columns = destination.columns
    label_types = _fetch_label_types(reader) if row_kind == "pages" else {}
    with destination.open_connection() as connection:
        table = reflect_table(connection, destination.table_name)
    if row_kind == "items":
        types = _infer_item_types(reader) if table is None or is_managed_table(table) else {}
    else:
        if row_kind == "chunks":
            types = dict.fromkeys(Chunk.__annotations__)
        else:
            types = _RECORD_TYPES | label_types
        _check_sources(requested_columns.values(), [*types, "gone"])
    if marks_gone:
        types["gone"] = "boolean"
        if requested_columns:
            requested_columns = requested_columns | {"gone": "gone"}
    with destination.begin_transaction() as connection:
        table = reflect_table(connection, destination.table_name)
        requested_columns = rename_invalid_columns(connection, requested_columns, table)
        # In SQLite, links have a table of their own.
        has_links_table = destination.is_sqlite and row_kind == "pages"
        default_columns = assign_column_names(
            connection,
            [name for name in types if row_kind == "items" or not name.startswith("labels.")],
        )
        if has_links_table:
            default_columns.pop("links")
        if table is None:
            table = create_table(
                connection, destination.table_name, requested_columns or default_columns, types
            )
        elif (
            is_managed_table(table)
            and not requested_columns
            and (row_kind == "items" or marks_gone)
        ):
            column_types = {column: types[source] for column, source in default_columns.items()}
            add_columns(connection, table, column_types)
            if row_kind == "items":
                table = widen_columns(connection, table, column_types)
        # The columns of a user's own items table select the fields to write.
        mapping = requested_columns or _map_columns_by_name(
            table, None if row_kind == "items" else types, default_columns
        )
        key_sources = ["seed", "labels", *label_types] if row_kind == "pages" else []
        return TableWriter(connection, table, mapping, key_sources)


def open_failures_table(connection: sa.Connection, name: str, reader: RowReader) -> TableWriter:
    """Return the writer for the failures table `name`, creating it with the labels of `reader`.

    Raise UserError if an existing table has no column `reason`.
    """
    types = _fetch_label_types(reader) | _FAILURE_TYPES
    table = reflect_table(connection, name)
    default_columns = assign_column_names(
        connection, [source for source in types if not source.startswith("labels.")]
    )
    if table is None:
        table = create_table(connection, name, default_columns, types)
    elif "reason" not in _map_columns_by_name(table).values():
        raise UserError(f"Table {table.name} has no column `reason`. Name another for failures.")
    return TableWriter(connection, table, _map_columns_by_name(table, types, default_columns), ())


def _fetch_label_types(reader: RowReader) -> ColumnTypes:
    """Return each label's type as `labels.NAME`, and as `NAME` unless that is a record field."""
    types: ColumnTypes = orjson.loads(reader.db.fetch_scalar("SELECT label_types FROM crawl"))
    unreserved = {name: type_name for name, type_name in types.items() if name not in _RECORD_TYPES}
    return unreserved | {f"labels.{name}": type_name for name, type_name in types.items()}


def _infer_item_types(reader: RowReader) -> ColumnTypes:
    types: ColumnTypes = {"url": None}
    for page in reader.read_pages(reader.get_page_ids()):
        for row in reader.get_rows(page):
            widen_types(types, _fold_field_names(row.fields))
    return types


def _fold_field_names(fields: Mapping[str, object]) -> dict[str, object]:
    """Lower-case the names in `fields`, except those that only case distinguishes."""
    folded = {name.lower(): value for name, value in fields.items()}
    if len(folded) == len(fields):
        return folded
    counts = Counter(name.lower() for name in fields)
    return {name if counts[name.lower()] > 1 else name.lower(): fields[name] for name in fields}


def _check_sources(sources: Iterable[str], known_sources: list[str]) -> None:
    for source in sources:
        if source not in known_sources and source.partition(".")[0] not in known_sources:
            names = ", ".join(name for name in known_sources if not name.startswith("labels."))
            raise UserError(f"The feed asks for {source}, which is none of {names}.")


def _map_columns_by_name(
    table: sa.Table,
    sources: Mapping[str, object] | None = None,
    default_columns: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Map each column of `table` to its source in `default_columns`, or else to its own name.

    With `sources`, a column whose source is not among them is left out.
    """
    names = {column.name: column.name.lower() for column in table.columns}
    mapping = {column: (default_columns or {}).get(name, name) for column, name in names.items()}
    return {
        column: source for column, source in mapping.items() if sources is None or source in sources
    }
