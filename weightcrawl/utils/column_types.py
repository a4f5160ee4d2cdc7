"""Infer the type that holds all values of a column. Types are names, so that they can be stored."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

_TYPE_NAMES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    float: "float",
    Decimal: "decimal",
    date: "date",
    time: "time",
    datetime: "datetime",
    UUID: "uuid",
    bytes: "bytes",
}
INT64_RANGE = range(-(2**63), 2**63)
EXACT_DOUBLE_RANGE = range(-(2**53), 2**53 + 1)  # the integers that a double holds exactly
_DOUBLE_DIGITS = 15  # significant decimal digits that survive conversion to a double
_MAX_INTEGER_DIGITS = 45  # before the decimal point of MySQL's DECIMAL(65, 20)
_MAX_FRACTION_DIGITS = 20  # after it
# Each numeric type, narrowest first, and the types whose values it holds exactly.
_NUMERIC_TYPES = {
    "long_integer": {"integer", "long_integer"},
    "decimal": {"integer", "decimal"},
    "float": {"integer", "decimal", "float"},
    "long_decimal": {"integer", "long_integer", "decimal", "long_decimal"},
}


def widen_types(types: dict[str, str | None], row: dict[str, Any]) -> None:
    """Widen `types` in place to hold the values of `row`. A column with only nulls has None."""
    for name, value in row.items():
        current_type = types.setdefault(name, None)
        if value is not None and (value_type := _get_type_name(value)) != current_type:
            types[name] = get_common_type(current_type, value_type) if current_type else value_type


def get_common_type(first: str, second: str) -> str:
    """Return the name of the narrowest type that holds values of both `first` and `second`."""
    if first == second:
        return first
    return next(
        (name for name, subtypes in _NUMERIC_TYPES.items() if {first, second} <= subtypes), "text"
    )


def _get_type_name(value: Any) -> str:
    name = _TYPE_NAMES.get(type(value), "text")
    if name == "integer" and value not in EXACT_DOUBLE_RANGE:
        return "long_integer" if value in INT64_RANGE else _get_decimal_type(Decimal(value))
    if name == "decimal":
        return _get_decimal_type(value)
    return "datetime_with_zone" if name == "datetime" and value.tzinfo else name


def _get_decimal_type(value: Decimal) -> str:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):  # NaN or infinity
        return "text"
    if -exponent > _MAX_FRACTION_DIGITS or len(digits) + exponent > _MAX_INTEGER_DIGITS:
        return "text"
    return "long_decimal" if len(digits) > _DOUBLE_DIGITS else "decimal"
