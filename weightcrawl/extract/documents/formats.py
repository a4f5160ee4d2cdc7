"""The document formats that the installed libraries can read."""

from functools import cache
from importlib.util import find_spec

from weightcrawl.extract import media


@cache
def _get_types_by_extension() -> dict[str, str]:
    """Return the readable media types by file extension."""
    pdf = {"pdf": media.PDF} if find_spec("pypdfium2") else {}
    office = media.OFFICE_TYPES_BY_EXTENSION if find_spec("anydoc") and find_spec("olefile") else {}
    return media.TEXT_TYPES_BY_EXTENSION | pdf | office


def get_readable_types() -> tuple[str, ...]:
    """Return the media types, other than HTML, that can be read."""
    return tuple(dict.fromkeys(_get_types_by_extension().values()))


def get_readable_extensions() -> frozenset[str]:
    """Return the file extensions of the readable types, without the dot."""
    return frozenset(_get_types_by_extension())
