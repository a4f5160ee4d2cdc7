"""Convert a record to the documents of the page index and of the section index."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from tantivy import Document

from weightcrawl.extract.buckets import CONTENT, TITLE
from weightcrawl.search.analysis import mark_line_boundaries, normalize_exact, normalize_text
from weightcrawl.search.filters import build_filter_tags
from weightcrawl.search.sections import MAX_LINE_LENGTH, IndexSection, split_sections, split_text
from weightcrawl.search.snapshot import (
    BODY_FIELD,
    DISPLAY_FIELD,
    INBOUND_FIELD,
    LOW_WEIGHT_FIELD,
    TAGS_FIELD,
    IndexSnapshot,
)

Record = Mapping[str, Any]
# A page document without its anchor text, which is known only after all pages have been read:
# (display JSON, filter tags, text length, is_listing, [(field name, text)]). It is a plain tuple
# so that `marshal` can serialize it.
PageFields = tuple[bytes, str, int, bool, list[tuple[str, str]]]

# Characters. tantivy holds an entire document in memory, so a longer text becomes several.
MAX_DOCUMENT_LENGTH = 500_000
_MAX_TITLE_LENGTH = 300  # characters of a title or heading that are stored for display
_MAX_SUMMARY_LENGTH = 300  # characters of the description or text stored as a fallback snippet


def get_buckets(snapshot: IndexSnapshot, record: Record) -> dict[str, str]:
    """Return the non-empty buckets of `record`; those unknown to `snapshot` merge into content.

    A user's pipeline may have changed or removed `record["buckets"]`.
    """
    stored_buckets = record.get("buckets")
    if not isinstance(stored_buckets, dict):
        return {CONTENT: _get_string(record, "title") + "\n" + _get_string(record, "text")}
    buckets: dict[str, str] = {}
    for bucket, text in stored_buckets.items():
        if text and type(text) is str:
            name = bucket if bucket in snapshot.weights else CONTENT
            buckets[name] = f"{buckets[name]}\n{text}" if name in buckets else text
    return buckets


def iter_page_fields(
    snapshot: IndexSnapshot, record: Record, buckets: Mapping[str, str]
) -> Iterator[PageFields]:
    """Yield the fields of each page document for `record`: one, unless `buckets` is very long."""
    url = record["url"]
    text = _get_string(record, "text")
    summary = (_get_string(record, "description") or text)[:_MAX_SUMMARY_LENGTH]
    metadata = (
        orjson.dumps([url, _truncate_title(_get_string(record, "title")), summary]),
        build_filter_tags(url, _get_string(record, "language")),
        len(text),
        record.get("kind") == "listing",
    )
    text_fields: list[tuple[str, str]] = []
    length = 0
    for bucket, bucket_text in buckets.items():
        field = snapshot.bucket_fields[bucket]
        is_too_long = len(bucket_text) > MAX_DOCUMENT_LENGTH
        for chunk in split_text(bucket_text, MAX_DOCUMENT_LENGTH) if is_too_long else [bucket_text]:
            if length > MAX_DOCUMENT_LENGTH // 2 and len(chunk) > MAX_DOCUMENT_LENGTH // 2:
                yield *metadata, text_fields
                text_fields = []
                length = 0
            length += len(chunk)
            normalized = normalize_text(chunk)
            if bucket in snapshot.boosted_buckets:
                text_fields.append((field, mark_line_boundaries(normalized)))
                # It is indexed as content too, so it never scores less than content does.
                text_fields.append((snapshot.bucket_fields[CONTENT], normalized))
            else:
                text_fields.append((field, normalized))
    yield *metadata, text_fields


def build_page_document(
    page_id: int, fields: PageFields, anchor_text_counts: Mapping[str, int]
) -> Document:
    """Return the page document for `page_id`, from its `fields` and `anchor_text_counts`."""
    display_json, tags, length, is_listing, text_fields = fields
    document = Document()
    document.add_integer("id", page_id)
    document.add_integer("links", sum(anchor_text_counts.values()))
    document.add_integer("length", length)
    if is_listing:
        document.add_integer("is_listing", 1)
    document.add_bytes(DISPLAY_FIELD, display_json)
    document.add_text(TAGS_FIELD, tags)
    for field, text in text_fields:
        document.add_text(field, text)
    # Each text is repeated about log2(count) times, as a site-wide menu link is little more
    # informative than a single link.
    anchor_texts = [
        text
        for text, count in anchor_text_counts.items()
        if text
        for _ in range(count.bit_length())
    ]
    document.add_text(INBOUND_FIELD, mark_line_boundaries(normalize_text("\n".join(anchor_texts))))
    return document


def iter_section_documents(
    snapshot: IndexSnapshot, page_id: int, record: Record, buckets: Mapping[str, str]
) -> Iterator[Document]:
    """Yield the section documents of `record`: its sections, metadata and low-weight lines."""
    sections, low_weight_lines = split_sections(
        _get_string(record, "text"), buckets, snapshot.weights, record.get("_anchors") or ()
    )
    # The title comes last, which is how `results` recognizes this section.
    metadata_lines = [
        _get_string(record, name)[:MAX_LINE_LENGTH] for name in ("description", "keywords", "title")
    ]
    is_title_boosted = TITLE in snapshot.boosted_buckets
    sections.append(
        IndexSection(metadata_lines, {TITLE: metadata_lines} if is_title_boosted else {})
    )
    for lines, boosted_lines, heading, anchor in sections:
        document = _build_section_document(page_id, BODY_FIELD, "\n".join(lines), heading, anchor)
        for bucket, bucket_lines in boosted_lines.items():
            field = snapshot.bucket_fields[bucket]
            document.add_text(field, normalize_exact("\n".join(bucket_lines)))
        yield document
    if low_weight_lines:
        for chunk in split_text("\n".join(low_weight_lines), MAX_LINE_LENGTH):
            yield _build_section_document(page_id, LOW_WEIGHT_FIELD, chunk, None, None)


def _build_section_document(
    page_id: int, field: str, text: str, heading: str | None, anchor: str | None
) -> Document:
    document = Document()
    document.add_integer("id", page_id)
    display_json = orjson.dumps((text, heading and _truncate_title(heading), anchor))
    document.add_bytes(DISPLAY_FIELD, display_json)
    document.add_text(field, normalize_exact(text))
    return document


def _get_string(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _truncate_title(title: str) -> str:
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[: _MAX_TITLE_LENGTH - 1]}…"
