"""Removal of teasers from a listing's Markdown: the lines that its linked pages contain."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache, partial
from html import unescape
from itertools import dropwhile, groupby, pairwise
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from weightcrawl.extract.volatile import MASK, mask_volatile_values
from weightcrawl.rows.blocks import BULLET, BlockKind, read_blocks
from weightcrawl.store.database import Database
from weightcrawl.store.page_text import PageText
from weightcrawl.store.records import read_contents, resolve_page

# Characters of linked pages in memory. Archives and indexes link to the same pages repeatedly.
CACHED_CHARACTER_COUNT = 20_000_000
# Resolved URLs in memory, for the same reason.
CACHED_URL_COUNT = 20_000
# Words in a byline or a table cell, which a page may have in another order and as boilerplate.
MAX_LABEL_WORDS = 7
# Words in a link that may only navigate, such as "Older posts".
MAX_NAVIGATION_WORDS = 4
# Lines in a table's header: the column names and the delimiter row.
TABLE_HEADER_LINES = 2
# A word is the listing's template if at least this many lines, and most entries, have it.
MIN_TEMPLATE_LINES = 3

_IMAGE = re.compile(r"!\[(?:\\.|[^][\\])*+\]\((?:\\.|[^()\\]|\([^()]*+\))*+\)")
_LINK = re.compile(
    r"(?<!\\)\[(?P<text>(?:\\.|[^][\\])*+)\]\(<?(?P<url>(?:\\.|[^()\\<>]|\([^()]*+\))*+)>?\)"
)
_MARGIN = re.compile(rf"[\s>]*+{BULLET}*+")
_PHRASE_END = re.compile(rf"[.!?](?:\s|$)|[{MASK}|…。！？·•]|\s[-–—]\s|<br>")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_CJK_CHARACTER = re.compile(r"[\u3040-\u9fff]")
_ESCAPE = re.compile(r"\\(\W)")
# An entry's metadata that is not volatile, but says nothing about its subject.
_COUNTER = re.compile(
    r"(?<!\d)\d++ (?:comments?|repl(?:y|ies)|min(?:ute)?s? read|\w+ ago)\b"
    r"|(?<!\d)\d++ ?(?:条评论|天前)",
    re.IGNORECASE,
)


class _LinkedPage(NamedTuple):
    chunked_text: str  # as `_split_words` gives it, with a space around each word
    boilerplate: str  # in the same form
    is_listing: bool

    def count_characters(self) -> int:
        """Return the size of this entry in the cache, which is at least 1."""
        return 1 + len(self.chunked_text) + len(self.boilerplate)


@dataclass
class _ListingLine:
    """A line of Markdown, or a complete code block."""

    markdown: str
    kind: BlockKind
    is_table_header: bool
    page_ids: list[int]  # the stored pages that it links to
    phrases: list[list[str]]  # the words of each sentence, cell or link text


class TeaserFilter:
    """Compares listings with the pages in `db`; with `selected`, with those of the latest run."""

    def __init__(self, db: Database, *, selected: bool) -> None:
        self._db = db
        pages = LRUCache[Any, _LinkedPage](CACHED_CHARACTER_COUNT, _LinkedPage.count_characters)
        self._get_page = cached(pages)(self._read_page)
        self._resolve_url = lru_cache(CACHED_URL_COUNT)(
            partial(resolve_page, db, selected=selected)
        )

    def remove_teasers(self, record: Mapping[str, Any]) -> str:
        """Return the Markdown of the listing `record`, without lines that other pages have.

        A heading or table header stays only if it has text of its own or such text follows it.
        """
        lines = list(self._read_lines(record))
        template_words = _find_template_words(lines)
        kept: list[str] = []
        pending: list[_ListingLine] = []  # the headings and table header above the current line
        for line, page_ids in zip(lines, _find_entry_pages(lines), strict=True):
            is_unique = not all(
                self._is_in_pages(phrase, page_ids, template_words) for phrase in line.phrases
            )
            if line.kind is not BlockKind.TABLE:
                pending = [other for other in pending if other.kind is not BlockKind.TABLE]
            if line.kind is BlockKind.HEADING:
                level = _get_level(line)
                pending = [other for other in pending if _get_level(other) < level]
            if line.is_table_header or (
                line.kind is BlockKind.HEADING and not (is_unique and page_ids)
            ):
                pending.append(line)
            elif is_unique:
                kept += [other.markdown for other in (*pending, line)]
                pending = []
            elif kept and line.markdown.endswith("\n\n") and not kept[-1].endswith("\n\n"):
                kept[-1] += "\n"  # the removed line ended the block
        return "".join(kept)

    def _read_lines(self, record: Mapping[str, Any]) -> Iterator[_ListingLine]:
        # Markdown without links has only their texts.
        links = [link for link in record.get("links") or () if isinstance(link, dict)]
        links_by_text = {" ".join(_split_words(link.get("text") or "")): link for link in links}
        for block in read_blocks(record["markdown"]):
            is_divisible = block.kind in (BlockKind.PROSE, BlockKind.TABLE)
            texts = re.findall(r"[^\n]*+\n*", block.text)[:-1] if is_divisible else [block.text]
            for index, markdown in enumerate(texts):
                text = _IMAGE.sub("", _MARGIN.sub("", markdown, count=1))
                phrases, page_ids = [], []
                for link in _LINK.finditer(text):
                    page_id = self._resolve_link(link["url"])
                    page_ids.append(page_id)
                    if page_id is None or not self._is_navigation(link, page_id):
                        phrases += _split_phrases(link["text"])
                for words in _split_phrases(_LINK.sub("|", text)):
                    if named_link := links_by_text.get(" ".join(words)):
                        page_ids.append(self._resolve_link(named_link.get("url") or ""))
                    phrases.append(words)
                is_header = block.kind is BlockKind.TABLE and index < TABLE_HEADER_LINES
                yield _ListingLine(
                    markdown, block.kind, is_header, list(filter(None, page_ids)), phrases
                )

    def _is_navigation(self, link: re.Match[str], page_id: int) -> bool:
        """Return whether `link` is short, and leads to a listing or into the page `page_id`."""
        is_short = len(_split_words(link["text"])) <= MAX_NAVIGATION_WORDS
        return is_short and ("#" in link["url"] or self._get_page(page_id).is_listing)

    def _resolve_link(self, destination: str) -> int | None:
        url = _ESCAPE.sub(r"\1", destination).partition(' "')[0]
        return self._resolve_url(url) or self._resolve_url(url.partition("#")[0])

    def _read_page(self, page_id: int) -> _LinkedPage:
        for _, record in read_contents(self._db, [page_id]):
            page = PageText(record)
            # A listing's text is ignored, or two listings could both remove a shared line.
            is_listing = record.get("kind") == "listing"
            lines = [page.title, record.get("headline") or ""]
            lines += [] if is_listing else [page.description, *page.main_lines]
            words = _split_words("\n".join(lines))
            other_words = [] if is_listing else _split_words("\n".join(page.boilerplate_lines))
            return _LinkedPage(f" {' '.join(words)} ", f" {' '.join(other_words)} ", is_listing)
        return _LinkedPage("", "", is_listing=False)

    def _is_in_pages(self, phrase: list[str], page_ids: list[int], template: Set[str]) -> bool:
        """Return whether one of the pages `page_ids` has the words of `phrase`."""
        is_label = len(phrase) <= MAX_LABEL_WORDS
        template = _find_phrase_template(phrase, template)
        # A link may put a label before a title: "Continue reading Green tea".
        phrase = list(dropwhile(template.__contains__, phrase)) or phrase
        # An excerpt may end inside a word, but "$12" is not the start of "$120".
        text = f" {' '.join(phrase)}{'' if phrase[-1].isalpha() else ' '}"
        terms = list(_split_terms(phrase, template)) if is_label else []
        return any(
            text in page.chunked_text or (is_label and _has_terms(page, terms))
            for page in map(self._get_page, page_ids)
        )


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _find_phrase_template(phrase: list[str], template: Set[str]) -> set[str]:
    """Return the words of `phrase` that are in `template`.

    A CJK character counts only beside another template word, since alone it is part of any word.
    """
    paired = {word for pair in pairwise(phrase) if set(pair) <= template for word in pair}
    return paired | {word for word in phrase if word in template and not _CJK_CHARACTER.match(word)}


def _split_terms(phrase: list[str], template: Set[str]) -> Iterator[str]:
    """Yield the words of `phrase` that are not in `template`, with each CJK run as one term."""

    def is_in_run(word: str) -> bool:
        return word not in template and _CJK_CHARACTER.match(word) is not None

    for is_run, words in groupby(phrase, is_in_run):
        own_words = [word for word in words if word not in template]
        yield from [" ".join(own_words)] if is_run else own_words


def _has_terms(page: _LinkedPage, terms: list[str]) -> bool:
    return all(
        f" {term} " in page.chunked_text or f" {term} " in page.boilerplate for term in terms
    )


def _split_phrases(markdown: str) -> list[list[str]]:
    phrases = _PHRASE_END.split(_COUNTER.sub(MASK, mask_volatile_values(unescape(markdown))))
    return list(filter(None, map(_split_words, phrases)))


def _get_level(heading: _ListingLine) -> int:
    text = _MARGIN.sub("", heading.markdown, count=1)
    return len(text) - len(text.lstrip("#"))


def _find_template_words(lines: Sequence[_ListingLine]) -> set[str]:
    """Return the words of labels that most entries repeat, such as "Posted by" or "Add to cart"."""
    counts = Counter[str]()
    for line in lines:
        labels = (phrase[:MAX_LABEL_WORDS] for phrase in line.phrases)
        counts.update({word for label in labels for word in label if word.isalpha()})
    entry_count = len({line.page_ids[0] for line in lines if line.page_ids})
    min_count = max(MIN_TEMPLATE_LINES, entry_count / 2)
    return {word for word, count in counts.items() if count >= min_count}


def _find_entry_pages(lines: Sequence[_ListingLine]) -> list[list[int]]:
    """Return, for each line, the pages that it may excerpt.

    Those are the pages that it or its heading links to. For a line without links, the nearest
    links before and after it count too.
    """
    entry_pages: list[list[int]] = []
    heading_ids: list[int] = []
    previous_ids: list[int] = []
    for line in lines:
        if line.kind is BlockKind.HEADING:
            heading_ids = line.page_ids
        previous_ids = line.page_ids or previous_ids
        entry_pages.append([] if line.kind is BlockKind.HEADING else heading_ids + previous_ids)
    next_ids: list[int] = []
    for line, page_ids in zip(reversed(lines), reversed(entry_pages), strict=True):
        next_ids = line.page_ids or next_ids
        if line.page_ids or line.kind is not BlockKind.HEADING:
            page_ids += next_ids
    return entry_pages
