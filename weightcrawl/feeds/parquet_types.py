"""Infer the Arrow type that holds every value of a column exactly.

pyarrow's own inference sees one row group at a time, and coerces: True beside 0.5 becomes 1.0.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

import pyarrow as pa

from weightcrawl.utils.column_types import EXACT_DOUBLE_RANGE, INT64_RANGE

JSON_TYPE = pa.json_()  # for values that share no type
TIMESTAMP_TYPE = pa.timestamp("ms", "UTC")

_TIMESTAMP_COLUMNS = ("fetched_at", "changed_at")
_MAX_NESTED_FIELDS = 300  # an object with more is keyed by data, and would make as many columns
_MAX_DEPTH = 20  # levels of nesting; Parquet readers limit the depth of a schema
_SCALAR_TYPES = {str: pa.string(), bool: pa.bool_(), float: pa.float64()}


class _NoCommonTypeError(Exception):
    """No Arrow type holds all values of the column."""


class ColumnType:
    """Accumulates the type of the column `name` over all rows."""

    def __init__(self, name: str) -> None:
        self._root: _TypeNode | None = _TypeNode([], depth=0)  # None once the column is JSON
        self._is_timestamp = name in _TIMESTAMP_COLUMNS

    def add_value(self, value: Any) -> None:
        """Widen the type so that it holds `value` too."""
        if self._is_timestamp and value is not None and parse_timestamp(value) is None:
            self._is_timestamp = False
        if self._root:
            try:
                self._root.add_value(value)
            except _NoCommonTypeError:
                self._root = None

    def get_arrow_type(self) -> Any:
        """Return the type for all values so far, which is `JSON_TYPE` if they share no other."""
        if self._is_timestamp:
            return TIMESTAMP_TYPE
        with suppress(_NoCommonTypeError):
            if self._root:
                return self._root.get_arrow_type()
        return JSON_TYPE


def parse_timestamp(value: Any) -> datetime | None:
    """Return `value` as a datetime if `TIMESTAMP_TYPE` holds it exactly, and otherwise None."""
    with suppress(TypeError, ValueError):
        timestamp = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        if timestamp.tzinfo and timestamp.microsecond % 1000 == 0:
            return timestamp
    return None


class _TypeNode:
    """The values at one path in a column. All nodes of the column share `field_names`."""

    def __init__(self, field_names: list[str], depth: int) -> None:
        if depth > _MAX_DEPTH or len(field_names) > _MAX_NESTED_FIELDS:
            raise _NoCommonTypeError
        self._field_names = field_names
        self._depth = depth
        self._classes: set[type] = set()
        self._min_integer = 0
        self._max_integer = 0
        self._children: dict[str, _TypeNode] = {}  # a list has the one child ""
        self._other_type: Any = pa.null()  # of dates, decimals and bytes

    def add_value(self, value: Any) -> None:
        if value is None:
            return
        self._classes.add(value_class := type(value))
        if value_class in _SCALAR_TYPES:
            return
        if value_class is int:
            self._min_integer = min(self._min_integer, value)
            self._max_integer = max(self._max_integer, value)
        elif value_class is dict:
            for name, part in value.items():
                child = self._children.get(name) or self._add_child(name)
                if type(part) is not str or str not in child._classes:  # saves most calls
                    child.add_value(part)
        elif value_class is list:
            element_node = self._children.get("") or self._add_child("")
            for element in value:
                element_node.add_value(element)
        else:
            self._add_other_value(value)

    def _add_child(self, name: object) -> _TypeNode:
        if not isinstance(name, str) or "\0" in name:
            raise _NoCommonTypeError
        self._field_names.append(name)
        child = self._children[name] = _TypeNode(self._field_names, self._depth + 1)
        return child

    def _add_other_value(self, value: Any) -> None:
        try:
            schemas = [pa.schema({"": t}) for t in (self._other_type, pa.scalar(value).type)]
            self._other_type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowException, TypeError, ValueError, OverflowError:
            raise _NoCommonTypeError from None

    def get_arrow_type(self) -> Any:
        if int in self._classes:
            return self._get_numeric_type()
        if len(self._classes) > 1:
            raise _NoCommonTypeError
        value_class = next(iter(self._classes), str)  # a column of nulls is usually text
        if value_class is list:
            return pa.list_(self._children[""].get_arrow_type())
        if value_class is dict:
            fields = {name: child.get_arrow_type() for name, child in self._children.items()}
            # Parquet has no struct without fields.
            return pa.struct(fields) if fields else pa.map_(pa.string(), pa.string())
        return _SCALAR_TYPES.get(value_class, self._other_type)

    def _get_numeric_type(self) -> Any:
        bounds = self._min_integer, self._max_integer
        if self._classes == {int, float} and all(n in EXACT_DOUBLE_RANGE for n in bounds):
            return pa.float64()
        if self._classes == {int} and self._max_integer in INT64_RANGE:
            return pa.int64()
        if self._classes == {int} and self._min_integer >= 0:
            return pa.uint64()
        raise _NoCommonTypeError
