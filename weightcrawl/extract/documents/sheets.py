"""A sparse representation of a worksheet."""

from typing import NamedTuple

MAX_CELL_COUNT = 10_000_000  # cells of a sheet; more would exceed the default memory limit

type Row = dict[int, str]  # the text of each cell that has any, by column index


class Sheet(NamedTuple):
    """A worksheet's `name`, and its non-empty `rows` by row index, in ascending order."""

    name: str
    rows: dict[int, Row]


def count_grid_positions(sheet: Sheet) -> int:
    """Return the size of the range from A1 to the last filled row and column of `sheet`."""
    if not sheet.rows:
        return 0
    return (max(sheet.rows) + 1) * (max(map(max, sheet.rows.values())) + 1)
