"""Transitions into and out of LEASED, and those that end a URL without a fetch."""

from collections.abc import Sequence

from weightcrawl.store.database import Database, Row
from weightcrawl.store.schema import DONE, LEASED, QUEUED, Outcome


def lease_urls(db: Database, url_ids: list[int], worker: str, now: float) -> None:
    """QUEUED -> LEASED by `worker` for `url_ids`. `not_before` becomes the lease time, `now`."""
    db.query(
        f"UPDATE urls SET state = {LEASED}, worker = ?, not_before = ?, is_fetched = 0"
        " WHERE id IN ?",
        worker,
        now,
        url_ids,
    )


def mark_downloaded(db: Database, rows: Sequence[Row]) -> None:
    """Free the host slots of URLs that stay LEASED. Each of `rows` is (id, worker)."""
    db.execute_many("UPDATE urls SET is_fetched = 1 WHERE id = ? AND worker = ?", rows)


def complete_urls(db: Database, rows: Sequence[Row]) -> None:
    """LEASED -> DONE. Each of `rows` is (outcome, reason, detail, redirect, id)."""
    db.execute_many(
        f"UPDATE urls SET state = {DONE}, worker = NULL, not_before = 0, missed_in = NULL,"
        " outcome = ?, reason = ?, detail = ?, redirect = ? WHERE id = ?",
        rows,
    )


def retry_urls(db: Database, rows: Sequence[Row]) -> None:
    """LEASED -> QUEUED. Each of `rows` is (attempts to add, not_before, rank or None, id)."""
    db.execute_many(
        f"UPDATE urls SET state = {QUEUED}, worker = NULL, attempts = attempts + ?,"
        " not_before = ?, rank = coalesce(?, rank) WHERE id = ?",
        rows,
    )


def release_lease(db: Database, url_id: int, added_crashes: int) -> None:
    """LEASED -> QUEUED for `url_id`, without a result. Add `added_crashes` to its `crashes`."""
    db.query(
        f"UPDATE urls SET worker = NULL, not_before = 0, state = {QUEUED},"
        f" crashes = crashes + {added_crashes} WHERE id = ?",
        url_id,
    )


def fail_crashed_url(db: Database, url_id: int) -> None:
    """LEASED -> DONE for `url_id`, as failed with the reason `crashed`."""
    db.query(
        f"UPDATE urls SET worker = NULL, not_before = 0, state = {DONE},"
        f" outcome = '{Outcome.FAILED}', reason = 'crashed', detail = NULL WHERE id = ?",
        url_id,
    )


def block_urls(db: Database, rows: Sequence[Row]) -> None:
    """QUEUED or LEASED -> DONE, as skipped. Each of `rows` is (reason, URL pattern, id)."""
    db.execute_many(
        f"UPDATE urls SET state = {DONE}, worker = NULL, not_before = 0, missed_in = NULL,"
        f" outcome = '{Outcome.SKIPPED}', reason = ?, detail = ? WHERE id = ?",
        rows,
    )


def fail_host_queue(
    db: Database, origin: str, reason: str | None, detail: str | None, missed_in: int | None
) -> None:
    """QUEUED -> DONE for all URLs of `origin`, as failed with `reason` and `detail`.

    A run number in `missed_in` marks them for `requeue_missed_urls`. An earlier mark is kept.
    """
    db.query(
        f"UPDATE urls SET state = {DONE}, outcome = '{Outcome.FAILED}', reason = ?, detail = ?,"
        f" missed_in = coalesce(missed_in, ?) WHERE state = {QUEUED} AND host = ?",
        reason,
        detail,
        missed_in,
        origin,
    )


def fail_redirect(db: Database, url_id: int, reason: str) -> None:
    """Change the outcome of the DONE URL `url_id` from redirected to failed, with `reason`."""
    db.query(
        f"UPDATE urls SET outcome = '{Outcome.FAILED}', reason = ?, redirect = NULL WHERE id = ?",
        reason,
        url_id,
    )


def publish_redirect(db: Database, url_id: int, target: str) -> None:
    """Make `target` the redirect target of `url_id` that feeds and search read."""
    db.query("UPDATE urls SET target = ? WHERE id = ?", target, url_id)
