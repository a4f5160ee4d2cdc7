"""Valid and distinct column names for labels and item fields, whose names are arbitrary."""

import re
from collections.abc import Iterable, Mapping

import sqlalchemy as sa
from xxhash import xxh32_hexdigest

_MAX_IDENTIFIER_BYTES = 63  # PostgreSQL's limit; MySQL's is 64 characters
# Quoting does not make these usable.
_SYSTEM_COLUMNS = {
    "postgresql": {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
    "sqlite": {"rowid", "_rowid_", "oid"},  # valid in CREATE TABLE, but not in ALTER TABLE
    "mysql": {"db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"},
}
# Control characters, a trailing space, and what SQLAlchemy parses as a placeholder in a statement.
_INVALID_PART = re.compile(r"[\x00-\x1f]|\s\Z|%(?=\()|(?<=__)\[")
# MySQL rejects supplementary characters, and SQLAlchemy reflects a backtick as two.
_INVALID_IN_MYSQL = re.compile("[`\U00010000-\U0010ffff]")


def assign_column_names(connection: sa.Connection, sources: Iterable[str]) -> dict[str, str]:
    """Map a distinct column name, valid for `connection`, to each of `sources`, in their order.

    A source that is a valid lower-case name keeps it. The names do not depend on the order.
    """
    dialect = connection.dialect.name
    names = {source: _make_valid_name(source.lower(), dialect) for source in sources}
    used: set[str] = set()
    for source in sorted(names, key=lambda source: (names[source] != source, source)):
        while _get_collision_key(names[source], dialect) in used:
            names[source] = _append_hash(names[source], source)
        used.add(_get_collision_key(names[source], dialect))
    return {name: source for source, name in names.items()}


def rename_invalid_columns(
    connection: sa.Connection, columns: Mapping[str, str], table: sa.Table | None
) -> dict[str, str]:
    """Copy `columns`, which maps column names to sources, with names valid for `connection`.

    A name that the existing `table` has is valid.
    """
    existing = {column.name.lower() for column in table.columns} if table is not None else ()
    dialect = connection.dialect.name
    renamed: dict[str, str] = {}
    for column, source in columns.items():
        name = column if column.lower() in existing else _make_valid_name(column, dialect)
        is_taken = name != column and (name in columns or name in renamed)
        renamed[_append_hash(name, column) if is_taken else name] = source
    return renamed


def shorten_identifier(name: str) -> str:
    """Return `name`, or if it exceeds the identifier limit, a prefix and a hash of it."""
    return name if len(name.encode()) <= _MAX_IDENTIFIER_BYTES else _append_hash(name, name)


def _make_valid_name(name: str, dialect: str) -> str:
    if not name or name.lower() in _SYSTEM_COLUMNS.get(dialect, ()):
        return f"{name}_"
    if dialect == "mysql":
        name = _INVALID_IN_MYSQL.sub("_", name)
    return shorten_identifier(_INVALID_PART.sub("_", name))


def _get_collision_key(name: str, dialect: str) -> str:
    """MySQL folds the case of all scripts, so that the two lower-case sigmas collide."""
    return name.upper() if dialect == "mysql" else name


def _append_hash(name: str, source: str) -> str:
    suffix = f"_{xxh32_hexdigest(source.encode())}"
    return name.encode()[: _MAX_IDENTIFIER_BYTES - len(suffix)].decode(errors="ignore") + suffix
