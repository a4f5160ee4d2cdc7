"""Chunking of a page's Markdown: its sections, split or merged to a size for embedding."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypedDict
from urllib.parse import quote

from xxhash import xxh3_128_hexdigest

from weightcrawl.extract.markdown.escaping import sanitize_markdown
from weightcrawl.rows.blocks import BULLET, BlockKind, MarkdownBlock, read_blocks, read_heading
from weightcrawl.rows.splitter import group_small_pieces, is_small, split_blocks

Anchors = Sequence[Sequence[Any]]  # each heading's text, and its id in the page or None

_NOT_LETTERS = re.compile(r"[\W_]+")
_LIST_ITEM = re.compile(rf"^ *{BULLET}", re.MULTILINE)
_IN_LIST = re.compile(rf"\s|{BULLET}")

# Anchors that are searched for each heading, since the Markdown may lack some headings.
_ANCHOR_LOOKAHEAD = 20
# Characters in a title or heading. An unclosed <h1> contains the page, and each chunk repeats it.
_MAX_HEADING_LENGTH = 300
# A section's headings may take 1/3 of the chunk size, which leaves capacity for its text.
_HEADING_SIZE_DIVISOR = 3


class Chunk(TypedDict):
    """The fields of a chunk row, which docs/rag.md describes."""

    id: str
    url: str
    link: str
    title: str
    headings: list[str]
    markdown: str
    changed_at: str


class _PathHeading(NamedTuple):
    """One heading in the path to a section."""

    level: int
    text: str
    anchor: str | None


@dataclass
class _MarkdownSection:
    """A heading, and the blocks up to the next heading."""

    path: list[_PathHeading] = field(default_factory=list)
    heading_markdown: str = ""  # its heading, after any preceding headings of empty sections
    is_in_list: bool = False
    blocks: list[MarkdownBlock] = field(default_factory=list)

    @cached_property
    def has_list(self) -> bool:
        """Whether the section is inside a list, or contains one."""
        return self.is_in_list or any(_LIST_ITEM.search(block.text) for block in self.blocks)


class _SectionPiece(NamedTuple):
    section: _MarkdownSection
    text: str


def make_chunks(record: Mapping[str, Any], anchors: Anchors, size: int) -> Iterator[Chunk]:
    """Yield the `markdown` of `record` as chunks of at most `size` characters.

    `anchors` supplies the fragment of each chunk's link. A chunk's id depends only on the URL, its
    headings, its Markdown, and the number of identical chunks before it.
    """
    url = record["url"]
    pieces = [
        _SectionPiece(section, text)
        for section in _iter_sections(record["markdown"], anchors, size)
        for text in _split_section(section, size)
    ]
    texts = [piece.text for piece in pieces]
    occurrence_counts: Counter[str] = Counter()
    for start, end in group_small_pieces(texts, size) if pieces else ():
        # A group takes the headings of its first large piece, or else of its first piece.
        large_pieces = (piece for piece in pieces[start:end] if not is_small(len(piece.text), size))
        section = next(large_pieces, pieces[start]).section
        markdown = "".join(texts[start:end]).rstrip().lstrip("\r\n")
        if not markdown:
            continue
        if markdown[0] == " " and pieces[start].section.has_list:
            markdown = _remove_indentation(markdown)
        headings = [heading.text for heading in section.path if heading.text]
        for safe_markdown in _sanitize_chunk(markdown, size):
            identity = "\n".join([url, *headings, "", safe_markdown])
            occurrence_counts[identity] += 1
            yield Chunk(
                id=_format_uuid(xxh3_128_hexdigest(identity.encode(), occurrence_counts[identity])),
                url=url,
                link=build_link(url, section.path[-1].anchor if section.path else None),
                title=(record.get("title") or "")[:_MAX_HEADING_LENGTH],
                headings=headings,
                markdown=safe_markdown,
                changed_at=record["changed_at"],
            )


def _sanitize_chunk(markdown: str, size: int) -> Iterator[str]:
    """Yield `markdown` with raw HTML escaped, and split again if the escapes exceed `size`.

    A split can turn code into prose, and Markdown that an earlier release stored may hold HTML.
    """
    sanitized = sanitize_markdown(markdown)
    if sanitized == markdown or len(sanitized) <= size:
        yield sanitized
        return
    for piece in split_blocks(list(read_blocks(sanitized)), size):
        if piece.strip():
            yield from _sanitize_chunk(piece.rstrip().lstrip("\r\n"), size)


def _iter_sections(markdown: str, anchors: Anchors, size: int) -> Iterator[_MarkdownSection]:
    section = outer_section = _MarkdownSection()  # `outer_section` is the last one outside a list
    anchor_queue = AnchorQueue(anchors)
    for block in read_blocks(markdown):
        if section.is_in_list and not _IN_LIST.match(block.text):
            # The scope of a heading in a list ends with the list.
            yield section
            section = _MarkdownSection(outer_section.path)
        if block.kind is not BlockKind.HEADING:
            section.blocks.append(block)
            continue
        level, text = read_heading(block)
        text, anchor = anchor_queue.pop_anchor(text)
        parents = [heading for heading in section.path if heading.level < level]
        # A heading without an anchor links to its parent section.
        anchor = anchor or (parents[-1].anchor if parents else None)
        path = [*parents, _PathHeading(level, text[:_MAX_HEADING_LENGTH], anchor)]
        heading_markdown = section.heading_markdown + block.text
        if section.blocks or len(heading_markdown) > size // _HEADING_SIZE_DIVISOR:
            yield section
            heading_markdown = block.text
        section = _MarkdownSection(path, heading_markdown, bool(_IN_LIST.match(block.text)))
        if not section.is_in_list:
            outer_section = section
    yield section


class AnchorQueue:
    """Matches Markdown headings, in order, with the `anchors` of the page's HTML headings.

    The match is approximate, since a site parser or a pipeline may have edited the Markdown.
    """

    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._next_index = 0

    def pop_anchor(self, heading: str) -> tuple[str, str | None]:
        """Consume the entries up to the match for `heading`, and return its text and anchor.

        Return `heading` and None if none of the next `_ANCHOR_LOOKAHEAD` entries matches.
        """
        letters = _NOT_LETTERS.sub("", heading)
        candidates = self._anchors[self._next_index : self._next_index + _ANCHOR_LOOKAHEAD]
        for offset, (text, anchor) in enumerate(candidates):
            if _NOT_LETTERS.sub("", text) == letters:
                self._next_index += offset + 1
                return text, anchor
        return heading, None


def _split_section(section: _MarkdownSection, size: int) -> list[str]:
    """Return pieces of at most `size` characters, the first of which starts with the heading."""
    heading = section.heading_markdown
    if len(heading) > size // _HEADING_SIZE_DIVISOR:
        return split_blocks([MarkdownBlock(BlockKind.HEADING, heading), *section.blocks], size)
    if not section.blocks:
        return [heading] if heading else []
    first, *rest = split_blocks(section.blocks, size - len(heading))
    return [heading + first, *rest]


def _remove_indentation(markdown: str) -> str:
    """Dedent `markdown`, which would render as code without the start of its list item."""
    lines = []
    margin = len(markdown)
    for line in markdown.split("\n"):
        if line.strip():
            margin = min(margin, len(line) - len(line.lstrip(" ")))
        lines.append(line[margin:])
    return "\n".join(lines)


def _format_uuid(digits: str) -> str:
    """Format 32 hexadecimal `digits` as a UUID, the only id that several vector stores accept."""
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def build_link(url: str, anchor: str | None) -> str:
    """Return `url` with the fragment `anchor`, unless it has a fragment (a hash route) already."""
    return f"{url}#{quote(anchor, safe='/:@!$&()*+,;=')}" if anchor and "#" not in url else url
