"""Read the results of a refresh and the stored pages that they would replace, in batches."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from weightcrawl.frontier.refresh.notices import is_content_lost
from weightcrawl.frontier.refresh.record_text import RecordText
from weightcrawl.frontier.refresh.text_diff import (
    TextDiff,
    compare_texts,
    find_template_lines,
    strip_content,
)
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Row
from weightcrawl.store.schema import DONE, Change, Outcome
from weightcrawl.store.serialization import deserialize_json

# Rows that one query reads, which bounds the records in memory.
_ROWS_PER_QUERY = 100
# Pages of one host in a range of this many ids share a template sample.
_TEMPLATE_ID_RANGE = 128
# Stored pages in a template sample.
_TEMPLATE_SAMPLE_SIZE = 12

_IS_REPLACED = f"""change = '{Change.STORE}' AND (pages.content_digest IS NULL
    OR pages.content_digest <> staged.content_digest) AND (pages.fingerprint IS NULL
    OR pages.fingerprint <> staged.fingerprint)"""
# A page that a new pipeline drops is no evidence of an outage.
_IS_REMOVED = f"""outcome = '{Outcome.GONE}'
        AND (reason NOT IN ('dropped', 'no_item') OR pages.extraction_hash = ?)
    OR outcome = '{Outcome.FAILED}' AND substr(reason, 1, 6) = 'http_2'"""


class PageRef(NamedTuple):
    """Identifies a row of `urls`."""

    id: int
    url: str
    host: str


class PageChange(NamedTuple):
    """A stored page with either `diff` or `removal_reason`. `target_id` is where it redirects."""

    page: PageRef
    diff: TextDiff | None = None
    removal_reason: str | None = None
    target_id: int | None = None


class StagedPageReader:
    """Compares the staged results of the run in `transaction` with the stored pages."""

    def __init__(self, transaction: FrontierTransaction) -> None:
        self._transaction = transaction
        self._db = transaction.db
        self._templates: dict[str, frozenset[str]] = {}
        self._template_range = -1

    def iter_changes(self, skipped_ids: Set[int] = frozenset()) -> Iterator[PageChange]:
        """Yield each stored page that the run would replace or remove, except `skipped_ids`."""
        extraction_hash = self._transaction.config.extraction_hash
        for page, (outcome, reason, change, is_same_extraction, *versions) in self._iter_rows(
            """outcome, reason, change, pages.extraction_hash = staged.extraction_hash,
            contents.record, contents.items, pages.is_shell,
            staged.record, staged.items, staged.is_shell""",
            "JOIN pages USING (id) JOIN contents USING (id) LEFT JOIN staged USING (id)",
            f"{_IS_REPLACED} OR {_IS_REMOVED} OR outcome = '{Outcome.REDIRECTED}'",
            extraction_hash,
        ):
            if page.id in skipped_ids:
                continue
            if outcome == Outcome.REDIRECTED:
                yield self._follow_redirects(page, _read_text(page.url, *versions[:3]))
            elif change != Change.STORE:
                yield PageChange(page, removal_reason=reason)
            else:
                old, new = _read_text(page.url, *versions[:3]), _read_text(page.url, *versions[3:])
                if is_same_extraction or old.has_text_field == new.has_text_field:
                    yield PageChange(page, compare_texts(old, new, self._get_template(page)))

    def iter_new_pages(self) -> Iterator[tuple[PageRef, TextDiff]]:
        """Yield each new page, with its content as the gained text."""
        for page, columns in self._iter_rows(
            "record, items, is_shell", "JOIN staged USING (id)", f"outcome = '{Outcome.NEW}'"
        ):
            text = _read_text(page.url, *columns)
            yield page, compare_texts(strip_content(text, self._get_template(page)), text)

    def iter_checked_pages(self) -> Iterator[PageRef]:
        """Yield each stored page that the run has fetched."""
        return (page for page, _ in self._iter_rows("outcome", "JOIN pages USING (id)", "1 = 1"))

    def read_staged_text(self, url: str) -> RecordText | None:
        """Return the text that is staged for `url`, if there is any."""
        rows = self._db.query(
            f"""SELECT record, items, is_shell FROM urls JOIN staged USING (id)
            WHERE url = ? AND change = '{Change.STORE}'""",
            url,
        )
        return _read_text(url, *rows[0]) if rows else None

    def _iter_rows(
        self, columns: str, joins: str, condition: str, *values: object
    ) -> Iterator[tuple[PageRef, Row]]:
        last_id = 0
        # The scan starts from `urls.id`, so each query resumes where the previous one ended.
        while rows := self._db.query(
            f"""SELECT urls.id, url, host, {columns} FROM urls {joins}
            WHERE urls.id > ? AND run = ? AND state = {DONE} AND ({condition})
            ORDER BY urls.id LIMIT {_ROWS_PER_QUERY}""",
            last_id,
            self._transaction.run,
            *values,
        ):
            last_id = rows[-1][0]
            yield from ((PageRef(*row[:3]), row[3:]) for row in rows)

    def _follow_redirects(self, page: PageRef, old: RecordText) -> PageChange:
        """A redirect to no page, or to a stored page without this one's text, is a removal."""
        url, target_id, change, stored = page.url, None, None, [None]
        for _ in range(self._transaction.config.max_redirects + 1):
            rows = self._db.query(
                """SELECT urls.id, redirect, change, contents.record, contents.items, pages.is_shell
                FROM urls LEFT JOIN staged USING (id) LEFT JOIN pages USING (id)
                LEFT JOIN contents USING (id) WHERE url = ?""",
                url,
            )
            target_id, redirect, change, *stored = rows[0] if rows else (None,) * 4
            if not redirect:
                break
            url = redirect
        removal = PageChange(page, removal_reason=f"a redirect to {url}", target_id=target_id)
        new = _read_text(url, *stored) if change == Change.CONFIRM else self.read_staged_text(url)
        if new is None:
            return removal
        diff = compare_texts(old, new, self._get_template(page))
        was_stored = stored[-1] is not None
        return removal if was_stored and is_content_lost(diff) else PageChange(page, diff)

    def _get_template(self, page: PageRef) -> frozenset[str]:
        """Sample the stored pages with nearby ids, which are usually of the same section."""
        if (id_range := page.id // _TEMPLATE_ID_RANGE) != self._template_range:
            self._templates, self._template_range = {}, id_range
        if page.host not in self._templates:
            rows = self._db.query(
                f"""SELECT url, record, items FROM urls JOIN pages USING (id)
                JOIN contents USING (id) WHERE urls.id BETWEEN ? AND ? AND host = ?
                ORDER BY urls.id LIMIT {_TEMPLATE_SAMPLE_SIZE}""",
                id_range * _TEMPLATE_ID_RANGE - _TEMPLATE_SAMPLE_SIZE // 2,
                (id_range + 1) * _TEMPLATE_ID_RANGE,
                page.host,
            )
            self._templates[page.host] = find_template_lines([_read_text(*row) for row in rows])
        return self._templates[page.host]


def _read_text(
    url: str, record: bytes | None = None, items: bytes | None = None, is_shell: int | None = 0
) -> RecordText:
    fields: dict[str, Any] = deserialize_json(record) if record else {}
    item_fields = [item for _class_name, item in deserialize_json(items)] if items else None
    return RecordText.from_record(url, fields, item_fields, is_shell=bool(is_shell))
