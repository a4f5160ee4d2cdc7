"""Join wrapped lines into paragraphs."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from weightcrawl.extract.documents.pdf.hyphens import dehyphenate_texts
from weightcrawl.extract.documents.pdf.lines import (
    BREAKING_HYPHEN,
    TABLE_STRETCH,
    UNSPACED_SCRIPT,
    PdfLine,
    estimate_width,
    get_dominant_size,
)

HEADING_SIZE_RATIO = 1.15  # the minimum ratio of a heading's font size to that of the body text
BULLET = re.compile(r"[•◦▪■●○◆◇➢✓·\ue000-\uf8ff]\s*|[-–*]\s+")
DOT_LEADER = re.compile(r"(?: ?[.·…]){5,} ?(?=\w{1,5}$)")  # dot leader in a table of contents

_NUMBERED = re.compile(
    r"""\d{1,2}(?:\.\d+)*[.)]\  | \([\da-z]{1,2}\)\  | \[\d+]\  | \d{1,2}[、．]
    | （[\da-z一二三四五六七八九十]{1,3}） | [一二三四五六七八九十]+、
    | 第[一二三四五六七八九十百]+[章节条]\s""",
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"""[.!?:;。！？：；]["'”’)）]?\d{0,2}$""")
_FIRST_WORD = re.compile(rf"{UNSPACED_SCRIPT.pattern}|(?:(?!{UNSPACED_SCRIPT.pattern})\S)+")

# The following thresholds were set empirically. An em is a multiple of the font size.
_TYPEWRITTEN_FRACTION = 0.9  # of lines; if more are monospaced, that font does not indicate code
_MIN_LINES_WITH_OUTLIER = 4  # in a block whose longest line is ignored, as it may overflow
_MAX_OPEN_END_GAP_EM = 4  # to the right margin, of a line whose paragraph may continue

# Grouping lines into blocks.
_MIN_LINE_SPACING_EM = 0.8
_MAX_LINE_SPACING_EM = 3
_DEFAULT_LINE_SPACING_EM = 1.3  # for a font size that has no consecutive lines
_LINE_SPACING_TOLERANCE = 1.15  # ratio to the most common spacing
_LINE_SPACING_ROUNDING = 0.5  # points; the most common spacing is rounded to an integer
_MAX_HORIZONTAL_GAP_EM = 4  # from the end of a line to the start of the one above it
_MAX_SIZE_DIFFERENCE_EM = 0.1

# Continuing a paragraph in the next column or page.
_MAX_LOOKBACK_PARAGRAPHS = 19  # bounds the search past footnotes
_MIN_CONTINUED_SIZE_RATIO = 0.95  # a smaller font indicates a footnote
_MAX_CONTINUED_SIZE_RATIO = 1.05  # a larger font indicates a heading

# Continuing a paragraph on the next line.
_MAX_HEADING_LINES = 3
_MIN_INDENT_EM = 0.8  # of a paragraph's first line
_MAX_BOLD_HEADING_LENGTH = 40  # characters
_WORD_WIDTH_TOLERANCE = 1.2  # ratio to the estimated width of a word
_WORD_PADDING_EM = 1.5  # added to that width
_MID_SENTENCE_PADDING_EM = 2  # added too if the sentence appears to continue
_MAX_MID_SENTENCE_STRETCH = 2  # replaces `TABLE_STRETCH` in that case
_MIN_WRAPPED_WIDTH_EM = 10  # a narrower line is a label or a table cell
_MIN_WRAPPED_CJK_WIDTH_EM = 6

_MONOSPACED_WIDTH_EM = 0.55  # of one character
_MAX_CODE_INDENT = 80  # spaces


@dataclass(slots=True)
class Paragraph:
    """Consecutive `lines` that form one paragraph or code block, and their joined `text`."""

    lines: list[PdfLine]
    is_code: bool
    reaches_margin: bool = False  # its last line runs to the margin
    text: str = ""

    @property
    def font_size(self) -> float:
        """The font size of the first line, in points."""
        return self.lines[0].size


def join_lines(lines: list[PdfLine]) -> list[Paragraph]:
    """Group `lines`, which are in reading order, into paragraphs with dehyphenated text."""
    body_size = get_dominant_size(lines)
    monospaced_count = sum(1 for line in lines if line.is_monospaced)
    is_typewritten = monospaced_count > _TYPEWRITTEN_FRACTION * len(lines)
    paragraphs: list[Paragraph] = []
    for block in _group_into_blocks(lines):
        right_edges = sorted(line.right for line in block)
        margin = right_edges[-2] if len(right_edges) >= _MIN_LINES_WITH_OUTLIER else right_edges[-1]
        current = _find_interrupted_paragraph(paragraphs, block[0])
        for line in block:
            is_code = line.is_monospaced and not is_typewritten
            if current is None or (
                line is not block[0]
                and not _continues_paragraph(current, line, is_code, margin, body_size)
            ):
                paragraphs.append(current := Paragraph([], is_code))
            current.lines.append(line)
            current.reaches_margin = _is_wrapped(
                line, margin, required_width=_MAX_OPEN_END_GAP_EM * line.size
            )
    texts = [
        _join_code(paragraph.lines) if paragraph.is_code else _join_prose(paragraph.lines)
        for paragraph in paragraphs
    ]
    for paragraph, text in zip(paragraphs, dehyphenate_texts(texts), strict=True):
        paragraph.text = text
    return paragraphs


def _group_into_blocks(lines: list[PdfLine]) -> list[list[PdfLine]]:
    """Split `lines` into blocks: runs of one font size with regular line spacing."""
    spacing_counts = Counter(
        (above.size, round(spacing, 0))
        for above, line in pairwise(lines)
        if above.size == line.size
        and _MIN_LINE_SPACING_EM * line.size
        < (spacing := above.y - line.y)
        < _MAX_LINE_SPACING_EM * line.size
    )
    common_spacings: dict[float, float] = {}
    for size, spacing in sorted(spacing_counts, key=lambda key: (-spacing_counts[key], key)):
        common_spacings.setdefault(size, spacing)
    blocks = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        is_below = (
            above.page == line.page and above.left < line.right + _MAX_HORIZONTAL_GAP_EM * line.size
        )
        spacing = common_spacings.get(line.size, _DEFAULT_LINE_SPACING_EM * line.size)
        is_close = 0 < above.y - line.y < _LINE_SPACING_TOLERANCE * spacing + _LINE_SPACING_ROUNDING
        is_same_size = abs(above.size - line.size) <= _MAX_SIZE_DIFFERENCE_EM * line.size
        if is_below and is_close and is_same_size:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _find_interrupted_paragraph(paragraphs: list[Paragraph], line: PdfLine) -> Paragraph | None:
    """Return the paragraph that `line` continues from the previous column or page, or None.

    Footnotes at the end of `paragraphs` are skipped.
    """
    if not paragraphs:
        return None
    last = paragraphs[-1].lines[-1]
    is_new_column = line.page > last.page or line.y > last.y
    candidates = paragraphs[-_MAX_LOOKBACK_PARAGRAPHS:] if is_new_column else paragraphs[-1:]
    previous = next(
        (p for p in reversed(candidates) if p.font_size >= _MIN_CONTINUED_SIZE_RATIO * line.size),
        None,
    )
    if (
        previous is None
        or previous.is_code
        or previous.font_size > _MAX_CONTINUED_SIZE_RATIO * line.size
    ):
        return None
    end = previous.lines[-1]
    is_unfinished = (
        previous.reaches_margin
        and not _SENTENCE_END.search(end.text)
        and end.is_bold == line.is_bold
    )
    is_continued = (
        is_new_column and is_unfinished and not (_starts_item(line) or line.is_monospaced)
    )
    return previous if is_continued or end.text.endswith(BREAKING_HYPHEN) else None


def _continues_paragraph(
    paragraph: Paragraph, line: PdfLine, is_code: bool, margin: float, body_size: float
) -> bool:
    """Return whether `line` continues `paragraph`, in a block whose right edge is `margin`."""
    above = paragraph.lines[-1]
    if paragraph.is_code:
        return is_code
    if above.text.endswith(BREAKING_HYPHEN):
        return True
    if _starts_item(line) or DOT_LEADER.search(above.text):
        return False
    if line.size > HEADING_SIZE_RATIO * body_size and len(paragraph.lines) < _MAX_HEADING_LINES:
        return True  # a heading may wrap before the margin
    ends_sentence = bool(_SENTENCE_END.search(above.text))
    is_indented = line.left > above.left + _MIN_INDENT_EM * line.size and not _starts_item(above)
    if ends_sentence and (is_indented or is_code):
        return False
    if above.is_bold and not line.is_bold and len(above.text) < _MAX_BOLD_HEADING_LENGTH:
        return False
    word = _FIRST_WORD.match(line.text)
    word_width = estimate_width(word[0] if word else "", line.size)
    required_width = word_width * _WORD_WIDTH_TOLERANCE + _WORD_PADDING_EM * line.size
    if line.text[0].islower() and not ends_sentence:  # the sentence appears to continue
        required_width += _MID_SENTENCE_PADDING_EM * line.size
        return _is_wrapped(above, margin, required_width, max_stretch=_MAX_MID_SENTENCE_STRETCH)
    return _is_wrapped(above, margin, required_width)


def _starts_item(line: PdfLine) -> bool:
    return bool(BULLET.match(line.text) or _NUMBERED.match(line.text))


def _is_wrapped(
    line: PdfLine, margin: float, required_width: float, max_stretch: float = TABLE_STRETCH
) -> bool:
    """Return whether `line` is running text with less than `required_width` left to `margin`."""
    width = line.right - line.left
    min_width_em = (
        _MIN_WRAPPED_CJK_WIDTH_EM if UNSPACED_SCRIPT.match(line.text[-1]) else _MIN_WRAPPED_WIDTH_EM
    )
    return (
        line.right + required_width > margin
        and width > min_width_em * line.size
        and line.stretch_ratio < max_stretch
        and not DOT_LEADER.search(line.text)
    )


def _join_prose(lines: list[PdfLine]) -> str:
    pieces = [lines[0].text]
    for above, line in pairwise(lines):
        end, start = above.text[-1], line.text[0]
        is_hyphenated = end == BREAKING_HYPHEN or (end == "-" and above.text[-2:-1].isalnum())
        is_unspaced = is_hyphenated or UNSPACED_SCRIPT.match(end) or UNSPACED_SCRIPT.match(start)
        pieces.append(line.text if is_unspaced else f" {line.text}")
    return "".join(pieces)


def _join_code(lines: list[PdfLine]) -> str:
    left = min(line.left for line in lines)
    indented = []
    for line in lines:
        indent = (line.left - left) / (_MONOSPACED_WIDTH_EM * line.size)
        indented.append(" " * round(min(_MAX_CODE_INDENT, indent)) + line.text)
    return "\n".join(indented).replace(BREAKING_HYPHEN, "-")
