"""The base class of site parsers, and their result type."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar

from weightcrawl.extract import media
from weightcrawl.extract.parsed_html import LinkRecord
from weightcrawl.parsers.page import Page


@dataclass(slots=True)
class Parsed:
    """The result of `Parser.parse`. A field left as None gets the built-in parser's value."""

    data: Any = None
    follow: Iterable[str | None] | str | None = None  # absolute or relative URLs
    title: str | None = None
    description: str | None = None
    keywords: str | None = None
    language: str | None = None
    text: str | None = None
    links: Sequence[LinkRecord | str] | None = None  # URLs may be relative
    items: Iterable[Any] | None = None  # dicts, or any other kind of item that Scrapy takes
    headline: str | None = None
    author: str | None = None
    published: str | date | None = None  # a string may be written as on the page
    modified: str | date | None = None
    markdown: str | None = None


class Parser:
    """Base class of site parsers. Subclasses set `urls` and usually override `parse`."""

    urls: ClassVar[str | re.Pattern[str]] = ""  # a regular expression, searched for in each URL
    media_types: ClassVar[tuple[str, ...]] = ()  # by default, every textual type
    content: ClassVar[str] = ""  # a CSS selector for the main content of its pages
    exclude: ClassVar[str] = ""  # a CSS selector for elements that are not main content

    def handles(self, url: str, media_type: str) -> bool:
        """Return whether this parser applies to the page of `media_type` at `url`."""
        if self.urls and not re.search(self.urls, url):
            return False
        return media_type in self.media_types if self.media_types else media.is_textual(media_type)

    def parse(self, page: Page) -> Parsed:
        """Return the default field values of `page`, or an empty result if it is not HTML."""
        if not page.is_html:
            return Parsed()
        html = page.html
        metadata = html.metadata
        return Parsed(
            title=metadata.title,
            headline=metadata.headline,
            author=metadata.author,
            published=metadata.published,
            modified=metadata.modified,
            description=metadata.description,
            keywords=metadata.keywords,
            language=html.language,
            text=html.text,
            links=html.links,
        )
