"""Apply the staged results of a finished refresh to `pages`, and select the pages for feeds."""

from weightcrawl.frontier.page_writer import (
    CONTENT_COLUMNS,
    FETCH_COLUMNS,
    PUBLICATION_COLUMNS,
    build_upsert,
)
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.schema import (
    CURRENT_SEEDS,
    DONE,
    HAS_PAGE,
    IS_NOT_HELD_BACK,
    Change,
    Outcome,
)
from weightcrawl.store.url_states.finalizing import delete_urls, publish_redirects
from weightcrawl.urls.policy import Provenance

_IDS_PER_STATEMENT = 5000  # bounds the size of a statement's bound list


def publish_staged_results(transaction: FrontierTransaction) -> None:
    """Apply the rows of `staged` to `pages` and `contents`, and empty `staged`."""
    db = transaction.db
    now = transaction.timestamp
    is_stored = f"change = '{Change.STORE}'"
    delete_pages(transaction, f"SELECT id FROM staged WHERE change = '{Change.REMOVE}'")
    record_departures(
        transaction,
        f"""SELECT id FROM staged JOIN pages USING (id) WHERE {is_stored} AND (
            pages.has_items > staged.has_items
            OR pages.kind = 'page' AND coalesce(staged.kind, '') <> 'page')""",
    )
    changed_at = f"""CASE WHEN outcome = '{Outcome.UNCHANGED}'
        THEN (SELECT changed_at FROM pages WHERE pages.id = staged.id) ELSE ? END"""
    db.query(
        build_upsert(
            "pages",
            FETCH_COLUMNS + PUBLICATION_COLUMNS,
            f"""SELECT id, {", ".join(FETCH_COLUMNS)}, ? + id, {changed_at}, run,
                depth, parent, seed
            FROM staged JOIN urls USING (id) WHERE {is_stored}""",
        ),
        transaction.first_version,
        now,
    )
    db.query(
        build_upsert(
            "contents",
            CONTENT_COLUMNS,
            f"""SELECT id, {", ".join(CONTENT_COLUMNS)} FROM staged WHERE {is_stored}
            OR outlinks IS NOT NULL AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = staged.id)
            """,
        )
    )
    # Confirmed and failed pages also get their current provenance.
    db.query(
        f"""UPDATE pages SET version = ? + pages.id,
            depth = urls.depth, parent = urls.parent, seed = urls.seed,
            fetched_at = coalesce(staged.fetched_at, pages.fetched_at),
            etag = coalesce(staged.etag, pages.etag),
            selected_in = CASE WHEN staged.id IS NULL THEN selected_in ELSE run END
        FROM urls LEFT JOIN staged ON staged.id = urls.id AND change = '{Change.CONFIRM}'
        WHERE urls.id = pages.id AND run = ? AND state = {DONE} AND pages.version < ?
            AND {IS_NOT_HELD_BACK}""",
        transaction.first_version,
        transaction.run,
        transaction.first_version,
    )
    publish_redirects(db, transaction.run)
    db.query("DELETE FROM staged")


def select_pages(transaction: FrontierTransaction) -> None:
    """Set `selected_in` for the pages that this run's arguments select, fetched or not."""
    db = transaction.db
    policy = transaction.policy
    max_pages = transaction.config.max_pages
    db.query(
        f"UPDATE pages SET selected_in = 0 WHERE selected_in = ? AND seed NOT IN ({CURRENT_SEEDS})",
        transaction.run,
    )
    unselected_rows = db.query(
        f"""SELECT pages.id, url, pages.depth, pages.seed FROM pages JOIN urls USING (id)
        WHERE selected_in < ? AND pages.seed IN ({CURRENT_SEEDS}) ORDER BY pages.depth, pages.id""",
        transaction.run,
    )
    ids = [
        page_id
        for page_id, url, depth, seed in unselected_rows
        if policy.is_kept(url)
        and not policy.get_skip_reason(url, Provenance(depth, None, seed, ""))
    ]
    if max_pages is not None:
        selected_count = db.fetch_scalar(
            "SELECT count(*) FROM pages WHERE selected_in = ?", transaction.run
        )
        ids = ids[: max(max_pages - selected_count, 0)]
    for start in range(0, len(ids), _IDS_PER_STATEMENT):
        chunk = ids[start : start + _IDS_PER_STATEMENT]
        db.query("UPDATE pages SET selected_in = ? WHERE id IN ?", transaction.run, chunk)


def prune_unselected(transaction: FrontierTransaction) -> None:
    """Delete the pages, listings and URLs that this run's arguments do not select."""
    db = transaction.db
    delete_pages(transaction, f"SELECT id FROM pages WHERE selected_in < {transaction.run}")
    db.query("DELETE FROM listings WHERE run < ?", transaction.run)
    select_unreached = f"SELECT id FROM urls WHERE run < ? AND target IS NULL AND NOT {HAS_PAGE}"
    db.query(f"DELETE FROM contents WHERE id IN ({select_unreached})", transaction.run)
    delete_urls(db, select_unreached, transaction.run)


def delete_pages(transaction: FrontierTransaction, select_ids: str) -> None:
    """Delete the pages whose ids the query `select_ids` returns, and record their departure."""
    record_departures(transaction, f"SELECT id FROM pages WHERE id IN ({select_ids})")
    for table in ("contents", "pages"):
        transaction.db.query(f"DELETE FROM {table} WHERE id IN ({select_ids})")


def record_departures(transaction: FrontierTransaction, select_ids: str, *values: object) -> None:
    """Record for `export --since` that the URLs of the query `select_ids` have lost feed rows.

    `values` are bound to `select_ids`.
    """
    transaction.db.query(
        f"""INSERT INTO departures (url, left_at) SELECT url, ? FROM urls WHERE id IN ({select_ids})
        ON CONFLICT (url) DO UPDATE SET left_at = excluded.left_at""",
        transaction.timestamp,
        *values,
    )
