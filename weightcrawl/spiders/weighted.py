"""The spider: one parse of each page gives its record and the links to follow."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.spiders import CrawlSpider, Rule

from weightcrawl import feeds
from weightcrawl.core.arguments import Arguments
from weightcrawl.core.auth import AuthConfig
from weightcrawl.core.components import install_crawl
from weightcrawl.core.config import make_config
from weightcrawl.core.job import SpiderTraits
from weightcrawl.exceptions import UserError
from weightcrawl.extract.documents import Unreadable
from weightcrawl.frontier.results import Failed, Skipped
from weightcrawl.items import PageItem
from weightcrawl.linkextractors import PageLinkExtractor
from weightcrawl.parsers.loading import describe_error, get_source_file
from weightcrawl.parsers.page import Page
from weightcrawl.scrapy_utils.meta_keys import MIRROR_FILE, SEED
from weightcrawl.urls.canonical import parse_seed
from weightcrawl.worker.callback_router import CallbackRouter
from weightcrawl.worker.context import CrawlContext
from weightcrawl.worker.page_loader import build_page
from weightcrawl.worker.parser_pool import ParserPool
from weightcrawl.worker.visit import get_visit


class WeightedSpider(CrawlSpider):
    """Crawls breadth-first from its seeds, and makes a record of each page.

    A subclass may have `rules`, `allowed_domains`, `start_urls` or `start()`, callbacks and
    arguments of its own, as any CrawlSpider may.
    """

    name = "weighted"
    rules: Sequence[Rule] = (Rule(PageLinkExtractor(), callback="parse_page", follow=True),)  # type: ignore[arg-type]

    crawl_context: CrawlContext  # set by `from_crawler`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Parse the spider arguments in `kwargs`. Raise UserError for an invalid one.

        In a subclass, an unknown argument becomes an attribute, as in any Scrapy spider.
        """
        crawl_names = kwargs.keys() if type(self) is WeightedSpider else Arguments.get_names()
        attributes = {name: value for name, value in kwargs.items() if name not in crawl_names}
        super().__init__(*args, **attributes)
        self.arguments = Arguments.parse(
            {name: value for name, value in kwargs.items() if name in crawl_names}
        )
        self._has_scope_argument = bool(kwargs.get("scope"))
        self.callback_router = CallbackRouter(
            self,
            (self.parse_page, self.parse),
            has_own_rules=self.rules is not WeightedSpider.rules,
        )

    @classmethod
    def handles_request(cls, request: Request) -> bool:
        """Return False for any `request`, so that `scrapy shell` and `fetch` start no crawl."""
        return False

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Create the spider from `args` and `kwargs`, configure `crawler`, and open the context.

        An invalid argument or setting raises UserError before the database is accessed.
        """
        is_on_scrapyd = kwargs.pop("_job", None) is not None
        run_id = kwargs.pop("_run", None)  # the primary worker passes it to secondary workers
        spider = super().from_crawler(crawler, *args, **kwargs)
        has_own_start = spider.start_urls or cls.start is not WeightedSpider.start
        if not (spider.arguments.has_seeds or has_own_start):
            raise UserError("No start URL. Pass -a seed=https://example.org/ or -a seeds=urls.txt.")
        install_crawl(crawler.settings)
        feeds.install_feeds(crawler.settings)
        traits = spider._build_traits(kwargs, is_on_scrapyd=is_on_scrapyd)
        config = make_config(spider.arguments, crawler.settings, traits)
        spider.crawl_context = CrawlContext(config, ParserPool(crawler, config), kwargs, run_id)
        spider.crawl_context.open()
        spider.crawl_context.close_after_engine(crawler)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """Yield a request for each `seed` argument, and for each of `start_urls`."""
        for seed in self.crawl_context.seeds if self.arguments.seed else ():
            if seed.url:
                yield Request(seed.url, dont_filter=True, meta={SEED: seed, "verbatim_url": True})
        async for request in super().start():
            yield request

    def parse_start_url(self, response: Response, **kwargs: Any) -> Any:
        """Return the output of `parse_page` for the `response` of a seed."""
        return self.parse_page(response)

    def parse(self, response: Response, **kwargs: Any) -> Any:
        """Return the output of `parse_page` for `response`, and the requests of the rules."""
        return self.parse_with_rules(response, self.parse_page, kwargs)

    async def parse_page(self, response: Response) -> list[Any]:
        """Return the record of `response`, its site parser's items and, unless HTML, its links."""
        config = self.crawl_context.config
        visit = get_visit(response)
        if visit is None or (page_builder := visit.page_builder) is None:
            # The response was downloaded outside the frontier.
            result = config.record_builder.build_record(build_page(response, response.url, config))
            return [PageItem(url=response.url, status=response.status) | result.item]
        page = page_builder.page
        try:
            result = config.record_builder.build_record(page)
        except Unreadable as error:
            visit.set_outcome(Failed(error.reason, error.detail))
            return []
        except Exception as error:  # raised by a site parser
            visit.set_outcome(self._report_parser_error(error, page))
            return []
        page_builder.set_parse_result(result)
        requests = []
        # CrawlSpider applies its rules only to HTML, but a parser may find links in JSON too.
        if not isinstance(response, HtmlResponse):
            new_urls = visit.filter_new_links(result.follow)
            requests = self.callback_router.build_link_requests(new_urls)
        if page_builder.directives.noindex:
            page_builder.omit_record(Skipped("noindex", removes_page=True))
            return requests
        if not config.policy.is_kept(page.url):
            page_builder.omit_record(Skipped("not_kept"))
            return requests
        provenance = visit.lease.provenance
        record = PageItem(url=page.url, depth=provenance.depth, parent=provenance.parent)
        record |= {"fetched_at": visit.fetched_at, "status": response.status}
        record |= result.item
        if self.arguments.mirror:
            record["file"] = response.meta.get(MIRROR_FILE)
        return [record, *result.items, *requests]

    def _report_parser_error(self, error: Exception, page: Page) -> Failed:
        """Log the `error` that the parser of `page` raised, and return the page's outcome."""
        parser = self.crawl_context.config.record_builder.find_parser(page.url, page.media_type)
        detail = describe_error(error, get_source_file(parser) if parser else "")
        self.logger.warning("Cannot parse %s: %s", page.url, detail)
        return Failed("parser_error", detail)

    def _build_traits(self, kwargs: Mapping[str, Any], *, is_on_scrapyd: bool) -> SpiderTraits:
        """Describe this spider, created with `kwargs`, for the crawl's configuration."""
        classes = type(self).__mro__
        crawl_names = Arguments.get_names()
        domains = tuple(filter(None, getattr(self, "allowed_domains", None) or ()))
        return SpiderTraits(
            name=self.name,
            classes=classes[: classes.index(WeightedSpider)],
            own_arguments={name: kwargs[name] for name in kwargs if name not in crawl_names},
            allowed_domains=domains,
            has_own_scope=bool(domains) and not self._has_scope_argument,
            auth=AuthConfig.from_settings(
                self.arguments, self.crawler.settings, has_seed_login=self._has_seed_login()
            ),
            is_on_scrapyd=is_on_scrapyd,
        )

    def _has_seed_login(self) -> bool:
        """Return True if a `seed` argument or one of `start_urls` contains credentials."""
        parsed_seeds = filter(None, map(parse_seed, (*self.arguments.seed, *self.start_urls)))
        return any(login for _, login in parsed_seeds)
