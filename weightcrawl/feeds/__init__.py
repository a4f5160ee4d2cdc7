"""Feeds that read their rows from the crawl database, so that each holds the complete crawl."""

from scrapy.crawler import Crawler

from weightcrawl.feeds.settings import apply_output_options, install_feeds
from weightcrawl.scrapy_utils.stats import FEED_ERRORS

__all__ = ["apply_output_options", "get_feed_errors", "install_feeds"]


def get_feed_errors(crawler: Crawler) -> str:
    """Return the messages about the feeds that `crawler` did not write, or an empty string."""
    return " ".join(crawler.stats.get_value(FEED_ERRORS, []))
