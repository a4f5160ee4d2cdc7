"""What earlier runs have stored, which a new run must not erase by accident."""

from collections.abc import Callable, Iterator
from typing import Any

from weightcrawl.extract.options import MarkdownMode
from weightcrawl.store.database import Database
from weightcrawl.store.serialization import deserialize_json

_SAMPLE_RECORDS = 100  # enough to find a link in Markdown that has links
_PAGES_PER_QUERY = 200  # bounds the memory of a scan


def get_markdown_mode(db: Database) -> MarkdownMode:
    """Return the `markdown` argument of the latest run in `db`."""
    stored: MarkdownMode | None = db.fetch_scalar("SELECT markdown FROM crawl")
    return stored or _infer_markdown_mode(db)


def _infer_markdown_mode(db: Database) -> MarkdownMode:
    """Infer the mode from the newest records. Formats 1 and 2 did not store the argument."""
    rows = db.query(
        f"""SELECT record FROM contents WHERE record IS NOT NULL AND id IN (
            SELECT id FROM pages ORDER BY version DESC LIMIT {_SAMPLE_RECORDS})"""
    )
    records = [
        record for (compressed,) in rows if "markdown" in (record := deserialize_json(compressed))
    ]
    if not records:
        return "off"
    has_links = any("](http" in str(record["markdown"]) for record in records)
    has_anchor_text = any((record.get("buckets") or {}).get("anchor") for record in records)
    return "nolinks" if has_anchor_text and not has_links else "on"


def find_parser_output(db: Database, is_selected: Callable[[str], bool]) -> str | None:
    """Return a URL that passes `is_selected` and has `data` or items from a site parser."""
    for extraction_hash, page_id in db.query(
        "SELECT extraction_hash, min(id) FROM pages WHERE kind IS NOT NULL GROUP BY 1"
    ):
        # Every record of a run with site parsers has the field, so one record decides for all.
        if "data" not in _deserialize_record(
            db.fetch_scalar("SELECT record FROM contents WHERE id = ?", page_id)
        ):
            continue
        for url, record, items in _scan_pages(db, "extraction_hash = ?", extraction_hash):
            if is_selected(url) and (
                _deserialize_record(record).get("data") is not None
                or (items and any(item_class is None for item_class, _ in deserialize_json(items)))
            ):
                return url
    return None


def find_items(db: Database, is_selected: Callable[[str], bool]) -> str | None:
    """Return a URL that passes `is_selected` and has stored items of any origin."""
    return next((url for url, *_ in _scan_pages(db, "has_items = ?", 1) if is_selected(url)), None)


def _scan_pages(
    db: Database, condition: str, value: object
) -> Iterator[tuple[str, bytes | None, bytes | None]]:
    last_id = 0
    while rows := db.query(
        f"""SELECT id, url, record, items FROM pages JOIN urls USING (id) JOIN contents USING (id)
        WHERE id > ? AND {condition} ORDER BY id LIMIT {_PAGES_PER_QUERY}""",
        last_id,
        value,
    ):
        last_id = rows[-1][0]
        yield from (row[1:] for row in rows)


def _deserialize_record(compressed: bytes | None) -> dict[str, Any]:
    return deserialize_json(compressed) if compressed else {}
