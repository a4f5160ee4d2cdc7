"""One row of a feed."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson


class Row(Mapping[str, Any]):
    """A read-only mapping that parses `json` on first use, so a JSON feed can skip parsing.

    `item_class` is the import path of the item class that the row represents.
    """

    __slots__ = ("_fields", "item_class", "json")

    def __init__(self, json: bytes, item_class: str = "builtins.dict") -> None:
        self.json = json
        self.item_class = item_class
        self._fields: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a new dictionary, which the caller may modify."""
        fields: dict[str, Any] = orjson.loads(self.json)
        return fields

    @property
    def fields(self) -> dict[str, Any]:
        """The parsed fields, which are cached and must not be modified."""
        if self._fields is None:
            self._fields = self.to_dict()
        return self._fields

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)
