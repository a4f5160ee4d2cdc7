"""The service that parser processes run. Its arguments and results are picklable."""

from dataclasses import replace

from weightcrawl.extract.charset import Charset
from weightcrawl.extract.documents import Document, Unreadable
from weightcrawl.extract.media import HTML
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.extract.parsed_html import ParsedHtml
from weightcrawl.parsers.page import Page

ContentSelectors = tuple[str, str]  # the `content` and `exclude` of a page's options


class ParserService:
    """Parses pages with `options` on behalf of the crawl process, which calls it by RPC."""

    def __init__(self, options: ExtractOptions) -> None:
        self._options_by_selectors = {(options.content, options.exclude): options}
        self._default_options = options
        # Import and warm up the HTML parser while the crawl is still starting.
        _ = Page("http://localhost/", b"<title>.</title><h1>.</h1><p>.", HTML, options=options).html

    def parse_source(
        self,
        url: str,
        source: bytes | str,
        media_type: str,
        charset: Charset | None,
        selectors: ContentSelectors,
    ) -> ParsedHtml | Document | Unreadable:
        """Parse the page of `media_type` at `url`. A failure is returned as Unreadable.

        `source` is the body, encoded in `charset`, or the text that replaced it. `selectors`
        overrides `content` and `exclude` in the options.
        """
        if selectors not in self._options_by_selectors:
            content, exclude = selectors
            self._options_by_selectors[selectors] = replace(
                self._default_options, content=content, exclude=exclude
            )
        body = source if isinstance(source, bytes) else b""
        options = self._options_by_selectors[selectors]
        page = Page(url, body, media_type, charset=charset, options=options)
        if isinstance(source, str):
            page.replace_text(source)
        try:
            result = page.html if page.is_html else page.document
            if result.text:
                result.text_spans.assign_buckets(options.table)
        except MemoryError:
            return Unreadable("too_big_to_read", "-s WEIGHTCRAWL_READ_MEMORY_MB= allows more")
        except Exception as error:
            return Unreadable("parser_error", f"{type(error).__name__}: {error}")
        return result
