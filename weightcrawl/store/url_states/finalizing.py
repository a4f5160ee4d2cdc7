"""Transitions at the boundary between two runs: corrected outcomes and deleted rows."""

from weightcrawl.store.database import Database
from weightcrawl.store.schema import DONE, HAS_PAGE, HELD_BACK, IS_NOT_HELD_BACK, QUEUED, Outcome
from weightcrawl.store.url_patterns import BLOCK_REASONS, IS_BLOCKED
from weightcrawl.urls.policy import SkipReason


def abandon_queue(db: Database) -> None:
    """QUEUED -> DONE for all URLs that the previous run has left in the queue."""
    db.query(f"UPDATE urls SET state = {DONE} WHERE state = {QUEUED}")


def clear_missed_marks(db: Database) -> None:
    """Reset `missed_in`, so that `requeue_missed_urls` queues nothing."""
    db.query("UPDATE urls SET missed_in = NULL WHERE missed_in IS NOT NULL")


def mark_unreached(db: Database, url_ids: list[int]) -> None:
    """Move `url_ids` back to the previous run, so that a new discovery queues them again."""
    db.query("UPDATE urls SET run = run - 1 WHERE id IN ?", url_ids)


def mark_held_back(db: Database, url_ids: list[int]) -> None:
    """Change the outcome of `url_ids` to failed, as `held_back`. `detail` keeps the original."""
    db.query(
        f"""UPDATE urls SET outcome = '{Outcome.FAILED}', reason = '{HELD_BACK}',
            detail = coalesce(reason, 'leads to ' || redirect, outcome)
        WHERE id IN ? AND outcome <> '{Outcome.FAILED}'""",
        url_ids,
    )


def mark_as_alias(db: Database, url_id: int, url_pattern: str) -> None:
    """Change the outcome of `url_id` to skipped, for the ignored parameter of `url_pattern`."""
    db.query(
        f"UPDATE urls SET outcome = '{Outcome.SKIPPED}', reason = ?, detail = ? WHERE id = ?",
        SkipReason.IGNORED_PARAM.value,
        url_pattern,
        url_id,
    )


def publish_redirects(db: Database, run: int) -> None:
    """Copy `redirect` to `target` for the URLs of `run`, except on hosts that are held back.

    A failed URL keeps its `target`: a seed that is temporarily down must stay associated with the
    pages that it redirected to.
    """
    db.query(
        f"""UPDATE urls SET target = redirect WHERE run = ? AND state = {DONE}
        AND outcome <> '{Outcome.FAILED}' AND coalesce(target, '') <> coalesce(redirect, '')
        AND coalesce(redirect, '') <> url AND {IS_NOT_HELD_BACK}""",
        run,
    )


def delete_blocked_urls(db: Database) -> None:
    """Delete the URLs that `block_urls` has ended, unless they have a page or a redirect."""
    db.query(
        f"DELETE FROM urls WHERE {IS_BLOCKED} AND NOT {HAS_PAGE} AND target IS NULL", BLOCK_REASONS
    )


def delete_stale_url(db: Database, url: str, run: int) -> None:
    """Delete the row of `url` if it is from a run before `run`."""
    db.query("DELETE FROM urls WHERE url = ? AND run < ?", url, run)


def delete_urls(db: Database, select_ids: str, *values: object) -> None:
    """Delete the rows whose ids the query `select_ids` returns, with `values` bound to it."""
    db.query(f"DELETE FROM urls WHERE id IN ({select_ids})", *values)
