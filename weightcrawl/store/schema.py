"""The tables of a crawl database. A change here needs a new FORMAT and a migration."""

from enum import StrEnum
from typing import Final

FORMAT: Final = 3

MAX_URL_LENGTH: Final = 2200  # characters; PostgreSQL limits the size of an index entry

# The states of a URL. See `url_states` for the transitions. Queries must contain them as literals,
# not as bound values, or the partial indexes are not used.
DONE: Final = 0
QUEUED: Final = 1
LEASED: Final = 2
REFUSED: Final = 3


class Outcome(StrEnum):
    """The result of a URL in the latest run that reached it."""

    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    GONE = "gone"
    FAILED = "failed"
    SKIPPED = "skipped"
    REDIRECTED = "redirected"
    SITEMAP = "sitemap"


class Phase(StrEnum):
    """The phases of a run, in their order."""

    SEEDING = "seeding"
    CRAWLING = "crawling"
    REVISITING = "revisiting"  # fetching stored pages that no link has led to in this run
    RECHECKING = "rechecking"  # refetching stored pages that would be removed or replaced
    FINISHED = "finished"


class Change(StrEnum):
    """What a row of `staged` will do to its page."""

    STORE = "store"
    CONFIRM = "confirm"
    REMOVE = "remove"
    LINKS = "links"  # the URL has links to store, but no record


STORED: Final = (Outcome.NEW, Outcome.CHANGED, Outcome.UNCHANGED)

# The columns of `urls` that hold a `Provenance`, in its order.
PROVENANCE: Final = (
    "depth, parent, seed, seed_origin, redirects, suspicion, is_sitemap, is_provisional"
)
URL_PROVENANCE: Final = ", ".join(f"urls.{column}" for column in PROVENANCE.split(", "))

# The condition for the rows of `urls` that the latest run has reached.
LATEST_RUN: Final = "run = (SELECT run FROM crawl)"
# The condition for the rows of `urls` that have a published page.
HAS_PAGE: Final = "EXISTS (SELECT 1 FROM pages WHERE pages.id = urls.id)"
# The condition for the rows of `urls` on whose host the refresh is not held back.
IS_NOT_HELD_BACK: Final = "host NOT IN (SELECT origin FROM hosts WHERE held_back IS NOT NULL)"
# A query for the seeds of the latest run, and the URLs that they redirect to.
CURRENT_SEEDS: Final = """WITH RECURSIVE present (url) AS (
        SELECT url FROM listings WHERE run = (SELECT run FROM crawl)
        UNION SELECT target FROM present JOIN urls USING (url) WHERE target IS NOT NULL)
    SELECT url FROM present"""

# {id} and {bytes} are replaced with the backend's `Database.types`.
TABLES: Final = {
    # A single row: the state of the latest run.
    "crawl": """(
        format INTEGER NOT NULL,
        uid TEXT NOT NULL, -- a random id of this database
        run INTEGER NOT NULL DEFAULT 0, -- the number of the latest run
        job TEXT, -- the job id: a digest of the arguments that a resumed run must repeat
        phase TEXT NOT NULL DEFAULT 'finished',
        fresh INTEGER NOT NULL DEFAULT 0, -- 1 to ignore stored validators and trap statistics
        stored BIGINT NOT NULL DEFAULT 0, -- pages that the run has stored; maintained for max_pages
        version BIGINT NOT NULL DEFAULT 0, -- the base page version when the latest run finished
        weights TEXT NOT NULL DEFAULT '{{}}', -- JSON: the search weight of each bucket
        is_staging INTEGER NOT NULL DEFAULT 0, -- 1 if the run writes to staged instead of pages
        is_private INTEGER, -- 1 if pages came from a login; 2 if that is permanent
        label_types TEXT NOT NULL DEFAULT '{{}}', -- JSON: the type of each label of the seed list
        member_page TEXT, -- a URL that shows whether the login is still valid
        session TEXT, -- the encrypted login session that workers share
        markdown TEXT -- the markdown argument of the latest run
    )""",
    "workers": """(
        id TEXT PRIMARY KEY,
        machine TEXT NOT NULL,
        pid INTEGER NOT NULL,
        started DOUBLE PRECISION NOT NULL, -- Unix time of registration; detects a reused pid
        seen_at DOUBLE PRECISION NOT NULL, -- Unix time of the latest heartbeat
        tick BIGINT NOT NULL DEFAULT 0 -- a transaction counter; see store/versions.py
    )""",
    # The throttling state of each origin in the latest run. See `Host`.
    "hosts": """(
        id {id},
        origin TEXT NOT NULL UNIQUE,
        next_rank INTEGER, -- the lowest rank in its queue; NULL if that is empty
        leased INTEGER NOT NULL DEFAULT 0, -- downloads in progress
        ready_at DOUBLE PRECISION NOT NULL DEFAULT 0, -- Unix time of the next request
        slots DOUBLE PRECISION NOT NULL DEFAULT 1, -- the concurrency limit
        is_throttled INTEGER NOT NULL DEFAULT 0, -- 1 after the first back-off
        delay DOUBLE PRECISION NOT NULL DEFAULT 0, -- seconds between requests
        latency DOUBLE PRECISION, -- a moving average in seconds
        failures INTEGER NOT NULL DEFAULT 0, -- consecutive failed rounds of requests
        reason TEXT, -- why it was abandoned; NULL while it is crawled
        detail TEXT,
        health_check_url TEXT, -- a page that it has served successfully
        quick_at DOUBLE PRECISION NOT NULL DEFAULT 0, -- Unix time of the last fast response
        down_since DOUBLE PRECISION, -- Unix time at which the current outage began
        held_back TEXT -- the evidence for which its refresh was held back
    )""",
    # One persistent row for each URL serves as the queue, the visited set and the history.
    "urls": """(
        id {id},
        url TEXT NOT NULL UNIQUE,
        host TEXT NOT NULL, -- its hosts.origin; empty if it was never queued
        run INTEGER NOT NULL, -- the latest run that reached it
        state INTEGER NOT NULL, -- DONE, QUEUED, LEASED or REFUSED
        depth INTEGER NOT NULL,
        parent TEXT,
        seed TEXT NOT NULL, -- the seed after its redirects, which defines the scope
        seed_origin TEXT NOT NULL, -- the origin that logins and private access are tied to
        redirects INTEGER NOT NULL, -- consecutive redirects that led to it
        suspicion INTEGER NOT NULL, -- consecutive low-novelty pages that led to it
        is_sitemap INTEGER NOT NULL,
        worker TEXT, -- the holder of its lease
        attempts INTEGER NOT NULL DEFAULT 0,
        crashes INTEGER NOT NULL DEFAULT 0, -- workers that died with its lease
        not_before DOUBLE PRECISION NOT NULL DEFAULT 0, -- Unix time: when due, or when leased
        follow_redirects INTEGER NOT NULL DEFAULT 0, -- 1 to follow a redirect cycle with cookies
        outcome TEXT, -- an Outcome
        reason TEXT,
        detail TEXT,
        target TEXT, -- the published redirect target, which feeds and search read
        redirect TEXT, -- the redirect target in the latest fetch
        is_provisional INTEGER NOT NULL DEFAULT 0, -- 1 if no seed has led to it in this run
        rank INTEGER NOT NULL DEFAULT 0, -- the priority in the queue of its host; lowest first
        is_fetched INTEGER NOT NULL DEFAULT 0, -- 1 if leased, but already downloaded
        missed_in INTEGER, -- the first run in which it failed because its host was abandoned
        request {bytes} -- serialized differences from a default request
    )""",
    # The seeds as the user listed them. One URL has a row for each set of labels.
    "listings": """(
        id {id},
        identity {bytes} NOT NULL UNIQUE, -- a digest of url, listed and labels
        url TEXT NOT NULL,
        listed TEXT NOT NULL, -- the text of the seed before normalization
        labels TEXT NOT NULL, -- JSON
        run INTEGER NOT NULL, -- the latest run that listed it
        source TEXT NOT NULL DEFAULT '' -- identifies the seed list
    )""",
    # What feeds and search read. A refresh changes it only when it has finished.
    # Here and in the next two tables, `id` is that of `urls`.
    "pages": """(
        id {id},
        version BIGINT NOT NULL, -- increases with each change; see store/versions.py
        fetched_at TEXT NOT NULL,
        etag TEXT,
        last_modified TEXT,
        extraction_hash TEXT NOT NULL, -- a digest of the code and settings that made the record
        digest {bytes} NOT NULL, -- of all stored content
        fingerprint {bytes}, -- a digest of the response body
        canonical TEXT,
        status INTEGER NOT NULL,
        charset TEXT,
        overruled TEXT, -- the declared charset, if it was corrected
        is_shell INTEGER NOT NULL, -- 1 if it is empty without JavaScript
        duplicate_of TEXT, -- the URL of the original
        content_digest {bytes}, -- of the content that counts as a change
        kind TEXT, -- the kind field of the record; NULL without a record
        has_items INTEGER NOT NULL DEFAULT 0,
        changed_at TEXT NOT NULL DEFAULT '',
        selected_in INTEGER NOT NULL DEFAULT 0, -- the latest run whose arguments select it
        depth INTEGER NOT NULL DEFAULT 0,
        parent TEXT,
        seed TEXT NOT NULL DEFAULT '',
        language TEXT,
        heading {bytes}, -- a digest of the heading and opening, shared by near duplicates
        sketch {bytes} -- the MinHash signature of the main content
    )""",
    # Compressed values, separate from `pages` so that a small update does not rewrite a large row.
    "contents": """(
        id {id},
        outlinks {bytes} NOT NULL, -- the URLs of the links to follow
        record {bytes}, -- JSON; NULL if there are only items or links
        items {bytes}, -- JSON: the items of parsers and callbacks
        notes {bytes} -- JSON: internal fields, whose names start with an underscore
    )""",
    # The results of a refresh, until it has finished and does not look like an outage.
    "staged": """(
        id {id},
        change TEXT NOT NULL, -- a Change; the other columns are those of pages and contents
        fetched_at TEXT NOT NULL,
        etag TEXT,
        last_modified TEXT,
        extraction_hash TEXT,
        digest {bytes},
        content_digest {bytes},
        fingerprint {bytes},
        canonical TEXT,
        status INTEGER,
        charset TEXT,
        overruled TEXT,
        is_shell INTEGER,
        kind TEXT,
        has_items INTEGER,
        language TEXT,
        heading {bytes},
        sketch {bytes},
        outlinks {bytes},
        record {bytes},
        items {bytes},
        notes {bytes})""",
    # Novelty statistics for each URL pattern. See `UrlPatternStats`.
    "families": """(
        name TEXT PRIMARY KEY, -- the URL pattern
        fetched INTEGER NOT NULL, -- pages that were evaluated
        yields INTEGER NOT NULL, -- pages that had new content, or led to some
        barren INTEGER NOT NULL, -- consecutive low-novelty pages
        copies INTEGER NOT NULL, -- those of them that were duplicates, missing or unindexed
        unindexed INTEGER NOT NULL, -- those of them that were excluded from the index
        non_pages INTEGER NOT NULL -- a weighted count of files and broken links
    )""",
    # Whether a host's pages change with a query parameter. It is a hypothesis for each pattern.
    "parameters": """(
        origin TEXT NOT NULL,
        name TEXT NOT NULL,
        agreements INTEGER NOT NULL, -- comparisons in which it did not change the content
        matters INTEGER NOT NULL, -- 1 if it has changed the content
        shortest INTEGER NOT NULL, -- the length of the shortest value among the agreements
        PRIMARY KEY (origin, name))""",
    # The same for the URLs of one pattern. See `ParsedUrl.get_parameter_pattern`.
    "parameter_patterns": """(
        origin TEXT NOT NULL,
        name TEXT NOT NULL,
        pattern TEXT NOT NULL,
        agreements INTEGER NOT NULL,
        matters INTEGER NOT NULL,
        PRIMARY KEY (pattern, origin, name))""",
    # `left_at` is when the page at `url` last lost feed rows, for `export --since`.
    "departures": "(url TEXT PRIMARY KEY, left_at TEXT NOT NULL)",
    # The rows that this crawl wrote to each SQL feed. `marks` is an array of their keys' hashes.
    "exported": "(feed TEXT NOT NULL, marks {bytes} NOT NULL)",
}

INDEXES: Final = {
    "hosts_waiting": "hosts (next_rank, id) WHERE next_rank IS NOT NULL",
    "urls_queued": f"urls (host, rank, id) WHERE state = {QUEUED}",
    "urls_leased": f"urls (host) WHERE state = {LEASED}",
    "urls_target": "urls (target) WHERE target IS NOT NULL",
    "urls_missed": "urls (missed_in) WHERE missed_in IS NOT NULL",
    "listings_url": "listings (url)",
    "pages_version": "pages (version)",
    "pages_changed": "pages (changed_at)",
    "departures_left": "departures (left_at)",
}

HELD_BACK = "held_back"  # the reason of each URL whose result was not applied
