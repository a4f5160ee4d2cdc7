"""Read seed lists from text files and spreadsheets."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from weightcrawl.exceptions import UserError
from weightcrawl.seeds.columns import (
    SAMPLE_ROW_COUNT,
    SeedEntry,
    cell_to_text,
    find_url_column,
    is_url_like,
    make_names_unique,
    normalize_column_name,
    read_sheet,
)

_SPREADSHEET_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_EXTENSIONS = (".json", ".jsonl", ".ndjson", ".jl")
_JSON_HINT = 'Write {"url": "…"} for each row, one per line or in one array.'
_NO_DELIMITER = "\x1f"  # a control character, with which `csv` reads a single column
_END_SENTINEL = "\x04"  # appended as a last line, to detect an unclosed quote
_MAX_CELL_CHARACTERS = 16 * 1024 * 1024  # the default of `csv` rejects long label values
_SAMPLE_LINE_COUNT = 5 * SAMPLE_ROW_COUNT  # for delimiter detection; a row may span several lines
_HEADER_SEARCH_ROW_COUNT = 10  # leading rows among which delimiter detection looks for a header
_SHEET_SAMPLE_ROW_COUNT = 50  # leading rows of each sheet that are searched for a URL
_MAX_LEADING_NULS = 4  # in the first two lines; more indicate UTF-16 without a byte order mark


def read_file(path: Path, column: str | None) -> Iterator[SeedEntry]:
    """Yield the entries of the seed list at `path`, whose file extension gives the format.

    `column` is the user's choice of URL column. Raise UserError if the file cannot be read.
    """
    extension = path.suffix.lower()
    try:
        if extension in _SPREADSHEET_EXTENSIONS:
            yield from read_sheet(_read_spreadsheet_rows(path), column, may_guess_header=True)
            return
        with path.open(encoding="utf-8-sig", newline="") as lines:
            if extension in _JSON_EXTENSIONS:
                yield from _read_json_entries(lines, column)
            else:
                is_table = extension in (".csv", ".tsv")
                yield from read_sheet(
                    _read_delimited_rows(lines, is_table), column, may_guess_header=is_table
                )
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror or error}. Check -a seeds=."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as “CSV UTF-8” or as .xlsx.") from None
    except csv.Error as error:
        raise UserError(
            f"{path}: {error}. Look for a quotation mark that is never closed."
        ) from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _read_delimited_rows(lines: Iterator[str], is_table: bool) -> Iterator[list[str]]:
    """Yield the cells of each row. Unless `is_table`, skip the lines that are comments."""
    lines = (line for line in lines if not (line.startswith("# ") and not is_table))
    sample = list(islice(lines, _SAMPLE_LINE_COUNT))
    if "".join(sample[:2]).count("\0") > _MAX_LEADING_NULS:
        raise UnicodeDecodeError("utf-8", b"", 0, 0, "UTF-16 without a byte order mark")
    delimiter = _detect_delimiter(sample, is_table)
    if delimiter == _NO_DELIMITER and not is_table:
        yield from ([line.strip().strip('"')] for line in chain(sample, lines))
        return
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    # An unclosed quote would make one cell of the remaining lines, including the sentinel.
    for row in csv.reader(
        chain(sample, lines, [_END_SENTINEL]), delimiter=delimiter, skipinitialspace=True
    ):
        if row == [_END_SENTINEL]:
            return
        if row and row[-1].endswith(_END_SENTINEL):
            raise csv.Error(f"the cell that begins {row[-1][:40]!r} runs to the end of the file")
        yield row


def _detect_delimiter(sample: list[str], is_table: bool) -> str:
    """Return the delimiter that gives the most rows of equal width, ignoring commas in URLs."""
    lines = [line for line in sample if line.strip()]
    best_delimiter = _NO_DELIMITER
    best_count = 0
    for delimiter in "\t;,|":
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        width_counts = Counter(len(row) for row in rows if len(row) > 1)
        row_count = max(width_counts.values(), default=0)
        unsplit = [row[0] for row in rows if len(row) == 1]
        has_header = any(
            len(row) > 1 and "/" not in "".join(row) for row in rows[:_HEADER_SEARCH_ROW_COUNT]
        )
        is_plausible = (
            has_header or delimiter == "\t" or (is_table and "://" not in "".join(unsplit))
        )
        is_common = width_counts.total() > sum("." in cell for cell in unsplit)
        if is_plausible and is_common and row_count > best_count:
            best_delimiter, best_count = delimiter, row_count
    return best_delimiter


def _read_json_entries(lines: Iterable[str], column: str | None) -> Iterator[SeedEntry]:
    objects = map(_json_to_row, _read_json_values(lines))
    sample = list(islice(objects, SAMPLE_ROW_COUNT))
    names = list(dict.fromkeys(name for row in sample for name in row))
    if names:
        table = [[row.get(name) for name in names] for row in sample]
        url_key = names[find_url_column(names, table, column)]
        for row in chain(sample, objects):
            yield cell_to_text(row.pop(url_key, None)), row


def _read_json_values(lines: Iterable[str]) -> Iterator[Any]:
    """Yield the values in `lines`, which hold either JSON Lines or one JSON array."""
    numbered_lines = enumerate(lines, 1)
    for line_number, line in numbered_lines:
        try:
            if line.lstrip().startswith("["):
                yield from json.loads(line + "".join(rest for _, rest in numbered_lines))
            elif line.strip():
                yield json.loads(line.rstrip())
        except json.JSONDecodeError as error:
            location = f"line {line_number + error.lineno - 1}"
            raise UserError(f"{location} is not JSON ({error.msg}). {_JSON_HINT}") from None


def _json_to_row(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | str):
        raise UserError(f"{json.dumps(value):.40} is neither an object nor a URL. {_JSON_HINT}")
    if isinstance(value, str):
        return {"url": value}
    row = {normalize_column_name(key): cell for key, cell in value.items()}
    if len(row) < len(value):  # keys that differ only in case or spacing
        names = make_names_unique(list(map(normalize_column_name, value)))
        return dict(zip(names, value.values(), strict=True))
    return row


def _read_spreadsheet_rows(path: Path) -> Iterator[list[str]]:
    """Yield the rows of the only visible sheet with URLs, or else of the first visible one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            visible_names = (
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            )
            visible_sheets = (
                workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible_names
            )
            sheets = [sheet for sheet in visible_sheets if sheet.height]
    except CalamineError as error:
        raise UserError(f"{error}. Save it again as .xlsx, without a password.") from None
    url_sheets = [sheet for sheet in sheets if _has_urls(sheet)]
    if len(url_sheets) > 1:
        names = ", ".join(sheet.name for sheet in url_sheets)
        raise UserError(f"several sheets hold URLs ({names}). Save the one to crawl by itself.")
    for sheet in url_sheets or sheets[:1]:
        yield from ([_format_cell(cell) for cell in row] for row in sheet.iter_rows())


def _has_urls(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=_SHEET_SAMPLE_ROW_COUNT)
    return any(is_url_like(_format_cell(cell)) for row in rows for cell in row)


def _format_cell(cell: Any) -> str:
    """Return `cell` as it would read if the sheet were saved as CSV."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
