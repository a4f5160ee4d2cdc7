"""A block-level Markdown parser, which recognizes only the structure that chunking needs."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class BlockKind(Enum):
    """The type of a Markdown block. Anything but a heading, fenced code or a table is prose."""

    HEADING = auto()
    CODE = auto()
    TABLE = auto()
    PROSE = auto()


class MarkdownBlock(NamedTuple):
    """A block of Markdown source."""

    kind: BlockKind
    text: str  # includes trailing line breaks, so that the blocks concatenate to the source


# Code and tables may be nested in a list or a block quote.
BULLET = r"(?:(?:[-*+]|\d{1,9}[.)])[ ]+)"
_MARGIN = rf"[ \t>]*{BULLET}*"
# Headings may be in a list too. A single `#` indented by four or more spaces is a code comment.
_HEADING_MARGIN = rf"(?:[ ]*+(?:{BULLET}++|(?=\#\#))|[ ]{{0,3}})"
FENCE = re.compile(rf"(?P<margin>{_MARGIN})(?P<fence>`{{3,}}+(?![^\n]*`)|~{{3,}}+)")
_BLOCK = re.compile(
    rf"""^(?:
      (?P<HEADING>{_HEADING_MARGIN}\#{{1,6}}[ \t][^\n]*)
    | (?P<CODE>{FENCE.pattern}[^\n]*
        (?:\n(?![ \t>]*(?P=fence)[`~]*[ \t\r]*$)[^\n]*+)*+(?:\n[^\n]*)?)
    | (?P<TABLE>[^\n|]*+\|[^\n]*+\n[ \t>]*+(?=[^\n]*\|)[|:]?[ :]*-[-|: \t\r]*+$
        (?:\n[^\n|]*+\|[^\n]*+)*+)
    | (?P<SETEXT>(?:\A|(?<=\n\n))[^\s>*+|\#-][^\n]*+\n(?:=+|--+)[ \t\r]*$)
    | (?P<BLANK>[ \t\r>]*+(?=\n))
    )(?:\n[ \t\r]*+$)*+\n?""",
    re.MULTILINE | re.VERBOSE,
)
_ATX_HEADING = re.compile(rf"{BULLET}*(#+)[ \t]+(.*?)(?:[ \t]#+)?")
_LINK = re.compile(r"!?\[((?:\\.|[^][\\])*+)\]\((?:\\.|[^()\\]|\([^()]*\))*+\)")
_INLINE_MARKUP = re.compile(r"\\([^\w\s]|_)|`+([^`]*)`+|\*+")


def read_blocks(markdown: str) -> Iterator[MarkdownBlock]:
    """Yield the blocks of `markdown` in order. Their texts concatenate to `markdown`."""
    start = 0
    for match in _BLOCK.finditer(markdown):
        if match.lastgroup == "BLANK":
            yield MarkdownBlock(BlockKind.PROSE, markdown[start : match.end()])
        else:
            if start < match.start():
                yield MarkdownBlock(BlockKind.PROSE, markdown[start : match.start()])
            name = str(match.lastgroup).replace("SETEXT", "HEADING")
            yield MarkdownBlock(BlockKind[name], match[0])
        start = match.end()
    if start < len(markdown):
        yield MarkdownBlock(BlockKind.PROSE, markdown[start:])


def read_heading(block: MarkdownBlock) -> tuple[int, str]:
    """Return the level of the heading `block`, and its text without inline markup."""
    line, _, underline = block.text.strip().partition("\n")
    if match := _ATX_HEADING.fullmatch(line.strip()):
        level = len(match[1])
        line = match[2]
    else:
        level = 1 if underline.startswith("=") else 2
    text = _INLINE_MARKUP.sub(lambda markup: markup[1] or markup[2] or "", _LINK.sub(r"\1", line))
    return level, " ".join(text.split())
