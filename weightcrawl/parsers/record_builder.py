"""Build a page's record, and the list of URLs to follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from weightcrawl.extract.buckets import BucketTable
from weightcrawl.extract.detail_values import PageDetails, strip_tokens
from weightcrawl.extract.documents import Document, get_readable_types
from weightcrawl.extract.markdown.escaping import sanitize_markdown, text_to_markdown
from weightcrawl.extract.metadata.dates import parse_date
from weightcrawl.extract.metadata.headers import parse_canonical_header, parse_language_header
from weightcrawl.extract.metadata.language import detect_language
from weightcrawl.extract.minhash import compute_signature
from weightcrawl.extract.parsed_html import LinkRecord, ParsedHtml
from weightcrawl.extract.text_spans import TextSpans
from weightcrawl.items import PageItem
from weightcrawl.parsers.base import Parsed, Parser
from weightcrawl.parsers.documents import create_built_in_parsers
from weightcrawl.parsers.page import Page
from weightcrawl.urls.canonical import BaseUrl


@dataclass(frozen=True, slots=True)
class ParseResult:
    """A page's record (`item`), the URLs to `follow`, and the values for change detection."""

    item: PageItem
    follow: list[str]
    items: list[Any]  # a site parser's items, unmodified
    main_text: str  # the text without boilerplate
    signature: bytes  # the MinHash signature of `main_text`
    details: PageDetails


@dataclass(frozen=True)
class RecordBuilder:
    """Selects the parser for each page, and builds a record from its result."""

    site_parsers: Sequence[Parser] = ()
    built_in: Sequence[Parser] = field(default_factory=create_built_in_parsers)

    def find_parser(self, url: str, media_type: str) -> Parser | None:
        """Return the first parser that handles `url` and `media_type`, site parsers first."""
        return self.find_site_parser(url, media_type) or _find_matching_parser(
            self.built_in, url, media_type
        )

    def find_site_parser(self, url: str, media_type: str) -> Parser | None:
        """Return the first site parser that handles `url` and `media_type`, or None."""
        return _find_matching_parser(self.site_parsers, url, media_type)

    def select_parser(self, page: Page) -> Parser | None:
        """Return the parser for `page`, and apply a site parser's selectors to `page`."""
        if site_parser := self.find_site_parser(page.url, page.media_type):
            page.override_selectors(content=site_parser.content, exclude=site_parser.exclude)
        return site_parser or _find_matching_parser(self.built_in, page.url, page.media_type)

    def build_record(self, page: Page) -> ParseResult:
        """Parse `page` and return its record and links.

        Raises Unreadable for a document without text, unless a site parser returned data or items.
        Exceptions from a site parser propagate.
        """
        parsed = self._run_parser(page)
        text = parsed.text or ""
        # The extracted spans and anchors are valid only if the parser left the text unchanged.
        html = page.html if page.is_html and text == page.html.text else None
        is_document = not page.is_html and page.media_type in get_readable_types()
        document = page.document if is_document and text == page.document.text else None
        if document and document.problem and parsed.data is None and parsed.items is None:
            raise document.problem  # no site parser extracted anything either
        source = html or document
        has_default_links = page.is_html and parsed.links is page.html.links
        links = (
            page.html.links
            if has_default_links
            else _resolve_links(parsed.links or (), page.base_url)
        )
        language = parsed.language or _infer_language(page, source, text)
        item = PageItem(
            content_type=page.media_type,
            charset=page.charset.name if page.charset else None,
            charset_source=page.charset.source if page.charset else None,
            language=language,
            canonical=_get_canonical_url(page),
            kind=html.kind if html else "page",
            title=parsed.title or "",
            headline=parsed.headline or None,
            author=parsed.author or None,
            published=_format_iso_date(parsed.published, language),
            modified=_format_iso_date(parsed.modified, language),
            description=parsed.description or "",
            keywords=parsed.keywords or "",
            text=text,
            links=links,
            _runs=source.text_spans if source else TextSpans.from_plain_text(text, page.table),
            _anchors=source.anchors if source else [],
        )
        if self.site_parsers:
            item["data"] = parsed.data
        if page.options.needs_markdown:
            if parsed.markdown is not None:
                item["markdown"] = sanitize_markdown(parsed.markdown)
            elif page.is_html:
                item["markdown"] = page.markdown
            else:
                item["markdown"] = document.markdown if document else text_to_markdown(text)
        followed = links if parsed.follow is None else _resolve_links(parsed.follow, page.base_url)
        follow = [link["url"] for link in followed]
        main_text = source.main_text if source else text
        signature = html.signature if html else compute_signature(main_text)
        # A document has no navigation, and a site parser selects its links, so all are content.
        targets = (
            "" if has_default_links else strip_tokens("\n".join(link["url"] for link in links))
        )
        details = html.details if html else PageDetails(targets)
        return ParseResult(
            item, follow, _validate_items(parsed.items), main_text, signature, details
        )

    def _run_parser(self, page: Page) -> Parsed:
        """Run the parser for `page`, and fill the fields it left as None with the defaults."""
        default_parser = _find_matching_parser(self.built_in, page.url, page.media_type) or Parser()
        site_parser = self.select_parser(page) if self.site_parsers else None
        if site_parser is None or site_parser is default_parser:
            return default_parser.parse(page)
        parsed = site_parser.parse(page)
        if not isinstance(parsed, Parsed):
            raise TypeError(f"{type(site_parser).__name__}.parse must return a weightcrawl.Parsed")
        defaults = default_parser.parse(page)
        for name in Parsed.__slots__:
            if getattr(parsed, name) is None:
                setattr(parsed, name, getattr(defaults, name))
        return parsed


def fill_buckets(item: PageItem, table: BucketTable) -> None:
    """Replace the text spans in `item["_runs"]` with `item["buckets"]`, according to `table`."""
    if (text_spans := item.pop("_runs", None)) is not None:
        meta_texts = item.get("description", ""), item.get("keywords", "")
        item["buckets"] = text_spans.build_buckets(table, item.get("title", ""), meta_texts)


def _infer_language(page: Page, source: ParsedHtml | Document | None, text: str) -> str | None:
    if header_language := parse_language_header(page.headers.get("content-language", "")):
        return header_language
    return source.metadata.detected_language if source else detect_language(text)


def _get_canonical_url(page: Page) -> str | None:
    if page.is_html and (href := page.html.head.canonical_href):
        return page.base_url.resolve_href(href)
    href = parse_canonical_header(page.headers.get("link", ""))
    return (
        BaseUrl(page.url).resolve_href(href) if href else None
    )  # <base> does not apply to headers


def _format_iso_date(value: str | date | None, language: str | None) -> str | None:
    return parse_date(str(value), language or "") if value else None


def _resolve_links(
    links: Iterable[LinkRecord | str | None] | str, base: BaseUrl
) -> list[LinkRecord]:
    """Resolve `links` against `base`, and return each distinct URL with its anchor text."""
    texts: dict[str, str] = {}
    for link in filter(None, [links] if isinstance(links, str) else links):
        href, text = (link, "") if isinstance(link, str) else (link["url"], link.get("text", ""))
        if href and (url := base.resolve_href(href)) and not texts.get(url):
            texts[url] = text or ""
    return [{"url": url, "text": text} for url, text in texts.items()]


def _validate_items(items: Iterable[Any] | None) -> list[Any]:
    """Return `items` as a list. Raises TypeError if one is not a Scrapy item."""
    if items is None:
        return []
    from itemadapter import is_item  # imports Scrapy, which most callers do not need

    item_list = list(items)
    if not all(map(is_item, item_list)):
        raise TypeError("Parsed(items=...) takes a list of dicts, or of other Scrapy items")
    return item_list


def _find_matching_parser(parsers: Sequence[Parser], url: str, media_type: str) -> Parser | None:
    for parser in parsers:
        if parser.handles(url, media_type):
            return parser
    return None
