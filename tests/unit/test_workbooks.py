"""Sparse workbooks, and the reader for large ones."""

import io

import openpyxl
import pytest

from tests.support.documents import read_office_file
from tests.support.workbooks import build_ods, build_xls, build_xlsx
from weightcrawl import read_page
from weightcrawl.extract.documents import workbooks

BUILDERS = {"xlsx": build_xlsx, "xls": build_xls, "ods": build_ods}


def read_workbook(body, extension):
    return read_page(body, f"http://site.test/a.{extension}", markdown=True)


@pytest.mark.parametrize(
    ("extension", "position"),
    [
        *((extension, position) for extension in BUILDERS for position in [(99, 9), (65535, 25)]),
        ("xls", (65535, 255)),
        ("xlsx", (1048575, 16383)),
        ("ods", (1048575, 16383)),
    ],
)
def test_empty_rows_and_columns_are_omitted(extension, position):
    body = BUILDERS[extension]({(0, 0): "first", position: "<last>"})
    expected = "| first |  |\n| --- | --- |\n|  | \\<last> |"
    assert read_workbook(body, extension)["markdown"] == expected


@pytest.mark.parametrize("extension", BUILDERS)
def test_large_workbook_reader_agrees_with_anydoc(extension, monkeypatch):
    body = read_office_file(f"prices.{extension}")
    expected = read_workbook(body, extension)
    monkeypatch.setattr(workbooks, "MAX_ANYDOC_POSITIONS", 1)
    monkeypatch.setattr("anydoc.to_document", None)
    assert read_workbook(body, extension) == expected


@pytest.mark.parametrize("last_row", [4, 100])
def test_large_xlsx_omits_hidden_rows_and_columns(last_row, monkeypatch):
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    for row in (1, 2, 3, last_row):
        for column in "ABCD":
            workbook.active[f"{column}{row}"] = f"{column}{row}"
    workbook.active.row_dimensions[2].hidden = True
    workbook.active.column_dimensions.group("B", "C", hidden=True)
    workbook.save(output)
    expected = read_workbook(output.getvalue(), "xlsx")
    assert expected["text"].split() == ["A1", "D1", "A3", "D3", f"A{last_row}", f"D{last_row}"]
    monkeypatch.setattr(workbooks, "MAX_ANYDOC_POSITIONS", 1)
    monkeypatch.setattr("anydoc.to_document", None)
    assert read_workbook(output.getvalue(), "xlsx") == expected
