"""Detect running headers, footers and page numbers, which would split sentences across pages."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from weightcrawl.extract.documents.pdf.lines import PdfLine, get_dominant_size
from weightcrawl.extract.text_spans import collapse_whitespace

_NUMBER = re.compile(r"(?<![\d.])\d{1,5}(?![\d.])")
_ONLY_PAGE_NUMBER = re.compile(r"[\W\d]*(?:page|第)?[\W\d]*(?:of|页\W*共?)?[\W\d]*页?\W*", re.I)
_MAX_LINE_LENGTH = 200  # characters; a longer line is body text
_MAX_PAGE_NUMBER_LENGTH = 40  # characters that are matched; bounds regex backtracking
_MAX_COORDINATE = 1e9  # points; excludes infinity and NaN, which cannot be rounded

# These thresholds were set empirically. An em is a multiple of the font size.
_MAX_SIZE_RATIO = 1.1  # to the body font size; a larger line is a heading
_MIN_REPEATS = 3  # occurrences at the same height
_MIN_REPEATS_IN_SHORT_FILE = 2
_MAX_SHORT_FILE_PAGES = 5
_ROW_HEIGHT_EM = 0.5  # lines within this distance of the outermost one are in its row
_MIN_BODY_GAP_EM = 1.7  # between that row and the body text
_HEIGHT_STEP = 4  # points; heights are rounded to this before they are compared


def split_running_text(pages: list[list[PdfLine]]) -> tuple[list[PdfLine], list[str]]:
    """Return the body lines of `pages`, and each distinct running header or footer text."""
    max_size = get_dominant_size(chain.from_iterable(pages)) * _MAX_SIZE_RATIO
    edge_lines = [
        line
        for page in pages
        for line in _iter_edge_lines(page)
        if len(line.text) < _MAX_LINE_LENGTH
    ]
    counts = Counter(
        key for line in edge_lines for key in {key for key, _ in _iter_repeat_keys(line)}
    )
    min_repeats = (
        _MIN_REPEATS_IN_SHORT_FILE if len(pages) <= _MAX_SHORT_FILE_PAGES else _MIN_REPEATS
    )
    texts_by_line_id: dict[int, str] = {}
    for line in edge_lines:
        for key, text in _iter_repeat_keys(line):
            is_number = bool(_ONLY_PAGE_NUMBER.fullmatch(text[:_MAX_PAGE_NUMBER_LENGTH]))
            if counts[key] >= min_repeats and (is_number or line.size <= max_size):
                texts_by_line_id[id(line)] = "" if is_number and text != line.text else text
    body_lines = [line for page in pages for line in page if id(line) not in texts_by_line_id]
    return body_lines, list(dict.fromkeys(filter(None, texts_by_line_id.values())))


def _iter_edge_lines(page: list[PdfLine]) -> Iterator[PdfLine]:
    """Yield the lines in the top and bottom rows of `page`, if a gap sets those rows apart."""
    for direction in (1, -1) if page else ():
        edge = max(line.y * direction for line in page)
        depths = [edge - line.y * direction for line in page]
        row = [
            line
            for line, depth in zip(page, depths, strict=True)
            if depth < _ROW_HEIGHT_EM * line.size
        ]
        if not row:
            continue
        gap = min((depth for depth in depths if depth >= _ROW_HEIGHT_EM * row[0].size), default=0)
        if gap > _MIN_BODY_GAP_EM * row[0].size:
            yield from row


def _iter_repeat_keys(line: PdfLine) -> Iterator[tuple[tuple[int, str | int], str]]:
    """Yield each key that `line` would share with other pages as running text, and its text.

    A key is the line's height with either its text, or the offset of one of its numbers from the
    page index. In the second case the yielded text omits that number.
    """
    height = round(line.y / _HEIGHT_STEP) if abs(line.y) < _MAX_COORDINATE else 0
    yield (height, line.text), line.text
    for number in _NUMBER.finditer(line.text):
        text = collapse_whitespace(line.text[: number.start()] + line.text[number.end() :])
        yield (height, int(number[0]) - line.page), text
