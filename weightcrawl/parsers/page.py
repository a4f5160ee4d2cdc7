"""The `Page` class, which is the input of a parser."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from weightcrawl.extract import media
from weightcrawl.extract.charset import Charset, choose_charset
from weightcrawl.extract.documents import Document
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.extract.parsed_html import ParsedHtml
from weightcrawl.urls.canonical import BaseUrl

if TYPE_CHECKING:  # public methods quote these names, or inspect.signature() would fail
    from parsel import Selector, SelectorList

_DEFAULT_OPTIONS = ExtractOptions()


class Page:
    """A fetched or saved document, whose derived values are computed lazily and cached.

    `content_type` is the Content-Type header, and `headers` has lower-case names. Without
    `charset`, the encoding of a textual `body` is detected. `options` controls extraction.
    """

    def __init__(
        self,
        url: str,
        body: bytes,
        content_type: str = "",
        *,
        charset: Charset | None = None,
        options: ExtractOptions = _DEFAULT_OPTIONS,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.url = url
        self.body = body
        self.headers = headers or {}  # by lower-case name
        self.options = options
        self.table = options.table
        disposition = self.headers.get("content-disposition", "")
        self.media_type = media.get_media_type(content_type, url, body, disposition)
        self.is_html = self.media_type in media.HTML_TYPES
        if charset is None and media.is_textual(self.media_type):
            charset = choose_charset(body, content_type, url)
        self.charset = charset
        self.replaced_text: str | None = None

    @cached_property
    def text(self) -> str:
        """The decoded source, or "" for a binary file."""
        return self.charset.decode(self.body) if self.charset else ""

    def replace_text(self, text: str) -> None:
        """Replace the source with `text`, such as rendered HTML, and clear the cached values."""
        self._clear_cached("html", "markdown", "document", "selector")
        self.text = self.replaced_text = text

    def override_selectors(self, *, content: str = "", exclude: str = "") -> None:
        """Override the `content` selector, and add an `exclude` selector, for this page only."""
        excluded = self.options.exclude
        # A repeated call must not append `exclude` again.
        if not f",{excluded}".endswith(f",{exclude}"):
            excluded = ",".join(filter(None, (excluded, exclude)))
        options = replace(self.options, content=content or self.options.content, exclude=excluded)
        if options != self.options:
            self.options = options
            self._clear_cached("html", "markdown")

    def _clear_cached(self, *properties: str) -> None:
        for name in properties:
            self.__dict__.pop(name, None)

    def set_parsed(self, derived: dict[str, Any]) -> None:
        """Cache `derived`: values by property name, which a parser process has computed."""
        self.__dict__.update(derived)

    def json(self) -> Any:
        """Return the source parsed as JSON."""
        return json.loads(self.text)

    def css(self, query: str) -> "SelectorList[Selector]":  # noqa: UP037
        """Return the nodes that match the CSS selector `query`."""
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":  # noqa: UP037
        """Return the results of the XPath `query`, with `variables` bound."""
        return self.selector.xpath(query, **variables)

    @cached_property
    def selector(self) -> "Selector":  # noqa: UP037
        """A parsel selector for the source."""
        from parsel import Selector  # only site parsers need a second tree

        is_xml = self.media_type.endswith("xml") and not self.is_html
        return Selector(self.text, type="xml" if is_xml else "html")

    @property
    def html_source(self) -> str:
        """The source as HTML, with the self-closing tags of XHTML expanded."""
        from weightcrawl.extract.html import convert_xhtml_to_html

        return self.text if self.media_type == media.HTML else convert_xhtml_to_html(self.text)

    @cached_property
    def html(self) -> ParsedHtml:
        """The parse result that the record, link extraction and the rendering decision share."""
        return self._parse_html(self.options)

    @cached_property
    def markdown(self) -> str:
        """The main content of an HTML page as Markdown, even if `options` does not request it."""
        if self.options.needs_markdown:
            return self.html.markdown or ""
        return self._parse_html(replace(self.options, markdown="on")).markdown or ""

    @cached_property
    def document(self) -> Document:
        """The content of a non-HTML file, as read by the built-in readers."""
        from weightcrawl.extract.documents.reader import read_document  # slow to import

        return read_document(self.url, self.media_type, self.body, self.text, self.options)

    def _parse_html(self, options: ExtractOptions) -> ParsedHtml:
        from weightcrawl.extract.html import read_html  # unused if parser processes do all parsing

        return read_html(
            self.html_source, self.url, self.charset.name if self.charset else "", options
        )

    @property
    def base_url(self) -> BaseUrl:
        """The base against which relative URLs are resolved."""
        if self.is_html:
            return self.html.base
        return BaseUrl(self.url, hash_routes=self.options.hash_routes)

    @property
    def is_shell(self) -> bool:
        """Whether this is an HTML page with scripts and almost no text, which needs rendering."""
        return self.is_html and self.html.is_shell
