"""Select the URLs to lease: breadth-first, within each host's limit, and fairly among workers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from weightcrawl.frontier.politeness import HOST_COLUMNS, Host
from weightcrawl.frontier.results import Lease, Validators
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Row
from weightcrawl.store.schema import LEASED, QUEUED, URL_PROVENANCE
from weightcrawl.store.url_states.fetching import fail_host_queue, lease_urls
from weightcrawl.urls.policy import Provenance

# Round-robin over a bounded set of hosts reuses their connections and cached robots.txt files.
_MAX_ACTIVE_HOSTS = 1000
# Hosts that are selected beyond the capacity, because some have no URL that is due.
_EXTRA_HOST_COUNT = 32
# A URL with this many crashes is leased alone, so that another crash is attributed to it only.
_ISOLATION_CRASH_COUNT = 2
# An older lease no longer keeps deeper URLs of its host waiting.
_OVERDUE_SECONDS = 3.0

_SELECT_DUE_URLS = f"""SELECT crashes, urls.id, url, attempts, follow_redirects, request,
        extraction_hash, etag, last_modified,
        (SELECT outlinks FROM contents WHERE contents.id = pages.id),
        {URL_PROVENANCE}
    FROM urls LEFT JOIN pages ON pages.id = urls.id
    WHERE state = {QUEUED} AND host = ? AND rank <= ? AND not_before <= ?
    ORDER BY {{order}} LIMIT ?"""


class _ActiveLease(NamedTuple):
    rank: int
    crashes: int
    worker: str
    is_fetched: int
    leased_at: float


@dataclass(frozen=True)
class Leaser:
    """Leases URLs to `worker`. `live_workers` has the same order in every worker."""

    transaction: FrontierTransaction
    worker: str
    live_workers: list[str]
    max_rank: int | None = None  # only hosts and URLs up to this rank are leased

    def acquire_leases(self, capacity: int) -> list[Lease]:
        """Lease up to `capacity` URLs.

        Hosts are partitioned by their id modulo the worker count. A worker starts with its own
        partition, so that workers seldom contend for a host's lock.
        """
        worker_count = len(self.live_workers)
        worker_index = self.live_workers.index(self.worker)
        if worker_count == 1:
            return self._lease_from_hosts(capacity, "1 = 1")
        partition = f"id - id / {worker_count} * {worker_count}"  # psycopg reserves `%`
        leases = self._lease_from_hosts(capacity, f"{partition} = {worker_index}")
        if len(leases) < capacity:
            free_capacity = capacity - len(leases)
            leases += self._lease_from_hosts(free_capacity, f"{partition} <> {worker_index}")
        return leases

    def _lease_from_hosts(self, capacity: int, host_condition: str) -> list[Lease]:
        """Divide `capacity` among the ready hosts that match the SQL `host_condition`."""
        transaction, db = self.transaction, self.transaction.db
        hosts = self._lock_ready_hosts(capacity, host_condition)
        for host in hosts:
            if host.reason:
                self._fail_abandoned_host(host)
        hosts = [host for host in hosts if not host.reason]
        if not hosts:
            return []
        active_leases = defaultdict[str, list[_ActiveLease]](list)
        for origin, *row in db.query(
            "SELECT host, rank, crashes, worker, is_fetched, not_before FROM urls"
            f" WHERE state = {LEASED} AND host IN ?",
            [host.origin for host in hosts],
        ):
            active_leases[origin].append(_ActiveLease(*row))
        from_head: list[tuple[Host, Row]] = []
        from_tail: list[tuple[Host, Row]] = []
        for index, host in enumerate(hosts):
            if not capacity:
                break
            transaction.lock_hosts([host.origin])
            host.ready_at = transaction.now  # moves it to the end of the round-robin order
            fair_share = math.ceil(capacity / (len(hosts) - index))
            active = active_leases[host.origin]
            if (url_count := min(fair_share, self._count_free_slots(host, active))) > 0:
                capacity -= url_count
                values = host.origin, self._get_max_rank(host, active), transaction.now, url_count
                # Consecutive pages that time out must not be taken for a dead host. Without a
                # health check, every second failure is followed by the other end of the queue.
                uses_tail = host.failures % 2 == 1 and not host.health_check_url
                (from_tail if uses_tail else from_head).append((host, values))
        leases = []
        orders = ("rank, urls.id", from_head), ("rank DESC, urls.id DESC", from_tail)
        for order, queries in orders:
            sql = _SELECT_DUE_URLS.format(order=order)
            results = db.query_each(sql, [values for _, values in queries])
            for (host, _), due_rows in zip(queries, results, strict=True):
                if any(row[0] >= _ISOLATION_CRASH_COUNT for row in due_rows):
                    due_rows = [] if active_leases[host.origin] else due_rows[:1]
                leases += [self._build_lease(host, row) for row in due_rows]
        if leases:
            lease_urls(db, [lease.id for lease in leases], self.worker, transaction.now)
        return leases

    def _lock_ready_hosts(self, capacity: int, host_condition: str) -> list[Host]:
        """Return hosts with a queue and a free slot, skipping those that others have locked."""
        transaction = self.transaction
        is_ready = "next_rank IS NOT NULL AND ready_at <= ? AND leased + 1 <= slots"
        if self.max_rank is not None:
            is_ready += f" AND next_rank <= {self.max_rank}"
        # With a plain IN, PostgreSQL may run the subquery again for each outer row.
        rows = transaction.db.query(
            f"""SELECT {", ".join(HOST_COLUMNS)} FROM hosts WHERE id = ANY(ARRAY(
                SELECT id FROM hosts WHERE {is_ready} AND {host_condition}
                ORDER BY next_rank, id LIMIT {_MAX_ACTIVE_HOSTS}))
            AND {is_ready} ORDER BY next_rank, ready_at LIMIT ? FOR UPDATE SKIP LOCKED""",
            transaction.now,
            transaction.now,
            capacity + _EXTRA_HOST_COUNT,
        )
        return transaction.register_locked_hosts(rows)

    def _count_free_slots(self, host: Host, active: list[_ActiveLease]) -> int:
        """Return the free slots of `host`, limited to this worker's equal share of them."""
        if any(lease.crashes >= _ISOLATION_CRASH_COUNT for lease in active):
            return 0
        own_count = sum(
            1 for lease in active if lease.worker == self.worker and not lease.is_fetched
        )
        worker_share = math.ceil(host.max_concurrency / len(self.live_workers))
        return min(host.max_concurrency - host.leased, worker_share - own_count)

    def _get_max_rank(self, host: Host, active: list[_ActiveLease]) -> int:
        """Return the highest rank to lease: one above the lowest unfinished rank of `host`.

        A URL's depth is final once every page two levels above it is finished. An overdue lease
        is ignored, and a shorter path that it reveals is propagated later. With `max_pages`,
        which selects the shallowest pages, that would be too late, so no lease is overdue.
        """
        assert host.next_rank is not None
        has_page_limit = self.transaction.config.max_pages is not None
        cutoff = -math.inf if has_page_limit else self.transaction.now - _OVERDUE_SECONDS
        active_ranks = (lease.rank for lease in active if lease.leased_at > cutoff)
        rank = min([host.next_rank, *active_ranks]) + 1
        return rank if self.max_rank is None else min(rank, self.max_rank)

    def _build_lease(self, host: Host, row: Row) -> Lease:
        """Convert a `row` of `_SELECT_DUE_URLS`."""
        _, url_id, url, attempts, follow_redirects, request, *remaining_columns = row
        extraction_hash, etag, last_modified, outlinks, *provenance = remaining_columns
        config = self.transaction.config
        can_revalidate = (
            extraction_hash == config.extraction_hash
            and config.revalidates
            and not self.transaction.is_fresh
        )
        return Lease(
            id=url_id,
            url=url,
            host=host.origin,
            worker=self.worker,
            provenance=Provenance(*provenance),
            attempts=attempts,
            follow_redirects=bool(follow_redirects),
            request=request,
            validators=Validators(etag, last_modified) if can_revalidate else Validators(),
            stored_links=outlinks if can_revalidate else None,
            host_delay=host.delay,
            host_failures=host.failures,
            health_check_url=host.health_check_url,
            has_page=extraction_hash is not None,
        )

    def _fail_abandoned_host(self, host: Host) -> None:
        """Fail the queue of `host`. If it served a page, the next run starts with these URLs."""
        transaction = self.transaction
        transaction.lock_hosts([host.origin])
        missed_in = transaction.run if host.health_check_url else None
        fail_host_queue(transaction.db, host.origin, host.reason, host.detail, missed_in)
