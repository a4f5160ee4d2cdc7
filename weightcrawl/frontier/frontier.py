"""A worker's interface to the queue: join a run, commit results, lease URLs, and leave."""

import time
from collections.abc import Callable, Sequence

from weightcrawl.frontier import completion, runs, workers
from weightcrawl.frontier.discovery import DiscoveredUrl, add_seeds, add_urls
from weightcrawl.frontier.leaser import Leaser
from weightcrawl.frontier.publishing import select_pages
from weightcrawl.frontier.refresh.control_requests import strip_control_links
from weightcrawl.frontier.refresh.rechecks import MAX_RECHECK_RANK
from weightcrawl.frontier.result_writer import ResultWriter
from weightcrawl.frontier.results import FetchResult, Lease
from weightcrawl.frontier.transaction import FrontierConfig, FrontierTransaction
from weightcrawl.frontier.traps.url_filter import TrapUrlFilter
from weightcrawl.store.database import Database
from weightcrawl.store.schema import LEASED, QUEUED, Phase
from weightcrawl.store.seeds import Seed
from weightcrawl.store.url_states.fetching import mark_downloaded

_LIVENESS_CHECK_SECONDS = 0.5  # the minimum interval between two queries for dead workers


class Frontier:
    """The queue of the crawl database `db`, for one worker. Each change is one transaction."""

    def __init__(self, db: Database, config: FrontierConfig, run: int | None = None) -> None:
        """Start, resume or join a run with `config`. With `run`, only join that run.

        Raise StoreError if live workers are crawling with other arguments.
        """
        self.db = db
        self.config = config
        self.has_lost_work = False  # True once a result was discarded because its lease expired
        self._leased_ids: set[int] = set()
        self._next_liveness_check = 0.0
        self._reconnections = db.reconnections

        def join_run() -> tuple[int, str, str]:
            transaction = FrontierTransaction(db, config)
            has_live_workers = bool(workers.remove_dead_workers(transaction))
            start_mode = (
                "Joining"
                if run is not None
                else runs.begin_run(transaction, has_live_workers=has_live_workers)
            )
            transaction.save_hosts()
            return run or transaction.run, start_mode, workers.register_worker(transaction)

        self.run, self.start_mode, self.worker = db.run_transaction(join_run)
        self._live_workers = [self.worker]

    def add_seeds(self, seeds: Sequence[tuple[Seed, bytes]], *, has_login: bool = False) -> None:
        """Queue `seeds`, each with its serialized request, if the run is in its seeding phase.

        With `has_login`, mark the database as private.
        """

        def add_if_seeding(transaction: FrontierTransaction) -> None:
            if has_login and not transaction.config.is_private:
                runs.mark_private(transaction)
            if transaction.phase == Phase.SEEDING:
                add_seeds(transaction, seeds)

        self._run_transaction(add_if_seeding, None)

    def end_seeding(self, label_types: str = "{}") -> None:
        """Start the crawling phase. `label_types` is the JSON map of the labels' types."""

        def end_if_seeding(transaction: FrontierTransaction) -> None:
            if transaction.phase == Phase.SEEDING:
                runs.end_seeding(transaction, label_types)

        self._run_transaction(end_if_seeding, None)

    def add_roots(self, urls: list[DiscoveredUrl]) -> None:
        """Queue `urls` that come from neither a seed nor a page."""
        self._run_transaction(lambda transaction: add_urls(transaction, urls), None)

    def commit_and_lease(
        self, results: list[FetchResult], fetched: Sequence[Lease] = (), capacity: int = 0
    ) -> list[Lease]:
        """Write `results`, and return up to `capacity` new leases.

        The leases in `fetched` are downloaded but still being parsed; their host slots are freed.
        """
        self._check_workers()

        def write_and_lease(transaction: FrontierTransaction) -> tuple[int, list[Lease]]:
            stripped_results = (
                list(map(strip_control_links, results)) if transaction.is_staging else results
            )
            written_count = (
                ResultWriter(transaction).write_results(stripped_results) if results else 0
            )
            if fetched:
                transaction.lock_hosts(lease.host for lease in fetched)
                mark_downloaded(self.db, [(lease.id, lease.worker) for lease in fetched])
            free_capacity = capacity
            max_rank = None
            if (max_pages := self.config.max_pages) is not None:
                self.db.query("UPDATE crawl SET stored = ?", transaction.stored)
                leased_count = self.db.fetch_scalar(
                    f"SELECT count(*) FROM urls WHERE state = {LEASED}"
                )
                free_capacity = min(free_capacity, max_pages - transaction.stored - leased_count)
                # Rechecks do not count towards `max_pages`.
                if transaction.is_staging and free_capacity <= 0:
                    free_capacity = capacity
                    max_rank = MAX_RECHECK_RANK
            transaction.save_hosts()
            can_lease = (
                free_capacity > 0
                and transaction.phase != Phase.FINISHED
                and self.worker in self._live_workers
            )
            leaser = Leaser(transaction, self.worker, self._live_workers, max_rank)
            if not can_lease:
                return written_count, []
            return written_count, TrapUrlFilter(transaction).acquire_leases(leaser, free_capacity)

        # Stopping at exactly `max_pages` needs a serialized count of all workers' pages.
        is_exclusive = self.config.max_pages is not None
        empty_result: tuple[int, list[Lease]] = 0, []
        written_count, leases = self._run_transaction(
            write_and_lease, empty_result, is_exclusive=is_exclusive
        )
        self.has_lost_work |= written_count < len(results)
        self._leased_ids.difference_update(result.lease.id for result in results)
        self._leased_ids.update(lease.id for lease in leases)
        return leases

    def may_be_finished(self) -> bool:
        """Return False if `try_finish_run` has no chance to succeed. This takes no lock."""
        if self.db.query("SELECT 1 FROM crawl WHERE run <> ? OR phase = 'finished'", self.run):
            return True
        has_page_limit = self.config.max_pages is not None
        has_queue = not has_page_limit and completion.has_urls(self.db, QUEUED)
        return not (has_queue or completion.has_urls(self.db, LEASED))

    def try_finish_run(self) -> bool:
        """Advance the phase if no worker has work. Return True once the run has finished."""
        return self._run_transaction(completion.advance_phase, True)

    def leave_run(self) -> None:
        """Release this worker's leases and unregister it."""

        def remove_self(transaction: FrontierTransaction) -> None:
            workers.remove_worker(transaction, self.worker, has_crashed=False)
            if transaction.phase != Phase.FINISHED and not self.db.query("SELECT 1 FROM workers"):
                select_pages(transaction)  # for the feeds of an interrupted run

        self._run_transaction(remove_self, None)
        self.db.query("DELETE FROM workers WHERE id = ?", self.worker)
        self.db.start_checkpoint()

    def _run_transaction[T](
        self,
        operation: Callable[[FrontierTransaction], T],
        default: T,
        *,
        is_exclusive: bool = True,
    ) -> T:
        """Return the result of `operation`, or `default` if a later run has started."""

        def run_operation() -> tuple[str, T]:
            transaction = FrontierTransaction(self.db, self.config)
            worker = self.worker
            if transaction.run != self.run:
                return worker, default
            if not workers.record_heartbeat(transaction, worker):
                if not is_exclusive:
                    return worker, default  # `_check_workers` will register it again
                # A worker that was removed as dead gets a new id, so its old leases stay invalid.
                workers.record_heartbeat(
                    transaction, worker := workers.register_worker(transaction)
                )
            result = operation(transaction)
            transaction.save_hosts()
            return worker, result

        self.worker, result = self.db.run_transaction(run_operation, is_exclusive=is_exclusive)
        return result

    def _check_workers(self) -> None:
        """Release the leases of dead workers, and those that a reconnection has lost."""
        if time.monotonic() < self._next_liveness_check:
            return
        reconnections = self.db.reconnections

        def release_lost_leases(transaction: FrontierTransaction) -> list[str]:
            if reconnections != self._reconnections:
                # A lease may have been committed although the server's response was lost.
                workers.release_leases(
                    transaction, self.worker, kept_ids=self._leased_ids, has_crashed=False
                )
            return workers.remove_dead_workers(transaction)

        self._live_workers, dead_workers = workers.list_workers(self.db, self.config.lease_seconds)
        if (
            dead_workers
            or self.worker not in self._live_workers
            or reconnections != self._reconnections
        ):
            self._live_workers = self._run_transaction(release_lost_leases, [])
        self._reconnections = reconnections
        self._next_liveness_check = time.monotonic() + _LIVENESS_CHECK_SECONDS
