"""Media type detection. Servers often declare a generic or a wrong type."""

import re

from weightcrawl.urls.canonical import get_path

HTML = "text/html"
TEXT = "text/plain"
MARKDOWN = "text/markdown"
PDF = "application/pdf"
UNKNOWN = "application/octet-stream"
HTML_TYPES = (HTML, "application/xhtml+xml", "application/vnd.wap.xhtml+xml")

SNIFF_BYTES = 1024  # the prefix of a body that type sniffing examines
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
ZIP_SIGNATURE = b"PK\x03\x04"

_DOC = "application/msword"
_XLS = "application/vnd.ms-excel"
_PPT = "application/vnd.ms-powerpoint"
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
_ODT = "application/vnd.oasis.opendocument.text"
_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_ODP = "application/vnd.oasis.opendocument.presentation"
_RTF = "application/rtf"

OFFICE_TYPES_BY_EXTENSION = {
    extension: media_type
    for media_type, extensions in {
        _DOC: "doc wps",
        _XLS: "xls",
        _PPT: "ppt pps",
        _DOCX: "docx docm",
        _XLSX: "xlsx xlsm xlsb",
        _PPTX: "pptx pptm ppsx",
        _ODT: "odt",
        _ODS: "ods",
        _ODP: "odp",
        _RTF: "rtf",
    }.items()
    for extension in extensions.split()
}
OFFICE_TYPES = tuple(dict.fromkeys(OFFICE_TYPES_BY_EXTENSION.values()))
TEXT_TYPES_BY_EXTENSION = {"txt": TEXT, "md": MARKDOWN, "markdown": MARKDOWN}
_TYPES_BY_EXTENSION = (
    {"html": HTML, "htm": HTML, "shtml": HTML, "pdf": PDF}
    | TEXT_TYPES_BY_EXTENSION
    | OFFICE_TYPES_BY_EXTENSION
)

_ALIASES = {
    alias if "/" in alias else f"application/{alias}": media_type
    for media_type, aliases in {
        PDF: "x-pdf acrobat vnd.pdf text/pdf text/x-pdf",
        MARKDOWN: "text/x-markdown",
        _DOC: "doc word ms-word x-msword vnd.ms-word vnd.msword kswps vnd.ms-works",
        _XLS: "xls x-xls excel x-excel msexcel ms-excel x-msexcel",
        _PPT: "ppt x-ppt powerpoint mspowerpoint x-mspowerpoint",
        _DOCX: "vnd.ms-word.document.12 vnd.ms-word.document.macroenabled.12",
        _XLSX: "vnd.ms-excel.sheet.macroenabled.12 vnd.ms-excel.sheet.binary.macroenabled.12",
        _PPTX: "vnd.ms-powerpoint.presentation.macroenabled.12"
        " vnd.openxmlformats-officedocument.presentationml.slideshow",
        _RTF: "x-rtf text/rtf",
        # Generic download types, which do not identify a format.
        UNKNOWN: "binary/octet-stream x-octet-stream octet_stream octetstream unknown binary file"
        " download x-download force-download x-force-download x-msdownload save x-ole-storage"
        " cdfv2 vnd.ms-office multipart/form-data unknown/unknown */*",
    }.items()
    for alias in aliases.split()
}
_ZIP_TYPES = ("application/zip", "application/x-zip-compressed")

# For each container, the name of a part that tells its kinds apart. A workbook comes last, as it
# is often embedded in the others.
_IDENTIFYING_PARTS = {
    OLE_SIGNATURE: {
        _DOC: "WordDocument".encode("utf-16-le"),
        _PPT: "PowerPoint Document".encode("utf-16-le"),
        _XLS: "Workbook".encode("utf-16-le"),
        _DOCX: "EncryptedPackage".encode("utf-16-le"),
    },
    ZIP_SIGNATURE: {
        **{media_type: f"mimetype{media_type}".encode() for media_type in (_ODT, _ODS, _ODP)},
        _DOCX: b"word/document",
        _PPTX: b"ppt/presentation",
        _XLSX: b"xl/workbook",
    },
}
_FIRST_OFFICE_PART = re.compile(
    rb"\[Content_Types]|(?:_rels|docProps|customXml|word|xl|ppt)/|mimetypeapplication/vnd\.oasis"
)
_ZIP_NAME_OFFSET = 30  # bytes; the position of the file name in a ZIP local file header
_MEDIA_TYPE = re.compile(r"""[\s"']*([\w.+*-]+/[\w.+*-]+)""")
_FILENAME_EXTENSION = re.compile(r"""filename\*?\s*=[^;]*\.(\w+)["'\s]*(?:;|$)""", re.IGNORECASE)
_HTML_TAG = re.compile(
    rb"<(?:!doctype html|html|head|body|title|meta|script|table|div|h1|p|br|a)[\s/>]", re.IGNORECASE
)


def get_declared_type(content_type: str, url: str, disposition: str = "") -> str | None:
    """Return the media type that `content_type` declares, or None if sniffing must decide.

    For a generic type, the file extension in `disposition` (Content-Disposition) or `url` is used.
    """
    header_type = _parse_content_type(content_type)
    if header_type not in (None, UNKNOWN, TEXT, *_ZIP_TYPES):
        return header_type
    filename = _FILENAME_EXTENSION.search(disposition)
    extension_type = _TYPES_BY_EXTENSION.get(
        (filename[1] if filename else get_path(url).rpartition(".")[2]).lower()
    )
    if header_type == TEXT:
        return MARKDOWN if extension_type == MARKDOWN else TEXT
    if header_type in _ZIP_TYPES:
        return extension_type if extension_type in OFFICE_TYPES else header_type
    return extension_type


def sniff_type(first_bytes: bytes, content_type: str = "") -> str:
    """Return the probable media type of a body for which `get_declared_type` gave None.

    `first_bytes` is its first `SNIFF_BYTES`, and `content_type` is its header.
    """
    prefix = first_bytes[:SNIFF_BYTES]
    if signature_type := _detect_by_signature(prefix, None):
        return signature_type
    if prefix.startswith(OLE_SIGNATURE):
        return _DOC
    if prefix.startswith(ZIP_SIGNATURE) and _FIRST_OFFICE_PART.match(prefix, _ZIP_NAME_OFFSET):
        return _DOCX
    return _detect_text_type(prefix, is_download=_parse_content_type(content_type) is not None)


def get_media_type(content_type: str, url: str, body: bytes, disposition: str = "") -> str:
    """Return the media type of the complete `body`.

    A file signature overrides what `content_type`, `url` and `disposition` declare.
    """
    declared = get_declared_type(content_type, url, disposition)
    is_office = declared in OFFICE_TYPES
    if not (is_office or declared in (None, HTML, TEXT, PDF)):
        return declared or UNKNOWN
    if signature_type := _detect_by_signature(body, declared):
        return signature_type
    prefix, header_type = body[:SNIFF_BYTES], _parse_content_type(content_type)
    if declared is None:
        return _detect_text_type(prefix, is_download=header_type is not None)
    if is_office and _detect_text_type(prefix, is_download=True) == HTML:
        return HTML  # Word and Excel open HTML, so many sites export that under their names
    return declared


def is_textual(media_type: str) -> bool:
    """Return whether a body of `media_type` is text, and so has a charset."""
    return media_type.startswith("text/") or media_type.endswith(("xml", "json", "javascript"))


def _parse_content_type(content_type: str) -> str | None:
    match = _MEDIA_TYPE.match(content_type.lower())
    return _ALIASES.get(match[1], match[1]) if match else None


def _detect_by_signature(body: bytes, preferred_type: str | None) -> str | None:
    """Return the type that the signature of `body` indicates. `preferred_type` breaks ties."""
    # Scripts that send a file often print a byte order mark or blank lines first.
    if body[:SNIFF_BYTES].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        return PDF
    if body.startswith(b"{\\rtf"):
        return _RTF
    for signature, parts in _IDENTIFYING_PARTS.items():
        if body.startswith(signature):
            candidates = [media_type for media_type, part in parts.items() if part in body]
            return preferred_type if preferred_type in candidates else next(iter(candidates), None)
    return None


def _detect_text_type(prefix: bytes, *, is_download: bool) -> str:
    """Return HTML, TEXT or UNKNOWN for the `prefix` of a body that has no file signature.

    With `is_download`, text counts as data or code (UNKNOWN) unless it has HTML tags.
    """
    if prefix.startswith((b"\xff\xfe", b"\xfe\xff")):
        prefix = prefix.decode("utf-16", "ignore").encode()
    if b"\0" in prefix:
        return UNKNOWN
    if not is_download:
        return HTML if b"<" in prefix else TEXT
    is_markup = prefix.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    return HTML if is_markup and _HTML_TAG.search(prefix) else UNKNOWN
