"""Content-defined splitting of Markdown, at boundaries that an edit elsewhere does not move.

With greedy padding, one more word would shift every later boundary. Instead, each boundary has a
rank, which is a hash of the text that follows it, and a run that is too long is split at its
highest-ranking boundary.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from xxhash import xxh32_intdigest

from weightcrawl.rows.blocks import FENCE, BlockKind, MarkdownBlock
from weightcrawl.rows.inline import (
    escape_literal,
    split_literal_words,
    split_outside_code,
    split_words,
)

# Characters of a part that are hashed: the first length at which its prefix is unique.
_PREFIX_LENGTHS = (16, 48, 144)
# Subtracted from the rank of an unsuitable boundary. It exceeds every 32-bit hash.
_RANK_PENALTY = 1 << 32
# Characters at the end of a part that are checked for a colon, including line breaks.
_SUFFIX_LENGTH = 8
# A piece under 1/6 of the size has too little context, and is merged with a neighbour.
_SMALL_PIECE_DIVISOR = 6
# A fence or a table header is repeated only if it leaves 1/4 or 1/5 of the size for content.
_MIN_CODE_DIVISOR = 4
_MIN_TABLE_DIVISOR = 5
# Characters that complete a partial table row, apart from its margin and empty cells: "|", " |\n".
_ROW_DELIMITER_LENGTH = 4

_LINES = re.compile(r"(?<=\n)(?=[^\n])")
_SENTENCES = re.compile(
    r"(?<=[.!?।؟] )(?![ a-z])|(?<=[.!?][\"'”’)] )"
    r"|(?<=[。！？])(?![。！？”’」』）])|(?<=[。！？][”’」』）])"
)
_CLAUSES = re.compile(r"(?<=[,;:] )|(?<=[，；：、])")
_CELL_END = re.compile(r"(?<!\\)\|")
_NOT_QUOTE_MARK = re.compile(r"[^>\t]")


def is_small(length: int, size: int) -> bool:
    """Return whether a piece of `length` characters is too small to be a chunk of `size`."""
    return length < size // _SMALL_PIECE_DIVISOR


def split_blocks(blocks: Sequence[MarkdownBlock], size: int) -> list[str]:
    """Return `blocks` as pieces of at most `size` characters. A block that fits is not split."""
    parts = []
    for block in blocks:
        if len(block.text) <= size:
            parts.append([block.text])
        elif block.kind is BlockKind.CODE:
            parts.append(_split_code_block(block.text, size))
        elif block.kind is BlockKind.TABLE:
            parts.append(_split_table(block.text, size))
        else:
            parts.append(_split_text(block.text, size))
    return _merge_parts(parts, size)


def _split_text(
    text: str, size: int, boundaries: Sequence[re.Pattern[str]] = (_LINES, _SENTENCES, _CLAUSES)
) -> list[str]:
    """Split `text` at the first of `boundaries`, and any part that is too long at the next."""
    if len(text) <= size:
        return [text]
    if not boundaries:
        return list(split_words(text, size))
    parts = split_outside_code(text, boundaries[0])
    return _merge_parts((_split_text(part, size, boundaries[1:]) for part in parts if part), size)


def _split_code_lines(code: str, size: int) -> list[str]:
    lines = (list(split_literal_words(line, size)) for line in _LINES.split(code) if line)
    return _merge_parts(lines, size) if len(code) > size else [code]


def _split_code_block(text: str, size: int) -> list[str]:
    """Split the fenced block `text` into fenced blocks with the same info string."""
    opening, _, code = text.rstrip().partition("\n")
    match = FENCE.match(opening)
    assert match is not None
    margin = _NOT_QUOTE_MARK.sub(" ", match["margin"])
    closing = f"{margin}{match['fence']}\n\n"
    rest, _, last = code.rpartition("\n")
    if last.lstrip(" \t>").startswith(match["fence"]):
        code = rest
    capacity = size - len(opening) - len(closing) - len(margin) - len("\n\n")
    if capacity < size // _MIN_CODE_DIVISOR:  # the margin or fence is too long to repeat
        words = opening[match.end() :].split() + code.split()
        return _split_text(f"{escape_literal(' '.join(words))}\n\n", size)
    pieces = []
    starts_line = True
    for piece in _split_code_lines(code, capacity):
        lines = ("" if starts_line else margin) + piece.removesuffix("\n")
        pieces.append(f"{opening}\n{lines}\n{closing}")
        opening = margin + opening[len(margin) :]  # only the first piece has the list marker
        starts_line = piece.endswith("\n")
    return pieces


def _split_table(text: str, size: int) -> list[str]:
    """Split the table `text` into tables that repeat its header."""
    header, delimiter_row, *rows = text.rstrip().split("\n")
    head = f"{header}\n{delimiter_row}\n"
    capacity = size - len(head) - 1
    margin_length = len(delimiter_row) - len(delimiter_row.lstrip(" \t>"))
    # The maximum length that completing a partial row with empty cells adds.
    padding = len(" |") * delimiter_row.count("|") + margin_length + _ROW_DELIMITER_LENGTH
    if capacity - padding < size // _MIN_TABLE_DIVISOR or not rows:
        return _split_text(text, size)
    parts = (
        [f"{row}\n"] if len(row) < capacity else _split_row(row, capacity - padding) for row in rows
    )
    return [f"{head}{piece}\n" for piece in _merge_parts(parts, capacity)]


def _split_row(row: str, size: int) -> list[str]:
    """Split the table `row` into several rows, which keep all text in its column."""
    cells = row.lstrip(" \t>")
    margin = row[: len(row) - len(cells)]
    cells = cells.removeprefix("|").rstrip()
    cells = cells if cells.endswith("\\|") else cells.removesuffix("|")
    pieces = _split_text(cells, size)
    ends = list(accumulate((len(_CELL_END.findall(piece)) for piece in pieces), initial=0))
    return [
        f"{margin}|{' |' * before}{piece} |{' |' * (ends[-1] - through)}\n"
        for piece, (before, through) in zip(pieces, pairwise(ends), strict=True)
    ]


def _merge_parts(parts: Iterable[list[str]], size: int) -> list[str]:
    """Join `parts` into pieces of at most `size`. A part of several pieces stays split."""
    pieces: list[str] = []
    run: list[str] = []
    for part in parts:
        if len(part) == 1:
            run += part
        else:
            pieces += _join_run(run, size) + part
            run = []
    pieces += _join_run(run, size)
    return ["".join(pieces[start:end]) for start, end in group_small_pieces(pieces, size)]


def _join_run(parts: list[str], size: int) -> list[str]:
    """Join `parts`, split recursively at the highest-ranking boundary until each piece fits."""
    offsets = list(accumulate(map(len, parts), initial=0))
    if offsets[-1] <= size:
        return ["".join(parts)] if parts else []
    ranks = _rank_boundaries(parts)
    pieces = []
    spans = [(0, len(parts))]
    while spans:
        start, end = spans.pop()
        if end - start == 1 or offsets[end] - offsets[start] <= size:
            pieces.append("".join(parts[start:end]))
        else:
            boundary = max(range(start + 1, end), key=ranks.__getitem__)
            spans += (boundary, end), (start, boundary)
    return pieces


def group_small_pieces(pieces: Sequence[str], size: int) -> list[tuple[int, int]]:
    """Merge small `pieces` with neighbours, up to `size`; return each group's index range."""
    count = len(pieces)
    if count == 1:
        return [(0, 1)]
    offsets = list(accumulate(map(len, pieces), initial=0))
    # A doubly linked list of the remaining boundaries.
    before = list(range(-1, count))
    after = list(range(1, count + 2))
    boundaries = set(range(count + 1))
    for boundary in sorted(range(1, count), key=_rank_boundaries(pieces).__getitem__):
        start, end = before[boundary], after[boundary]
        left, right = offsets[boundary] - offsets[start], offsets[end] - offsets[boundary]
        if left + right <= size and is_small(min(left, right), size):
            after[start], before[end] = end, start
            boundaries.remove(boundary)
    return list(pairwise(sorted(boundaries)))


def _rank_boundaries(parts: Sequence[str]) -> list[int]:
    """Return the rank of the boundary before each of `parts`; a higher rank is split first."""
    prefix_counts: dict[str, int] = {}
    ranks = []
    follows_colon = False
    for part in parts:
        # The shortest unique prefix is hashed, so that an edit rarely changes the rank.
        for length in _PREFIX_LENGTHS:
            prefix = part[:length]
            prefix_counts[prefix] = count = prefix_counts.get(prefix, 0) + 1
            if count == 1:
                break
        rank = xxh32_intdigest(prefix.encode(), count)
        # An indented line continues the previous one, and a colon introduces the next.
        if follows_colon or prefix[:1].isspace():
            rank -= _RANK_PENALTY
        ranks.append(rank)
        follows_colon = part[-_SUFFIX_LENGTH:].rstrip().endswith((":", "："))
    return ranks
