"""Renew a worker's leases while its event loop is blocked, for example by a slow parser."""

import threading
from contextlib import closing, suppress

from weightcrawl.frontier.frontier import Frontier
from weightcrawl.store.connection import open_database
from weightcrawl.store.database import StoreError

_HEARTBEATS_PER_LEASE = 4  # several, so that one late heartbeat does not expire the leases


class Heartbeat(threading.Thread):
    """Updates `workers.seen_at` for `frontier`, on its own connection to `location`.

    As a thread, it is suspended with its process, so the leases expire under SIGSTOP.
    """

    def __init__(self, frontier: Frontier, location: str) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self._frontier = frontier
        self._location = location
        self._stop_event = threading.Event()

    def run(self) -> None:
        """Record heartbeats until a stop is requested."""
        interval = self._frontier.config.lease_seconds / _HEARTBEATS_PER_LEASE
        while not self._stop_event.wait(interval):
            # The frontier's own connection gets the same error, and reports it.
            with suppress(StoreError), closing(open_database(self._location)) as db:
                db.query(
                    "UPDATE workers SET seen_at = ? WHERE id = ?",
                    db.get_time(),
                    self._frontier.worker,
                )

    def request_stop(self) -> None:
        """Make the thread exit, without waiting for it."""
        self._stop_event.set()
