"""Run the soft 404 rules of `traps/` on a page, with the requests and queries that they need."""

import asyncio
from functools import partial

from cachetools import LRUCache
from scrapy.crawler import Crawler

from weightcrawl.frontier.results import Lease
from weightcrawl.parsers.page import Page
from weightcrawl.store.database import Database
from weightcrawl.store.probes import find_neighbor_urls, is_gone_as_soft_404, load_stored_record
from weightcrawl.traps.results import NoveltyResult
from weightcrawl.traps.soft_404 import Soft404Candidate
from weightcrawl.traps.soft_404_experiment import ProbeResult, Soft404Experiment
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.worker.context import get_context
from weightcrawl.worker.probe_client import ProbeClient

# Probe and control responses that one worker caches. Each keeps its main text, not its body.
_CACHE_SIZE = 1000


class Soft404Detector:
    """Tests candidate pages with requests through `client`, and the database of `crawler`."""

    def __init__(self, crawler: Crawler, client: ProbeClient) -> None:
        self._crawler = crawler
        self._client = client
        self._tasks: LRUCache[str, asyncio.Task[ProbeResult | None]] = LRUCache(_CACHE_SIZE)

    async def is_soft_404(self, page: Page, lease: Lease, novelty: NoveltyResult) -> bool:
        """Return True if the HTML `page` of `lease` is a soft 404. Without evidence it is not.

        A page with low `novelty` and recursive links is tested even if it has no notice.
        """
        html = page.html
        # The link texts are left out until the page is known to be a candidate.
        candidate = Soft404Candidate(ParsedUrl(page.url), html.head.title or "", html.main_text)
        is_notice = candidate.has_hint and candidate.is_notice
        is_recursive = novelty.is_low_novelty and candidate.is_recursive(
            lease.provenance.parent or lease.url, [link["url"] for link in html.links]
        )
        if not (is_notice or is_recursive) or page.is_shell:
            return False
        context = get_context(self._crawler)
        assert context is not None
        candidate = _build_candidate(page)
        if (
            is_notice
            and candidate.is_bare_notice
            and _has_replaced_page(context.db, candidate, lease)
        ):
            return True
        if "#" in lease.url:  # a probe cannot differ in a fragment
            return False
        experiment = Soft404Experiment(
            candidate,
            lease.url,
            fetch_cached=partial(self._fetch_cached, lease),
            fetch_uncached=partial(self._fetch_uncached, lease),
            find_known_urls=partial(_find_known_urls, context.db, lease),
        )
        if is_recursive and await experiment.is_catch_all():
            return True
        return is_notice and await experiment.is_confirmed()

    async def _fetch_cached(self, lease: Lease, url: str) -> ProbeResult | None:
        """Fetch `url` once for all concurrent and later callers. A failure is not cached."""
        if (task := self._tasks.get(url)) is None:
            task = self._tasks[url] = asyncio.create_task(self._fetch_uncached(lease, url))
        if (result := await asyncio.shield(task)) is None:
            self._tasks.pop(url, None)
        return result

    async def _fetch_uncached(self, lease: Lease, url: str) -> ProbeResult | None:
        if (response := await self._client.fetch_url(url, lease)) is None:
            return None
        page = response.page
        candidate = _build_candidate(page) if page and page.is_html else None
        return ProbeResult(response.status, candidate, response.location)


def _has_replaced_page(db: Database, candidate: Soft404Candidate, lease: Lease) -> bool:
    """Return True if `candidate` has replaced a stored page, in this run or an earlier one."""
    if (record := load_stored_record(db, lease.id)) is None:
        return is_gone_as_soft_404(db, lease.id)
    return candidate.has_replaced_record(record)


def _find_known_urls(db: Database, lease: Lease) -> list[str]:
    """Return the parent and the neighbors of the URL of `lease`."""
    parent_url = lease.provenance.parent
    urls = find_neighbor_urls(db, lease.url)
    return list(dict.fromkeys([parent_url, *urls] if parent_url else urls))


def _build_candidate(page: Page) -> Soft404Candidate:
    html = page.html
    link_texts = tuple(link["text"] for link in html.links)
    return Soft404Candidate(ParsedUrl(page.url), html.head.title or "", html.main_text, link_texts)
