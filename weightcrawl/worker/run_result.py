"""Report a run that finished, but whose refresh was held back or whose seeds all failed."""

import logging
from itertools import islice

from scrapy.crawler import Crawler

from weightcrawl.frontier.summary import get_held_back_hosts, get_seed_failure
from weightcrawl.scrapy_utils.shutdown import fail_crawl
from weightcrawl.scrapy_utils.stats import HELD_BACK
from weightcrawl.store.database import Database

logger = logging.getLogger("weightcrawl")

# Hosts that the message names, which keeps it short. The others are counted.
_MAX_LISTED_HOSTS = 5


def check_run_result(crawler: Crawler, db: Database) -> None:
    """Log an error and give `crawler` exit status 1 if the finished run in `db` was not useful."""
    if reasons_by_host := get_held_back_hosts(db):
        listed = islice(reasons_by_host.items(), _MAX_LISTED_HOSTS)
        host_list = "; ".join(f"{host}: {reason}" for host, reason in listed)
        if (unlisted_count := len(reasons_by_host) - _MAX_LISTED_HOSTS) > 0:
            host_list += f"; and {unlisted_count:,} more hosts"
        message = (
            f"The refresh looks like an outage, and was held back for {host_list}. "
            "These pages keep their stored records. If the change is real, pass -a force=true."
        )
        crawler.stats.set_value(HELD_BACK, message)
        logger.error("%s", message)
    elif reason := get_seed_failure(db):
        fail_crawl(crawler, f"No seed could be fetched: {reason}.")
