"""The URL patterns that the latest run has blocked, for its report."""

from shlex import quote
from typing import TypedDict

from weightcrawl.store.database import Database
from weightcrawl.store.schema import DONE, Outcome
from weightcrawl.urls.policy import SkipReason

BLOCK_REASONS = [SkipReason.TRAP.value, SkipReason.BINARY.value, SkipReason.IGNORED_PARAM.value]
# The condition for a blocked row of `urls`, whose `detail` is its pattern. Bind BLOCK_REASONS.
IS_BLOCKED = f"state = {DONE} AND outcome = '{Outcome.SKIPPED}' AND reason IN ? AND detail <> ''"


class BlockedPattern(TypedDict):
    """A row of the report's list of blocked URL patterns."""

    name: str
    reason: str
    count: int  # discovered URLs that were not fetched
    example: str
    overrule: str  # the command-line option that exempts the pattern


def get_blocked_patterns(db: Database) -> list[BlockedPattern]:
    """Return the blocked patterns of the latest run, by descending URL count."""
    rows = db.query(
        f"""SELECT blocked.detail, blocked.reason, total, url FROM (
            SELECT detail, reason, count(*) AS total, min(id) AS first FROM urls
            WHERE run = (SELECT run FROM crawl) AND {IS_BLOCKED} GROUP BY 1, 2) AS blocked
        JOIN urls ON id = first ORDER BY total DESC, id""",
        BLOCK_REASONS,
    )
    return [
        BlockedPattern(
            name=name,
            reason=reason,
            count=count,
            example=url,
            overrule=_format_exemption_option(name),
        )
        for name, reason, count, url in rows
    ]


def _format_exemption_option(name: str) -> str:
    return f"-s WEIGHTCRAWL_WHOLE_FAMILIES={quote(name)}"
