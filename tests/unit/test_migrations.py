"""Migrations, on the dumps of released formats in tests/data."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from weightcrawl.store.connection import open_database
from weightcrawl.store.schema import FORMAT, INDEXES, TABLES

DATA_DIRECTORY = Path(__file__).parent.parent / "data"


def restore_sqlite_dump(name, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.executescript((DATA_DIRECTORY / name).read_text("utf-8"))


def read_schema(path, **options):
    with closing(open_database(str(path), **options)) as db:
        indexes = db.query("SELECT sql FROM sqlite_master WHERE name IN ?", list(INDEXES))
        columns = [{row[1:] for row in db.query(f"PRAGMA table_info({name})")} for name in TABLES]
        return sorted(indexes), columns


@pytest.mark.parametrize("format_number", range(1, FORMAT))
def test_migrated_database_has_current_schema(tmp_path, format_number):
    restore_sqlite_dump(f"format-{format_number}.sql", tmp_path / "old.db")
    assert read_schema(tmp_path / "old.db") == read_schema(tmp_path / "new.db", create=True)


def test_migration_keeps_health_check_url(tmp_path):
    path = tmp_path / "old.db"
    restore_sqlite_dump("format-2-unfinished.sql", path)
    with closing(sqlite3.connect(path)) as connection:
        expected = connection.execute("SELECT witness FROM hosts").fetchall()
    assert expected[0][0]
    with closing(open_database(str(path))) as db:
        assert db.query("SELECT health_check_url FROM hosts") == expected
