"""The text of a stored record, in the form in which it is compared with that of other pages."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import takewhile
from typing import Any

from weightcrawl.extract.buckets import CONTENT, DEFAULT_TABLE


class PageText:
    """The lines of `record`, which a user's pipeline may have left without any of its fields."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        self.record = record
        self.title = _get_string(record, "title")
        self.text = _get_string(record, "text")
        self.description = _get_string(record, "description")
        self.keywords = _get_string(record, "keywords")
        self._buckets = buckets if isinstance(buckets := record.get("buckets"), dict) else {}

    @cached_property
    def boilerplate_lines(self) -> list[str]:
        """The text outside the main content; empty if the bucket table does not separate it."""
        return _get_string(self._buckets, str(DEFAULT_TABLE.boilerplate_name)).splitlines()

    @cached_property
    def main_lines(self) -> list[str]:
        """The lines of `text` in order, without those that occur only as boilerplate."""
        boilerplate = set(self.boilerplate_lines)
        line_counts = Counter(lines := self.text.splitlines())
        line_counts.subtract(self.boilerplate_lines)
        return [line for line in lines if line not in boilerplate or line_counts[line] > 0]

    @cached_property
    def alt_texts(self) -> list[str]:
        """The image descriptions of the main content, which end the `content` bucket."""
        lines = reversed(_get_string(self._buckets, CONTENT).splitlines())
        words = set(self.text.split())
        return list(takewhile(lambda line: not words.issuperset(line.split()), lines))


def _get_string(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""
