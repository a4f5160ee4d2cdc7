"""Transitions into QUEUED and REFUSED, and changes to the provenance of a known URL."""

from collections.abc import Sequence

from weightcrawl.store.database import Database, Row
from weightcrawl.store.schema import (
    CURRENT_SEEDS,
    HAS_PAGE,
    LEASED,
    PROVENANCE,
    QUEUED,
    REFUSED,
    Outcome,
)
from weightcrawl.urls.policy import Provenance

_SET_PROVENANCE = ", ".join(f"{column} = ?" for column in PROVENANCE.split(", "))
_PROVENANCE_VALUES = ", ".join("?" * len(Provenance._fields))
_IS_MISSED = (
    f"missed_in IS NOT NULL AND state <> {LEASED} AND seed IN ({CURRENT_SEEDS}) AND host <> ''"
)
# The leaser serves two adjacent ranks together, so this keeps the URLs of two runs apart.
_RANKS_PER_MISSED_RUN = 2


def insert_queued_urls(db: Database, rows: Sequence[Row]) -> None:
    """No row -> QUEUED. Each of `rows` is (url, host, run, request, rank, *provenance)."""
    db.execute_many(
        f"INSERT INTO urls (url, host, run, state, request, rank, {PROVENANCE})"
        f" VALUES (?, ?, ?, {QUEUED}, ?, ?, {_PROVENANCE_VALUES})",
        rows,
    )


def insert_refused_urls(db: Database, rows: Sequence[Row]) -> None:
    """No row -> REFUSED. Each of `rows` is (url, run, reason, request, *provenance).

    An existing row is refused too, unless this run has reached it, it has a page, or it is gone.
    """
    db.execute_many(
        f"""INSERT INTO urls (url, host, run, state, outcome, reason, request, {PROVENANCE})
        VALUES (?, '', ?, {REFUSED}, '{Outcome.SKIPPED}', ?, ?, {_PROVENANCE_VALUES})
        ON CONFLICT (url) DO UPDATE SET
            run = excluded.run, state = {REFUSED}, outcome = excluded.outcome,
            reason = excluded.reason, detail = NULL, parent = excluded.parent,
            seed = excluded.seed, request = coalesce(excluded.request, urls.request)
        WHERE urls.run < excluded.run AND coalesce(urls.outcome, '') <> '{Outcome.GONE}'
            AND NOT {HAS_PAGE}""",
        rows,
    )


def insert_sibling_url(db: Database, url: str, sibling_url: str, rank: int, redirects: int) -> None:
    """No row -> QUEUED at `rank`, with the host, run, depth and seed of the row `sibling_url`.

    `redirects` is the initial redirect count of `url`. If `url` has a row, nothing changes.
    """
    db.query(
        f"""INSERT INTO urls (url, host, run, state, rank, redirects,
            depth, parent, seed, seed_origin, suspicion, is_sitemap)
        SELECT ?, host, run, {QUEUED}, {rank}, ?, depth, url, seed, seed_origin, 0, 0
        FROM urls WHERE url = ? ON CONFLICT (url) DO NOTHING""",
        url,
        redirects,
        sibling_url,
    )


def requeue_known_urls(db: Database, rows: Sequence[Row]) -> None:
    """Any state -> QUEUED, with the counters reset, for URLs that are discovered again.

    Each of `rows` is (host, run, request, rank, *provenance, id). A request of None keeps the
    stored one.
    """
    db.execute_many(
        f"""UPDATE urls SET host = ?, run = ?, state = {QUEUED}, attempts = 0, crashes = 0,
            worker = NULL, not_before = 0, follow_redirects = 0, redirect = NULL,
            request = coalesce(?, request), rank = ?, {_SET_PROVENANCE} WHERE id = ?""",
        rows,
    )


def requeue_urls(db: Database, url_ids: list[int]) -> None:
    """DONE -> QUEUED for `url_ids`, at their previous rank."""
    db.query(f"UPDATE urls SET state = {QUEUED} WHERE id IN ?", url_ids)


def requeue_for_recheck(db: Database, url_ids: list[int], rank: int) -> None:
    """DONE -> QUEUED at `rank` for `url_ids`, with their attempts and redirect reset."""
    db.query(
        f"UPDATE urls SET state = {QUEUED}, rank = ?, attempts = 0, redirect = NULL WHERE id IN ?",
        rank,
        url_ids,
    )


def requeue_with_redirects(db: Database, url: str) -> None:
    """DONE -> QUEUED for `url`, whose next fetch follows its redirects itself, with cookies."""
    db.query(f"UPDATE urls SET state = {QUEUED}, follow_redirects = 1 WHERE url = ?", url)


def find_hosts_with_missed_urls(db: Database) -> list[str]:
    """Return the hosts to lock before `requeue_missed_urls`."""
    return [host for (host,) in db.query(f"SELECT DISTINCT host FROM urls WHERE {_IS_MISSED}")]


def requeue_missed_urls(db: Database, run: int, first_rank: int) -> None:
    """DONE -> QUEUED in `run`, for the URLs that `fail_host_queue` has marked as missed.

    URLs without a page get `first_rank`. The others get a negative rank, oldest `missed_in` first.
    """
    db.query(
        f"""UPDATE urls SET state = {QUEUED}, attempts = 0, crashes = 0, not_before = 0,
            is_provisional = CASE WHEN run < {run} THEN 1 ELSE is_provisional END,
            run = {run},
            rank = CASE WHEN {HAS_PAGE}
                THEN {_RANKS_PER_MISSED_RUN} * (missed_in - {run}) ELSE {first_rank} END
        WHERE {_IS_MISSED}"""
    )


def update_provenance(db: Database, rows: Sequence[Row]) -> None:
    """Record a shorter path to known URLs. Each of `rows` is (request, rank, *provenance, id)."""
    db.execute_many(
        f"UPDATE urls SET request = coalesce(?, request), rank = ?, {_SET_PROVENANCE} WHERE id = ?",
        rows,
    )


def clear_suspicion(db: Database, rows: Sequence[Row]) -> None:
    """Reset the `suspicion` of known URLs. Each of `rows` is (id,)."""
    db.execute_many("UPDATE urls SET suspicion = 0 WHERE id = ?", rows)
