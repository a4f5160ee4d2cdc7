"""The input and the result of a SQL feed's writer process."""

from enum import Enum
from typing import Any, NamedTuple

from weightcrawl.rows import RowQuery


class SqlFeedConfig(NamedTuple):
    """The configuration of one SQL feed, which is pickled for its writer process."""

    uri: str  # a database's URL, with our options in its query
    options: dict[str, Any]  # its entry in FEEDS
    crawl_db_location: str
    query: RowQuery
    source_id: str = ""  # as in `FeedSource`


class TableStatus(Enum):
    """What a run did to a table. The value completes a log message about the feed."""

    WRITTEN = "was written"
    KEPT = "keeps its earlier rows, and gained only the pages that it lacked"
    SEEDING = "was not written, as the run ended before all seeds were read"
