"""Read the title, author and dates of an office file."""

import io
import zipfile
import zlib
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import olefile

from weightcrawl.extract import media
from weightcrawl.extract.documents.properties import DocumentProperties

# The metadata parts of Office Open XML and OpenDocument, each with a map from its element names to
# `Properties` fields, where they differ.
_METADATA_PARTS = {
    "docProps/core.xml": {"creator": "author"},
    "meta.xml": {
        "initial-creator": "author",
        "creation-date": "created",
        "date": "modified",
        "keyword": "keywords",
    },
}
_OLE_TEXT_PROPERTIES = {2: "title", 3: "subject", 4: "author", 5: "keywords", 6: "description"}
_OLE_TIME_PROPERTIES = {12: "created", 13: "modified"}
_OLE_CODE_PAGE = 1  # property id
_DEFAULT_CODE_PAGE = 1252
_CODECS_BY_CODE_PAGE = {1200: "utf-16-le", 10000: "mac-roman", 10008: "gbk"}  # others are "cpN"
_CORRUPTION_ERRORS = (OSError, ValueError, LookupError, SyntaxError, zipfile.BadZipFile, zlib.error)


def read_properties(body: bytes) -> DocumentProperties:
    """Return the properties of the office file `body`, or empty ones if they are corrupt."""
    with suppress(*_CORRUPTION_ERRORS):  # corrupt properties must not discard the text
        if body.startswith(media.ZIP_SIGNATURE):
            return DocumentProperties.from_mapping(_read_zip_properties(body))
        if body.startswith(media.OLE_SIGNATURE):
            return DocumentProperties.from_mapping(_read_ole_properties(body))
    return DocumentProperties()


def _read_zip_properties(body: bytes) -> dict[str, str]:
    values_by_name: dict[str, list[str]] = {}
    with zipfile.ZipFile(io.BytesIO(body)) as package:
        for part in _METADATA_PARTS.keys() & package.namelist():
            for element in ElementTree.fromstring(package.read(part)).iter():
                name = element.tag.rpartition("}")[2]
                values_by_name.setdefault(_METADATA_PARTS[part].get(name, name), []).append(
                    element.text or ""
                )
    return {name: ", ".join(values) for name, values in values_by_name.items()}


def _read_ole_properties(body: bytes) -> dict[str, str]:
    with olefile.OleFileIO(io.BytesIO(body)) as file:
        summary: dict[int, Any] = file.getproperties("\x05SummaryInformation", convert_time=True)
    # Stored as a signed integer.
    code_page = summary.get(_OLE_CODE_PAGE, _DEFAULT_CODE_PAGE) & 0xFFFF
    encoding = _CODECS_BY_CODE_PAGE.get(code_page, f"cp{code_page}")
    texts = {
        name: value.decode(encoding, "replace") if isinstance(value, bytes) else str(value)
        for property_id, name in _OLE_TEXT_PROPERTIES.items()
        if (value := summary.get(property_id))
    }
    return texts | {
        name: f"{summary.get(property_id)}Z" for property_id, name in _OLE_TIME_PROPERTIES.items()
    }
