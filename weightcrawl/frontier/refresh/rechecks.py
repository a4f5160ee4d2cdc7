"""Fetch suspect pages again at the end of a run.

A short outage is over by then, and the pages are restored. One that continues also affects the
health check: a page that was unchanged earlier in the run.
"""

from collections.abc import Mapping
from itertools import batched

from weightcrawl.frontier.refresh.assessment import (
    HEALTH_CHECK_RANK,
    MIN_OUTAGE_PAGE_COUNT,
    OUTAGE_SHARE,
    HostAssessment,
)
from weightcrawl.frontier.refresh.control_requests import queue_control_request
from weightcrawl.frontier.refresh.hold_back import IDS_PER_STATEMENT, find_redirect_targets
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.schema import DONE, QUEUED, STORED
from weightcrawl.store.url_states.finalizing import mark_unreached
from weightcrawl.store.url_states.queueing import requeue_for_recheck, requeue_urls

# Rechecks are leased before any other URL, and also when `max_pages` is reached.
_RECHECK_RANK = HEALTH_CHECK_RANK - 1
MAX_RECHECK_RANK = HEALTH_CHECK_RANK

_STORED_OUTCOMES = [outcome.value for outcome in STORED]


def queue_rechecks(transaction: FrontierTransaction, hosts: Mapping[str, HostAssessment]) -> None:
    """Queue the suspect pages of `hosts`, unless they are so many that their count decides."""
    recheck_ids, health_check_ids, control_urls = [], [], []
    for host in hosts.values():
        max_count = max(MIN_OUTAGE_PAGE_COUNT - 1, host.checked_count * OUTAGE_SHARE)
        rewritten_ids = host.held_ids.difference(host.removed_ids)
        if len(host.rewritten_ids) <= max_count:
            rewritten_ids.update(host.rewritten_ids)
            if host.shortened_url and host.unchanged_id is None:
                control_urls.append(host.shortened_url)
        groups = rewritten_ids, host.removed_ids, host.new_notice_ids
        page_ids = [page_id for ids in groups if len(ids) <= max_count for page_id in ids]
        recheck_ids += page_ids
        if page_ids and host.unchanged_id is not None:
            health_check_ids.append(host.unchanged_id)
    transaction.lock_hosts(hosts)
    # A new redirect target, such as a login page, is stored only if a recheck reaches it again.
    target_ids = find_redirect_targets(transaction, recheck_ids)
    recheck_ids = [url_id for url_id in recheck_ids if url_id not in target_ids]
    _reset_urls(transaction, recheck_ids, _RECHECK_RANK)
    _reset_urls(transaction, health_check_ids, HEALTH_CHECK_RANK)
    for ids in batched(target_ids, IDS_PER_STATEMENT, strict=False):
        _unstage_results(transaction, list(ids))
        mark_unreached(transaction.db, list(ids))
    for url in control_urls:
        queue_control_request(transaction, url, _RECHECK_RANK)
    transaction.db.query("UPDATE crawl SET stored = ?", transaction.stored)


def has_queued_rechecks(transaction: FrontierTransaction) -> bool:
    """Return True if a recheck, health check or control request is yet to be leased."""
    select = f"SELECT 1 FROM urls WHERE state = {QUEUED} AND rank <= {MAX_RECHECK_RANK} LIMIT 1"
    return bool(transaction.db.query(select))


def enforce_page_limit(transaction: FrontierTransaction, max_pages: int) -> None:
    """Return the deepest results to the queue if restored pages have exceeded `max_pages`."""
    rows = transaction.db.query(
        f"""SELECT id FROM urls WHERE run = ? AND state = {DONE} AND outcome IN ?
        ORDER BY depth, id LIMIT ? OFFSET ?""",
        transaction.run,
        _STORED_OUTCOMES,
        transaction.stored,
        max_pages,
    )
    excess_ids = [url_id for (url_id,) in rows]
    _unstage_results(transaction, excess_ids)
    requeue_urls(transaction.db, excess_ids)


def _reset_urls(transaction: FrontierTransaction, url_ids: list[int], rank: int) -> None:
    # A second fetch cannot change the decision of a cached robots.txt.
    for chunk in batched(url_ids, IDS_PER_STATEMENT, strict=False):
        rows = transaction.db.query(
            "SELECT id FROM urls WHERE id IN ? AND coalesce(reason, '') <> 'robots'", list(chunk)
        )
        ids = [url_id for (url_id,) in rows]
        _unstage_results(transaction, ids)
        requeue_for_recheck(transaction.db, ids, rank)


def _unstage_results(transaction: FrontierTransaction, url_ids: list[int]) -> None:
    transaction.stored -= transaction.db.fetch_scalar(
        "SELECT count(*) FROM urls WHERE id IN ? AND outcome IN ?", url_ids, _STORED_OUTCOMES
    )
    transaction.db.query("DELETE FROM staged WHERE id IN ?", url_ids)
