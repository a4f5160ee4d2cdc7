"""Parse and render a document response, ahead of the spider's callbacks."""

import time

from scrapy.crawler import Crawler
from scrapy.http import Response

from weightcrawl.core.arguments import RenderMode
from weightcrawl.core.config import CrawlConfig
from weightcrawl.download.user_agent import ProductTokens
from weightcrawl.extract.directives import Directives, read_directives
from weightcrawl.frontier.results import Skipped, Validators
from weightcrawl.parsers.page import Page
from weightcrawl.render.browser import Browser
from weightcrawl.scrapy_utils.charset import get_charset
from weightcrawl.scrapy_utils.headers import get_header, get_validator, parse_http_date
from weightcrawl.scrapy_utils.meta_keys import ANY_TYPE, MIRROR_FILE, UNUSED_TYPE
from weightcrawl.urls.canonical import has_hash_route
from weightcrawl.worker.page_result import PageResultBuilder
from weightcrawl.worker.parser_pool import ParserPool
from weightcrawl.worker.visit import Visit

# The response headers that extraction reads.
_PAGE_HEADERS = ("link", "content-language", "refresh", "content-disposition")
# A page without links whose Last-Modified is more recent than this may be a maintenance notice.
_RECENT_MODIFICATION_SECONDS = 7 * 24 * 3600


class PageLoader:
    """Parses pages in `parser_pool`, and renders them in a browser if `config` requires it."""

    def __init__(self, crawler: Crawler, config: CrawlConfig, parser_pool: ParserPool) -> None:
        self._config = config
        self._parser_pool = parser_pool
        self._obeys_robots = crawler.settings.getbool("ROBOTSTXT_OBEY")
        self._product_tokens = ProductTokens(crawler.settings)
        may_render = config.arguments.render is not RenderMode.NEVER
        self._browser = Browser(crawler, config.policy) if may_render else None

    async def load_page(self, response: Response, visit: Visit) -> PageResultBuilder | Skipped:
        """Return the result builder for the `response` of `visit`, or Skipped for an unused type.

        Raise Unreadable, RenderError or RequestPostponed.
        """
        if unused_type := response.meta.get(UNUSED_TYPE):
            return Skipped("unused_type", unused_type)
        page = build_page(response, visit.lease.url, self._config)
        is_rendered = False
        if self._config.record_builder.select_parser(page):
            if self._browser is None or not self._is_always_rendered(page):
                await self._parser_pool.parse_page(page, visit.release_host)
            if self._browser and (self._is_always_rendered(page) or page.is_shell):
                page.replace_text(await self._browser.render_page(page, visit.lease.provenance))
                await self._parser_pool.parse_page(page, visit.release_host)
                is_rendered = True
        elif not (MIRROR_FILE in response.meta or ANY_TYPE in response.meta):
            return Skipped("unused_type", page.media_type)
        # Content that scripts load can change while the server still responds with 304.
        validators = Validators() if is_rendered else _extract_validators(response, page)
        directives = self.get_directives(response, page)
        extraction_hash = self._config.frontier.extraction_hash
        return PageResultBuilder(
            page, response.status, validators, directives, extraction_hash, is_rendered
        )

    async def parse_probe_response(self, response: Response, url: str) -> Page:
        """Return the parsed page of `response`, which was fetched from `url` only to compare it."""
        page = build_page(response, url, self._config)
        await self._parser_pool.parse_page(page, lambda: None)
        return page

    def get_directives(self, response: Response, page: Page | None = None) -> Directives:
        """Return the robots directives in the headers of `response` and the meta tags of `page`."""
        if not self._obeys_robots:
            return Directives()
        values = [value.decode("latin-1") for value in response.headers.getlist(b"X-Robots-Tag")]
        assert response.request is not None
        tokens = self._product_tokens.get_tokens(response.request.headers)
        if page is not None and page.is_html:
            meta_tags = page.html.head.meta_by_name
            values += [value for name in ("robots", *tokens) for value in meta_tags.get(name, ())]
        return read_directives(values, tokens) if values else Directives()

    def _is_always_rendered(self, page: Page) -> bool:
        is_forced = self._config.arguments.render is RenderMode.ALWAYS or has_hash_route(page.url)
        return page.is_html and is_forced


def build_page(response: Response, url: str, config: CrawlConfig) -> Page:
    """Return `response` as the unparsed Page at `url`, with the extraction options of `config`."""
    headers = {
        name: b", ".join(values).decode("latin-1")
        for name in _PAGE_HEADERS
        if (values := response.headers.getlist(name))
    }
    return Page(
        url,
        response.body,
        get_header(response, b"Content-Type"),
        charset=get_charset(response),
        options=config.options,
        headers=headers,
    )


def _extract_validators(response: Response, page: Page) -> Validators:
    """Return the ETag and Last-Modified that are safe to send in a conditional request."""
    etag = get_validator(response, b"ETag")
    last_modified = get_validator(response, b"Last-Modified")
    # A maintenance notice is newer than the page that it replaces, so with its date the server
    # would respond with 304 after the page is restored.
    may_be_notice = not etag and page.is_html and not page.html.links
    if may_be_notice:
        modified_at = parse_http_date(last_modified or "") or 0
        if modified_at > time.time() - _RECENT_MODIFICATION_SECONDS:
            last_modified = None
    return Validators(etag, last_modified)
