"""Classify a PDF's paragraphs as headings, list items, code or prose, and render them as HTML."""

import re
from collections import defaultdict
from html import escape
from itertools import groupby
from typing import NamedTuple

from weightcrawl.extract.documents.headings import looks_like_heading
from weightcrawl.extract.documents.pdf.lines import TABLE_STRETCH, get_dominant_size
from weightcrawl.extract.documents.pdf.paragraphs import (
    BULLET,
    DOT_LEADER,
    HEADING_SIZE_RATIO,
    Paragraph,
)

_MAX_HEADING_LENGTH = 200  # characters; a longer paragraph is body text at any font size
_MAX_HEADING_LEVEL = 6  # <h6>
_BOLD_SIZE_RATIO = 1.1  # to the body font size; counts as bold, which many Chinese fonts lack
_SECTION_NUMBER = re.compile(r"^\W*(?:\d+|[A-Z](?=\.\d))(?:\.\d+)*")


class Bookmark(NamedTuple):
    """An outline entry: its zero-based target `page`, its `title` and its nesting `depth`."""

    page: int
    title: str
    depth: int


class PdfLayout:
    """Finds the headings among `paragraphs`, and renders the document as HTML.

    A heading is larger than the body text, matches one of `bookmarks`, or is a short bold
    paragraph.
    """

    def __init__(self, paragraphs: list[Paragraph], bookmarks: list[Bookmark]) -> None:
        self._paragraphs = paragraphs
        self._body_size = get_dominant_size(
            line for paragraph in paragraphs for line in paragraph.lines
        )
        self._bookmarks = defaultdict[int, set[str]](set)
        for bookmark in bookmarks:
            self._bookmarks[bookmark.page].add(_normalize_title(bookmark.title))
        self._headings = list(filter(self._is_heading, paragraphs))

    @property
    def main_heading(self) -> str:
        """The text of the largest heading on the first page that has text, or ""."""
        page = self._paragraphs[0].lines[0].page if self._paragraphs else 0
        candidates = (heading for heading in self._headings if heading.lines[0].page == page)
        largest = max(candidates, key=lambda heading: heading.font_size, default=None)
        return largest.text if largest else ""

    def render_html(self, running_texts: list[str], links: list[str]) -> str:
        """Return the document as HTML, with `running_texts` and the URLs `links` in a footer."""
        sizes = sorted({round(heading.font_size, 0) for heading in self._headings}, reverse=True)
        levels_by_size = {
            size: min(level, _MAX_HEADING_LEVEL) for level, size in enumerate(sizes, 1)
        }
        levels = {
            id(heading): levels_by_size[round(heading.font_size, 0)] for heading in self._headings
        }

        def get_tag(paragraph: Paragraph) -> str:
            if level := levels.get(id(paragraph)):
                return f"h{level}"
            if paragraph.is_code:
                return "pre"
            return "li" if BULLET.match(paragraph.text) else "p"

        blocks = [_render_blocks(tag, list(run)) for tag, run in groupby(self._paragraphs, get_tag)]
        footer = [f"<p>{escape(text)}</p>" for text in running_texts]
        footer += (f'<a href="{escape(link)}"></a>' for link in dict.fromkeys(links))
        return f"{''.join(blocks)}<footer>{''.join(footer)}</footer>"

    def _is_heading(self, paragraph: Paragraph) -> bool:
        text, lines = paragraph.text, paragraph.lines
        if len(text) > _MAX_HEADING_LENGTH or DOT_LEADER.search(text) or BULLET.match(text):
            return False
        if len(title := _normalize_title(text)) < 2 or not any(map(str.isalpha, title)):
            return False
        if title in self._bookmarks.get(lines[0].page, ()):
            return True
        if paragraph.is_code or paragraph.font_size < self._body_size:
            return False
        is_large = (
            paragraph.font_size >= HEADING_SIZE_RATIO * self._body_size
            and not text.endswith(("。", "，", ","))
        )
        is_bold = all(line.is_bold and line.stretch_ratio < TABLE_STRETCH for line in lines)
        is_bold |= paragraph.font_size >= _BOLD_SIZE_RATIO * self._body_size
        return is_large or looks_like_heading(text, is_bold=is_bold)


def _normalize_title(text: str) -> str:
    """Return `text` as a key for matching bookmarks, which may omit the section number."""
    return "".join(filter(str.isalnum, _SECTION_NUMBER.sub("", text))).lower()


def _render_blocks(tag: str, paragraphs: list[Paragraph]) -> str:
    texts = [escape(paragraph.text, quote=False) for paragraph in paragraphs]
    match tag:
        case "pre":
            return "<pre>{}</pre>".format("\n\n".join(texts))
        case "li":
            return "<ul>{}</ul>".format(
                "".join(f"<li>{BULLET.sub('', text, 1)}</li>" for text in texts)
            )
        case "p":
            return "".join(f"<p>{DOT_LEADER.sub(' … ', text)}</p>" for text in texts)
    return "".join(  # browsers open a PDF at #page=N
        f'<{tag} id="page={paragraph.lines[0].page + 1}">{text}</{tag}>'
        for paragraph, text in zip(paragraphs, texts, strict=True)
    )
