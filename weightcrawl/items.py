"""The record of a page. It is a plain dict, the item type that Scrapy handles fastest."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast

from weightcrawl.extract.parsed_html import LinkRecord
from weightcrawl.extract.text_spans import TextSpans


class PageItem(TypedDict, total=False):
    """The record of one page. A key that starts with `_` is internal, and is never exported.

    `seed`, `labels`, `changed_at` and `duplicate_of` are added from the database on export.
    """

    url: str
    depth: int
    parent: str | None
    seed: str
    labels: dict[str, Any]
    fetched_at: str
    changed_at: str
    duplicate_of: str | None
    status: int
    content_type: str
    charset: str | None
    charset_source: str | None
    language: str | None
    canonical: str | None
    kind: Literal["page", "listing"]
    title: str
    headline: str | None
    author: str | None
    published: str | None
    modified: str | None
    description: str
    keywords: str
    text: str
    buckets: dict[str, str]
    links: list[LinkRecord]
    data: Any
    markdown: str
    file: str | None
    _runs: TextSpans  # BucketPipeline replaces it with `buckets`
    _anchors: list[tuple[str, str | None]]  # each heading of the main content, and its id


def is_page_record(item: object) -> bool:
    """Return True if `item` is a page's record or a copy of one, before or in the pipelines."""
    # Every record has `_anchors`, whereas BucketPipeline removes `_runs`.
    return isinstance(item, Mapping) and "_anchors" in item


def get_public_fields(item: Mapping[str, Any]) -> PageItem:
    """Return a copy of `item` without its internal keys."""
    return cast(PageItem, {name: item[name] for name in item if not name.startswith("_")})


FIELDS = tuple(name for name in PageItem.__annotations__ if not name.startswith("_"))
