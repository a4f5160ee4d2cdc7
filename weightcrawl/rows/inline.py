"""Split inline Markdown without exposing the content of a code span or an escape as markup."""

import re
from collections.abc import Iterator

_ESCAPE = r"\\[!-~]"
_CODE_SPAN = r"(?P<ticks>`++)(?P<code>(?:[^`]++|(?!(?P=ticks)(?!`))`++)++)(?P=ticks)"
_LINK = r"!?\[[^][`]*+\]\([^()]*+\)"
_ATOM = re.compile(rf"{_ESCAPE}|{_CODE_SPAN}|`++|<br>|.", re.DOTALL)
_CODE_OR_ESCAPE = re.compile(rf"{_ESCAPE}|{_CODE_SPAN}|`++")
_WORD = re.compile(rf"(?:{_ESCAPE}|{_CODE_SPAN}|`++|{_LINK}|\S)++\s*|\s+")
_INLINE_SYNTAX = re.compile(r"[][\\`*_<&~]")
_CODE_WORD = re.compile(r"\S+\s*|\s+")
_CODE_CHARACTER = re.compile(r"\\\||.", re.DOTALL)  # `\|` is one character in a table cell
_CODE_PADDING = 3  # characters: a space inside each delimiter, and one before the next span
_MIN_CODE_LENGTH = 2  # characters that each span must have capacity for: the length of `\|`


def split_outside_code(text: str, boundary: re.Pattern[str]) -> list[str]:
    """Split `text` at each match of the zero-width `boundary` that is not in a code span."""
    if "`" not in text:
        return boundary.split(text)
    spans = (match.span() for match in _CODE_OR_ESCAPE.finditer(text))
    parts = []
    part_start = span_start = span_end = 0
    for match in boundary.finditer(text):
        position = match.start()
        while span_end <= position:
            span_start, span_end = next(spans, (len(text), len(text) + 1))
        if position <= span_start:
            parts.append(text[part_start:position])
            part_start = position
    return [*parts, text[part_start:]]


def split_words(text: str, size: int) -> Iterator[str]:
    """Yield pieces of `text` of at most `size` characters, split between words where possible.

    A code span that is longer than `size` becomes several code spans.
    """
    return _join_parts(_iter_words(text, size), size)


def split_literal_words(code: str, size: int) -> Iterator[str]:
    """Yield pieces of `code` of at most `size` characters, split between words where possible."""
    parts = (
        part
        for word in _CODE_WORD.findall(code)
        for part in ([word] if len(word) <= size else _CODE_CHARACTER.findall(word))
    )
    return _join_parts(parts, size)


def _iter_words(text: str, size: int) -> Iterator[str]:
    for word in _WORD.finditer(text):
        if len(word[0]) <= size:
            yield word[0]
        else:
            yield from _join_parts(_iter_atoms(word[0], size), size)


def _iter_atoms(word: str, size: int) -> Iterator[str]:
    for atom in _ATOM.finditer(word):
        if len(atom[0]) <= size:
            yield atom[0]
        elif atom["code"] and 2 * len(atom["ticks"]) + _CODE_PADDING + _MIN_CODE_LENGTH <= size:
            yield from _split_code_span(atom["ticks"], atom["code"], size)
        else:  # the delimiters alone exceed `size`
            yield from map(escape_literal, atom["code"] or atom[0])


def _split_code_span(ticks: str, code: str, size: int) -> Iterator[str]:
    capacity = size - 2 * len(ticks) - _CODE_PADDING
    for piece in filter(None, map(str.strip, split_literal_words(code, capacity))):
        if ticks in re.findall("`+", piece):  # a part of a longer run would close the span
            yield from map(escape_literal, piece)
        else:
            padding = " " if "`" in (piece[0], piece[-1]) else ""
            yield f"{ticks}{padding}{piece}{padding}{ticks} "


def escape_literal(text: str) -> str:
    """Return inline Markdown that renders as `text`."""
    return _INLINE_SYNTAX.sub(r"\\\g<0>", text)


def _join_parts(parts: Iterator[str], size: int) -> Iterator[str]:
    piece = ""
    for part in parts:
        if piece and len(piece) + len(part) > size:
            yield piece
            piece = ""
        piece += part
    yield piece
