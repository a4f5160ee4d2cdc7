"""Discard the staged results that an assessment holds back, and record why."""

from collections.abc import Iterable, Mapping
from itertools import batched

from weightcrawl.frontier.refresh.assessment import HostAssessment
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.schema import DONE, HELD_BACK, Outcome
from weightcrawl.store.url_states.finalizing import mark_held_back

IDS_PER_STATEMENT = 5000  # bounds the size of a statement's bound list


def discard_held_results(
    transaction: FrontierTransaction, hosts: Mapping[str, HostAssessment]
) -> None:
    """Unstage the held pages of `hosts`, new notices, and the new pages that they redirect to."""
    url_ids = [page_id for host in hosts.values() for page_id in host.held_ids]
    if not url_ids:
        return
    url_ids += [page_id for host in hosts.values() for page_id in host.new_notice_ids]
    url_ids += find_redirect_targets(transaction, url_ids)
    _discard_results(transaction, url_ids)
    # In an outage, a new page that only a held page links to belongs to the notice's own site.
    outage_hosts = [origin for origin, host in hosts.items() if host.has_outage]
    while outage_hosts and (
        rows := transaction.db.query(
            f"""SELECT id FROM urls WHERE run = ? AND state = {DONE} AND outcome = '{Outcome.NEW}'
            AND parent IN (SELECT url FROM urls WHERE run = ? AND reason = '{HELD_BACK}'
                AND (host IN ? OR redirects > 0))""",
            transaction.run,
            transaction.run,
            outage_hosts,
        )
    ):
        _discard_results(transaction, [url_id for (url_id,) in rows])


def record_evidence(
    transaction: FrontierTransaction, hosts: Mapping[str, HostAssessment], *, has_outage: bool
) -> None:
    """Set `hosts.held_back` for the hosts with held pages that match `has_outage`."""
    transaction.db.execute_many(
        "UPDATE hosts SET held_back = ? WHERE origin = ?",
        [
            (
                f"{len(host.held_ids):,} of {host.checked_count:,} stored pages ({host.evidence})",
                key,
            )
            for key, host in hosts.items()
            if host.held_ids and host.has_outage == has_outage
        ],
    )


def find_redirect_targets(transaction: FrontierTransaction, url_ids: Iterable[int]) -> set[int]:
    """Return the URLs without a stored page that `url_ids` redirect to, in any number of hops."""
    target_ids = set[int]()
    for ids in batched(url_ids, IDS_PER_STATEMENT, strict=False):
        rows = transaction.db.query(
            f"""WITH RECURSIVE targets (url) AS (
                SELECT redirect FROM urls WHERE id IN ? AND redirect IS NOT NULL
                UNION SELECT redirect FROM targets JOIN urls USING (url) WHERE redirect IS NOT NULL)
            SELECT id FROM targets JOIN urls USING (url) WHERE run = ? AND redirects > 0
            AND outcome IN ('{Outcome.NEW}', '{Outcome.REDIRECTED}')
            AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = urls.id)""",
            list(ids),
            transaction.run,
        )
        target_ids.update(url_id for (url_id,) in rows)
    return target_ids


def _discard_results(transaction: FrontierTransaction, url_ids: list[int]) -> None:
    for ids in map(list, batched(url_ids, IDS_PER_STATEMENT, strict=False)):
        transaction.db.query("DELETE FROM staged WHERE id IN ?", ids)
        mark_held_back(transaction.db, ids)
