"""Write pages: directly in a first crawl, and to `staged` if earlier pages could be lost."""

from weightcrawl.frontier.results import ContentsRow, FetchResult, PageRow, Stored, Unchanged
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Row
from weightcrawl.store.schema import DONE, Change
from weightcrawl.store.serialization import serialize_links
from weightcrawl.store.url_states.fetching import publish_redirect
from weightcrawl.urls.policy import Provenance

FETCH_COLUMNS = ("fetched_at", *PageRow._fields)
PUBLICATION_COLUMNS = ("version", "changed_at", "selected_in", "depth", "parent", "seed")
CONTENT_COLUMNS = ("outlinks", *ContentsRow._fields)


def build_upsert(table: str, columns: tuple[str, ...], select: str = "") -> str:
    """Return SQL that inserts or updates `columns` of `table` by id.

    The rows come from the query `select` if there is one, and otherwise from bound values.
    """
    return (
        f"INSERT INTO {table} (id, {', '.join(columns)})"
        f" {select or 'VALUES (?' + ', ?' * len(columns) + ')'} ON CONFLICT (id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in columns)
    )


_STORE_PAGE = build_upsert("pages", FETCH_COLUMNS + PUBLICATION_COLUMNS)
_STORE_CONTENTS = build_upsert("contents", CONTENT_COLUMNS)
_STAGE_PAGE = build_upsert("staged", ("change", *FETCH_COLUMNS, *CONTENT_COLUMNS))
_STAGE_CHANGE = build_upsert("staged", ("change", "fetched_at", "outlinks", "etag"))


class PageWriter:
    """Buffers the page changes of `transaction` until `flush_rows`."""

    def __init__(self, transaction: FrontierTransaction) -> None:
        self._transaction = transaction
        self._timestamp = transaction.timestamp
        self._pages: list[Row] = []
        self._contents: list[Row] = []
        self._staged_pages: list[Row] = []
        self._staged_changes: list[Row] = []

    def store_page(
        self, result: FetchResult, stored: Stored, provenance: Provenance, has_changed: bool
    ) -> None:
        """Store `stored` as the page of `result`, at `provenance`.

        `has_changed` is True if it replaces a page with other content.
        """
        transaction = self._transaction
        url_id = result.lease.id
        # Drop `last_modified` on a change. A maintenance page is often newer than the real page,
        # and the server would then respond with 304 after the real page is restored.
        page = stored.page._replace(last_modified=None) if has_changed else stored.page
        fetch_values = result.fetched_at, *page
        contents = serialize_links(result.links.followed_urls), *stored.contents
        if transaction.is_staging:
            self._staged_pages.append((url_id, Change.STORE.value, *fetch_values, *contents))
        else:
            publication_values = (
                transaction.first_version + url_id,
                self._timestamp,
                transaction.run,
            )
            self._pages.append(
                (
                    url_id,
                    *fetch_values,
                    *publication_values,
                    provenance.depth,
                    provenance.parent,
                    provenance.seed,
                )
            )
            self._contents.append((url_id, *contents))

    def confirm_page(self, result: FetchResult) -> None:
        """Stage a new fetch time and ETag for the page of `result`, which must be `Unchanged`."""
        assert isinstance(result.outcome, Unchanged)
        self._staged_changes.append(
            (result.lease.id, Change.CONFIRM.value, result.fetched_at, None, result.outcome.etag)
        )

    def remove_page(self, result: FetchResult) -> None:
        """Stage the removal of the page of `result`, and store its links.

        A run that is not staging has no earlier page to remove, so it only stores the links.
        """
        self._add_change_without_record(result, Change.REMOVE)

    def store_links(self, result: FetchResult) -> None:
        """Store the links of a `result` without a record, to propagate a shorter path later."""
        if result.links.followed_urls:
            self._add_change_without_record(result, Change.LINKS)

    def _add_change_without_record(self, result: FetchResult, change: Change) -> None:
        outlinks = serialize_links(urls) if (urls := result.links.followed_urls) else None
        if self._transaction.is_staging:
            row = result.lease.id, change.value, result.fetched_at, outlinks, None
            self._staged_changes.append(row)
        elif outlinks:
            self._contents.append((result.lease.id, outlinks, *ContentsRow()))

    def flush_rows(self) -> None:
        """Execute the buffered changes."""
        execute_many = self._transaction.db.execute_many
        execute_many(_STORE_PAGE, self._pages)
        execute_many(_STORE_CONTENTS, self._contents)
        execute_many(_STAGE_PAGE, self._staged_pages)
        execute_many(_STAGE_CHANGE, self._staged_changes)

    def add_redirect(self, result: FetchResult, target: str, final_url: str) -> None:
        """Publish that `result` redirects to `target`. A refresh does so when it finishes.

        For a seed, `final_url` is the end of its redirect chain, and otherwise empty. The page
        there gets a new version, because it gains the seed's labels.
        """
        transaction, db = self._transaction, self._transaction.db
        if transaction.is_staging:
            return
        publish_redirect(db, result.lease.id, target)
        if final_url:
            rows = db.query(f"SELECT id FROM urls WHERE url = ? AND state = {DONE}", final_url)
            transaction.mark_changed(page_id for (page_id,) in rows)
