"""Convert a PDF to simple HTML.

A PDF has only positioned glyphs. `lines` reads them, `running_text` removes running headers and
footers, `paragraphs` joins the remaining lines, and `markup` classifies the paragraphs as headings,
list items, code or prose.
"""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from weightcrawl.extract.documents.document import Unreadable
from weightcrawl.extract.documents.pdf.lines import PdfLine, read_lines
from weightcrawl.extract.documents.pdf.markup import Bookmark, PdfLayout
from weightcrawl.extract.documents.pdf.paragraphs import join_lines
from weightcrawl.extract.documents.pdf.running_text import split_running_text
from weightcrawl.extract.documents.properties import DocumentProperties

_MAX_DAMAGED_FRACTION = 0.5  # of the pages; with more, the rest does not represent the file
_ENCRYPTION_ERROR_CODES = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(?:D:)?(\d{8})(?:(\d\d)(\d\d)(\d\d)?(Z|[+-]\d\d(?:'?\d\d)?)?)?")


def convert_to_html(body: bytes) -> tuple[str, DocumentProperties]:
    """Return the HTML and the properties of the PDF in `body`, or raise Unreadable."""
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTION_ERROR_CODES:
            raise Unreadable("locked_document", "the file requires a password") from None
        raise Unreadable("broken_document", str(error)) from None
    with closing(pdf):
        pages, links = _read_pages(pdf)
        lines, running_texts = split_running_text(pages)
        layout = PdfLayout(join_lines(lines), _read_bookmarks(pdf))
        properties = _read_properties(pdf) | {"heading": layout.main_heading}
    return layout.render_html(running_texts, links), DocumentProperties.from_mapping(properties)


def _read_pages(pdf: pypdfium2.PdfDocument) -> tuple[list[list[PdfLine]], list[str]]:
    """Return the lines of each page, and all link URLs. A damaged page has no lines."""
    pages: list[list[PdfLine]] = []
    links: list[str] = []
    damaged_indexes: list[int] = []
    for index in range(len(pdf)):
        try:
            with closing(pdf[index]) as page:
                links += _iter_link_urls(pdf, page)
                pages.append(read_lines(page, index))
        except pypdfium2.PdfiumError:
            damaged_indexes.append(index)
            pages.append([])
    if len(damaged_indexes) > _MAX_DAMAGED_FRACTION * len(pages) or (
        damaged_indexes and not any(pages)
    ):
        raise Unreadable("broken_document", f"page {damaged_indexes[0] + 1} is damaged")
    return pages, links


def _read_properties(pdf: pypdfium2.PdfDocument) -> dict[str, str]:
    def read_value(name: str) -> str:
        return _read_utf16_string(raw.FPDF_GetMetaText, pdf, name.encode())

    properties = {
        name.lower(): read_value(name) for name in ("Title", "Author", "Subject", "Keywords")
    }
    for field_name, name in (("created", "CreationDate"), ("modified", "ModDate")):
        if match := _DATE.match(read_value(name)):
            day, hour, minute, second, zone = match.groups("")
            time = f"T{hour}:{minute}:{second or '00'}{zone}" if hour else ""
            properties[field_name] = day + time.replace("'", "")
    return properties


def _read_bookmarks(pdf: pypdfium2.PdfDocument) -> list[Bookmark]:
    return [
        Bookmark(page, _read_utf16_string(raw.FPDFBookmark_GetTitle, entry), entry.level)
        for entry in pdf.get_toc()
        if (target := entry.get_dest()) and (page := target.get_index()) is not None
    ]


def _read_utf16_string(getter: Callable[..., int], *arguments: object) -> str:
    """Call the PDFium string `getter` with `arguments`, and decode its UTF-16 result.

    pypdfium2's own getters raise on a lone surrogate, which a truncated title may have.
    """
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, buffer, len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "ignore")


def _iter_link_urls(pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, buffer, size)
            yield buffer.value.decode(errors="replace")
