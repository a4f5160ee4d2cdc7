"""store/url_states owns the table `urls`."""

import ast
import re
from pathlib import Path

import pytest

import weightcrawl

PACKAGE = Path(weightcrawl.__file__).parent
# A table name that is interpolated could be `urls` too.
WRITE = re.compile(r"\b(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM)\s+(urls\b|\{)")


def writes_to_urls(source):
    tables = WRITE.findall(source)
    if "urls" in tables:
        return True
    return bool(tables) and any(
        isinstance(node, ast.Constant) and node.value == "urls"
        for node in ast.walk(ast.parse(source))
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('"UPDATE urls SET state = 0"', True),
        ('"INSERT INTO urls (url) VALUES (?)"', True),
        ('"""DELETE FROM\n    urls"""', True),
        ('[f"DELETE FROM {table}" for table in ("staged", "urls")]', True),
        ('[f"DELETE FROM {table}" for table in ("staged", "pages")]', False),
        ('"UPDATE pages SET depth = urls.depth FROM urls"', False),
    ],
)
def test_write_to_urls_is_detected(source, expected):
    assert writes_to_urls(source) is expected


def test_only_url_states_and_migrations_write_to_urls():
    writers = {
        path.relative_to(PACKAGE).parts[:2]
        for path in PACKAGE.rglob("*.py")
        if writes_to_urls(path.read_text("utf-8"))
    }
    assert writers == {("store", "url_states"), ("store", "migrations.py")}
