"""The last phases of a run: revisit unlinked pages, recheck losses, and publish."""

from weightcrawl.frontier.deduplication.duplicates import mark_duplicates
from weightcrawl.frontier.discovery import DiscoveredUrl, add_urls
from weightcrawl.frontier.publishing import prune_unselected, publish_staged_results, select_pages
from weightcrawl.frontier.refresh.assessment import HostAssessment, assess_refresh
from weightcrawl.frontier.refresh.control_requests import delete_control_requests
from weightcrawl.frontier.refresh.hold_back import discard_held_results, record_evidence
from weightcrawl.frontier.refresh.rechecks import (
    enforce_page_limit,
    has_queued_rechecks,
    queue_rechecks,
)
from weightcrawl.frontier.runs import ALWAYS_PRIVATE, has_stored_pages, set_phase
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.aliases import delete_aliases, queue_normalized_urls
from weightcrawl.frontier.traps.url_filter import TrapUrlFilter
from weightcrawl.store.database import Database
from weightcrawl.store.schema import CURRENT_SEEDS, LEASED, QUEUED, URL_PROVENANCE, Phase
from weightcrawl.urls.policy import Provenance

_URLS_PER_STATEMENT = 5000  # bounds the size of a statement's bound list


def advance_phase(transaction: FrontierTransaction) -> bool:
    """Enter the next phase if the queue is empty or `max_pages` is reached.

    Return True once the run has finished. `transaction` must be exclusive.
    """
    db = transaction.db
    max_pages = transaction.config.max_pages
    if transaction.phase == Phase.FINISHED:
        return True
    if transaction.phase == Phase.SEEDING or has_urls(db, LEASED):
        return False
    has_capacity = max_pages is None or transaction.stored < max_pages
    if has_capacity:
        if not has_urls(db, QUEUED):
            TrapUrlFilter(transaction).requeue_unblocked_urls()
            queue_normalized_urls(transaction)
        if transaction.phase == Phase.CRAWLING and not has_urls(db, QUEUED):
            set_phase(transaction, Phase.REVISITING)
            _queue_unlinked_pages(transaction)
        if has_urls(db, QUEUED):
            return False
    suspect_hosts: dict[str, HostAssessment] = {}
    if transaction.is_staging and not transaction.config.force:
        if has_queued_rechecks(transaction):
            return False
        suspect_hosts = assess_refresh(transaction)
        if transaction.phase != Phase.RECHECKING:
            set_phase(transaction, Phase.RECHECKING)
            queue_rechecks(transaction, suspect_hosts)
            if has_queued_rechecks(transaction):
                return False
    _finish_run(transaction, suspect_hosts)
    return True


def has_urls(db: Database, state: int) -> bool:
    """Return True if any URL is in `state`."""
    return bool(db.query(f"SELECT host FROM urls WHERE state = {state} LIMIT 1"))


def _queue_unlinked_pages(transaction: FrontierTransaction) -> None:
    """Queue the stored pages that this run has not reached: a deleted page often has no links."""
    if not transaction.is_staging:
        return
    rows = transaction.db.query(
        f"""SELECT url, {URL_PROVENANCE} FROM urls JOIN pages USING (id)
        WHERE run < ? AND pages.seed IN ({CURRENT_SEEDS}) ORDER BY urls.depth, id""",
        transaction.run,
    )
    for start in range(0, len(rows), _URLS_PER_STATEMENT):
        chunk = rows[start : start + _URLS_PER_STATEMENT]
        add_urls(
            transaction,
            [
                DiscoveredUrl(row[0], Provenance(*row[1:])._replace(is_provisional=1))
                for row in chunk
            ],
        )


def _finish_run(transaction: FrontierTransaction, suspect_hosts: dict[str, HostAssessment]) -> None:
    """Publish the run, except for the results that `suspect_hosts` hold back."""
    db, config = transaction.db, transaction.config
    db.extend_idle_timeout()
    if transaction.is_staging:
        delete_control_requests(transaction)
        if config.max_pages is not None:
            enforce_page_limit(transaction, config.max_pages)
        discard_held_results(transaction, suspect_hosts)
        # Publishing keeps the old provenance on hosts with evidence, which only an outage needs.
        record_evidence(transaction, suspect_hosts, has_outage=True)
        publish_staged_results(transaction)
        record_evidence(transaction, suspect_hosts, has_outage=False)
    delete_aliases(transaction)
    select_pages(transaction)
    has_held_hosts = db.query("SELECT 1 FROM hosts WHERE held_back IS NOT NULL LIMIT 1")
    # A mistyped seed selects nothing, and must not delete all pages.
    if config.prune and not has_held_hosts and has_stored_pages(db):
        prune_unselected(transaction)
    if not config.is_private and not db.query(
        "SELECT 1 FROM pages WHERE extraction_hash <> ? LIMIT 1", config.extraction_hash
    ):
        # No page from a run with a login is left.
        db.query(
            "UPDATE crawl SET is_private = 0 WHERE coalesce(is_private, 0) <> ?", ALWAYS_PRIVATE
        )
    mark_duplicates(transaction)
    db.query("UPDATE crawl SET version = ?", transaction.first_version)
    set_phase(transaction, Phase.FINISHED)
