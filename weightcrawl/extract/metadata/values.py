"""The metadata of a page, as plain values that a parser process can send."""

from typing import NamedTuple


class Metadata(NamedTuple):
    """The metadata fields of a record. A field that the page lacks is None or empty."""

    title: str = ""
    description: str = ""
    keywords: str = ""
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    modified: str | None = None
    detected_language: str | None = None  # set only if the page declares no language
