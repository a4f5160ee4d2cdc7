"""Add the fetch results of one transaction to the stored statistics of their URL patterns."""

from operator import attrgetter
from typing import NamedTuple

from weightcrawl.frontier.results import Failed, FetchResult, Redirect, Retry, Skipped, Stored
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.file_extensions import get_non_page_score
from weightcrawl.frontier.traps.ignored_parameters import record_comparisons
from weightcrawl.traps.pattern_counter import (
    NO_PAGE_REASONS,
    UNSTORED_PAGE_REASONS,
    PatternCounter,
)
from weightcrawl.traps.results import Novelty
from weightcrawl.traps.rules import STATS_COLUMNS, STREAK_FIELDS, TrapCandidate, is_tracked_url
from weightcrawl.urls.policy import Provenance


def _build_assignment(field: str) -> str:
    """Return the SQL that adds an increment to the column of `field`, or ends its streak."""
    column = STATS_COLUMNS[field]
    total = f"families.{column} + excluded.{column}"
    if field not in STREAK_FIELDS:
        return f"{column} = {total}"
    novel_count = f"excluded.{STATS_COLUMNS['novel_count']}"
    return f"{column} = CASE WHEN {novel_count} > 0 THEN 0 ELSE {total} END"


_UPSERT_STATS = f"""INSERT INTO families (name, {", ".join(STATS_COLUMNS.values())})
    VALUES (?{", ?" * len(STATS_COLUMNS)})
    ON CONFLICT (name) DO UPDATE SET {", ".join(map(_build_assignment, STATS_COLUMNS))}"""
_get_column_values = attrgetter(*STATS_COLUMNS)


class CompletedFetch(NamedTuple):
    """The `result` of a fetch, with the `provenance` of its URL."""

    result: FetchResult
    provenance: Provenance
    is_unchanged: bool  # if so, it was counted in the run that stored it


def record_pattern_stats(transaction: FrontierTransaction, fetches: list[CompletedFetch]) -> None:
    """Add the novelty and the parameter comparisons of `fetches` to the database.

    `transaction` must hold their hosts' locks, which guard every pattern's row but `*.domain`.
    """
    db = transaction.db
    counter = PatternCounter()
    comparisons = []
    links_by_target: dict[str, TrapCandidate] = {}
    for result, provenance, is_unchanged in fetches:
        if isinstance(result.outcome, Retry):
            continue
        lease = result.lease
        comparisons += [(lease.host, comparison) for comparison in result.novelty.comparisons]
        if provenance.is_sitemap or lease.url == provenance.seed:
            continue
        if transaction.policy.has_binary_extension(lease.url):
            counter.add_file(lease.url, get_non_page_score(result.outcome, transaction.policy))
        elif transaction.config.traps.page_threshold and is_tracked_url(lease.url, provenance):
            link = TrapCandidate(lease.url, provenance)
            counter.add_page(link, Novelty.NOT_EVALUATED if is_unchanged else _get_novelty(result))
            if isinstance(result.outcome, Redirect) and "?" not in result.outcome.target:
                links_by_target[result.outcome.target] = link
    if links_by_target:  # a redirect to a URL that nothing else has led to counts as new content
        known_rows = db.query("SELECT url FROM urls WHERE url IN ?", list(links_by_target))
        for target in links_by_target.keys() - {url for (url,) in known_rows}:
            counter.add_page(links_by_target[target], Novelty.NEW)
    increments = counter.get_increments().items()
    db.execute_many(
        _UPSERT_STATS, [(pattern, *_get_column_values(stats)) for pattern, stats in increments]
    )
    record_comparisons(transaction, comparisons)


def _get_novelty(result: FetchResult) -> Novelty:
    match result.outcome:
        case Failed(reason) | Skipped(reason) if reason in NO_PAGE_REASONS:
            return Novelty.COPY
        case Skipped(reason) if reason in UNSTORED_PAGE_REASONS:
            return result.novelty.novelty
        case Stored():
            return result.novelty.novelty
    return Novelty.NOT_EVALUATED
