"""A streaming reader of OpenDocument sheets, which does not expand repeated empty cells."""

from typing import IO
from xml.etree.ElementTree import Element, iterparse

from weightcrawl.extract.documents.document import Unreadable
from weightcrawl.extract.documents.sheets import MAX_CELL_COUNT, Row, Sheet

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_WHITESPACE_TAGS = frozenset(f"{_TEXT}{name}" for name in ("s", "tab", "line-break"))
_VALUE_ATTRIBUTES = tuple(
    f"{_OFFICE}{kind}value" for kind in ("", "string-", "date-", "time-", "boolean-")
)


def read_ods_sheets(content: IO[bytes]) -> list[Sheet]:
    """Return the sheets in `content`, a package's `content.xml`, with each cell as displayed."""
    sheets: list[Sheet] = []
    rows: dict[int, Row] = {}
    row_index = cell_count = 0
    for _, element in iterparse(content):
        if element.tag == f"{_TABLE}table-row":
            repeat_count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            if repeat_count > 0 and (row := _read_row(element)):
                cell_count += repeat_count * len(row)
                _check_cell_count(cell_count)
                rows.update(dict.fromkeys(range(row_index, row_index + repeat_count), row))
            row_index += repeat_count
            element.clear()
        elif element.tag == f"{_TABLE}table":
            sheets.append(Sheet(element.get(f"{_TABLE}name", ""), rows))
            rows, row_index = {}, 0
            element.clear()
    return sheets


def _read_row(element: Element) -> Row:
    row: Row = {}
    column_index = 0
    for cell in element:
        repeat_count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if text := _read_cell(cell):
            _check_cell_count(len(row) + repeat_count)
            row.update(dict.fromkeys(range(column_index, column_index + repeat_count), text))
        column_index += repeat_count
    return row


def _read_cell(cell: Element) -> str:
    text = " ".join(map(_read_paragraph, cell.findall(f"{_TEXT}p"))).strip()
    return text or next(filter(None, map(cell.get, _VALUE_ATTRIBUTES)), "")


def _read_paragraph(element: Element) -> str:
    if element.tag in _WHITESPACE_TAGS:
        return " "
    children = (_read_paragraph(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(children)


def _check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELL_COUNT:
        raise Unreadable("too_big_to_read", f"it has more than {MAX_CELL_COUNT:,} filled cells")
