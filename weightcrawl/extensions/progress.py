"""Show progress as a live line on a terminal or as log lines, and print a closing summary."""

import asyncio
import logging
import sys
import time
from contextlib import closing, suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from weightcrawl.frontier.summary import get_abandoned_hosts, has_noindex_pages
from weightcrawl.scrapy_utils.shutdown import has_failed
from weightcrawl.scrapy_utils.stats import WRITTEN_FEEDS
from weightcrawl.store.connection import open_database
from weightcrawl.store.database import StoreError
from weightcrawl.store.report import (
    RunCounts,
    count_outcomes,
    count_shells,
    count_skipped,
    is_finished,
)
from weightcrawl.store.schema import Outcome
from weightcrawl.store.url_patterns import get_blocked_patterns
from weightcrawl.urls.policy import SkipReason
from weightcrawl.utils.program import get_program_name
from weightcrawl.utils.redact import redact_credentials
from weightcrawl.utils.terminal import CLEAR_LINE, escape_controls, redraw_line, replace_controls
from weightcrawl.worker.context import CrawlContext, get_context

logger = logging.getLogger("weightcrawl")

_REDRAW_SECONDS = 0.2  # between updates of the live line on a terminal
_LOG_SECONDS = 10  # between progress lines in a log
_IDLE_FACTOR = 50  # wait this many times the duration of a count, so counting takes 2% at most
_MAX_LISTED = 5  # hosts, and URL patterns, in the closing lines; the report lists all
_PAGE_OUTCOMES = (Outcome.NEW, Outcome.CHANGED, Outcome.UNCHANGED, Outcome.GONE)
_OVERRIDES = {
    SkipReason.NOFOLLOW.value: "If the site is yours, pass -s ROBOTSTXT_OBEY=False.",
    SkipReason.UNSAFE.value: "To follow some, pass -s WEIGHTCRAWL_SAFE_LINKS=REGEX.",
}


class Progress:
    """Reports the progress and the result of all workers, from the primary worker."""

    def __init__(self, crawler: Crawler, context: CrawlContext) -> None:
        self._crawler = crawler
        self._context = context
        settings = crawler.settings
        is_info_level = settings.getbool("LOG_ENABLED") and settings["LOG_LEVEL"] in (
            "INFO",
            logging.INFO,
        )
        self._is_live = sys.stderr.isatty() and is_info_level
        self._start_time = time.monotonic()
        self._progress_task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the extension for `crawler`, or raise NotConfigured if it is not the primary."""
        if (context := get_context(crawler)) is None or context.is_secondary_worker:
            raise NotConfigured
        progress = cls(crawler, context)
        crawler.signals.connect(progress._start_progress, signals.engine_started)
        crawler.signals.connect(progress._print_summary, signals.engine_stopped)
        return progress

    def _start_progress(self) -> None:
        self._print_line(
            f"{self._context.frontier.start_mode} the crawl of "
            f"{self._context.config.source_description}"
        )
        self._start_time = time.monotonic()
        self._progress_task = asyncio.create_task(self._update_progress())
        if self._is_live:
            for handler in logging.root.handlers:
                handler.addFilter(_clear_live_line)

    async def _update_progress(self) -> None:
        is_resumed = self._context.frontier.start_mode in ("Resuming", "Joining")
        interval = min_interval = _REDRAW_SECONDS if self._is_live else _LOG_SECONDS
        with suppress(StoreError):  # the frontier gets the same error, and reports it
            initial_page_count = (
                (await asyncio.to_thread(self._read_counts)).page_count if is_resumed else 0
            )
            while True:
                await asyncio.sleep(interval)
                now = time.monotonic()
                counts = await asyncio.to_thread(self._read_counts)
                # Counting reads every URL, so a large crawl is counted less often.
                interval = max(min_interval, _IDLE_FACTOR * (time.monotonic() - now))
                if has_failed(self._crawler):
                    return
                self._show_progress(
                    counts, (counts.page_count - initial_page_count) / (now - self._start_time)
                )

    def _read_counts(self) -> RunCounts:
        with closing(open_database(self._context.config.database)) as db:
            return count_outcomes(db)

    def _show_progress(self, counts: RunCounts, rate: float) -> None:
        line = (
            f"{_format_page_count(counts.page_count)} · {counts.outcomes['queued']:,} queued"
            f" · depth {counts.depth}"
            f" · {rate:,.0f} pages/s · {counts.outcomes[Outcome.FAILED]:,} failed"
        )
        if self._is_live:
            redraw_line(line)
        else:
            logger.info("%s", line)

    def _print_summary(self) -> None:
        if self._progress_task is None:
            return
        self._progress_task.cancel()
        if has_failed(self._crawler):
            return
        db = self._context.db
        counts = count_outcomes(db)
        self._print_totals(counts)
        if not counts.page_count and has_noindex_pages(db):
            self._print_line(
                "The pages say noindex. If the site is yours, pass -s ROBOTSTXT_OBEY=False."
            )
        if counts.outcomes[Outcome.SKIPPED]:
            self._print_blocked_patterns()
            for reason, advice in _OVERRIDES.items():
                if count := count_skipped(db, reason):
                    self._print_line(f"Links skipped as {reason}: {count:,}. {advice}")
        if (shell_count := count_shells(db)) == 1:
            self._print_line("1 page looks like an empty JavaScript shell. Pass -a render=auto.")
        elif shell_count:
            self._print_line(
                f"{shell_count:,} pages look like empty JavaScript shells. Pass -a render=auto."
            )
        if hosts := get_abandoned_hosts(db):
            listed = ", ".join(
                f"{h.origin} ({h.reason}, {h.missing_count:,} missing)" for h in hosts[:_MAX_LISTED]
            )
            if len(hosts) > _MAX_LISTED:
                listed += f" and {len(hosts) - _MAX_LISTED:,} more hosts"
            self._print_line(
                f"Gave up on {listed}. The next run asks for what is missing.", logging.WARNING
            )

    def _print_totals(self, counts: RunCounts) -> None:
        db = self._context.db
        arguments = self._context.config.arguments
        outcomes = counts.outcomes
        is_complete = is_finished(db)
        seconds = time.monotonic() - self._start_time
        by_outcome = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in _PAGE_OUTCOMES)
        self._print_line(
            f"{'Finished' if is_complete else 'Stopped'} in {seconds:.1f} s: "
            f"{_format_page_count(counts.page_count)} ({by_outcome}), "
            f"{outcomes[Outcome.FAILED]:,} failed, {outcomes[Outcome.SKIPPED]:,} skipped."
        )
        feeds = self._crawler.stats.get_value(WRITTEN_FEEDS, [])
        outputs = filter(None, [db.name, *feeds, arguments.mirror, arguments.warc])
        self._print_line(f"Results: {', '.join(output.partition('?')[0] for output in outputs)}")
        if not is_complete:
            self._print_line("Run the same command again to resume.")
        elif outcomes[Outcome.FAILED] or outcomes[Outcome.SKIPPED]:
            self._print_line(f"`{get_program_name()} report --db {db.name}` gives the reasons.")

    def _print_blocked_patterns(self) -> None:
        blocked = get_blocked_patterns(self._context.db)
        patterns = [pattern for pattern in blocked if pattern["reason"] != SkipReason.BINARY]
        for pattern in patterns[:_MAX_LISTED]:
            self._print_line(
                replace_controls(
                    f"Blocked {pattern['name']} ({pattern['reason']}):"
                    f" {pattern['count']:,} left out,"
                    f" such as {pattern['example']} . To fetch them all, pass {pattern['overrule']}"
                )
            )
        if (other_count := len(patterns) - _MAX_LISTED) > 0:
            self._print_line(f"The report names {other_count:,} more that were blocked.")

    def _print_line(self, message: str, level: int = logging.INFO) -> None:
        if self._is_live:
            print(CLEAR_LINE + escape_controls(redact_credentials(message)), file=sys.stderr)
        if not self._is_live or self._crawler.settings["LOG_FILE"]:
            logger.log(level, "%s", message)


def _format_page_count(count: int) -> str:
    return "1 page" if count == 1 else f"{count:,} pages"


def _clear_live_line(record: logging.LogRecord) -> bool:
    """A log filter that erases the live line before `record` is printed."""
    sys.stderr.write(CLEAR_LINE)
    return True
