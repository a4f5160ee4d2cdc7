"""Field paths, by which a feed selects parts of a row: `title`, `userid`, `data.price`."""

from collections.abc import Iterable, Mapping
from typing import Any, Final

ABSENT: Final = object()  # the value of a missing field, as distinct from None
_MAX_SUGGESTIONS = 50  # field names after which no more are collected for a warning

Fields = Mapping[str, str] | Iterable[str] | None  # as in FEED_EXPORT_FIELDS


def get_output_names(fields: Fields) -> dict[str, str]:
    """Map each source path in `fields` to its name in the feed."""
    return dict(fields) if isinstance(fields, Mapping) else {name: name for name in fields or ()}


def get_field_value(row: Mapping[str, Any], source: str, default: Any = None) -> Any:
    """Return the field or label of `row` at the dotted path `source`, or else `default`.

    Names match case-insensitively, but an exact match takes precedence.
    """
    value = _resolve_path(row, source)
    if value is ABSENT:
        value = _resolve_path(row.get("labels"), source)
    return default if value is ABSENT else value


def _resolve_path(container: Any, path: str) -> Any:
    if isinstance(container, list):
        container = {str(index): value for index, value in enumerate(container)}
    if not isinstance(container, Mapping):
        return ABSENT
    if path in container:
        return container[path]
    lower_path = path.lower()
    for name in container:
        if lower_path == name.lower():
            return container[name]
        is_prefix = lower_path.startswith(f"{name.lower()}.")
        if (
            is_prefix
            and (value := _resolve_path(container[name], path[len(name) + 1 :])) is not ABSENT
        ):
            return value
    return ABSENT


class MissingFieldTracker:
    """Tracks the paths in `sources` that no row has had, which are probably misspelled."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._missing = list(dict.fromkeys(sources))
        self._suggestions: dict[str, None] = {}

    def observe_row(self, row: Mapping[str, Any]) -> None:
        """Stop tracking the paths that `row` has, and collect its field names as suggestions."""
        if self._missing and "gone" not in row:
            self._missing = [
                name for name in self._missing if get_field_value(row, name, ABSENT) is ABSENT
            ]
            if len(self._suggestions) < _MAX_SUGGESTIONS:
                self._suggestions |= dict.fromkeys(self._iter_suggested_names(row))

    def _iter_suggested_names(self, row: Mapping[str, Any]) -> Iterable[str]:
        """Yield the names in `row` that are siblings of a missing path."""
        for source in self._missing:
            field, _, subpath = source.partition(".")
            container = row.get(field) if subpath else None
            yield from (
                [f"{field}.{name}" for name in container] if isinstance(container, dict) else row
            )

    def get_warnings(self) -> list[str]:
        """Return a warning that lists the missing paths, or an empty list."""
        missing = [name for name in self._missing if name != "gone"]
        if not (missing and self._suggestions):
            return []
        return [f"No row has {', '.join(missing)}. The rows have {', '.join(self._suggestions)}."]
