"""Track which rows of a table this crawl wrote, so that `-o` deletes no others."""

from array import array
from collections.abc import Iterable
from contextlib import suppress

from xxhash import xxh3_128_hexdigest

from weightcrawl.store.database import Database, StoreError


class ExportedKeys:
    """The hashes of the row keys that were written to the feed `feed_id`, stored in `db`.

    Only hashes are stored, so that the labels of a deleted seed do not stay in the crawl database.
    With `is_optional`, write errors are ignored, since an export may have read-only access.
    """

    def __init__(self, db: Database, feed_id: str, *, is_optional: bool) -> None:
        self._db = db
        self._feed_hash = xxh3_128_hexdigest(feed_id.encode())
        self._ignored_errors = (StoreError,) if is_optional else ()
        rows = db.query("SELECT marks FROM exported WHERE feed = ?", self._feed_hash)
        self.hashes = {key_hash for (serialized,) in rows for key_hash in array("Q", serialized)}

    def add_hashes(self, hashes: Iterable[int]) -> None:
        """Store `hashes`. Call this before writing the rows, so a kill leaves none untracked."""
        if new_hashes := set(hashes) - self.hashes:
            with suppress(*self._ignored_errors):
                self._insert_hashes(new_hashes)
            self.hashes |= new_hashes

    def replace_hashes(self, hashes: set[int]) -> None:
        """Replace all stored hashes by `hashes`."""

        def replace_rows() -> None:
            self._db.query("DELETE FROM exported WHERE feed = ?", self._feed_hash)
            self._insert_hashes(hashes)

        if hashes != self.hashes:
            with suppress(*self._ignored_errors):
                self._db.run_transaction(replace_rows)
            self.hashes = hashes

    def _insert_hashes(self, hashes: set[int]) -> None:
        serialized = array("Q", hashes).tobytes()
        self._db.query(
            "INSERT INTO exported (feed, marks) VALUES (?, ?)", self._feed_hash, serialized
        )
