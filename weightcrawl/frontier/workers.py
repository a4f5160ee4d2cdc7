"""The table `workers`: registration, heartbeats, and the release of a dead worker's leases."""

import os
import time
import uuid

from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Database
from weightcrawl.store.schema import LEASED
from weightcrawl.store.url_states.fetching import fail_crashed_url, release_lease
from weightcrawl.store.versions import get_latest_tick
from weightcrawl.utils.liveness import get_machine_id, has_process_ended

# A URL fails once this many workers have died with its lease, so that the crawl can finish.
_MAX_CRASHES = 5
_WORKER_ID_LENGTH = 12  # random hexadecimal digits; the id is stored with each lease


def register_worker(transaction: FrontierTransaction) -> str:
    """Add a row for this process, and return its new worker id."""
    worker = uuid.uuid4().hex[:_WORKER_ID_LENGTH]
    transaction.db.query(
        "INSERT INTO workers (id, machine, pid, started, seen_at, tick) VALUES (?, ?, ?, ?, ?, ?)",
        worker,
        get_machine_id(),
        os.getpid(),
        time.time(),
        transaction.now,
        get_latest_tick(transaction.db),
    )
    return worker


def record_heartbeat(transaction: FrontierTransaction, worker: str) -> bool:
    """Update `seen_at` and set `transaction.tick`. Return False if `worker` was removed as dead."""
    ticks = dict[str, int](transaction.db.query("SELECT id, tick FROM workers"))
    if worker in ticks:
        transaction.tick = max(ticks.values()) + 1
        transaction.db.query(
            "UPDATE workers SET seen_at = ?, tick = ? WHERE id = ?",
            transaction.now,
            transaction.tick,
            worker,
        )
    return worker in ticks


def list_workers(db: Database, lease_seconds: float) -> tuple[list[str], list[str]]:
    """Return the sorted ids of the live workers, and of the dead ones.

    A worker is dead if its process has ended or its last heartbeat is older than `lease_seconds`.
    """
    live: list[str] = []
    dead: list[str] = []
    cutoff = db.get_time() - lease_seconds
    for worker, seen_at, *process in db.query(
        "SELECT id, seen_at, machine, pid, started FROM workers ORDER BY id"
    ):
        (dead if seen_at < cutoff or has_process_ended(*process) else live).append(worker)
    return live, dead


def remove_dead_workers(transaction: FrontierTransaction) -> list[str]:
    """Remove the dead workers and release their leases. Return the ids of the live ones."""
    live, dead = list_workers(transaction.db, transaction.config.lease_seconds)
    for worker in dead:
        remove_worker(transaction, worker, has_crashed=True)
    return live


def remove_worker(transaction: FrontierTransaction, worker: str, *, has_crashed: bool) -> None:
    """Delete the row of `worker`, and pass `has_crashed` to the release of all its leases."""
    release_leases(transaction, worker, kept_ids=set(), has_crashed=has_crashed)
    transaction.db.query("DELETE FROM workers WHERE id = ?", worker)


def release_leases(
    transaction: FrontierTransaction, worker: str, *, kept_ids: set[int], has_crashed: bool
) -> None:
    """Requeue the URLs that `worker` has leased, except `kept_ids`.

    With `has_crashed`, count a crash for each URL, and fail those that reach `_MAX_CRASHES`.
    """
    db = transaction.db
    added_crashes = 1 if has_crashed else 0
    for url_id, host, crashes in db.query(
        f"SELECT id, host, crashes FROM urls WHERE state = {LEASED} AND worker = ?", worker
    ):
        if url_id in kept_ids:
            continue
        transaction.lock_hosts([host])
        if crashes + added_crashes < _MAX_CRASHES:
            release_lease(db, url_id, added_crashes)
        else:
            fail_crashed_url(db, url_id)
