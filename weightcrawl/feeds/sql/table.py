"""Create, reflect and write the tables of a SQL feed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from itertools import batched
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from xxhash import xxh3_64_intdigest

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.fields import get_field_value
from weightcrawl.feeds.sql.columns import build_coercers, build_column
from weightcrawl.feeds.sql.identifiers import shorten_identifier
from weightcrawl.feeds.sql.packets import get_packet_limit, insert_within_packet_limit

Record = Mapping[str, Any]
Key = tuple[Any, ...]

_KEYS_PER_STATEMENT = 500  # databases limit the bind parameters of a statement
_KEYS_PER_FETCH = 10_000  # bounds the memory use of scanning a table's keys
_MYSQL_INDEX_PREFIX_CHARACTERS = 255  # MySQL indexes only a prefix of a TEXT column
_LEGACY_INDEX_NAME_CHARACTERS = 60  # release 0.2 truncated index names to this length


def reflect_table(connection: sa.Connection, name: str) -> sa.Table | None:
    """Return the table `name`, which may be `SCHEMA.NAME` and in any letter case, or None."""
    schema, _, table_name = name.rpartition(".")
    existing_names = sa.inspect(connection).get_table_names(schema or None)
    actual_name = (
        table_name
        if table_name in existing_names
        else next(
            (candidate for candidate in existing_names if candidate.lower() == table_name.lower()),
            None,
        )
    )
    if actual_name is None:
        return None
    return sa.Table(actual_name, sa.MetaData(), schema=schema or None, autoload_with=connection)


def count_rows(connection: sa.Connection, name: str) -> int:
    """Return the row count of the table `name`, or 0 if it does not exist."""
    table = reflect_table(connection, name)
    if table is None:
        return 0
    quoted = sa.table(sa.quoted_name(table.name, quote=True), schema=table.schema)
    return connection.execute(sa.select(sa.func.count()).select_from(quoted)).scalar_one()


def create_table(
    connection: sa.Connection,
    name: str,
    mapping: Mapping[str, str],
    types: Mapping[str, str | None],
) -> sa.Table:
    """Create and return the table `name`, with an index on its URL column.

    `mapping` gives each column's source, and `types` the type name of each source that is not text.
    """
    schema, _, table_name = name.rpartition(".")
    columns = [build_column(column, types.get(source)) for column, source in mapping.items()]
    table = sa.Table(table_name, sa.MetaData(), *columns, schema=schema or None, quote=True)
    url_column = table.c[find_url_column(mapping)]
    sa.Index(
        _get_index_name(table, url_column.name),
        url_column,
        mysql_length=_MYSQL_INDEX_PREFIX_CHARACTERS,
        postgresql_using="hash",
    )
    table.create(connection)
    return reload_table(connection, table)


def reload_table(connection: sa.Connection, table: sa.Table) -> sa.Table:
    """Return `table` with the column types that the database reports after a DDL statement."""
    return sa.Table(table.name, sa.MetaData(), schema=table.schema, autoload_with=connection)


def is_managed_table(table: sa.Table) -> bool:
    """Return True if `table` has the index that `create_table` adds."""
    name = _get_index_name(table, "url")
    legacy_name = f"{table.name}_url"[:_LEGACY_INDEX_NAME_CHARACTERS]
    return any(index.name in (name, legacy_name) for index in table.indexes)


def _get_index_name(table: sa.Table, column: str) -> str:
    return shorten_identifier(f"{table.name}_{column}")


def add_columns(
    connection: sa.Connection, table: sa.Table, types: Mapping[str, str | None]
) -> None:
    """Add to `table` the columns that it lacks. `types` maps a column name to its type name."""
    present = {column.name.lower() for column in table.columns}
    name = connection.dialect.identifier_preparer.format_table(table)
    for column_name, type_name in types.items():
        if column_name.lower() not in present:
            table.append_column(column := build_column(column_name, type_name))
            definition = sa.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {name} ADD COLUMN {definition}")


def find_url_column(mapping: Mapping[str, str]) -> str:
    """Return the column of `mapping` whose source is `url`, or else `seed`, or raise UserError."""
    for url_source in ("url", "seed"):
        for column, source in mapping.items():
            if source == url_source:
                return column
    raise UserError(
        "A SQL feed needs a column for the page's URL, to identify its rows. "
        "Add one to the feed's URL, as in ?columns=title,webaddress:url (or :seed, as listed)."
    )


class TableWriter:
    """Writes records to `table`. `mapping` gives the source field of each column to fill.

    A row's key is its URL column and the columns whose source is in `label_sources`. Writing a key
    again replaces its rows, whatever constraints the table has. Raise UserError if `table` lacks a
    column of `mapping`.
    """

    def __init__(
        self,
        connection: sa.Connection,
        table: sa.Table,
        mapping: Mapping[str, str],
        label_sources: Collection[str],
    ) -> None:
        # Bind parameters are named after column keys, and SQLAlchemy escapes "a b" and "a.b" alike.
        self._bind_names = {column.name: f"c{index}" for index, column in enumerate(table.columns)}
        columns: list[sa.Column[Any]] = [
            sa.Column(column.name, column.type, key=self._bind_names[column.name], quote=True)
            for column in table.columns
        ]
        self.table = sa.Table(table.name, sa.MetaData(), *columns, schema=table.schema, quote=True)
        actual_names = {column.name.lower(): column.name for column in table.columns}
        if missing := [column for column in mapping if column.lower() not in actual_names]:
            raise UserError(
                f"Table {table.name} has no column {missing[0]}. "
                f"It has {', '.join(actual_names.values())}."
            )
        self.mapping = {actual_names[column.lower()]: source for column, source in mapping.items()}
        self.url_column = find_url_column(self.mapping)
        self._packet_limit = get_packet_limit(connection)
        self.coercers = build_coercers(connection, table, self._packet_limit)
        self.coercers[self.url_column].may_truncate = False  # a truncated URL is another page's key
        self._key_columns = [self.url_column] + [
            column
            for column, source in self.mapping.items()
            if column != self.url_column
            and (source in label_sources or source.partition(".")[0] in label_sources)
            # Other types need not read back as they were written.
            and self.coercers[column].python_type in (str, int, Decimal, UUID, object)
        ]

    def build_row(self, record: Record) -> dict[str, Any]:
        """Return the coerced column values for `record`. Raise ValueError if one does not fit."""
        return {
            column: self.coercers[column](get_field_value(record, source))
            for column, source in self.mapping.items()
        }

    def get_record_key(self, record: Record) -> Key:
        """Return the key of the row for `record`. Raise ValueError if a key column rejects it."""
        return tuple(
            self.coercers[column](get_field_value(record, self.mapping[column]))
            for column in self._key_columns
        )

    def get_warnings(self) -> list[str]:
        """Return a warning for each column in which values were altered."""
        return [
            f"{coercer.altered_count:,} values were cut to fit the column {name}, "
            "or lost a character that it cannot hold. "
            "Use a longer type, utf8mb4 for emoji, or a JSON feed for NUL."
            for name, coercer in self.coercers.items()
            if coercer.altered_count
        ]

    def find_urls(self, connection: sa.Connection, urls: Collection[str]) -> set[str]:
        """Return the values of the URL column that match any of `urls`."""
        column, found = self._get_column(self.url_column), set[str]()
        for batch in batched(urls, _KEYS_PER_STATEMENT, strict=False):
            select = (
                sa.select(_make_case_sensitive(column, connection))
                .where(column.in_(batch))
                .distinct()
            )
            found.update(connection.scalars(select))
        return found

    def insert_rows(self, connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
        """Insert `rows`, each of which maps column names to coerced values."""
        parameters = [
            {self._bind_names[name]: value for name, value in row.items()} for row in rows
        ]
        if self._packet_limit:
            insert_within_packet_limit(connection, self.table, parameters, self._packet_limit)
        else:
            connection.execute(self.table.insert(), parameters)

    def _get_column(self, name: str) -> sa.Column[Any]:
        return self.table.c[self._bind_names[name]]

    def get_row_key(self, row: Mapping[str, Any]) -> Key:
        """Return the key of `row`, which is from `build_row`."""
        return tuple(row[column] for column in self._key_columns)

    def replace_rows(
        self, connection: sa.Connection, keys: Collection[Key], rows: list[dict[str, Any]]
    ) -> None:
        """Delete the rows that have one of `keys`, and insert `rows`."""
        self._delete_rows(connection, self._key_columns, keys)
        if rows:
            self.insert_rows(connection, rows)

    def remove_urls(self, connection: sa.Connection, urls: list[str]) -> None:
        """Delete the rows of `urls`, unless the table is keyed by `seed`."""
        if self.mapping[self.url_column] == "url":
            self._delete_rows(connection, [self.url_column], [(url,) for url in urls])

    def remove_stale_rows(self, connection: sa.Connection, is_stale: Callable[[int], bool]) -> None:
        """Delete the rows for whose key hash `is_stale` returns True."""
        select = sa.select(*(self._get_column(column) for column in self._key_columns))
        present = map(
            tuple, connection.execute(select.execution_options(yield_per=_KEYS_PER_FETCH))
        )
        self._delete_rows(
            connection, self._key_columns, {key for key in present if is_stale(hash_key(key))}
        )

    def _delete_rows(
        self, connection: sa.Connection, column_names: list[str], keys: Collection[Key]
    ) -> None:
        """Delete the rows whose values in `column_names` equal one of `keys`."""
        # IN never matches NULL, so keys are grouped by which of their values are NULL.
        keys_by_null_mask = defaultdict(list)
        for key in keys:
            keys_by_null_mask[tuple(value is None for value in key)].append(key)
        columns = [self._get_column(name) for name in column_names]
        for null_mask, group in keys_by_null_mask.items():
            null_conditions, compared_columns = [], []
            for column, is_null in zip(columns, null_mask, strict=True):
                if is_null:
                    null_conditions.append(column.is_(None))
                else:
                    compared_columns.append(_make_case_sensitive(column, connection))
            for batch in batched(group, _KEYS_PER_STATEMENT, strict=False):
                conditions: list[Any] = list(null_conditions)
                if not null_mask[0]:  # a redundant condition that can use the URL column's index
                    conditions.append(columns[0].in_({key[0] for key in batch}))
                if compared_columns:
                    values = [tuple(value for value in key if value is not None) for key in batch]
                    conditions.append(sa.tuple_(*compared_columns).in_(values))
                connection.execute(self.table.delete().where(*conditions))


def hash_key(key: Key) -> int:
    """Return a hash of `key` that ignores the padding and trailing zeros that a database adds.

    The hashes are stored in the crawl database, so this function must not change.
    """
    parts = (
        f"{value.normalize():f}" if isinstance(value, Decimal) else str(value).rstrip()
        for value in key
    )
    return xxh3_64_intdigest("\0".join(parts).encode())


def _make_case_sensitive(
    column: sa.Column[Any], connection: sa.Connection
) -> sa.ColumnElement[Any]:
    """Return `column` with a binary collation in MySQL, where /Page otherwise equals /page."""
    if connection.dialect.name == "mysql" and isinstance(column.type, sa.String):
        return sa.cast(column, mysql.CHAR(charset="utf8mb4")).collate("utf8mb4_bin")
    return column
