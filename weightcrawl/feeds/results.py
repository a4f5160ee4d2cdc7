"""The result of each feed, for the closing log lines and the exit status."""

import logging
import shlex

from scrapy.crawler import Crawler

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.source import get_feed_source
from weightcrawl.scrapy_utils.stats import FEED_ERRORS, WRITTEN_FEEDS
from weightcrawl.utils.program import get_program_name
from weightcrawl.utils.redact import redact_credentials

logger = logging.getLogger("weightcrawl")


def report_written(crawler: Crawler, name: str, *, is_complete: bool) -> None:
    """List the feed `name` among the results, as partial unless `is_complete`."""
    if not is_complete:
        logger.warning(
            "The crawl is incomplete, so the feed %s is partial.", redact_credentials(name)
        )
    _append_stat(
        crawler, WRITTEN_FEEDS, redact_credentials(name if is_complete else f"{name} (partial)")
    )


def report_skipped(crawler: Crawler, name: str, status: str) -> None:
    """Report that an incomplete run did not replace the feed `name`. `status` is a predicate."""
    source = get_feed_source(crawler)
    command = f"{get_program_name()} export --db {shlex.quote(source.db.name)}"
    if source.query.kind != "pages":
        command += f" --rows {source.query.kind}"
    message = redact_credentials(
        f"The crawl is incomplete, so the feed {name} {status}. Resume the crawl to complete "
        f"it, or write the stored rows to a new file with `{command} -O partial.jsonl`."
    )
    logger.warning("%s", message)
    _append_stat(crawler, FEED_ERRORS, message)


def report_error(crawler: Crawler, name: str, error: Exception) -> None:
    """Report that `error` occurred in the feed `name`. The other feeds are still written."""
    is_expected = isinstance(error, UserError | OSError)
    cause = str(error) if is_expected else f"{type(error).__name__}: {error}"
    if isinstance(error, OSError):
        cause += ". Check the path and the disk's space"
    message = redact_credentials(
        f"Failed to write the feed {name}: {cause.rstrip('.')}. "
        f"Run `{get_program_name()} export` to retry without crawling."
    )
    logger.error("%s", message, exc_info=None if is_expected else error)
    _append_stat(crawler, FEED_ERRORS, message)


def _append_stat(crawler: Crawler, key: str, value: str) -> None:
    crawler.stats.set_value(key, [*crawler.stats.get_value(key, []), value])
