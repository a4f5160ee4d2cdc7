"""The first phases of a run: starting or resuming it, and seeding."""

import orjson

from weightcrawl.frontier.discovery import FIRST_RANK
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.url_filter import reset_trap_state
from weightcrawl.store.database import Database, StoreError
from weightcrawl.store.schema import DONE, STORED, Phase
from weightcrawl.store.url_states.finalizing import abandon_queue, clear_missed_marks
from weightcrawl.store.url_states.queueing import find_hosts_with_missed_urls, requeue_missed_urls

ALWAYS_PRIVATE = 2  # the value of `crawl.is_private` that a public run does not reset


def begin_run(transaction: FrontierTransaction, *, has_live_workers: bool) -> str:
    """Begin a run, and return "Joining", "Resuming", "Refreshing" or "Starting".

    Raise StoreError if `has_live_workers` is True and their run has another job id.
    """
    db, config = transaction.db, transaction.config
    stored_job_id = db.fetch_scalar("SELECT job FROM crawl")
    is_in_progress = transaction.phase != Phase.FINISHED
    # The job id is None after a migration from format 1.
    is_same_job = stored_job_id in (config.job_id, config.format_2_job_id, None)
    if has_live_workers and is_in_progress:
        if is_same_job:
            return "Joining"
        raise StoreError(
            f"{db.name} is in use by a crawl with other arguments. "
            "Wait for it, repeat its arguments to join it, or pass another -a db=."
        )
    transaction.save_hosts()
    if is_in_progress and is_same_job and not config.fresh:
        start_mode = "Resuming"
        _resume_run(transaction)
    else:
        start_mode = "Refreshing" if transaction.run else "Starting"
        _start_run(transaction, is_same_job)
    set_phase(transaction, Phase.SEEDING)
    db.query("UPDATE crawl SET job = ?, markdown = ?", config.job_id, config.markdown)
    if config.is_private or not db.query("SELECT 1 FROM pages LIMIT 1"):
        db.query("UPDATE crawl SET is_private = ?", int(config.is_private))
    return start_mode


def mark_private(transaction: FrontierTransaction) -> None:
    """Mark the database as private permanently, because a listed seed has a login.

    The pages of that seed cannot be distinguished from the others later.
    """
    transaction.db.query("UPDATE crawl SET is_private = ?", ALWAYS_PRIVATE)


def _resume_run(transaction: FrontierTransaction) -> None:
    db = transaction.db
    db.query(
        "UPDATE hosts SET failures = 0, reason = NULL, down_since = NULL"
        " WHERE failures > 0 OR reason IS NOT NULL"
    )
    # Rows may have been removed from the seed list. Seeding restores `run` for the others.
    db.query("UPDATE listings SET run = run - 1 WHERE run = ?", transaction.run)


def _start_run(transaction: FrontierTransaction, is_same_job: bool) -> None:
    db, config = transaction.db, transaction.config
    transaction.run += 1
    transaction.stored = 0
    abandon_queue(db)
    if not is_same_job or config.fresh:
        clear_missed_marks(db)
    db.query("DELETE FROM hosts")
    db.query("DELETE FROM staged")
    reset_trap_state(transaction)
    db.query(
        "UPDATE crawl SET run = ?, stored = 0, fresh = ?, weights = ?, is_staging = ?",
        transaction.run,
        int(config.fresh),
        orjson.dumps(config.weights).decode(),
        int(transaction.run > 1 and bool(db.query("SELECT 1 FROM pages LIMIT 1"))),
    )


def end_seeding(transaction: FrontierTransaction, label_types: str) -> None:
    """Enter the crawling phase, and store `label_types`, the JSON map of the labels' types."""
    db = transaction.db
    set_phase(transaction, Phase.CRAWLING)
    db.query("UPDATE crawl SET label_types = ?", label_types)
    # Delete the rows that have left this seed list. Rows of format 1 have an empty `source`.
    db.query(
        "DELETE FROM listings WHERE run < ? AND source IN ?",
        transaction.run,
        [transaction.config.source_id, ""],
    )
    if transaction.config.max_pages is None:
        _queue_missed_urls(transaction)


def _queue_missed_urls(transaction: FrontierTransaction) -> None:
    """Queue first the URLs that failed when their host was abandoned.

    Otherwise a host's request quota would cut off the same URLs in every run.
    """
    db = transaction.db
    if db.query("SELECT 1 FROM urls WHERE missed_in IS NOT NULL LIMIT 1"):
        transaction.lock_hosts(find_hosts_with_missed_urls(db))
        requeue_missed_urls(db, transaction.run, FIRST_RANK)


def has_stored_pages(db: Database) -> bool:
    """Return True if the latest run has stored or confirmed any page."""
    return bool(
        db.query(
            f"""SELECT 1 FROM urls WHERE run = (SELECT run FROM crawl) AND state = {DONE}
            AND outcome IN ? LIMIT 1""",
            [outcome.value for outcome in STORED],
        )
    )


def set_phase(transaction: FrontierTransaction, phase: Phase) -> None:
    """Set `phase` in `transaction` and in the database."""
    transaction.phase = phase
    transaction.db.query("UPDATE crawl SET phase = ?", phase.value)
