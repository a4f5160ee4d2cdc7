"""Collect a fetched page's record and items, and serialize them into the rows that are stored."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, Final

from itemadapter import ItemAdapter
from scrapy.utils.python import global_object_name

from weightcrawl.extract.detail_values import PageDetails
from weightcrawl.extract.directives import Directives
from weightcrawl.frontier.change_detection import DETAILS_NOTE, ComparableStored, digest_details
from weightcrawl.frontier.results import ContentsRow, PageRow, Skipped, Stored, Validators
from weightcrawl.items import is_page_record
from weightcrawl.parsers.page import Page
from weightcrawl.parsers.record_builder import ParseResult
from weightcrawl.store.database import to_storable_text
from weightcrawl.store.schema import MAX_URL_LENGTH
from weightcrawl.store.serialization import (
    compress_bytes,
    compute_digest,
    serialize_record,
    to_json,
)

_NO_ITEM = Skipped("no_item", removes_page=True)
_RECORD_DROPPED = Skipped("dropped", removes_page=True)

# Characters. The page controls this value, and it is stored in a column.
_MAX_LANGUAGE_LENGTH = 35

# These four define the stored `heading` digest, so a change makes existing digests incomparable.
_LEAD_SEARCH_LENGTH = 600  # characters of the main text that are searched for the lead line
_MIN_LEAD_BYTES = 30  # a shorter line is not a sentence
_MAX_LEAD_BYTES = 150  # the prefix of the lead line that is digested
_HEADING_DIGEST_BYTES = 8


class ItemRole(Enum):
    """How an item that the spider yields relates to its page."""

    RECORD = auto()  # the page's record
    PARSER_ITEM = auto()  # one of a site parser's `items`
    OTHER = auto()  # from a user's callback or spider middleware


class PageResultBuilder:
    """Accumulates the result of one page: first its parse result, then the pipelines' output."""

    __slots__ = (
        "_extraction_hash",
        "_no_record_outcome",
        "_parse_result",
        "_record",
        "_serialized_items",
        "_serialized_record",
        "_validators",
        "directives",
        "is_rendered",
        "page",
        "status",
    )

    def __init__(
        self,
        page: Page,
        status: int,
        validators: Validators,
        directives: Directives,
        extraction_hash: str,
        is_rendered: bool = False,
        parse_result: ParseResult | None = None,
    ) -> None:
        """Start the result of `page`, whose response had `status`, `validators` and `directives`.

        `extraction_hash` identifies the extraction options, and `is_rendered` is True if a browser
        produced the page's text. Pass `parse_result` if the page has already been parsed.
        """
        self.page: Final = page
        self.status: Final = status
        self.directives: Final = directives
        self.is_rendered: Final = is_rendered
        self._validators = validators
        self._extraction_hash = extraction_hash
        self._parse_result = parse_result
        self._no_record_outcome = _NO_ITEM  # the outcome if neither a record nor an item is added
        self._record: Mapping[str, Any] | None = None
        self._serialized_record: bytes | None = None
        self._serialized_items: list[bytes] = []

    @property
    def parse_result(self) -> ParseResult | None:
        """The result of the page's parser, or None if `parse_page` has not been called."""
        return self._parse_result

    def set_parse_result(self, parse_result: ParseResult) -> None:
        """Store `parse_result`. Unless its record is then added, the page counts as dropped."""
        self._parse_result = parse_result
        self._no_record_outcome = _RECORD_DROPPED

    def omit_record(self, outcome: Skipped) -> None:
        """Record that the page has no record. `outcome` applies if it has no items either."""
        self._no_record_outcome = outcome

    def discard_validators(self) -> None:
        """Store no ETag or Last-Modified, so that the next refresh fetches the page in full."""
        self._validators = Validators()

    def classify_item(self, item: Any) -> ItemRole:
        """Return the role of `item`. Call it before the pipelines, which may replace the item."""
        if self._parse_result is None:
            return ItemRole.OTHER
        if self._record is None and is_page_record(item):
            return ItemRole.RECORD
        if any(item is parser_item for parser_item in self._parse_result.items):
            return ItemRole.PARSER_ITEM
        return ItemRole.OTHER

    def add_record(self, item: Any) -> None:
        """Serialize `item` as the page's record. Raise TypeError if JSON cannot represent it."""
        record = item if type(item) is dict else ItemAdapter(item).asdict()
        self._serialized_record = serialize_record(record)
        self._record = record

    def add_item(self, item: Any, role: ItemRole) -> None:
        """Serialize `item`, which has `role`. Raise TypeError if JSON cannot represent it."""
        if role is ItemRole.RECORD:
            self.add_record(item)
            return
        class_name = None if role is ItemRole.PARSER_ITEM else global_object_name(type(item))
        self._serialized_items.append(to_json([class_name, ItemAdapter(item).asdict()]))

    def build_outcome(self) -> Stored | Skipped:
        """Return the rows to store, or Skipped if neither a record nor an item was added."""
        if self._record is None and not self._serialized_items:
            return self._no_record_outcome
        page = self.page
        parse_result = self._parse_result
        record = self._record or {}
        # The record as it was extracted, before middlewares and pipelines changed it.
        extracted = parse_result.item if parse_result and self._record is not None else {}
        details = parse_result.details if parse_result and extracted else PageDetails()
        main_text = parse_result.main_text if parse_result else ""
        items = b"[%b]" % b",".join(self._serialized_items) if self._serialized_items else b""
        notes = _serialize_notes(extracted, details)
        content = to_json([record.get(name) for name in ("title", "data", "markdown")]) + items
        canonical = extracted.get("canonical")
        language = extracted.get("language")
        source = page.text.encode(errors="replace") if self.is_rendered else page.body
        row = PageRow(
            digest=compute_digest((self._serialized_record or b"") + items + notes),
            content_digest=compute_digest(content + main_text.encode(errors="replace")),
            extraction_hash=self._extraction_hash,
            etag=self._validators.etag,
            last_modified=self._validators.last_modified,
            fingerprint=compute_digest(source),
            canonical=to_storable_text(canonical, MAX_URL_LENGTH)
            if canonical and canonical != page.url
            else None,
            status=self.status,
            charset=page.charset.name if page.charset else None,
            overruled=page.charset.overruled if page.charset else None,
            is_shell=int(bool(extracted) and page.is_shell and not self.is_rendered),
            kind=extracted.get("kind"),
            has_items=int(bool(items)),
            language=to_storable_text(language, _MAX_LANGUAGE_LENGTH) if language else None,
            heading=_digest_heading(extracted, main_text, to_json(record.get("data")) + items),
            sketch=parse_result.signature if parse_result else None,
        )
        contents = ContentsRow(
            self._serialized_record,
            compress_bytes(items) if items else None,
            compress_bytes(notes) if notes else None,
        )
        return ComparableStored(row, contents, main_text, details, page.base_url)


def _serialize_notes(record: Mapping[str, Any], details: PageDetails) -> bytes:
    """Return the JSON of what is stored with `record`, but is never exported."""
    if not record:
        return b""
    notes: dict[str, Any] = {DETAILS_NOTE: digest_details(details)}
    if any(fragment for _, fragment in record.get("_anchors", ())):
        notes["_anchors"] = record["_anchors"]
    return to_json(notes)


def _digest_heading(record: Mapping[str, Any], main_text: str, parser_data: bytes) -> bytes:
    """Digest the heading of `record`, the lead line of `main_text` less digits, and `parser_data`.

    Pages that differ in this digest are never near duplicates, however similar their text is.
    """
    heading = record.get("headline") or record.get("title") or ""
    lines = (line for line in main_text[:_LEAD_SEARCH_LENGTH].split("\n") if line != heading)
    encoded_lines = (line.encode(errors="replace").translate(None, b"0123456789") for line in lines)
    lead = next((line for line in encoded_lines if len(line) >= _MIN_LEAD_BYTES), b"")
    digest = compute_digest(heading.encode(errors="replace") + lead[:_MAX_LEAD_BYTES] + parser_data)
    return digest[:_HEADING_DIGEST_BYTES]
