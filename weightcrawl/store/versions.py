"""Page versions, which order changes so that a reader can request only the new ones.

A shared counter would serialize all workers. So each worker counts its own transactions in
`workers.tick`, and a page's version is `tick * VERSIONS_PER_TICK + id`.
"""

from weightcrawl.store.database import Database
from weightcrawl.store.schema import Phase

VERSIONS_PER_TICK = 1 << 32  # exceeds any page id
_MAX_VERSION = (1 << 63) - 1  # the largest BIGINT


def get_committed_version(db: Database) -> int:
    """Return the highest version up to which all changes are committed."""
    min_tick = db.fetch_scalar(
        f"SELECT min(tick) FROM workers, crawl WHERE crawl.phase <> '{Phase.FINISHED}'"
    )
    return _MAX_VERSION if min_tick is None else (min_tick + 1) * VERSIONS_PER_TICK - 1


def get_latest_tick(db: Database) -> int:
    """Return the highest tick of any worker, page or finished run."""
    versions = db.query("SELECT version, (SELECT max(version) FROM pages) FROM crawl")[0]
    ticks = [(version or 0) // VERSIONS_PER_TICK for version in versions]
    return int(max(*ticks, db.fetch_scalar("SELECT max(tick) FROM workers") or 0))
