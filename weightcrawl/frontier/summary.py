"""Queries for the closing log lines and the exit status of a finished run."""

from typing import NamedTuple

from weightcrawl.frontier.runs import has_stored_pages
from weightcrawl.store.database import Database
from weightcrawl.store.schema import LATEST_RUN, Outcome

# The page was fetched successfully, and the site or the user excluded its record.
_INTENTIONAL_SKIP_REASONS = ["noindex", "dropped", "not_kept", "no_item"]


class AbandonedHost(NamedTuple):
    """A host whose queue was failed for `reason`."""

    origin: str
    reason: str
    missing_count: int  # URLs that failed with `reason`


def get_seed_failure(db: Database) -> str | None:
    """Return None if the run fetched any page, and otherwise why its first seed failed."""
    if has_stored_pages(db) or db.query(
        f"SELECT 1 FROM urls WHERE {LATEST_RUN} AND reason IN ? LIMIT 1", _INTENTIONAL_SKIP_REASONS
    ):
        return None
    rows = db.query(
        f"""SELECT url, reason, detail FROM urls WHERE {LATEST_RUN} AND url = seed
        AND outcome <> '{Outcome.REDIRECTED}' ORDER BY id LIMIT 1"""
    )
    if not rows:
        return "there was none"
    url, reason, detail = rows[0]
    return f"{url} gave {reason}" + (f" ({detail})" if detail else "")


def has_noindex_pages(db: Database) -> bool:
    """Return True if the latest run skipped a page for `noindex`."""
    return bool(db.query(f"SELECT 1 FROM urls WHERE {LATEST_RUN} AND reason = 'noindex' LIMIT 1"))


def get_held_back_hosts(db: Database) -> dict[str, str]:
    """Return the evidence of an outage for each origin whose refresh was held back."""
    return dict(db.query("SELECT origin, held_back FROM hosts WHERE held_back <> '' ORDER BY id"))


def get_abandoned_hosts(db: Database) -> list[AbandonedHost]:
    """Return the abandoned hosts of the latest run, by descending count of missing URLs."""
    if not db.query("SELECT 1 FROM hosts WHERE reason IS NOT NULL LIMIT 1"):
        return []
    rows = db.query(
        f"""SELECT origin, hosts.reason, count(*) FROM urls JOIN hosts ON origin = host
        WHERE {LATEST_RUN} AND outcome = '{Outcome.FAILED}' AND urls.reason = hosts.reason
        GROUP BY 1, 2 ORDER BY 3 DESC, 1"""
    )
    return [AbandonedHost(*row) for row in rows]
