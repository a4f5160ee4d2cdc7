"""Filter leased URLs by trap statistics, ignored parameters and file extensions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from weightcrawl.frontier.discovery import DiscoveredUrl, add_urls
from weightcrawl.frontier.leaser import Leaser
from weightcrawl.frontier.results import Lease
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.ignored_parameters import StoredUrlNormalizer
from weightcrawl.store.schema import HAS_PAGE, LEASED, PROVENANCE, QUEUED
from weightcrawl.store.url_patterns import BLOCK_REASONS, IS_BLOCKED
from weightcrawl.store.url_states.fetching import block_urls
from weightcrawl.store.url_states.finalizing import delete_blocked_urls
from weightcrawl.store.url_states.queueing import requeue_urls
from weightcrawl.traps.file_extensions import MAX_INHERITED_SCORE, should_request_file
from weightcrawl.traps.parameter_rules import is_parameter_sample
from weightcrawl.traps.rules import TrapCandidate, UrlPatternStats, is_tracked_url
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.canonical import get_origin
from weightcrawl.urls.policy import Provenance, SkipReason

# These two bound the time for which one transaction filters a queue that is full of trap URLs.
_URLS_PER_QUERY = 500
_MAX_LEASE_ROUNDS = 10


class _QueuedUrl(NamedTuple):
    id: int
    url: str
    request: bytes | None
    provenance: Provenance


class _BlockDecision(NamedTuple):
    reason: SkipReason
    url_pattern: str
    normalized_url: str | None = None  # the URL to queue instead


class TrapUrlFilter:
    """Blocks a URL when it is leased, which is when its URL pattern has the most statistics.

    Each blocked URL is evaluated again when the queue is empty. A stored page is never blocked.
    """

    def __init__(self, transaction: FrontierTransaction) -> None:
        self._transaction = transaction
        self._db = transaction.db
        self._rules = transaction.config.traps

    def acquire_leases(self, leaser: Leaser, capacity: int) -> list[Lease]:
        """Return up to `capacity` leases from `leaser` that pass the filter; block the others."""
        for _ in range(_MAX_LEASE_ROUNDS):
            leases = leaser.acquire_leases(capacity)
            blocked_ids = self._block_urls(
                [
                    _QueuedUrl(lease.id, lease.url, lease.request, lease.provenance)
                    for lease in leases
                    if not lease.has_page
                ]
            )
            if not blocked_ids:
                return leases
            allowed = [lease for lease in leases if lease.id not in blocked_ids]
            if len(blocked_ids) > len(allowed):  # a trap has filled the queue
                self._filter_queues({lease.host for lease in leases if lease.id in blocked_ids})
            if allowed:
                return allowed
            self._transaction.save_hosts()
        return []

    def requeue_unblocked_urls(self) -> None:
        """Queue the blocked URLs of this run that would now pass the filter."""
        transaction = self._transaction
        last_id = 0
        while rows := self._select_urls(
            f"id > ? AND run = ? AND {IS_BLOCKED} ORDER BY id",
            last_id,
            transaction.run,
            BLOCK_REASONS,
        ):
            last_id = rows[-1].id
            blocked = dict(self._find_blocked_urls(rows))
            if unblocked := [row for row in rows if row not in blocked]:
                transaction.lock_hosts(get_origin(row.url) for row in unblocked)
                requeue_urls(self._db, [row.id for row in unblocked])

    def _filter_queues(self, hosts: set[str]) -> None:
        """Filter the head of the queue of each of `hosts` in bulk, without leasing it."""
        queue_head = f"state = {QUEUED} AND host = ? AND NOT {HAS_PAGE} ORDER BY rank, id"
        for host in hosts:
            self._block_urls(self._select_urls(queue_head, host))

    def _select_urls(self, condition: str, *values: object) -> list[_QueuedUrl]:
        rows = self._db.query(
            f"SELECT id, url, request, {PROVENANCE} FROM urls"
            f" WHERE {condition} LIMIT {_URLS_PER_QUERY}",
            *values,
        )
        return [_QueuedUrl(row[0], row[1], row[2], Provenance(*row[3:])) for row in rows]

    def _block_urls(self, candidates: list[_QueuedUrl]) -> set[int]:
        """Block those of `candidates` that fail the filter, and return their ids."""
        blocked = list(self._find_blocked_urls(candidates))
        block_urls(
            self._db,
            [(decision.reason.value, decision.url_pattern, row.id) for row, decision in blocked],
        )
        replacements = [
            DiscoveredUrl(decision.normalized_url, row.provenance, row.request)
            for row, decision in blocked
            if decision.normalized_url
        ]
        add_urls(self._transaction, replacements)
        return {row.id for row, _ in blocked}

    def _find_blocked_urls(
        self, candidates: Sequence[_QueuedUrl]
    ) -> Iterator[tuple[_QueuedUrl, _BlockDecision]]:
        files: dict[_QueuedUrl, str] = {}
        links: dict[_QueuedUrl, TrapCandidate] = {}
        for row in candidates:
            if row.provenance.is_sitemap or row.url == row.provenance.seed:
                continue
            if self._transaction.policy.has_binary_extension(row.url):
                files[row] = ParsedUrl(row.url).file_pattern
            elif self._rules.page_threshold and is_tracked_url(row.url, row.provenance):
                links[row] = TrapCandidate(row.url, row.provenance)
        if not (files or links):
            return
        names = {*files.values(), *(name for link in links.values() for name in link.patterns)}
        stats_by_pattern = defaultdict[str, UrlPatternStats](UrlPatternStats)
        for name, *counts in self._db.query(
            f"SELECT name, {', '.join(UrlPatternStats.COLUMNS)} FROM families WHERE name IN ?",
            list(names),
        ):
            stats_by_pattern[name] = UrlPatternStats(*counts)
        yield from self._find_blocked_files(files, stats_by_pattern)
        origins = {link.parsed_url.origin for link in links.values() if link.parsed_url.query}
        parameters = StoredUrlNormalizer(self._transaction, origins)
        for row, link in links.items():
            normalized = parameters.remove_ignored_parameters(
                link.parsed_url, row.provenance, row.request
            )
            if normalized and is_parameter_sample(link):
                continue
            if not normalized and link.is_suspect:  # other links keep their parameter order
                normalized = parameters.normalize_parameter_order(link.parsed_url, row.provenance)
            if normalized:
                yield (
                    row,
                    _BlockDecision(SkipReason.IGNORED_PARAM, normalized.pattern, normalized.url),
                )
            elif url_pattern := self._rules.find_blocking_pattern(link, stats_by_pattern):
                yield row, _BlockDecision(SkipReason.TRAP, url_pattern)

    def _find_blocked_files(
        self, files: dict[_QueuedUrl, str], stats_by_pattern: dict[str, UrlPatternStats]
    ) -> Iterator[tuple[_QueuedUrl, _BlockDecision]]:
        """Yield the `files`, given with their patterns, whose pattern needs no more requests."""
        in_progress = Counter[str]()
        if any(
            should_request_file(stats_by_pattern[file_pattern], 0)
            for file_pattern in files.values()
        ):
            leased = self._db.query(
                f"SELECT url FROM urls WHERE state = {LEASED} AND host IN ?",
                list({get_origin(row.url) for row in files}),
            )
            other_urls = {url for (url,) in leased}.difference(row.url for row in files)
            in_progress.update(ParsedUrl(url).file_pattern for url in other_urls)
        for row, file_pattern in files.items():
            is_exempt = file_pattern in self._rules.exempt_patterns
            if is_exempt or should_request_file(
                stats_by_pattern[file_pattern], in_progress[file_pattern]
            ):
                in_progress[file_pattern] += 1
            else:
                yield row, _BlockDecision(SkipReason.BINARY, file_pattern)


def reset_trap_state(transaction: FrontierTransaction) -> None:
    """Prepare the trap statistics for a new run. They are kept, unless the run is `fresh`."""
    db = transaction.db
    # A trap may generate different URLs in each run, and their rows must not accumulate.
    delete_blocked_urls(db)
    if transaction.config.fresh:
        db.query("DELETE FROM families")
        db.query("DELETE FROM parameters")
        db.query("DELETE FROM parameter_patterns")
    # Only the current low-novelty streak carries over, and each file pattern gets one more request.
    db.query("UPDATE families SET fetched = barren")
    db.query(
        "UPDATE families SET non_pages = ? WHERE non_pages > ?",
        MAX_INHERITED_SCORE,
        MAX_INHERITED_SCORE,
    )
