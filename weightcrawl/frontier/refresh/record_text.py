"""The parts of a stored or staged record that are compared in a refresh."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

# Record fields that describe the response or its metadata, and not its content.
_METADATA_FIELDS = frozenset(
    {"status", "content_type", "charset", "charset_source", "language", "canonical", "kind", "file"}
    | {"title", "headline", "description", "keywords", "links", "buckets"}
)


@dataclass(frozen=True, slots=True)
class RecordText:
    """The text of one version of a page. It uses only fields that every database format has."""

    url: str
    lines: tuple[str, ...] = ()
    titles: tuple[str, ...] = ()
    link_texts: frozenset[str] = frozenset()
    boilerplate: str = ""
    is_html: bool = True
    is_listing: bool = False
    is_shell: bool = False
    has_text_field: bool = True

    @classmethod
    def from_record(
        cls, url: str, record: Mapping[str, Any], items: Any = None, *, is_shell: bool = False
    ) -> Self:
        """Read `record`, which a pipeline may have reshaped. Parser data and `items` add lines."""
        has_text_field = isinstance(record.get("text"), str)
        if has_text_field:
            content = [record["text"], record.get("data")]
        else:
            content = [value for name, value in record.items() if name not in _METADATA_FIELDS]
        lines = (line for value in _iter_scalars([content, items]) for line in value.split("\n"))
        links, buckets = record.get("links"), record.get("buckets")
        return cls(
            url=url,
            lines=tuple(dict.fromkeys(filter(None, map(str.strip, lines)))),
            titles=tuple(_iter_scalars([record.get("title"), record.get("headline")])),
            link_texts=frozenset(
                str(link.get("text"))
                for link in (links if isinstance(links, list) else ())
                if isinstance(link, dict)
            ),
            boilerplate=str(buckets.get("boilerplate", "")) if isinstance(buckets, dict) else "",
            is_html="html" in str(record.get("content_type", "text/html")),
            is_listing=record.get("kind") == "listing",
            is_shell=is_shell,
            has_text_field=has_text_field,
        )


def _iter_scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _iter_scalars(member)
    elif value is not None and value != "":
        yield str(value)
