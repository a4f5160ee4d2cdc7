"""SQL types for new columns, and coercion of values to the type of an existing column."""

import codecs
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from weightcrawl.exceptions import UserError
from weightcrawl.store.serialization import to_json
from weightcrawl.utils.column_types import INT64_RANGE

_MAX_UTF8_BYTES = 4  # per character
_MYSQL_CODECS = {"latin1": "cp1252", "utf8mb3": "utf-8", "utf8mb4": "utf-8", "utf8": "utf-8"}
_TEXT = sa.Text().with_variant(mysql.LONGTEXT(charset="utf8mb4", collation="utf8mb4_bin"), "mysql")
_MYSQL_DATETIME = mysql.DATETIME(fsp=6)
_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_DECIMAL = sa.Numeric().with_variant(sa.Numeric(65, 20), "mysql")
_SQL_TYPES: dict[str | None, sa.types.TypeEngine[Any]] = {
    "boolean": sa.Boolean(),
    "integer": _INTEGER,
    "float": sa.Double(),
    "decimal": _DECIMAL,
    "long_integer": _INTEGER,
    "long_decimal": _DECIMAL.with_variant(sa.Text(), "sqlite"),  # SQLite's NUMERIC is a double
    "date": sa.Date(),
    "time": sa.Time(),
    "datetime": sa.DateTime().with_variant(_MYSQL_DATETIME, "mysql"),
    "datetime_with_zone": sa.DateTime(timezone=True).with_variant(_MYSQL_DATETIME, "mysql"),
    "uuid": sa.Text().with_variant(sa.Uuid(), "postgresql"),
    "bytes": sa.LargeBinary(),
}
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def build_column(name: str, type_name: str | None) -> sa.Column[Any]:
    """Return a column `name` for a `type_name` of `utils.column_types`. The default is text."""
    return sa.Column(name, _SQL_TYPES.get(type_name, _TEXT), quote=True)


@dataclass
class ValueCoercer:
    """Converts a value to what one column can hold, or raises ValueError.

    Databases reject an entire batch for one NUL, one emoji or one value that is too long.
    """

    column_name: str
    python_type: type  # `dict` for JSON, and `object` if unknown
    is_strict: bool = True  # SQLite keeps any value in any column
    max_characters: int | None = None
    max_bytes: int | None = None
    codec: str = "utf-8"
    supports_emoji: bool = True
    may_truncate: bool = True
    packet_limit: int | None = None  # MySQL's max_allowed_packet, in bytes
    altered_count: int = 0  # values that were truncated or lost a character

    def __call__(self, value: Any) -> Any:
        """Return `value` converted for the column. Raise ValueError if it is not convertible."""
        if value is None:
            return None
        if self.python_type is dict:
            return self._coerce_json(value)
        if self.python_type is list and isinstance(value, dict | list):
            return value
        is_nested = isinstance(value, dict | list)
        if is_nested or (self.python_type is str and not isinstance(value, str)):
            value = to_json(value).decode()
            # Truncated JSON is invalid, and a truncated number is wrong.
            if self.python_type is str:
                return self._coerce_text(value, may_truncate=False)
        if self.python_type is str:
            return self._coerce_text(value, may_truncate=self.may_truncate)
        try:
            return self._coerce_scalar(value)
        except ValueError, ArithmeticError, KeyError, TypeError:
            if self.is_strict or self.python_type not in (int, Decimal) or isinstance(value, int):
                raise ValueError(
                    f"column {self.column_name} cannot hold {value!r:.60}; change its type to text"
                ) from None
            return value

    def _coerce_json(self, value: Any) -> Any:
        serialized = to_json(value)
        self._check_packet_limit(len(serialized))
        escaped = serialized.replace(b"\\\\", b"\\u005c")  # so that only a NUL matches below
        if b"\\u0000" in escaped:
            self.altered_count += 1
        return orjson.loads(escaped.replace(b"\\u0000", b""))

    def _check_packet_limit(self, byte_count: int) -> None:
        if self.packet_limit and byte_count > self.packet_limit:
            raise ValueError(
                f"a value for column {self.column_name} has {byte_count:,} bytes, and the server's "
                f"max_allowed_packet is {self.packet_limit:,}; raise it with "
                f"SET GLOBAL max_allowed_packet = {1 << byte_count.bit_length()}"
            )

    def _coerce_scalar(self, value: Any) -> Any:
        if isinstance(value, int) and not self._holds_integer(value):
            raise ValueError(value)
        if self.python_type is object or type(value) is self.python_type:
            return value
        text = str(value)
        if not text:
            return None
        if self.python_type is bool:
            return _BOOLEANS[text.lower()]
        if self.python_type is bytes:
            return bytes.fromhex(text[2:]) if text.startswith("\\x") else text.encode()
        if self.python_type is time:
            return time.fromisoformat(text)
        if self.python_type in (datetime, date):
            timestamp = datetime.fromisoformat(text)
            timestamp = timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp
            return timestamp.date() if self.python_type is date else timestamp
        if self.python_type is int and not isinstance(value, str) and value == int(value):
            return int(value)
        return self.python_type(text)

    def _holds_integer(self, value: int) -> bool:
        """Return False if the column would round `value`. Servers check the range themselves.

        A double rounds beyond 53 bits, and SQLite beyond 64.
        """
        if self.python_type is float:
            return float(value) == value
        return self.is_strict or value in INT64_RANGE

    def _coerce_text(self, original: str, *, may_truncate: bool) -> str:
        text = original.replace("\0", "")
        if not (self.supports_emoji or text.isascii()) and self.codec == "utf-8":
            text = "".join(c if c <= "\uffff" else "\ufffd" for c in text)
        character_count = len(text)
        text = text[: self.max_characters]
        if self.max_bytes and (
            self.codec != "utf-8" or len(text) * _MAX_UTF8_BYTES > self.max_bytes
        ):
            try:
                text = text.encode(self.codec)[: self.max_bytes].decode(self.codec, "ignore")
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"the character set of column {self.column_name} has no {text[error.start]!r}; "
                    "ALTER TABLE … CONVERT TO CHARACTER SET utf8mb4 gives it every character"
                ) from None
        if len(text) < character_count and not may_truncate:
            raise ValueError(
                f"column {self.column_name} is too short for a URL or JSON value of "
                f"{character_count:,} characters; change its type to TEXT (LONGTEXT in MySQL)"
            )
        if self.packet_limit:
            self._check_packet_limit(len(text.encode()))
        if text != original:
            self.altered_count += 1
        return text


def build_coercers(
    connection: sa.Connection, table: sa.Table, packet_limit: int | None
) -> dict[str, ValueCoercer]:
    """Return a coercer for each column of `table`. No value may exceed `packet_limit` bytes."""
    coercers = {}
    is_strict = connection.dialect.name != "sqlite"
    for column in table.columns:
        try:
            python_type = dict if isinstance(column.type, sa.JSON) else column.type.python_type
        except NotImplementedError:
            python_type = object
        max_characters = getattr(column.type, "length", None) if is_strict else None
        coercers[column.name] = ValueCoercer(
            column.name, python_type, is_strict, max_characters, packet_limit=packet_limit
        )
    if connection.dialect.name == "mysql":
        select_limits = sa.text(
            "SELECT column_name, character_set_name, character_octet_length"
            " FROM information_schema.columns WHERE character_set_name IS NOT NULL"
            " AND table_schema = coalesce(:schema, database()) AND table_name = :name"
        )
        for name, charset, max_bytes in connection.execute(
            select_limits, {"schema": table.schema, "name": table.name}
        ):
            coercer = coercers[name]
            coercer.max_bytes = int(max_bytes)
            coercer.supports_emoji = charset == "utf8mb4"
            try:
                coercer.codec = codecs.lookup(_MYSQL_CODECS.get(charset, charset)).name
            except LookupError:
                raise UserError(f"Column {name} is in {charset}. Convert it to utf8mb4.") from None
    return coercers
