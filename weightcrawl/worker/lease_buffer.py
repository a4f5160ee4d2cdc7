"""Keep a buffer of leased URLs filled from the frontier, and commit the results of their visits."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from scrapy.crawler import Crawler

from weightcrawl.frontier.discovery import DiscoveredUrl
from weightcrawl.frontier.heartbeat import Heartbeat
from weightcrawl.frontier.results import FetchResult
from weightcrawl.frontier.seen_links import SeenLinks
from weightcrawl.processes.cores import count_usable_cores
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, has_failed
from weightcrawl.store.seeds import Seed
from weightcrawl.worker.context import CrawlContext
from weightcrawl.worker.flush_timer import FlushTimer
from weightcrawl.worker.visit import Visit

# Open visits if CONCURRENT_REQUESTS is 0, which is unlimited in Scrapy.
_DEFAULT_CAPACITY = 1024
# The target backlog, which keeps the parser processes busy, is _BACKLOG_PAGES_PER_CORE for each
# of up to _MAX_BACKLOG_CORES cores.
_BACKLOG_PAGES_PER_CORE = 8
_MAX_BACKLOG_CORES = 8
# Above this multiple of the target backlog, a page keeps its host's slot. This bounds the pages
# queued behind a slow pipeline or browser, which must be fetched again after a kill.
_MAX_BACKLOG_FACTOR = 4
# Rows of a seed list per transaction. It bounds memory, and lets the crawl start early.
_SEED_BATCH_SIZE = 1000


class LeaseBuffer:
    """Leases URLs as visits, and commits their results. One task makes all its frontier calls."""

    def __init__(
        self, crawler: Crawler, context: CrawlContext, on_change: Callable[[], None]
    ) -> None:
        """Serve `crawler` from the frontier of `context`.

        `on_change` is called when `pending_visits` has grown, or the run has finished.
        """
        settings = crawler.settings
        arguments = context.config.arguments
        self._crawler = crawler
        self._context = context
        self._frontier = context.frontier
        self._on_change = on_change
        self._capacity = settings.getint("CONCURRENT_REQUESTS") or _DEFAULT_CAPACITY
        self._download_delay = 0 if arguments.replay else settings.getfloat("DOWNLOAD_DELAY")
        core_count = min(count_usable_cores(), _MAX_BACKLOG_CORES)
        self._target_backlog = _BACKLOG_PAGES_PER_CORE * core_count

        self.seen_links = SeenLinks()
        self.follows_links = arguments.reports_links
        self.is_run_finished = False
        self.pending_visits: deque[Visit] = deque()  # not yet requested by the engine
        self.open_visits: set[Visit] = set()  # leased and not finished
        self._fetching_visits: set[Visit] = set()  # each occupies a slot of its host
        self._released_visits: set[Visit] = set()  # released their slots since the last flush
        self._parsing_visits: set[Visit] = set()  # the backlog: sent to a parser process

        # Written by the next flush.
        self._results: list[FetchResult] = []
        self._seeds: list[tuple[Seed, bytes]] = []
        self._roots: list[DiscoveredUrl] = []

        self._seeds_flushed = asyncio.Event()
        self._start_exhausted = asyncio.Event()
        self._has_all_seeds = context.is_secondary_worker
        self._is_seeding_committed = context.is_secondary_worker
        self._is_closing = False
        self._flush_timer = FlushTimer()
        self._executor = ThreadPoolExecutor(1, "frontier")
        self._heartbeat = Heartbeat(context.frontier, context.config.database)
        self._flush_task: asyncio.Task[None] | None = None
        self._seed_task: asyncio.Task[None] | None = None

    def open(self) -> None:
        """Start the heartbeat, the flush loop and, in the primary worker, reading the seeds."""
        self._heartbeat.start()
        self._flush_task = asyncio.create_task(self._run_flush_loop())
        if not self._is_seeding_committed:
            self._seed_task = asyncio.create_task(self._read_seeds())

    async def close(self) -> None:
        """Commit the results of finished visits, and release the other leases."""
        self._is_closing = True
        self._flush_timer.flush_now()
        if self._seed_task:
            self._seed_task.cancel()
        if self._flush_task:
            await self._flush_task
        with fail_crawl_on_error(self._crawler):
            if self._results:
                await self._call_frontier(lambda: self._frontier.commit_and_lease(self._results))
            await self._call_frontier(self._frontier.leave_run)
        self._heartbeat.request_stop()
        self._executor.shutdown()

    def add_seed(self, seed: Seed, serialized_request: bytes) -> None:
        """Queue `seed`, to be fetched with `serialized_request`."""
        self._seeds.append((seed, serialized_request))

    def add_root(self, root: DiscoveredUrl) -> None:
        """Queue `root`, a URL that is neither a seed nor a link of an open visit."""
        self._roots.append(root)
        self._flush_timer.flush_now()

    def on_start_exhausted(self) -> None:
        """Record that the spider's `start()` has yielded all of its requests."""
        self._start_exhausted.set()

    def on_tick(self) -> None:
        """Drive the periodic flush. Call every TICK_SECONDS."""
        self._flush_timer.on_tick()

    def on_fetched(self, visit: Visit) -> None:
        """Release the host's slot of `visit`, whose page has been sent to a parser process."""
        # A delay is measured from the page's result, so a host with a delay keeps its slot.
        has_delay = self._download_delay or visit.lease.host_delay
        self._parsing_visits.add(visit)
        max_backlog = _MAX_BACKLOG_FACTOR * self._target_backlog
        if not has_delay and len(self._parsing_visits) <= max_backlog:
            self._fetching_visits.discard(visit)
            self._released_visits.add(visit)
            self._request_flush()

    def on_finished(self, visit: Visit, result: FetchResult) -> None:
        """Remove `visit` from the buffer, and queue its `result` for the next flush."""
        self.open_visits.discard(visit)
        self._fetching_visits.discard(visit)
        self._released_visits.discard(visit)
        self._parsing_visits.discard(visit)
        if self._download_delay > result.feedback.delay:
            result = result._replace(feedback=result.feedback._replace(delay=self._download_delay))
        self._results.append(result)
        self._request_flush()

    def _request_flush(self) -> None:
        """Flush soon, unless the backlog exceeds its target; then results form a larger batch."""
        if len(self._parsing_visits) <= self._target_backlog:
            self._flush_timer.flush_soon(expects_more_results=bool(self._fetching_visits))

    async def _read_seeds(self) -> None:
        """Queue a seed list directly, because a Request for each row would be far slower."""
        with fail_crawl_on_error(self._crawler):
            rows = iter(() if self._context.config.arguments.seed else self._context.seeds)
            while batch := await asyncio.to_thread(lambda: list(islice(rows, _SEED_BATCH_SIZE))):
                self._seeds += [(seed, b"") for seed in batch]
                self._seeds_flushed.clear()
                self._flush_timer.flush_now()
                await self._seeds_flushed.wait()
            await self._start_exhausted.wait()
            self._has_all_seeds = True
            self._flush_timer.flush_now()

    async def _run_flush_loop(self) -> None:
        with fail_crawl_on_error(self._crawler):
            while True:
                await self._flush_timer.wait_until_due()
                if self._is_closing or self.is_run_finished or has_failed(self._crawler):
                    return
                await self._flush_seeds_and_roots()
                await self._flush_results()

    async def _flush_seeds_and_roots(self) -> None:
        frontier = self._frontier
        is_last_batch = self._has_all_seeds
        seeds, self._seeds = self._seeds, []
        roots, self._roots = self._roots, []
        if seeds:
            self._seeds_flushed.set()
            has_login = bool(self._context.seeds.logins)
            await self._call_frontier(lambda: frontier.add_seeds(seeds, has_login=has_login))
        if is_last_batch and not self._is_seeding_committed:
            label_types = self._context.seeds.label_types
            await self._call_frontier(lambda: frontier.end_seeding(label_types))
            self._is_seeding_committed = True
        if roots:
            await self._call_frontier(lambda: frontier.add_roots(roots))

    async def _flush_results(self) -> None:
        """Commit the queued results and refill the buffer, in one transaction."""
        frontier = self._frontier
        engine = self._crawler.engine
        is_engine_active = engine.running and not engine.paused
        results, self._results = self._results, []
        released_leases = [visit.lease for visit in self._released_visits]
        self._released_visits = set()
        free_capacity = self._capacity - len(self.open_visits) if is_engine_active else 0
        leases = await self._call_frontier(
            lambda: frontier.commit_and_lease(results, released_leases, free_capacity)
        )
        if frontier.has_lost_work:  # some results were rejected, so their links are not queued
            self.seen_links.clear_cache()
            frontier.has_lost_work = False
        else:
            self.seen_links.add_results(results)
        if visits := [Visit(lease, self) for lease in leases]:
            self.open_visits.update(visits)
            self._fetching_visits.update(visits)
            self.pending_visits += visits
            self._on_change()
        is_idle = not (self.open_visits or self._results or self._roots)
        if is_engine_active and is_idle and self._is_seeding_committed:
            await self._try_finish_run(has_new_results=bool(results))

    async def _try_finish_run(self, *, has_new_results: bool) -> None:
        if not await self._call_frontier(self._frontier.may_be_finished):
            return
        # Finishing a large run is slow, so it always runs outside the event loop.
        self.is_run_finished = await asyncio.get_running_loop().run_in_executor(
            self._executor, self._frontier.try_finish_run
        )
        if self.is_run_finished:
            self._on_change()
        elif has_new_results:  # `try_finish_run` may have queued stored pages that nothing links to
            self._flush_timer.flush_now()

    async def _call_frontier[T](self, operation: Callable[[], T]) -> T:
        """Run `operation` on a thread, or inline for SQLite, which is faster than a hand-off."""
        if self._frontier.db.is_remote:
            return await asyncio.get_running_loop().run_in_executor(self._executor, operation)
        return operation()
