"""Queries for the report, which accounts for every URL of the latest run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import orjson

from weightcrawl.store.database import Database
from weightcrawl.store.schema import (
    DONE,
    HAS_PAGE,
    LATEST_RUN,
    LEASED,
    QUEUED,
    REFUSED,
    STORED,
    Outcome,
    Phase,
)
from weightcrawl.store.seeds import ListingIndex, find_redirect_sources

FAILED_OUTCOMES = (Outcome.FAILED.value, Outcome.GONE.value)
SKIPPED_OUTCOMES = (Outcome.SKIPPED.value, "queued")

_URLS_PER_QUERY = 500  # bounds the memory of one query's result
_OUTCOME = f"CASE WHEN state IN ({QUEUED}, {LEASED}) THEN 'queued' ELSE outcome END"


class Problem(TypedDict):
    """A row of the report: a URL that gave no record in this run. The keys are documented."""

    url: str
    outcome: str
    reason: str
    detail: str | None
    is_kept: bool  # it still has the record of an earlier run
    referrer: str | None  # the first that was found
    redirected_from: list[str]
    seed: str
    labels: dict[str, Any]


@dataclass(frozen=True)
class RunCounts:
    """The URL count for each outcome of the latest run, and the maximum depth of its pages."""

    outcomes: Counter[str]
    depth: int

    @property
    def page_count(self) -> int:
        """The number of pages that were stored or confirmed."""
        return sum(self.outcomes[outcome] for outcome in STORED)


def count_outcomes(db: Database) -> RunCounts:
    """Return the counts of the latest run. Unfinished URLs have the outcome `queued`."""
    rows = db.query(
        f"SELECT {_OUTCOME}, count(*), max(depth) FROM urls WHERE {LATEST_RUN} GROUP BY 1"
    )
    depth = max((max_depth for outcome, _, max_depth in rows if outcome in STORED), default=0)
    return RunCounts(Counter({outcome: count for outcome, count, _ in rows}), depth)


def count_pages(db: Database) -> int:
    """Return the number of stored pages, from all runs."""
    return int(db.fetch_scalar("SELECT count(*) FROM pages"))


def count_shells(db: Database) -> int:
    """Return the number of stored pages that are empty without JavaScript."""
    return int(db.fetch_scalar("SELECT count(*) FROM pages WHERE is_shell = 1"))


def count_skipped(db: Database, reason: str) -> int:
    """Return how many URLs the latest run has refused for `reason`."""
    sql = f"SELECT count(*) FROM urls WHERE {LATEST_RUN} AND state = {REFUSED} AND reason = ?"
    return int(db.fetch_scalar(sql, reason))


def is_finished(db: Database) -> bool:
    """Return True if the latest run has finished."""
    return bool(db.fetch_scalar("SELECT phase FROM crawl") == Phase.FINISHED)


class ProblemQuery:
    """The URLs that failed, were skipped or are gone, in the order of their discovery."""

    def __init__(
        self,
        db: Database,
        outcomes: Sequence[str] = (*FAILED_OUTCOMES, *SKIPPED_OUTCOMES),
        *,
        reason: str = "",
        is_recent: bool = False,
    ) -> None:
        """Select the URLs with one of `outcomes` and, unless it is empty, with `reason`.

        `is_recent` excludes the pages that were gone in earlier runs, and those runs' listings.
        """
        self._run = db.fetch_scalar("SELECT run FROM crawl") if is_recent else None
        self._db = db
        self._values = list(outcomes), reason
        run_condition = LATEST_RUN if is_recent else f"({LATEST_RUN} OR outcome = '{Outcome.GONE}')"
        # A queued URL that has a stored page is not reported.
        self._from_clause = f"""FROM urls WHERE {run_condition} AND {_OUTCOME} IN ?
            AND ? IN ('', reason) AND (state = {DONE} OR NOT {HAS_PAGE})"""

    def get_urls(self) -> list[str]:
        """Return the matching URLs."""
        return [url for (url,) in self._db.query(f"SELECT url {self._from_clause}", *self._values)]

    def count_reasons(self) -> dict[str, int]:
        """Return the URL count for each reason, in descending order."""
        sql = f"SELECT reason, count(*) {self._from_clause} GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(self._db.query(sql, *self._values))

    def iter_rows(self, offset: int = 0) -> Iterator[Problem]:
        """Yield each URL once for each of its listings, after skipping `offset` URLs."""
        db = self._db
        last_id = 0
        queued_reason = "max_pages" if is_finished(db) else "unfinished"
        while rows := db.query(
            f"""SELECT id, seed, url, {_OUTCOME}, reason, detail, parent, {HAS_PAGE}
            {self._from_clause} AND id > ? ORDER BY id LIMIT {_URLS_PER_QUERY} OFFSET ?""",
            *self._values,
            last_id,
            offset,
        ):
            last_id = rows[-1][0]
            offset = 0
            listing_index = ListingIndex(db, {row[1] for row in rows}, self._run)
            sources = find_redirect_sources(db, (row[2] for row in rows))
            for _, seed, url, outcome, reason, detail, parent, has_page in rows:
                is_queued = outcome == "queued"
                for listed, labels in listing_index.get_listings(url, seed):
                    yield Problem(
                        url=url,
                        outcome=Outcome.SKIPPED.value if is_queued else outcome,
                        reason=queued_reason if is_queued else reason,
                        detail=None if is_queued else detail,
                        is_kept=bool(has_page),
                        referrer=parent,
                        redirected_from=sources[url],
                        seed=listed,
                        labels=orjson.loads(labels),
                    )


def build_overview(db: Database) -> dict[str, dict[str, int]]:
    """Return the report's tables of counts, by their titles."""

    def count_pages_by(column: str, order: str = "2 DESC", where: str = "") -> dict[str, int]:
        rows = db.query(
            f"SELECT {column}, count(*) FROM pages JOIN urls USING (id) {where}"
            f" GROUP BY 1 ORDER BY {order}"
        )
        return {"none" if key is None else str(key): count for key, count in rows}

    reasons = db.query(
        f"""SELECT outcome || ': ' || reason, count(*) FROM urls WHERE {LATEST_RUN}
        AND reason IS NOT NULL AND state NOT IN ({QUEUED}, {LEASED}) GROUP BY 1 ORDER BY 2 DESC"""
    )
    return {
        "URLs of the latest run": dict(count_outcomes(db).outcomes.most_common()),
        "Pages by depth": count_pages_by("pages.depth", order="1"),
        "Pages by status": count_pages_by("status"),
        "Pages by charset": count_pages_by("charset"),
        "Corrected charsets": count_pages_by(
            "overruled || ' → ' || charset", where="WHERE overruled IS NOT NULL"
        ),
        "Reasons": dict(reasons),
    }
