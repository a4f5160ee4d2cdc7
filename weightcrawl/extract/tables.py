"""Classification of tables as data or layout."""

from collections.abc import Iterator

from turbohtml import Element

_MAX_CELL_LENGTH = 1000  # characters; a longer cell indicates a layout table


def get_rows(table: Element) -> list[list[Element]]:
    """Return the cells of each row of `table`, excluding those of nested tables."""
    if table.select_one("table") is None:
        return [row.select("td,th") for row in table.iter_elements("tr")]
    rows = _iter_own_rows(table)
    return [
        [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")] for row in rows
    ]


def _iter_own_rows(parent: Element) -> Iterator[Element]:
    """Yield the rows below `parent` without visiting their cells, which hold the nested tables."""
    for child in parent:
        if type(child) is Element and child.tag == "tr":
            yield child
        elif type(child) is Element and child.tag != "table":
            yield from _iter_own_rows(child)


def is_data_table(table: Element) -> bool:
    """Return True if `table` holds tabular data, and False if it is used for layout."""
    if table.attr("role") in ("presentation", "none") or table.select_one("h1"):
        return False
    if (header := table.select_one("th")) and header.closest("table") == table:
        if any(inner.select_one("table") for inner in table.iter_elements("table")):
            return False
        return bool(table.select_one(":is(td,th)+:is(td,th)")) or not table.select_one("pre,h2,h3")
    if table.select_one("table,h2,form"):
        return False
    cell_lengths = [[len(cell.text.strip()) for cell in row] for row in get_rows(table)]
    filled_counts = [count for row in cell_lengths if (count := len(row) - row.count(0))]
    multi_cell_rows = len(filled_counts) - filled_counts.count(1)
    max_length = max((max(row) for row in cell_lengths if row), default=0)
    return (
        multi_cell_rows > 1
        and 2 * multi_cell_rows >= len(filled_counts)
        and max_length < _MAX_CELL_LENGTH
    )
