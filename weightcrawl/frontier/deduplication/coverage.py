"""Decide whether one page covers another: whether it has all of the other's own text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from weightcrawl.extract.volatile import MASK, mask_volatile_values
from weightcrawl.store.page_text import PageText

# Two pages have one template if they share this fraction of their boilerplate lines.
SAME_TEMPLATE_SHARE = 0.5

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·»]+\s|[:：]\s|[_|｜()（）\[\]]")
_WORD = re.compile(r"\w+")
_RENDITION_LABEL = re.compile(
    r"\W*(?:print(?:able|er[- ]friendly)?|amp|mobile|text[- ]only)(?: (?:view|version|preview))?\W*"
    r"|\W*(?:打印|手机)(?:版|页|预览)?\W*",
    re.IGNORECASE,
)
_BOILERPLATE_CUES = ("legal", "place", "tools")
_TIMESTAMP = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(?:\.\d+)?")
_ABSOLUTE_URL = re.compile(r"https?://[^\s\"'<>]*[^\s\"'<>.,;)]")


class ComparedPage:
    """The text of `record` at `url`, without render times, view counters and its own URL.

    `fetched_at` is the ISO 8601 time of the response.
    """

    def __init__(self, url: str, record: Mapping[str, Any], fetched_at: str) -> None:
        self.source = PageText(record)
        self._own_urls = {url, unquote(url)}
        self._fetched_at = fetched_at

    @cached_property
    def main_lines(self) -> list[str]:
        """The main content, in order."""
        return self._mask_lines(self.source.main_lines)

    @cached_property
    def ordered_boilerplate_lines(self) -> list[str]:
        """The text outside the main content, in order."""
        lines = self._mask_lines(self.source.boilerplate_lines, is_boilerplate=True)
        return [_TIMESTAMP.sub(self._mask_render_time, line) for line in lines]

    @cached_property
    def boilerplate_lines(self) -> frozenset[str]:
        """The distinct lines outside the main content."""
        return frozenset(self.ordered_boilerplate_lines)

    @cached_property
    def rendition_labels(self) -> frozenset[str]:
        """The title segments and main lines that may only name a rendition, such as "Print"."""
        lines = (*self._title_segments, *self.source.main_lines)
        return frozenset(filter(_RENDITION_LABEL.fullmatch, lines))

    @cached_property
    def metadata_lines(self) -> list[str]:
        """The segments of the title, the description, the keywords and the image descriptions."""
        source = self.source
        segments = self._title_segments
        return self._mask_lines([*segments, source.description, source.keywords, *source.alt_texts])

    @cached_property
    def all_lines(self) -> frozenset[str]:
        """Every line of the main content, boilerplate and metadata."""
        return frozenset((*self.main_lines, *self.boilerplate_lines, *self.metadata_lines))

    @cached_property
    def link_words(self) -> frozenset[str]:
        """The words of the texts of the page's links."""
        links = self.source.record.get("links")
        texts = (link.get("text") for link in links or () if isinstance(link, dict))
        return frozenset(_WORD.findall(" ".join(map(str, texts))))

    @cached_property
    def _title_segments(self) -> list[str]:
        return [segment.strip() for segment in _TITLE_SEPARATOR.split(self.source.title)]

    def _mask_lines(self, lines: Iterable[str], *, is_boilerplate: bool = False) -> list[str]:
        return [
            mask_volatile_values(self._mask_own_url(line), is_boilerplate=is_boilerplate)
            for line in lines
            if line and not _RENDITION_LABEL.fullmatch(line)
        ]

    def _mask_own_url(self, line: str) -> str:
        return _ABSOLUTE_URL.sub(lambda url: MASK if url[0] in self._own_urls else url[0], line)

    def _mask_render_time(self, timestamp: re.Match[str]) -> str:
        """Mask `timestamp` if its date is that of the response in some time zone."""
        fetch_date = date.fromisoformat(self._fetched_at.partition("T")[0])
        dates = {str(fetch_date + timedelta(days=offset)) for offset in (-1, 0, 1)}
        return MASK if timestamp["date"] in dates else timestamp[0]


def is_covered(
    page: ComparedPage,
    original: ComparedPage,
    *,
    is_alias: bool,
    get_template: Callable[[], Set[str]],
) -> bool:
    """Return True if search and chunks lose no text when `original` replaces `page`.

    `is_alias` is true if a canonical link or a session token relates the two URLs. `get_template`
    returns the lines that `page` shares with unrelated pages of its site; it reads their records,
    so it is called only when the result depends on it.
    """
    if page.source.record.get("data") not in (None, original.source.record.get("data")):
        return False
    missing_lines = set(page.all_lines - original.all_lines)
    has_same_template = _has_same_template(page, original)
    if not has_same_template:
        missing_lines = {line for line in missing_lines if not _is_site_notice(line, page)}
    if is_alias or not has_same_template:
        missing_lines = {line for line in missing_lines if not _is_navigation(line, page)}
    if has_same_template:
        # Within one template, whatever differs is data, such as a price in an aside.
        return (
            not missing_lines
            and (is_alias or not _has_rendition_label_as_value(page, original))
            and _has_boilerplate_order(original, page)
            and _has_main_content(original, page, page.main_lines)
        )
    if missing_lines and not missing_lines <= get_template():
        return False
    # Which lines count as main content depends on the template, so only the order of those that
    # both pages have there is compared. A value that replaces another is never the template's.
    if not missing_lines.isdisjoint(page.main_lines) and not page.all_lines >= set(
        original.main_lines
    ):
        return False
    original_lines = set(original.main_lines)
    return _has_main_content(original, page, filter(original_lines.__contains__, page.main_lines))


def _has_same_template(page: ComparedPage, other: ComparedPage) -> bool:
    boilerplate = page.boilerplate_lines | other.boilerplate_lines
    shared_lines = boilerplate & page.all_lines & other.all_lines
    return len(shared_lines) >= SAME_TEMPLATE_SHARE * len(boilerplate)


def _has_rendition_label_as_value(page: ComparedPage, original: ComparedPage) -> bool:
    """Return True if `page` has a label such as "Print" where `original` has another value."""
    if page.rendition_labels <= original.rendition_labels:
        return False
    has_all_lines = page.all_lines.issuperset((*original.main_lines, *original.metadata_lines))
    return not (has_all_lines and original.rendition_labels <= page.rendition_labels)


def _has_boilerplate_order(original: ComparedPage, page: ComparedPage) -> bool:
    """Return True if the boilerplate that both pages have, apart from links, is in one order.

    "Bedrooms 2, Bathrooms 3" in an aside has the same lines as "Bedrooms 3, Bathrooms 2".
    """
    lines = (
        line
        for line in page.ordered_boilerplate_lines
        if line in original.boilerplate_lines and not _is_navigation(line, page)
    )
    return _is_subsequence(lines, original.ordered_boilerplate_lines)


def _is_site_notice(line: str, page: ComparedPage) -> bool:
    """Return True if `line` is a copyright notice, breadcrumb or toolbar in the boilerplate."""
    from weightcrawl.extract.content.keywords import find_cue  # turbohtml is slow to import

    return line in page.boilerplate_lines and find_cue(line)[0] in _BOILERPLATE_CUES


def _is_navigation(line: str, page: ComparedPage) -> bool:
    return line in page.boilerplate_lines and page.link_words.issuperset(_WORD.findall(line))


def _has_main_content(original: ComparedPage, page: ComparedPage, lines: Iterable[str]) -> bool:
    """Return True if `original` has `lines` in their order, which ties a table cell to its row.

    Two listings may differ in their sort order.
    """
    if page.source.record.get("kind") == original.source.record.get("kind") == "listing":
        return Counter(lines) <= Counter(original.main_lines)
    return _is_subsequence(lines, original.main_lines)


def _is_subsequence(lines: Iterable[str], other_lines: Iterable[str]) -> bool:
    remaining_lines = iter(other_lines)
    return all(line in remaining_lines for line in lines)
