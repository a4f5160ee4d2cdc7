"""weightcrawl's keys in the crawler's stats. Each comment describes the key's value."""

FAILURE = "weightcrawl/failure"  # the message of the error that ended the crawl
HELD_BACK = "weightcrawl/held_back"  # the message of a held-back refresh; feeds are still written
WRITTEN_FEEDS = "weightcrawl/feeds"  # the list of feeds that were written
FEED_ERRORS = "weightcrawl/feed_errors"  # a list with one message for each feed that failed
