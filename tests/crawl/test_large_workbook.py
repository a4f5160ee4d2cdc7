"""A workbook whose grid is too large for anydoc."""

from tests.support.workbooks import build_ods
from weightcrawl import read_page


def test_workbook_of_600_000_cells_gives_a_record():
    cells = {(row, column): f"{row}x{column}" for row in range(100_000) for column in range(6)}
    record = read_page(build_ods(cells), "http://site.test/a.ods")
    assert record["text"].split() == list(cells.values())
