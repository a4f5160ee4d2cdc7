"""Queries that supply the controls of a soft 404 probe."""

from typing import Any

from weightcrawl.store.database import Database
from weightcrawl.store.schema import REFUSED, STORED, Outcome
from weightcrawl.store.serialization import deserialize_json

# Rows that are read on each side of a URL, to keep the query an index range scan.
_NEIGHBOR_COUNT = 100


def find_neighbor_urls(db: Database, url: str) -> list[str]:
    """Return the URLs that sort next to `url` and that the crawl may fetch.

    Stored pages come first, then the URLs in the order of their discovery. Refused URLs, such as
    unsafe links, and URLs that gave no page are left out.
    """
    rows = [
        row
        for operator, direction in (("<", "DESC"), (">", "ASC"))
        for row in db.query(
            f"SELECT outcome, id, url, state FROM urls WHERE url {operator} ?"
            f" ORDER BY url {direction} LIMIT {_NEIGHBOR_COUNT}",
            url,
        )
    ]
    usable = [
        (outcome is None, url_id, neighbor_url)
        for outcome, url_id, neighbor_url, state in rows
        if state != REFUSED and outcome in (None, *STORED)
    ]
    return [neighbor_url for _, _, neighbor_url in sorted(usable)]


def load_stored_record(db: Database, url_id: int) -> dict[str, Any] | None:
    """Return the published record of the URL with the id `url_id`, if it has one."""
    record = db.fetch_scalar("SELECT record FROM contents WHERE id = ?", url_id)
    return deserialize_json(record) if record else None


def is_gone_as_soft_404(db: Database, url_id: int) -> bool:
    """Return True if the URL with the id `url_id` lost its page by becoming a soft 404."""
    return bool(
        db.query(
            f"SELECT 1 FROM urls WHERE id = ? AND outcome = '{Outcome.GONE}'"
            " AND reason = 'soft_404'",
            url_id,
        )
    )
