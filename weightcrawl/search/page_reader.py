"""Look up a stored page, and locate its anchored sections in its text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from weightcrawl.rows.blocks import BlockKind, read_blocks, read_heading
from weightcrawl.rows.chunks import AnchorQueue
from weightcrawl.search.sections import locate_headings
from weightcrawl.store.database import Database
from weightcrawl.store.records import read_contents

_MAX_REDIRECTS = 20  # bounds the lookup in a redirect loop


class SectionRange(NamedTuple):
    """The offsets of a heading's section, including its subsections, in the page's text."""

    heading: str
    anchor: str
    start: int
    end: int


class PageOutline(NamedTuple):
    """A stored page with its text and its anchored sections."""

    record: Mapping[str, Any]
    text: str  # Markdown if the record has it, otherwise plain text
    sections: list[SectionRange]


class _HeadingPosition(NamedTuple):
    level: int
    text: str
    anchor: str | None
    start: int


def find_page_record(db: Database, url: str) -> dict[str, Any] | None:
    """Return the record in `db` for `url` or its redirect target, or None. Ignore an anchor."""
    from weightcrawl.urls.canonical import parse_seed

    parsed = parse_seed(url, hash_routes=True)
    current_url = parsed[0] if parsed else None
    for _ in range(_MAX_REDIRECTS):
        for page_id, target in db.query("SELECT id, target FROM urls WHERE url = ?", current_url):
            for _, record in read_contents(db, [page_id]):
                return record
            current_url = target
    return None


def build_outline(record: Mapping[str, Any]) -> PageOutline:
    """Return the text of `record`, and the range of each section whose heading has an anchor."""
    if text := record.get("markdown"):
        headings = list(_iter_markdown_headings(text, record))
    else:
        text = record.get("text") or ""
        headings = list(_iter_text_headings(text, record))
    sections: list[SectionRange] = []
    following: list[_HeadingPosition] = []  # a stack of later headings, the nearest on top
    for heading in reversed(headings):
        while following and following[-1].level > heading.level:
            following.pop()
        if heading.anchor:
            end = following[-1].start if following else len(text)
            sections.append(SectionRange(heading.text, heading.anchor, heading.start, end))
        following.append(heading)
    return PageOutline(record, text, sections[::-1])


def _iter_markdown_headings(markdown: str, record: Mapping[str, Any]) -> Iterator[_HeadingPosition]:
    anchors = AnchorQueue(record.get("_anchors") or ())
    start = 0
    for block in read_blocks(markdown):
        if block.kind is BlockKind.HEADING:
            level, heading_text = read_heading(block)
            yield _HeadingPosition(level, *anchors.pop_anchor(heading_text), start)
        start += len(block.text)


def _iter_text_headings(text: str, record: Mapping[str, Any]) -> Iterator[_HeadingPosition]:
    """Yield the anchored headings, all at level 1, because plain text has no heading levels."""
    lines = text.split("\n")
    headings_by_line = locate_headings(record.get("_anchors") or (), lines, ())
    start = 0
    for index, line in enumerate(lines):
        if index in headings_by_line and (anchor := headings_by_line[index][1]):
            yield _HeadingPosition(1, headings_by_line[index][0] or "", anchor, start)
        start += len(line) + 1
