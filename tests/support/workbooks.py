"""Minimal workbooks. `cells` maps a zero-based (row index, column index) to a text, in order."""

import io
import struct
import zipfile
from html import escape
from itertools import groupby

import openpyxl

_SECTOR_BYTES = 512
# Special sector ids of an OLE compound file.
_FREE = -1
_END_OF_CHAIN = -2
_FAT_SECTOR = -3


def build_xlsx(cells):
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    for (row_index, column_index), text in cells.items():
        workbook.active.cell(row_index + 1, column_index + 1, text)
    workbook.save(output)
    return output.getvalue()


def build_ods(cells):
    xml, next_row = [], 0
    for row_index, positions in groupby(cells, key=lambda position: position[0]):
        if gap := row_index - next_row:
            xml.append(f'<t:table-row t:number-rows-repeated="{gap}"><t:table-cell/></t:table-row>')
        xml.append("<t:table-row>")
        next_row, next_column = row_index + 1, 0
        for position in positions:
            if gap := position[1] - next_column:
                xml.append(f'<t:table-cell t:number-columns-repeated="{gap}"/>')
            xml.append(f"<t:table-cell><x:p>{escape(cells[position])}</x:p></t:table-cell>")
            next_column = position[1] + 1
        xml.append("</t:table-row>")
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in (("o", "office"), ("t", "table"), ("x", "text"))
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr(
            "content.xml",
            f'<o:document-content {namespaces}><o:body><o:spreadsheet><t:table t:name="S">'
            f"{''.join(xml)}</t:table></o:spreadsheet></o:body></o:document-content>",
        )
    return output.getvalue()


def build_xls(cells):
    """BIFF8: the workbook's BOF, BOUNDSHEET and EOF records, then the sheet's LABEL records."""

    def pack_record(number, payload=b""):
        return struct.pack("<HH", number, len(payload)) + payload

    def pack_globals(sheet_offset):
        sheet = pack_record(0x85, struct.pack("<IHBB", sheet_offset, 0, 1, 0) + b"S")
        return pack_record(0x809, struct.pack("<HH12x", 0x600, 5)) + sheet + pack_record(0xA)

    labels = (
        pack_record(0x204, struct.pack("<4HB", *position, 0, len(text), 0) + text.encode())
        for position, text in cells.items()
    )
    sheet = pack_record(0x809, struct.pack("<HH12x", 0x600, 0x10)) + b"".join(labels)
    return _build_compound_file(pack_globals(len(pack_globals(0))) + sheet + pack_record(0xA))


def _build_compound_file(stream):
    """The sectors are the stream's, then one of the directory, then those of the FAT."""
    stream_count = max(8, -(-len(stream) // _SECTOR_BYTES))  # a shorter one needs a mini stream
    fat_count = (stream_count + 1) // 127 + 1
    fat = [*range(1, stream_count), _END_OF_CHAIN, _END_OF_CHAIN, *[_FAT_SECTOR] * fat_count]

    def pack_entry(name, kind, child, start, size):
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _FREE, _FREE, child)
        return struct.pack("<64sHBB3i36xiQ", *fields, start, size)

    def pack_integers(values, size):
        return struct.pack(f"<{len(values)}i", *values).ljust(size, b"\xff")

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<8i", fat_count, stream_count, 0, 4096, -2, 0, -2, 0)
    header += pack_integers(range(stream_count + 1, stream_count + 1 + fat_count), 436)
    directory = pack_entry("Root Entry", 5, 1, _END_OF_CHAIN, 0)
    directory += pack_entry("Workbook", 2, _FREE, 0, stream_count * _SECTOR_BYTES)
    return (
        header
        + stream.ljust(stream_count * _SECTOR_BYTES, b"\0")
        + directory.ljust(_SECTOR_BYTES, b"\0")
        + pack_integers(fat, fat_count * _SECTOR_BYTES)
    )
