"""Decide whether a fetched page has changed, which sets its `changed_at`.

Equal digests decide for most pages. Where only the complete digest differs, the two records are
compared field by field, so that the result does not depend on which release stored the page.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from weightcrawl.extract.detail_values import PageDetails, find_offers, strip_tokens
from weightcrawl.extract.text_spans import collapse_whitespace
from weightcrawl.frontier.results import Stored
from weightcrawl.store.database import Database
from weightcrawl.store.serialization import compute_digest, deserialize_json, to_json
from weightcrawl.urls.canonical import BaseUrl

DETAILS_NOTE = "_details"  # the key of the details' digest in `contents.notes`

_MAX_ZONE_OFFSET = timedelta(hours=14)  # of a stated time that names no zone
_MAX_CLOCK_DRIFT = timedelta(minutes=2)  # rounding to minutes, and the duration of a request
_DIGEST_BYTES = 8  # it is only compared with the same page's previous digest

_TEXT_FIELDS = ("kind", "title", "description", "keywords", "headline", "author")
_DATE_FIELDS = ("published", "modified")

type Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ComparableStored(Stored):
    """A `Stored` outcome with what a comparison needs, but the database does not keep."""

    main_text: str
    details: PageDetails
    base: BaseUrl  # resolves `details.link_targets`


class PreviousPage(NamedTuple):
    """The columns of `pages` that a comparison reads."""

    id: int
    digest: bytes
    content_digest: bytes | None  # None in format 1
    fingerprint: bytes | None
    fetched_at: str


def digest_details(details: PageDetails) -> str:
    """Return the digest of `details` that is stored under `DETAILS_NOTE`."""
    text = "\0".join((*details.link_targets.split(), "", *details.side_facts))
    return compute_digest(text.encode(errors="replace"))[:_DIGEST_BYTES].hex()


def has_changed(db: Database, previous: PreviousPage, stored: Stored, fetched_at: str) -> bool:
    """Return True if `stored`, fetched at `fetched_at`, changes the `previous` page in `db`."""
    if previous.content_digest not in (None, stored.page.content_digest):
        return True
    if previous.digest == stored.page.digest:
        return False
    rows = db.query("SELECT record, notes FROM contents WHERE id = ?", previous.id)
    old = _deserialize_record(*rows[0]) if rows else {}
    new = _deserialize_record(stored.contents.record, stored.contents.notes)
    fetch_times = previous.fetched_at, fetched_at
    if _have_fields_changed(old, new, fetch_times):
        return True
    if previous.content_digest is None and _have_rows_changed(old, new, stored):
        return True
    if previous.fingerprint == stored.page.fingerprint:
        return False
    if DETAILS_NOTE in old or not isinstance(stored, ComparableStored):
        return old.get(DETAILS_NOTE) != new.get(DETAILS_NOTE)
    # Formats 1 and 2 stored no details, so look for them in the old record's links and text.
    old_text, new_text = (str(record.get("text") or "") for record in (old, new))
    return (
        _have_links_changed(old, new, stored)
        or _have_side_facts_changed(old_text, new_text, stored.details)
        or (previous.content_digest is None and _has_text_changed(old_text, new_text, stored))
    )


def _deserialize_record(record: bytes | None, notes: bytes | None) -> Record:
    return {
        key: value
        for part in (record, notes)
        if part
        for key, value in deserialize_json(part).items()
    }


def _have_fields_changed(old: Record, new: Record, fetch_times: tuple[str, str]) -> bool:
    """Compare the fields that both records have. A field that a release adds is not a change."""
    if any(old[name] != new[name] for name in _TEXT_FIELDS if name in old and name in new):
        return True
    if new.get("markdown") and old.get("_anchors") != new.get("_anchors"):
        return True  # a chunk's `link` and `headings` come from these
    dates = ((old[name], new[name]) for name in _DATE_FIELDS if name in old and name in new)
    return any(pair[0] != pair[1] and not _is_request_time(pair, fetch_times) for pair in dates)


def _is_request_time(stated_times: tuple[Any, Any], fetch_times: tuple[str, str]) -> bool:
    """Return True if both `stated_times` are the server's clock at their `fetch_times`."""
    try:
        old_age, new_age = (
            _parse_time(fetched) - _parse_time(stated)
            for stated, fetched in zip(stated_times, fetch_times, strict=True)
        )
    except TypeError, ValueError:  # a date was added or removed, or a pipeline has reformatted it
        return False
    has_time = all(":" in stated for stated in stated_times)
    resolution = timedelta(0) if has_time else timedelta(days=1)
    is_recent = all(
        -_MAX_ZONE_OFFSET <= age <= _MAX_ZONE_OFFSET + resolution for age in (old_age, new_age)
    )
    return is_recent and abs(new_age - old_age) < _MAX_CLOCK_DRIFT + resolution


def _parse_time(value: str) -> datetime:
    time = datetime.fromisoformat(value)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _have_rows_changed(old: Record, new: Record, stored: Stored) -> bool:
    """Return True if `stored` gives Markdown, data or items that the format 1 record lacks."""
    old_rows, new_rows = (
        to_json([record.get("markdown"), record.get("data")]) for record in (old, new)
    )
    return old_rows != new_rows or bool(stored.page.has_items)


def _have_links_changed(old: Record, new: Record, stored: ComparableStored) -> bool:
    """Return True if an in-text link is new, or a link has left text that is still in the page."""
    if "links" not in old or "links" not in new:
        return False
    old_links, new_links = (
        {strip_tokens(link["url"]): link["text"] for link in record["links"]}
        for record in (old, new)
    )
    hrefs = stored.details.link_targets.split("\n")
    in_text = {strip_tokens(url) for href in hrefs if (url := stored.base.resolve_href(href))}
    if not in_text.isdisjoint(new_links.keys() - old_links.keys()):
        return True
    old_text, new_text = (str(record.get("text")) for record in (old, new))
    unlinked = {text for url, text in old_links.items() if text and url not in new_links}
    unlinked -= {text for url, text in new_links.items() if url not in old_links}
    return any(
        text in stored.main_text and old_text.count(text) == new_text.count(text)
        for text in unlinked
    )


def _have_side_facts_changed(old_text: str, new_text: str, details: PageDetails) -> bool:
    """Return True if a side fact is more frequent in `new_text`, or an offer has been removed."""
    old_offers, new_offers = Counter(find_offers(old_text)), Counter(find_offers(new_text))
    if new_offers.total() < old_offers.total():
        return True
    added_offers = new_offers - old_offers
    old_words = f" {collapse_whitespace(old_text).lower()} "
    return any(
        fact in added_offers if fact in new_offers else f" {fact} " not in old_words
        for fact in details.side_facts
    )


def _has_text_changed(old_text: str, new_text: str, stored: ComparableStored) -> bool:
    """Return True if a line of main content was added or edited, or one beside it was removed."""
    main_lines = set(stored.main_text.split("\n"))
    old_lines, new_lines = old_text.split("\n"), new_text.split("\n")
    opcodes = SequenceMatcher(a=old_lines, b=new_lines).get_opcodes()
    for operation, old_start, old_end, start, end in opcodes:
        # A removed line counts as main content if an adjacent line is.
        margin = 1 if old_end - old_start > end - start else 0
        affected = new_lines[max(start - margin, 0) : end + margin]
        if operation != "equal" and (not main_lines or not main_lines.isdisjoint(affected)):
            return True
    return False
