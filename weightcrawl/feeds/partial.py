"""Distinguish the feed of an incomplete run, which may be replaced, from any other feed."""

from contextlib import suppress

from xxhash import xxh3_128_hexdigest

from weightcrawl.store.database import Database, StoreError


class PartialFeedMarker:
    """The fingerprint with which an incomplete run of the crawl in `db` left the feed `uri`."""

    def __init__(self, db: Database, uri: str) -> None:
        self._db = db
        self._key = xxh3_128_hexdigest(f"partial {uri}".encode(errors="surrogateescape"))

    def matches_fingerprint(self, fingerprint: str) -> bool:
        """Return True if `fingerprint` is the saved one, so the feed has not changed since."""
        rows = self._db.query("SELECT marks FROM exported WHERE feed = ?", self._key)
        return any(bytes(saved) == fingerprint.encode() for (saved,) in rows)

    def save_fingerprint(self, fingerprint: str) -> None:
        """Save `fingerprint`. With a read-only database, the feed later counts as complete."""

        def replace_row() -> None:
            self._db.query("DELETE FROM exported WHERE feed = ?", self._key)
            insert = "INSERT INTO exported (feed, marks) VALUES (?, ?)"
            self._db.query(insert, self._key, fingerprint.encode())

        with suppress(StoreError):
            self._db.run_transaction(replace_row)
