"""Remove the empty rows of an Excel 97-2003 workbook, for which calamine would allocate cells."""

import io
import struct
from collections.abc import Iterator

import olefile

_STREAM_NAMES = ("Workbook", "Book")
_EOF = 0x0A
# Formula, MulRk, RString, LabelSst, Number, Label, BoolErr and RK begin with a row and a column.
_CELL_RECORDS = frozenset((0x06, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E))
_MUL_RK = 0xBD  # several cells; it ends with the last one's column
_PAIR = struct.Struct("<HH")
_INDEX = struct.Struct("<H")


def compact_xls(body: bytes) -> tuple[bytes, int]:
    """Return `body` with consecutive row indexes, and its former count of grid positions."""
    output = io.BytesIO(body)
    with olefile.OleFileIO(output, write_mode=True) as file:
        name = next(filter(file.exists, _STREAM_NAMES), _STREAM_NAMES[0])
        stream = bytearray(file.openstream(name).read())
        position_count = 0
        for cells in _iter_sheet_cells(stream):
            rows = sorted({row for _, row, _ in cells})
            position_count += (rows[-1] + 1) * (max(column for _, _, column in cells) + 1)
            new_indexes = {row: index for index, row in enumerate(rows)}
            for offset, row, _ in cells:
                _INDEX.pack_into(stream, offset, new_indexes[row])
        file.write_stream(name, bytes(stream))
        return output.getvalue(), position_count


def _iter_sheet_cells(stream: bytearray) -> Iterator[list[tuple[int, int, int]]]:
    """Yield the payload offset, row index and last column index of each sheet's cell records."""
    offset, cells = 0, list[tuple[int, int, int]]()
    while offset + _PAIR.size <= len(stream):
        record_type, size = _PAIR.unpack_from(stream, offset)
        start = offset + _PAIR.size
        offset = start + size
        if record_type in _CELL_RECORDS:
            row, column = _PAIR.unpack_from(stream, start)
            if record_type == _MUL_RK:
                (column,) = _INDEX.unpack_from(stream, offset - _INDEX.size)
            cells.append((start, row, column))
        elif record_type == _EOF and cells:
            yield cells
            cells = []
