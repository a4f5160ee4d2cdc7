"""A real Datasette, whose sort orders, facets and queries are a crawler trap."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.articles import WORDS, generate_prose
from tests.support.project import wait_until
from tests.support.services import find_free_port

ROW_COUNT = 79


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def datasette_server(tmp_path):
    """Yield the URL of a running Datasette, and the path of its access log."""
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        db.execute("CREATE TABLE teas (id INTEGER PRIMARY KEY, name, kind, grade, origin, notes)")
        rows = [
            (n, f"tea{n}", WORDS[n % 4], WORDS[4 + n % 3], WORDS[7 + n % 5], generate_prose(n)[:70])
            for n in range(1, ROW_COUNT + 1)
        ]
        db.executemany("INSERT INTO teas VALUES (?, ?, ?, ?, ?, ?)", rows)
    port = find_free_port()
    log_path = tmp_path / "access.log"
    command = [sys.executable, "-u", "-m", "datasette", "-i", "shop.db", "-p", str(port)]
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(command, cwd=tmp_path, stdout=log_file, stderr=log_file) as server,
    ):
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/", log_path
        finally:
            server.kill()


def test_datasette_crawl_terminates_with_all_real_pages(datasette_server, project):
    url, log_path = datasette_server
    records = project.crawl(url)
    real_paths = ["/", "/shop", "/shop/teas", *(f"/shop/teas/{n}" for n in range(1, ROW_COUNT + 1))]
    assert [
        path for path in real_paths if path not in records or records[path]["duplicate_of"]
    ] == []
    assert len(real_paths) < log_path.read_text().count('"GET ') < 1000
    assert "Blocked" in project.log
