"""The picklable result of parsing an HTML page."""

from dataclasses import dataclass
from typing import TypedDict

from weightcrawl.extract.detail_values import PageDetails
from weightcrawl.extract.head import Head
from weightcrawl.extract.metadata.values import Metadata
from weightcrawl.extract.page_kind import PageKind
from weightcrawl.extract.text_spans import TextSpans
from weightcrawl.urls.canonical import BaseUrl

Anchor = tuple[str, str | None]  # a heading's text and its URL fragment


class LinkRecord(TypedDict):
    """A link's absolute `url` and its anchor `text`."""

    url: str
    text: str


@dataclass(slots=True)
class ParsedHtml:
    """All values that are extracted from one parse of an HTML page."""

    head: Head
    base: BaseUrl
    language: str | None
    links: list[LinkRecord]
    text_spans: TextSpans
    text: str
    is_shell: bool  # the page has scripts and almost no text
    main_text: str  # the lines of `text` that are main content
    kind: PageKind
    anchors: list[Anchor]  # the main content's headings, in order
    markdown: str | None  # None unless the options request it
    redirect: str | None  # the client-side redirect target of a page with almost no text
    metadata: Metadata
    signature: bytes  # the MinHash signature of `main_text`
    details: PageDetails
