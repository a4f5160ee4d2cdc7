"""The `report` command."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from weightcrawl.cli import DatabaseCommand
from weightcrawl.utils.terminal import escape_json_controls, replace_controls

if TYPE_CHECKING:
    from weightcrawl.store.database import Database

_MAX_LISTED_URLS = 20  # in each section, to fit a screen; --json has no limit
_MAX_LISTED_REFERRERS = 3  # for each URL


class Command(DatabaseCommand):
    """Prints the outcome of every URL of the latest run."""

    def syntax(self) -> str:
        """Return the usage line."""
        return "[--json] [--db DB]"

    def short_desc(self) -> str:
        """Return the one-line description."""
        return "Account for every URL of a crawl"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add this command's options to `parser`."""
        super().add_options(parser)
        parser.add_argument(
            "--json", action="store_true", help="a line for each URL that failed or has no record"
        )

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Print the report in the format that `opts` selects. `args` must be empty."""
        from weightcrawl.store.connection import open_database

        self.reject_positional_arguments("report", args)
        with closing(open_database(self.get_database_location(opts))) as db:
            if opts.json:
                sys.stdout.buffer.writelines(map(escape_json_controls, _format_json_lines(db)))
                return
            for format_section in (_format_counts, _format_blocked_patterns, _format_problems):
                for line in format_section(db):
                    print(replace_controls(line))


def _format_json_lines(db: Database) -> Iterator[bytes]:
    from weightcrawl.store.referrers import ReferrerIndex
    from weightcrawl.store.report import ProblemQuery
    from weightcrawl.store.serialization import to_json
    from weightcrawl.store.url_patterns import get_blocked_patterns

    problems = ProblemQuery(db)
    referrers = ReferrerIndex(db, problems.get_urls())
    patterns = {
        (pattern["reason"], pattern["name"]): pattern for pattern in get_blocked_patterns(db)
    }
    for row in problems.iter_rows():
        pattern = patterns.get((row["reason"], row["detail"] or ""))
        yield to_json({**row, **referrers.get_referrers(row), "family": pattern}) + b"\n"


def _format_counts(db: Database) -> Iterator[str]:
    from weightcrawl.frontier.summary import get_held_back_hosts
    from weightcrawl.store.report import build_overview

    for origin, evidence in get_held_back_hosts(db).items():
        yield from (f"The refresh of {origin} was held back: {evidence}", "")
    for title, counts in build_overview(db).items():
        if counts:
            yield from (title, *(f"{n:>10,}  {name}" for name, n in counts.items()), "")


def _format_blocked_patterns(db: Database) -> Iterator[str]:
    from weightcrawl.store.url_patterns import get_blocked_patterns

    if patterns := get_blocked_patterns(db):
        yield "URL patterns that were blocked"
        for pattern in patterns:
            yield f"{pattern['count']:>10,}  {pattern['reason']}  {pattern['name']}"
            yield f"            such as {pattern['example']}"
            yield f"            to fetch them all: {pattern['overrule']}"
        yield ""


def _format_problems(db: Database) -> Iterator[str]:
    from weightcrawl.store.referrers import ReferrerIndex
    from weightcrawl.store.report import FAILED_OUTCOMES, SKIPPED_OUTCOMES, ProblemQuery

    lists = {
        title: list(islice(ProblemQuery(db, outcomes).iter_rows(), _MAX_LISTED_URLS + 1))
        for title, outcomes in (("Failed or gone", FAILED_OUTCOMES), ("Skipped", SKIPPED_OUTCOMES))
    }
    referrers = ReferrerIndex(db, (row["url"] for rows in lists.values() for row in rows))
    for title, rows in lists.items():
        if not rows:
            continue
        is_truncated = len(rows) > _MAX_LISTED_URLS
        yield f"{title} (the first {_MAX_LISTED_URLS}; --json lists all)" if is_truncated else title
        for row in rows[:_MAX_LISTED_URLS]:
            suffix = "  (its record is kept)" if row["is_kept"] else ""
            yield f"  {row['reason']}  {row['url']}{suffix}"
            links = referrers.get_referrers(row)
            for page in links["referrers"][:_MAX_LISTED_REFERRERS]:
                linked_urls = links["linked_as"].get(page)
                yield f"      from {page}" + (
                    f", as {' and '.join(linked_urls)}" if linked_urls else ""
                )
            if (others := len(links["referrers"]) - _MAX_LISTED_REFERRERS) > 0:
                yield f"      and from {others:,} more"
            if row["labels"]:
                yield f"      for {', '.join(f'{k}={value}' for k, value in row['labels'].items())}"
            if row["detail"]:
                yield f"      why {row['detail']}"
        yield ""
