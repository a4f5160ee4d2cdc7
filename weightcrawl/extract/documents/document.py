"""The picklable result of reading a document, and the error for an unreadable one."""

from dataclasses import dataclass, field

from weightcrawl.extract.metadata.values import Metadata
from weightcrawl.extract.parsed_html import Anchor, LinkRecord
from weightcrawl.extract.text_spans import TextSpans


class Unreadable(Exception):
    """An error that fails only one page. The report shows its `reason` code and its `detail`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


@dataclass(slots=True)
class Document:
    """A document's text, structure and metadata."""

    text: str = ""
    main_text: str = ""  # without a PDF's running headers and footers
    markdown: str = ""  # empty unless the options request it
    text_spans: TextSpans = field(default_factory=lambda: TextSpans("", []))
    anchors: list[Anchor] = field(default_factory=list)
    links: list[LinkRecord] = field(default_factory=list)
    metadata: Metadata = field(default_factory=Metadata)
    problem: Unreadable | None = None  # the reason why the document has no text
