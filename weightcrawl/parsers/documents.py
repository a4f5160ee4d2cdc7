"""The built-in parsers."""

from weightcrawl.extract import media
from weightcrawl.extract.documents import get_readable_types
from weightcrawl.parsers.base import Parsed, Parser
from weightcrawl.parsers.page import Page


class HtmlParser(Parser):
    """Parses HTML and XHTML pages."""

    media_types = media.HTML_TYPES


class DocumentParser(Parser):
    """Parses plain text, Markdown, and the formats that the installed extras support."""

    def handles(self, url: str, media_type: str) -> bool:
        """Return whether `media_type` is a readable document type, for any `url`."""
        return media_type in get_readable_types()

    def parse(self, page: Page) -> Parsed:
        """Return the field values of the document in `page`."""
        document = page.document
        metadata = document.metadata
        return Parsed(
            title=metadata.title,
            description=metadata.description,
            keywords=metadata.keywords,
            text=document.text,
            links=document.links,
            headline=metadata.headline,
            author=metadata.author,
            published=metadata.published,
            modified=metadata.modified,
        )


def create_built_in_parsers() -> list[Parser]:
    """Return a new instance of each built-in parser."""
    return [HtmlParser(), DocumentParser()]
