"""Workbooks whose grid is too large for anydoc, which allocates an object for each position.

Only cells that have a value are kept, so cost does not depend on the distance between them.
"""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from html import escape
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from weightcrawl.extract import media
from weightcrawl.extract.documents.document import Unreadable
from weightcrawl.extract.documents.ods import read_ods_sheets
from weightcrawl.extract.documents.sheets import MAX_CELL_COUNT, Row, Sheet, count_grid_positions
from weightcrawl.extract.documents.xls import compact_xls

MAX_ANYDOC_POSITIONS = 300_000  # grid positions; anydoc needs about 2 kB for each filled one
MAX_DECOMPRESSED_BYTES = 512 << 20  # of a package, which is read into memory

_MAX_PADDING = 8  # grid positions for each value, above which a sheet is written without a grid
# Of a sheet's extent to its compacted size; above it, cells are renumbered.
_MAX_UNCOMPACTED_RATIO = 2
_WORKSHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")
_CELL_REFERENCE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Z]{1,3})(\d{1,7})""")
_EMPTY_CELL = re.compile(rb"<(?:\w+:)?c\s[^<>]*/>")
_CELL = re.compile(_CELL_REFERENCE.pattern + rb"[^<>]*?(?:/>|>.*?</(?:\w+:)?c>)", re.DOTALL)
_IS_HIDDEN = rb"""(?=[^<>]*\shidden=["'](?:1|true)["'])"""
_HIDDEN_ROW = re.compile(
    rb"<(?:\w+:)?row%b[^<>]*?(?:/>|>.*?</(?:\w+:)?row>)" % _IS_HIDDEN, re.DOTALL
)
_HIDDEN_COLUMNS = re.compile(
    rb"""<(?:\w+:)?col%b(?=[^<>]*\smin=["'](\d{1,5}))(?=[^<>]*\smax=["'](\d{1,5}))""" % _IS_HIDDEN
)
_CORRUPTION_ERRORS = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    SyntaxError,
    OSError,
    EOFError,
    struct.error,
)
# Such as a ZIP compression method.
_UNSUPPORTED_FEATURE_ERRORS = (ValueError, LookupError, RuntimeError)


def convert_large_workbook(body: bytes, file_format: str, *, force: bool = False) -> str | None:
    """Return the workbook in `body` as HTML, or None if anydoc should read it.

    `file_format` is anydoc's name for it. With `force`, a workbook of any size is converted.
    """
    try:
        sheets = _read_large_sheets(body, file_format, -1 if force else MAX_ANYDOC_POSITIONS)
    except (*_CORRUPTION_ERRORS, *_UNSUPPORTED_FEATURE_ERRORS):
        return None  # anydoc then reads the file, or reports the corruption
    if sheets is None:
        return None
    return "".join(
        (f"<h2>{escape(sheet.name)}</h2>" if len(sheets) > 1 else "") + _write_table(sheet.rows)
        for sheet in sheets
        if sheet.rows
    )


def _read_large_sheets(body: bytes, file_format: str, threshold: int) -> list[Sheet] | None:
    """Return None if the sheets' grids have no more than `threshold` positions in total."""
    if body.startswith(media.OLE_SIGNATURE):
        compacted, position_count = compact_xls(body)
        return _read_excel_sheets(compacted) if position_count > threshold else None
    with zipfile.ZipFile(io.BytesIO(body)) as package:
        if (size := sum(part.file_size for part in package.infolist())) > MAX_DECOMPRESSED_BYTES:
            detail = f"it decompresses to {size:,} bytes; the maximum is {MAX_DECOMPRESSED_BYTES:,}"
            raise Unreadable("too_big_to_read", detail)
        if file_format == "ods":
            sheets = read_ods_sheets(package.open("content.xml"))
            return sheets if sum(map(count_grid_positions, sheets)) > threshold else None
        compacted, position_count = _compact_xlsx(package)
    return _read_excel_sheets(compacted) if position_count > threshold else None


def _compact_xlsx(package: zipfile.ZipFile) -> tuple[bytes, int]:
    """Return `package` without empty rows and columns, and its former count of grid positions.

    calamine allocates a cell for each position between the first and the last filled one.
    """
    position_count = 0
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as compacted:
        for name in dict.fromkeys(package.namelist()):
            content = package.read(name)
            if _WORKSHEET_PART.fullmatch(name):
                content, sheet_position_count = _compact_worksheet(content)
                position_count += sheet_position_count
            compacted.writestr(name, content)
    return output.getvalue(), position_count


def _compact_worksheet(xml: bytes) -> tuple[bytes, int]:
    """Return `xml` with consecutive row and column numbers, and its former count of positions."""
    filled = _EMPTY_CELL.sub(b"", xml)
    columns, rows = set[bytes](), set[int]()
    for match in _CELL_REFERENCE.finditer(filled):
        columns.add(match[2])
        rows.add(int(match[3]))
    if not rows:
        return _remove_hidden_cells(xml), xml.count(b"</c>")  # references are optional
    if (position_count := len(rows) * len(columns)) > MAX_CELL_COUNT:
        detail = f"a sheet has {position_count:,} cells; the maximum is {MAX_CELL_COUNT:,}"
        raise Unreadable("too_big_to_read", detail)
    ordered_columns = sorted(columns, key=_parse_column_name)
    extent = max(rows) * _parse_column_name(ordered_columns[-1])
    if extent <= _MAX_UNCOMPACTED_RATIO * position_count:
        return _remove_hidden_cells(xml), extent
    names = {name: _format_column_name(number) for number, name in enumerate(ordered_columns, 1)}
    numbers = {row: b"%d" % number for number, row in enumerate(sorted(rows), 1)}
    visible = _remove_hidden_cells(filled)
    return _CELL_REFERENCE.sub(lambda m: m[1] + names[m[2]] + numbers[int(m[3])], visible), extent


def _remove_hidden_cells(xml: bytes) -> bytes:
    """Return the worksheet `xml` without its hidden rows and columns, which calamine reads."""
    if b"hidden=" not in xml:
        return xml
    xml = _HIDDEN_ROW.sub(b"", xml)
    hidden_columns = {
        _format_column_name(number)
        for first, last in _HIDDEN_COLUMNS.findall(xml)
        for number in range(max(int(first), 1), int(last) + 1)
    }
    if not hidden_columns:
        return xml
    return _CELL.sub(lambda cell: b"" if cell[2] in hidden_columns else cell[0], xml)


def _parse_column_name(name: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(name[::-1]))


def _format_column_name(number: int) -> bytes:
    prefix, letter = divmod(number - 1, 26)
    return (_format_column_name(prefix) if prefix else b"") + bytes([ord("A") + letter])


def _read_excel_sheets(body: bytes) -> list[Sheet]:
    with CalamineWorkbook.from_filelike(io.BytesIO(body)) as workbook:
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        return [
            Sheet(sheet.name, dict(_iter_filled_rows(sheet.iter_rows())))
            for sheet in sheets
            if sheet.height
        ]


def _iter_filled_rows(rows: Iterator[list[Any]]) -> Iterator[tuple[int, Row]]:
    for row_index, values in enumerate(rows):
        if values.count("") < len(values):
            cells = enumerate(values)
            yield row_index, {index: _format_value(value) for index, value in cells if value != ""}


def _format_value(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"  # Excel's precision
    return str(value)


def _write_table(rows: dict[int, Row]) -> str:
    columns = sorted({index for row in rows.values() for index in row})
    if len(columns) * len(rows) > _MAX_PADDING * sum(map(len, rows.values())):
        return "".join(f"<p>{escape(' '.join(row.values()))}</p>" for row in rows.values())
    lines = (
        "".join(f"{'<td>' if number else '<th>'}{escape(row.get(index, ''))}" for index in columns)
        for number, row in enumerate(rows.values())
    )
    return f"<table><tr>{'<tr>'.join(lines)}</table>"
