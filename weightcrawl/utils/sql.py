"""Connections to the user's own databases, for seed lists and SQL feeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import sqlalchemy
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from weightcrawl.exceptions import UserError
from weightcrawl.utils.redact import escape_login, redact_credentials

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "mariadb+pymysql": "mysql+pymysql",
}
_SQLITE_BUSY_TIMEOUT_SECONDS = 60  # bounds the wait for another connection's lock
_MAX_MESSAGE_CHARACTERS = 300  # a server's error message can quote a large value
_CONNECT_ARGUMENTS: dict[str, dict[str, Any]] = {
    "sqlite": {"timeout": _SQLITE_BUSY_TIMEOUT_SECONDS},
    "postgresql": {"client_encoding": "utf8"},  # or a database in SQL_ASCII would give bytes
}
_UNTRANSLATABLE_CHARACTER = "22P05"  # a PostgreSQL SQLSTATE


def parse_url(location: str) -> sqlalchemy.URL:
    """Parse `location` and select the supported driver. Raise UserError if it is invalid."""
    try:
        url = sqlalchemy.make_url(escape_login(location))
    except SQLAlchemyError, ValueError:
        raise _build_url_error(redact_credentials(location)) from None
    return url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))


def format_safe_url(url: sqlalchemy.URL) -> str:
    """Return `url` as text for messages, without its credentials and query."""
    parts = {"host": url.host, "port": url.port, "database": url.database}
    return unquote(str(sqlalchemy.URL.create(url.get_backend_name(), **parts)))  # type: ignore[arg-type]


def make_engine(location: str | sqlalchemy.URL) -> sqlalchemy.Engine:
    """Return an engine for `location`. Raise UserError for an invalid URL or a missing driver."""
    url = parse_url(location) if isinstance(location, str) else location
    backend = url.get_backend_name()
    try:
        return sqlalchemy.create_engine(
            url, connect_args=_CONNECT_ARGUMENTS.get(backend, {}), pool_pre_ping=True
        )
    except ImportError as error:
        extra = "postgres" if backend == "postgresql" else "mysql"
        raise UserError(f"{error}. Install weightcrawl's `{extra}` extra.") from None
    except SQLAlchemyError, ValueError:
        raise _build_url_error(format_safe_url(url)) from None


def _build_url_error(text: str) -> UserError:
    return UserError(
        f"{text} is not a database URL. "
        "Write sqlite:///FILE, postgresql://USER@HOST/NAME or mysql://USER@HOST/NAME."
    )


@contextmanager
def translate_errors(action: str, passthrough: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Raise SQLAlchemy errors as UserError("Cannot `action`: …"), except `passthrough` classes."""
    try:
        yield
    except passthrough:
        raise
    except SQLAlchemyError as error:
        raise UserError(
            redact_credentials(f"Cannot {action}: {get_server_message(error)}")
        ) from None


def get_server_message(error: Exception) -> str:
    """Return the server's message in `error`, without the statement and its parameters."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    message = " ".join(str(cause).split())[:_MAX_MESSAGE_CHARACTERS]
    if getattr(cause, "sqlstate", None) == _UNTRANSLATABLE_CHARACTER:
        return f"{message}; a database created with ENCODING 'UTF8' holds every character"
    return message
