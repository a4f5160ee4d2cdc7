"""Find the header row and the URL column of a seed table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, zip_longest
from typing import Any

from weightcrawl.exceptions import UserError

Row = Sequence[Any]
SeedEntry = tuple[str, dict[str, Any]]  # the URL as listed, and its labels

SAMPLE_ROW_COUNT = 200  # bounds the rows that are buffered to detect the header and the URL column

_URL_COLUMN_NAME = re.compile(
    r"(?:\w+[ _.-]?)?(?:ur[li]s?|links?)|href|(?:web[ _-]?)?(?:address|site|page)|home[ _-]?page"
    r"|domain|host|seeds?|网址|網址|链接|鏈接|連結|网站|網站|域名"
)
_URL_WITH_SCHEME = re.compile(r"https?://\S", re.IGNORECASE)
_URL_WITHOUT_SCHEME = re.compile(
    r"(?://)?(?:(?:[\w-]+[.。])+[^\W\d][\w-]+|\d+(?:\.\d+){3}|localhost)(?::\d+)?(?:[/?#]|$)"
)


def is_bare_word(text: str) -> bool:
    """Return True if `text` is a word such as `N/A`, `null` or `17`, and not meant as a host."""
    return not re.match(r"[^/]*[.:。]|//|localhost", text, re.IGNORECASE)


def is_url_like(cell: str) -> bool:
    """Return True if `cell` starts like an HTTP URL, with or without its scheme."""
    return bool(_URL_WITH_SCHEME.match(cell) or _URL_WITHOUT_SCHEME.match(cell))


def cell_to_text(cell: Any) -> str:
    """Return `cell` as text, not even stripped, so that the output still joins with the source."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None else str(cell)


def normalize_column_name(cell: Any) -> str:
    """Return `cell` as lower-case text with its whitespace collapsed."""
    return " ".join(str(cell).split()).lower()


def read_sheet(
    rows: Iterable[list[str]], column: str | None, *, may_guess_header: bool
) -> Iterator[SeedEntry]:
    """Return the entries in `rows`, which may include a title, a header and empty rows.

    `column` is as in `find_url_column`. With `may_guess_header`, a row above the first URL can be
    the header even if none of its cells names a URL column.
    """
    nonempty_rows = filter(any, ([cell.strip() for cell in row] for row in rows))
    sample = list(islice(nonempty_rows, SAMPLE_ROW_COUNT))
    header_index = _find_header_index(sample, column, may_guess_header)
    header = []
    if header_index is not None:
        header = sample[header_index]
        sample = sample[header_index + 1 :]
    data_rows = (row for row in chain(sample, nonempty_rows) if row != header)
    return read_rows(header, data_rows, column)


def read_rows(header: Row, rows: Iterable[Row], column: str | None) -> Iterator[SeedEntry]:
    """Yield the URL of each of `rows`, with its other cells as labels named by `header`.

    `column` is as in `find_url_column`.
    """
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE_ROW_COUNT))
    if not sample:
        return
    names = make_names_unique([normalize_column_name(cell) for cell in header])
    url_index = find_url_column(names, sample, column)
    # Numbering from the first column in use makes the names independent of empty leading columns.
    first_used_index = min(
        next((index for index, cell in enumerate(row) if cell != ""), 0) for row in sample
    )
    for row in chain(sample, rows):
        url_cell = row[url_index] if url_index < len(row) else None
        labels = {
            name or f"column_{index + 1 - first_used_index}": cell
            for index, (name, cell) in enumerate(zip_longest(names, row, fillvalue=""))
            if index != url_index and (name or cell != "")
        }
        yield cell_to_text(url_cell), labels


def find_url_column(names: list[str], sample: Sequence[Row], column: str | None) -> int:
    """Return the index of the URL column, given the column `names` and a `sample` of rows.

    `column` is the user's choice, as a name or a number from 1. If it is None, the column is
    detected. Raise UserError if `column` does not exist, or if detection is ambiguous.
    """
    if column is not None:
        if normalize_column_name(column) in names:
            return names.index(normalize_column_name(column))
        if column.isdecimal() and 0 < int(column) <= max(map(len, sample)):
            return int(column) - 1
        raise UserError(
            f"The list has no column {column!r}. {_format_column_choices(names, range(len(names)))}"
        )
    columns = [
        [cell_to_text(cell).strip() for cell in cells if cell] for cells in zip_longest(*sample)
    ]
    by_name = [index for index, name in enumerate(names) if _URL_COLUMN_NAME.fullmatch(name)]
    by_content = [
        index
        for index, cells in enumerate(columns)
        if sum(1 for cell in cells if is_url_like(cell)) > len(cells) / 2
    ]
    with_scheme = [
        index for index, cells in enumerate(columns) if any(map(_URL_WITH_SCHEME.match, cells))
    ]
    candidates = (
        [index for index in by_name if names[index] == "url"]
        or [index for index in by_name if index in by_content]
        or [index for index in by_content if index in with_scheme]
        or by_content
        or by_name
        or with_scheme
        or list(range(len(columns)))
    )
    if len(candidates) > 1:
        raise UserError(
            f"Cannot tell which column holds the URLs. {_format_column_choices(names, candidates)}"
        )
    return candidates[0]


def _find_header_index(
    sample: list[list[str]], column: str | None, may_guess_header: bool
) -> int | None:
    """Return the index of the header row in `sample`, or None if it has no header."""

    def is_url_column_name(cell: str) -> bool:
        name = normalize_column_name(cell)
        if column:
            return name == normalize_column_name(column)
        return bool(_URL_COLUMN_NAME.fullmatch(name))

    def count_nonempty_cells(index: int) -> int:
        return sum(1 for cell in sample[index] if cell)

    indexes_above_urls = []
    indexes_with_url_name = []
    for index, row in enumerate(sample):
        if any(map(is_url_column_name, row)) and not any(map(_URL_WITH_SCHEME.match, row)):
            indexes_with_url_name.append(index)
        elif any(map(is_url_like, row)):
            break
        indexes_above_urls.append(index)
    else:  # no row has a URL
        indexes_above_urls = indexes_above_urls[:1]
    candidates = indexes_with_url_name or (indexes_above_urls if may_guess_header else [])
    # A title has fewer cells than the header, and so has a data row that lacks its URL.
    return max(candidates, key=count_nonempty_cells, default=None)


def make_names_unique(names: list[str]) -> list[str]:
    """Add `_2`, `_3`… to the repeats in `names`, skipping suffixed names that are in use."""
    used = set(names)
    unique: dict[int, str] = {}
    first_indexes = {name: index for index, name in reversed(list(enumerate(names)))}
    for index, name in enumerate(names):
        if name and first_indexes[name] != index:
            unique[index] = next(new for n in count(2) if (new := f"{name}_{n}") not in used)
            used.add(unique[index])
    return [unique.get(index, name) for index, name in enumerate(names)]


def _format_column_choices(names: list[str], indexes: Iterable[int]) -> str:
    choices = [
        names[index] if index < len(names) and names[index] else str(index + 1) for index in indexes
    ]
    return "Pass " + " or ".join(f"-a column={choice!r}" for choice in choices or ["1"]) + "."
