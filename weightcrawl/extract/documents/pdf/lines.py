"""The text lines of a PDF page, with positions and fonts, in drawing order."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from weightcrawl.extract.text_spans import collapse_whitespace

BREAKING_HYPHEN = "\x02"  # PDFium's mark for a hyphen at the end of a line
TABLE_STRETCH = 1.45  # the `Line.stretch_ratio` above which a line is probably a table row
UNSPACED_SCRIPT = re.compile(  # scripts that put no spaces between words
    r"[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)

_LINE = re.compile(rf"[^\s{BREAKING_HYPHEN}][^\r\n{BREAKING_HYPHEN}]*{BREAKING_HYPHEN}?")
_SPACE_IN_UNSPACED = re.compile(
    rf" (?:(?<={UNSPACED_SCRIPT.pattern} )(?={UNSPACED_SCRIPT.pattern}|\d)"
    rf"|(?<=\d )(?={UNSPACED_SCRIPT.pattern}))"
)
_CONTROL_CHARACTERS = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ufffe\uffff]")
# CJK radicals that share a glyph with an ideograph, and Latin ligatures.
_COMPATIBILITY_CHARACTERS = re.compile(r"[\u2e80-\u2fdf\ufb00-\ufb06]")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi$|cmbx|sfbx|cmb\d", re.IGNORECASE)
_MONOSPACED = re.compile(rb"mono(?!type)|courier|consol|menlo|monl|(?:cm|sf|cmsl)tt", re.IGNORECASE)

# Distances in em (multiples of the font size), set empirically.
_MIN_WORD_GAP_EM = 0.2  # between two fragments of a row that a space separates
_MAX_FRAGMENT_GAP_EM = 2  # between two fragments of one row
_MAX_BASELINE_SHIFT_EM = 0.5  # of a superscript or subscript
_MIN_CJK_SPACE_EM = 0.6  # a narrower generated space in CJK text is only justification

_FONT_NAME_BYTES = 128  # buffer size; PDF limits a name to 127 bytes
_MAX_CODE_POINT = 0x10FFFF


@dataclass(slots=True)
class PdfLine:
    """A line of text. Coordinates are in points, relative to the writing direction.

    `y` increases upwards, `size` is the font size, and `page` is a zero-based index.
    """

    text: str
    page: int
    left: float
    right: float
    y: float
    size: float
    is_bold: bool
    is_monospaced: bool

    @property
    def stretch_ratio(self) -> float:
        """The ratio of the line's width to the estimated width of its text."""
        return (self.right - self.left) / estimate_width(self.text, self.size)


class _Glyph(NamedTuple):
    size: float
    x: float
    y: float
    font: bytes


def read_lines(page: pypdfium2.PdfPage, page_index: int) -> list[PdfLine]:
    """Return the non-empty lines of `page`, whose zero-based index is `page_index`."""
    text_page = page.get_textpage()
    # One character for each PDFium character, so that a string offset is a character index.
    codes = map(raw.FPDFText_GetUnicode, repeat(text_page.raw), range(text_page.count_chars()))
    source = "".join([chr(code) if code <= _MAX_CODE_POINT else "\0" for code in codes])
    lines: list[PdfLine] = []
    for match in _LINE.finditer(source):
        line = _read_line(text_page, match[0].rstrip(), match.start(), page_index)
        if not line.text.strip(BREAKING_HYPHEN):
            continue
        if lines and _is_same_row(last := lines[-1], line):
            has_gap = line.left - last.right > _MIN_WORD_GAP_EM * line.size
            last.text += f" {line.text}" if has_gap else line.text
            last.size = line.size if len(line.text) * 2 > len(last.text) else last.size
            last.right = line.right
            last.is_bold &= line.is_bold
            last.is_monospaced &= line.is_monospaced
        else:
            lines.append(line)
    return lines


def estimate_width(text: str, size: float) -> float:
    """Estimate the width in points of `text` at the font size `size`.

    A CJK character counts as 1 em, and any other character as half of that.
    """
    return (len(text) + len(UNSPACED_SCRIPT.findall(text))) * size / 2


def get_dominant_size(lines: Iterable[PdfLine]) -> float:
    """Return the font size of the most characters in `lines`, or 0 if there are none."""
    counts = Counter[float]()
    for line in lines:
        counts[line.size] += len(line.text)
    return max(counts, key=counts.__getitem__, default=0)


def _read_line(text_page: pypdfium2.PdfTextPage, text: str, start: int, page: int) -> PdfLine:
    """Build the line for `text`, which begins at the character index `start` of `text_page`."""
    middle = len(text) - len(text[len(text) // 2 :].lstrip())  # a space may have no font
    samples = [_read_glyph(text_page, start + offset) for offset in (0, middle, len(text) - 1)]
    first, _, last = samples
    size, _, y, _ = sorted(samples)[1]  # the median, to ignore a drop cap or a footnote marker

    def replace_space(space: re.Match[str]) -> str:
        """Drop a `space` that PDFium generated in justified CJK text, or next to digits."""
        index = start + space.start()
        advance = _read_glyph(text_page, index + 1).x - _read_glyph(text_page, index - 1).x
        is_narrow = (
            advance - estimate_width(text[space.start() - 1], size) < _MIN_CJK_SPACE_EM * size
        )
        return "" if is_narrow and raw.FPDFText_IsGenerated(text_page, index) else " "

    return PdfLine(
        _normalize_text(_SPACE_IN_UNSPACED.sub(replace_space, text)),
        page,
        left=min(first.x, last.x),
        right=max(first.x, last.x) + estimate_width(text[-1:], size),
        y=y,
        size=size,
        is_bold=all(_BOLD.search(sample.font) for sample in samples),
        is_monospaced=all(_MONOSPACED.search(sample.font) for sample in samples),
    )


def _read_glyph(text_page: pypdfium2.PdfTextPage, index: int) -> _Glyph:
    handle = text_page.raw
    matrix = raw.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(_FONT_NAME_BYTES)
    raw.FPDFText_GetMatrix(handle, index, matrix)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    raw.FPDFText_GetFontInfo(handle, index, font, len(font), None)
    size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    angle = math.atan2(matrix.b, matrix.a)
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = x.value * cos + y.value * sin, y.value * cos - x.value * sin
    rounded_size = max(round(size * 2, 0) / 2, 1)  # to half a point
    return _Glyph(rounded_size, along, across, font.value)


def _normalize_text(text: str) -> str:
    """Return `text` without lone surrogates, control characters or ligatures."""
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    text = _COMPATIBILITY_CHARACTERS.sub(
        lambda match: unicodedata.normalize("NFKC", match[0]), text
    )
    return collapse_whitespace(_CONTROL_CHARACTERS.sub("", text))


def _is_same_row(previous: PdfLine, line: PdfLine) -> bool:
    """Return whether `line` continues `previous`. PDFium splits at some super- and subscripts."""
    size = max(previous.size, line.size)
    is_level = abs(previous.y - line.y) < _MAX_BASELINE_SHIFT_EM * size
    return is_level and -size < line.left - previous.right < _MAX_FRAGMENT_GAP_EM * size
