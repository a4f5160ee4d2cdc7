"""Pass each fetched page to the trap rules, and send the extra requests that they ask for."""

from collections.abc import Awaitable, Callable, Iterator

from cachetools import LRUCache
from scrapy.crawler import Crawler
from scrapy.http import Response

from weightcrawl.core.config import CrawlConfig
from weightcrawl.frontier.results import Lease
from weightcrawl.parsers.page import Page
from weightcrawl.store.serialization import compute_digest
from weightcrawl.traps.novelty import NoveltyEstimate, NoveltyTracker, is_list_item
from weightcrawl.traps.parameters import ParameterComparer
from weightcrawl.traps.rechecks import PaginationProbe, RefetchSchedule, check_pagination
from weightcrawl.traps.results import Novelty, NoveltyResult, ParameterComparison
from weightcrawl.traps.url_patterns import ParsedUrl, is_host_entry
from weightcrawl.urls.canonical import get_hostname, get_origin
from weightcrawl.worker.page_result import PageResultBuilder
from weightcrawl.worker.probe_client import ProbeClient
from weightcrawl.worker.soft_404_detector import Soft404Detector

# Results of pagination probes that one worker caches, which bounds its memory.
_MAX_CACHED_PROBES = 1000


class TrapProbe:
    """Evaluates each page by the trap rules of `config`, before the spider receives it.

    Extra requests go through the engine of `crawler`, and `parse` reads their responses.
    """

    def __init__(
        self,
        crawler: Crawler,
        config: CrawlConfig,
        parse: Callable[[Response, str], Awaitable[Page]],
    ) -> None:
        self._config = config
        self._client = ProbeClient(crawler, config.policy, parse)
        self._soft_404_detector = Soft404Detector(crawler, self._client)
        # 0 disables trap detection, which a crawl that follows no links does not need.
        self._page_threshold = (
            0 if config.policy.depth == 0 else config.frontier.traps.page_threshold
        )
        self._tracker = NoveltyTracker()
        self._comparer = ParameterComparer()
        self._refetch_schedule = RefetchSchedule(self._page_threshold)
        self._is_finite_by_url: LRUCache[str, bool] = LRUCache(_MAX_CACHED_PROBES)

    async def is_soft_404(
        self, builder: PageResultBuilder, lease: Lease, novelty: NoveltyResult
    ) -> bool:
        """Return True if the page of `builder` is a not-found notice with status 200.

        `novelty` is the result of `evaluate_page` for the same `lease`.
        """
        page = builder.page
        if builder.status != 200 or not page.is_html or self._has_site_parser(page):
            return False
        return await self._soft_404_detector.is_soft_404(page, lease, novelty)

    async def evaluate_page(self, builder: PageResultBuilder, lease: Lease) -> NoveltyResult:
        """Return the trap evidence of the page in `builder`, which was fetched for `lease`."""
        if not self._page_threshold:
            return NoveltyResult()
        page = builder.page
        url = ParsedUrl(lease.url)
        comparisons: tuple[ParameterComparison, ...] = ()
        if url.query or self._comparer.is_tracking(lease.host):
            text = self._get_text(page)
            comparisons = self._comparer.compare_page(url, text, lambda: list(_iter_links(page)))
        if builder.directives.noindex:
            return NoveltyResult(Novelty.NOINDEX, comparisons)
        novelty, new_passages, has_new_dates = self._estimate_novelty(builder, url, lease)
        if not (builder.is_rendered or _has_custom_request(lease)):
            if new_passages and await self._has_only_volatile_text(new_passages, page, url, lease):
                novelty = Novelty.COPY
            may_be_pagination = novelty is not Novelty.NEW and not has_new_dates
            if may_be_pagination and await self._is_pagination_finite(url, lease):
                novelty = Novelty.NEW
        return NoveltyResult(novelty, comparisons)

    def evaluate_failure(self, lease: Lease) -> NoveltyResult:
        """Return the trap evidence of an error response for `lease`.

        A site that requires a parameter may return an error for the URL without it.
        """
        if not (self._page_threshold and self._comparer.is_tracking(lease.host)):
            return NoveltyResult()
        comparisons = self._comparer.compare_page(ParsedUrl(lease.url), text=None, get_links=list)
        return NoveltyResult(comparisons=comparisons)

    def _has_site_parser(self, page: Page) -> bool:
        return self._config.record_builder.find_site_parser(page.url, page.media_type) is not None

    def _get_text(self, page: Page) -> str:
        """Return the text to compare: all of it for a site parser, which may read any part."""
        if page.is_html and not self._has_site_parser(page):
            return f"{_get_title(page)}\n{page.html.main_text}"
        return page.text.replace(",", "\n") or compute_digest(page.body).hex()

    def _estimate_novelty(
        self, builder: PageResultBuilder, url: ParsedUrl, lease: Lease
    ) -> NoveltyEstimate:
        """Return the result of the cheapest conclusive test: body, signature or passages."""
        page = builder.page
        provenance = lease.provenance
        site = get_origin(provenance.seed)
        if not builder.is_rendered and self._tracker.is_repeated_body(site, page.body):
            return NoveltyEstimate(Novelty.COPY, [])
        if page.is_html and self._tracker.has_new_signature(
            site, url, provenance, lambda: page.html.signature
        ):
            return NoveltyEstimate(Novelty.NEW, [])
        # Wildcard hosts link to each other by name, so the names are not new content.
        links = _iter_links(page) if is_host_entry(url, provenance) else ()
        return self._tracker.measure_novelty(
            site,
            url,
            self._get_text(page),
            is_item=lambda: (
                page.is_html and is_list_item(url, provenance.parent, _iter_links(page))
            ),
            ignored_text=" ".join(set(map(get_hostname, links))),
        )

    async def _has_only_volatile_text(
        self, new_passages: list[str], page: Page, url: ParsedUrl, lease: Lease
    ) -> bool:
        """Return True if `page` is due for a refetch, and that has none of `new_passages`."""
        if (countdown := self._refetch_schedule.count_page(url, lease.provenance)) is None:
            return False
        response = await self._client.fetch_url(lease.url, lease)
        if response is None or response.is_not_found or response.page is None:
            return False
        if _get_title(response.page) != _get_title(page):
            return False  # it may be a bot challenge or a rate limit notice
        return countdown.record_refetch(new_passages, self._get_text(response.page))

    async def _is_pagination_finite(self, url: ParsedUrl, lease: Lease) -> bool:
        """Return True if `url` is in a long chain of low-novelty pages that has a last page."""
        check = check_pagination(url, lease.provenance, self._page_threshold)
        if not isinstance(check, PaginationProbe):
            return check
        probe_url = check.url.url
        if (is_finite := self._is_finite_by_url.get(probe_url)) is None:
            if (response := await self._client.fetch_url(probe_url, lease)) is None:
                is_finite = False
            elif response.page:
                is_finite = check.is_last_page(_iter_links(response.page))
            else:
                is_finite = check.is_redirected_away(response.location)
            self._is_finite_by_url[probe_url] = is_finite
        return is_finite


def _has_custom_request(lease: Lease) -> bool:
    """Return True if a default request for the URL of `lease` might get another response."""
    request = lease.request or b""
    return "#" in lease.url or b'"headers"' in request or b'"unstored"' in request


def _get_title(page: Page) -> str:
    return (page.html.head.title or "") if page.is_html else ""


def _iter_links(page: Page) -> Iterator[str]:
    if page.is_html:
        for link in page.html.links:
            yield link["url"]
