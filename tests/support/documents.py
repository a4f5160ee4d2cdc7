"""Small test documents: generated PDFs, and office files saved by LibreOffice."""

import tarfile
from functools import cache
from pathlib import Path

_FONTS = (
    "/Plain <</Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding>>"
    "/Bold <</Type /Font /Subtype /Type1 /BaseFont /Helvetica-Bold>>"
    "/Code <</Type /Font /Subtype /Type1 /BaseFont /Courier>>"
    "/Song <</Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H"
    " /DescendantFonts [<</Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /DW 1000"
    " /CIDSystemInfo <</Registry (Adobe) /Ordering (GB1) /Supplement 2>>>>]>>"
)


@cache
def read_office_file(name):
    """Return the bytes of the file `name` in tests/data/documents.tar.xz."""
    with tarfile.open(Path(__file__).parents[1] / "data/documents.tar.xz") as archive:
        return archive.extractfile(name).read()


def draw_text(y, *lines, size=10, font="Plain", x=72):
    """Return PDF operators that draw `lines` downwards from (`x`, `y`)."""
    operators = ""
    for index, line in enumerate(lines):
        is_chinese = not line.isascii()
        encoded = line.encode("utf-16-be" if is_chinese else "ascii").hex()
        operators += f"BT /{'Song' if is_chinese else font} {size} Tf"
        operators += f" {x} {y - 1.2 * size * index} Td <{encoded}> Tj ET\n"
    return operators


def build_pdf(*pages, page_entries="", trailer="", objects=(), **properties):
    """Return a PDF with the content streams `pages`. Extra `objects` are numbered from 4."""
    info = "".join(f"/{k} <feff{v.encode('utf-16-be').hex()}>" for k, v in properties.items())
    first = 4 + len(objects)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    parts = [
        "<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842]"
        f" /Resources <</Font <<{_FONTS}>>>>>>",
        f"<<{info}>>",
        *objects,
    ]
    for page in pages:
        parts.append(f"<</Type /Page /Parent 2 0 R /Contents {len(parts) + 2} 0 R {page_entries}>>")
        parts.append(_build_stream(page))
    body, xref_table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for index, part in enumerate(parts, 1):
        xref_table += f"{len(body):010} 00000 n \n"
        body += f"{index} 0 obj\n{part}\nendobj\n"
    size = len(parts) + 1
    return (
        f"{body}xref\n0 {size}\n{xref_table}"
        f"trailer <</Size {size} /Root 1 0 R /Info 3 0 R {trailer}>>\n"
        f"startxref\n{len(body)}\n%%EOF\n"
    ).encode()


def build_locked_pdf():
    """Return a PDF that requires a password."""
    key = "ab" * 32
    encryption = (
        f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}>>> /ID [<00> <00>]"
    )
    return build_pdf(draw_text(700, "Secret"), trailer=encryption)


def build_pdf_bomb():
    """Return a PDF in which each form draws the next one ten times, nine levels deep."""
    form = "/Type /XObject /Subtype /Form /BBox [0 0 9 9] /Resources <</XObject <</F {} 0 R>>>>"
    forms = [_build_stream("/F Do " * 10, form.format(5 + level)) for level in range(9)]
    forms.append(_build_stream("0 0 1 1 re f", form.format(4)))
    return build_pdf("/F Do", page_entries="/Resources <</XObject <</F 4 0 R>>>>", objects=forms)


def _build_stream(content, entries=""):
    return f"<<{entries} /Length {len(content)}>>\nstream\n{content}\nendstream"
