"""The `/api/report` endpoint."""

import asyncio
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from aiohttp import web

from weightcrawl.exceptions import UserError
from weightcrawl.frontier.summary import get_held_back_hosts
from weightcrawl.store.connection import open_database
from weightcrawl.store.database import Database
from weightcrawl.store.referrers import ReferrerIndex
from weightcrawl.store.report import (
    FAILED_OUTCOMES,
    ProblemQuery,
    build_overview,
    count_pages,
    is_finished,
)
from weightcrawl.store.url_patterns import get_blocked_patterns
from weightcrawl.web.parameters import parse_parameters
from weightcrawl.web.responses import build_json_response

_MAX_LIMIT = 1000  # broken links per request; bounds the size of a response


class ReportEndpoint:
    """Serves the counts and the broken links of the crawl at `database_location`."""

    def __init__(self, database_location: str) -> None:
        self._database_location = database_location
        self._cached_referrers: tuple[object, ReferrerIndex] | None = None

    async def handle_report(self, request: web.Request) -> web.Response:
        """Respond to `request` with the counts, and one page of failures with their referrers."""
        parameters = parse_parameters(request, {"offset": 0, "limit": 200, "reason": ""})
        if not 0 < parameters["limit"] <= _MAX_LIMIT:
            raise UserError(
                f"The limit must be from 1 to {_MAX_LIMIT:,}, not {parameters['limit']}."
            )
        return build_json_response(await asyncio.to_thread(self._build_report, **parameters))

    def _build_report(self, offset: int, limit: int, reason: str) -> dict[str, Any]:
        with closing(open_database(self._database_location)) as db:
            is_running = not is_finished(db)
            tables = build_overview(db)
            all_failures = ProblemQuery(db, FAILED_OUTCOMES, is_recent=True)
            reasons = all_failures.count_reasons()
            selected = ProblemQuery(db, FAILED_OUTCOMES, reason=reason, is_recent=True)
            rows_by_url = groupby(selected.iter_rows(offset), itemgetter("url"))
            rows = [next(group) for _, group in islice(rows_by_url, limit)]
            referrers = self._get_referrer_index(db, all_failures, tables)
            return {
                "name": db.name,
                "pages": count_pages(db),
                "is_running": is_running,
                "held_back": get_held_back_hosts(db),
                "families": get_blocked_patterns(db),
                "tables": {title: list(counts.items()) for title, counts in tables.items()},
                "reasons": list(reasons.items()),
                "total": reasons.get(reason, 0) if reason else sum(reasons.values()),
                "failures": [{**row, **referrers.get_referrers(row)} for row in rows],
            }

    def _get_referrer_index(
        self, db: Database, failures: ProblemQuery, counts: object
    ) -> ReferrerIndex:
        """Return the index, cached until the crawl changes: building it reads every link."""
        cache_key = db.query("SELECT uid, run, version FROM crawl"), counts
        if self._cached_referrers is None or self._cached_referrers[0] != cache_key:
            self._cached_referrers = cache_key, ReferrerIndex(db, failures.get_urls())
        return self._cached_referrers[1]
