"""Documents other than HTML: plain text, Markdown, PDF and office files.

Each format is converted to simple HTML, so that text, buckets and Markdown are extracted as for a
web page.
"""

from weightcrawl.extract.documents.document import Document, Unreadable
from weightcrawl.extract.documents.formats import get_readable_extensions, get_readable_types

__all__ = ["Document", "Unreadable", "get_readable_extensions", "get_readable_types"]
