"""Parse a request's query parameters. An unknown or malformed one is an error, never ignored."""

from collections.abc import Mapping
from typing import Any

from aiohttp import web

from weightcrawl.exceptions import UserError

_BOOLEANS = {"1": True, "true": True, "0": False, "false": False}
_MAX_INTEGER_DIGITS = 9  # keeps a value within 32 bits


def parse_parameters(request: web.Request, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return `defaults` updated from the query string of `request`, keeping each value's type.

    Raise UserError for an unknown, repeated or malformed parameter.
    """
    values = {}
    for name, text in request.query.items():
        if name not in defaults:
            raise UserError(f"There is no parameter {name[:40]!r}. Use {', '.join(defaults)}.")
        if name in values:
            raise UserError(f"The parameter {name} is repeated. Pass it once.")
        values[name] = _parse_value(name, text, defaults[name])
    return {**defaults, **values}


def _parse_value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool):
        if text not in _BOOLEANS:
            raise UserError(f"{name} must be true or false, not {text[:40]!r}.")
        return _BOOLEANS[text]
    if isinstance(default, int):
        if not (text.isdecimal() and len(text) <= _MAX_INTEGER_DIGITS):
            raise UserError(
                f"{name} must be a whole number of at most {_MAX_INTEGER_DIGITS} digits, "
                f"not {text[:40]!r}."
            )
        return int(text)
    return text.replace("\0", " ").encode(errors="replace").decode()
