"""The statements that migrate a crawl database from each earlier format to the next.

Each migration defines its tables as they were in its target format. It must not use
`schema.TABLES`, or a later change would be applied twice.
"""

from typing import Final

from weightcrawl.store.schema import DONE, Outcome, Phase

_RENAMED_IN_2 = {
    "hosts": {"next_depth": "next_rank", "strained": "is_throttled"},
    "urls": {"home": "seed_origin", "chase": "follow_redirects"},
    "pages": {"recipe": "extraction_hash"},
}
_CREATED_IN_2 = {
    "staged": """(
        id {id},
        change TEXT NOT NULL,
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
    "families": """(
        name TEXT PRIMARY KEY,
        fetched INTEGER NOT NULL,
        yields INTEGER NOT NULL,
        barren INTEGER NOT NULL,
        copies INTEGER NOT NULL,
        unindexed INTEGER NOT NULL,
        non_pages INTEGER NOT NULL)""",
    "parameters": """(
        origin TEXT NOT NULL,
        name TEXT NOT NULL,
        agreements INTEGER NOT NULL,
        matters INTEGER NOT NULL,
        shortest INTEGER NOT NULL,
        PRIMARY KEY (origin, name))""",
    "departures": "(url TEXT PRIMARY KEY, left_at TEXT NOT NULL)",
    "exported": "(feed TEXT NOT NULL, marks {bytes} NOT NULL)",
}
_ADDED_IN_2 = {
    "crawl": (
        "is_staging INTEGER NOT NULL DEFAULT 0",
        "is_private INTEGER",
        "label_types TEXT NOT NULL DEFAULT '{{}}'",
        "member_page TEXT",
        "session TEXT",
    ),
    "workers": ("tick BIGINT NOT NULL DEFAULT 0",),
    "hosts": (
        "witness TEXT",
        "quick_at DOUBLE PRECISION NOT NULL DEFAULT 0",
        "down_since DOUBLE PRECISION",
        "held_back TEXT",
    ),
    "urls": (
        "redirect TEXT",
        "is_provisional INTEGER NOT NULL DEFAULT 0",
        "rank INTEGER NOT NULL DEFAULT 0",
        "is_fetched INTEGER NOT NULL DEFAULT 0",
        "missed_in INTEGER",
        "request {bytes}",
    ),
    "listings": ("source TEXT NOT NULL DEFAULT ''",),
    "pages": (
        "content_digest {bytes}",
        "kind TEXT",
        "has_items INTEGER NOT NULL DEFAULT 0",
        "changed_at TEXT NOT NULL DEFAULT ''",
        "selected_in INTEGER NOT NULL DEFAULT 0",
        "depth INTEGER NOT NULL DEFAULT 0",
        "parent TEXT",
        "seed TEXT NOT NULL DEFAULT ''",
        "language TEXT",
        "heading {bytes}",
        "sketch {bytes}",
    ),
    "contents": ("items {bytes}", "notes {bytes}"),
}

# Keyed by the source format. Missing indexes are created after the last migration.
MIGRATIONS: Final = {
    1: (
        "DROP INDEX urls_queued",
        *(
            f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}"
            for table, names in _RENAMED_IN_2.items()
            for old, new in names.items()
        ),
        *(
            f"ALTER TABLE {table} ADD COLUMN {column}"
            for table, columns in _ADDED_IN_2.items()
            for column in columns
        ),
        *(f"CREATE TABLE {name} {columns}" for name, columns in _CREATED_IN_2.items()),
        f"UPDATE urls SET rank = depth, suspicion = suspicion / 10 WHERE state <> {DONE}",
        f"UPDATE urls SET redirect = target WHERE outcome = '{Outcome.REDIRECTED}'",
        """UPDATE pages SET depth = urls.depth, parent = urls.parent, seed = urls.seed,
            kind = 'page', changed_at = fetched_at, selected_in = urls.run
        FROM urls WHERE urls.id = pages.id""",
        # The job id of format 1 cannot be recomputed, so any job may resume this run.
        f"""UPDATE crawl SET job = NULL,
            is_staging = CASE WHEN run > 1 AND phase <> '{Phase.FINISHED}' THEN 1 ELSE 0 END""",
    ),
    2: (
        "ALTER TABLE crawl ADD COLUMN markdown TEXT",
        "ALTER TABLE hosts RENAME COLUMN witness TO health_check_url",
        """CREATE TABLE parameter_patterns (
            origin TEXT NOT NULL,
            name TEXT NOT NULL,
            pattern TEXT NOT NULL,
            agreements INTEGER NOT NULL,
            matters INTEGER NOT NULL,
            PRIMARY KEY (pattern, origin, name))""",
    ),
}
