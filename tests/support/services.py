"""Real PostgreSQL and MariaDB servers, started on loopback from the installed programs."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.support.project import wait_until
from weightcrawl.utils.sql import make_engine

PASSWORD = "s3cret-pw"


def find_program(name):
    """Return the path of the program `name`. Without it, skip the test, or fail it in CI."""
    directories = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    if found := shutil.which(name, path=os.pathsep.join(directories)):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run_sql(url, *statements):
    engine = make_engine(url).execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
    try:
        with engine.connect() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None
    finally:
        engine.dispose()


class DatabaseServer:
    def __init__(self):
        self.directory, self.port = Path(tempfile.mkdtemp()), find_free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # neither will run as root
        if self.user:
            shutil.chown(self.directory, self.user)
        self.options = {"user": self.user, "cwd": self.directory, "stdout": subprocess.DEVNULL}
        subprocess.run(self.get_init_command(), check=True, **self.options)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.get_server_command(), stderr=subprocess.DEVNULL, **self.options
        )
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, "the server has ended"
        with suppress(sa.exc.DBAPIError):
            return run_sql(self.url(self.first_database), "SELECT 1")
        return False

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.directory)

    def url(self, name):
        return f"{self.scheme}://tester:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        run_sql(self.url(self.first_database), f"CREATE DATABASE {name}")
        return self.url(name)


class PostgresServer(DatabaseServer):
    scheme, first_database, stop_signal = "postgresql", "postgres", 2

    def get_init_command(self):
        return [
            find_program("initdb"),
            *"-D data -U tester -A trust -E UTF8 --no-locale -N".split(),
        ]

    def get_server_command(self):
        return [
            find_program("postgres"),
            *f"-D data -h 127.0.0.1 -p {self.port} -k /tmp -F".split(),
        ]


class MariaDbServer(DatabaseServer):
    scheme, first_database, stop_signal = "mysql", "mysql", 9

    def get_init_command(self):
        (self.directory / "init.sql").write_text(
            f"GRANT ALL ON *.* TO tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
        )
        return [
            find_program("mariadb-install-db"),
            *self._get_directory_options(),
            "--skip-test-db",
        ]

    def get_server_command(self):
        files = f"--socket={self.directory}/socket", f"--init-file={self.directory}/init.sql"
        network = "--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"
        return [
            find_program("mariadbd"),
            *self._get_directory_options(),
            *files,
            *network,
            "-C",
            "utf8mb4",
        ]

    def _get_directory_options(self):
        return "--no-defaults", f"--datadir={self.directory}/data", f"--tmpdir={self.directory}"


def require_onnxruntime():
    """Skip the rest of the test on a Python version that onnxruntime has no build for."""
    if sys.version_info >= (3, 15):
        pytest.skip("fastembed needs onnxruntime, which has no build for Python 3.15")
