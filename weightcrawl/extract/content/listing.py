"""Detection of listings: pages that mostly list or excerpt other pages."""

import re
from copy import copy
from itertools import islice

from turbohtml import Element, Node

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.content.facts import PRICE
from weightcrawl.extract.content.page_type import ARTICLE, COLLECTION, PRODUCT
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.extract.text_spans import get_text_size
from weightcrawl.urls.canonical import BaseUrl, get_site

_LINK_SELECTOR = "a[href]:not([href^='#'],[href^=javascript],[href=''])"
_PROFILE_URL = re.compile(
    r"\b(?:users?|members?|memberlist|profiles?|authors?|people|space|u)[/.?-]"
)
_POST_SELECTOR = "article,.post"
_ARCHIVE_CLASSES = frozenset(("archive", "hfeed", "search-results"))
_SINGLE_CLASSES = frozenset(("single", "singular", "single-post"))
_THREAD_URL = re.compile(r"(?:viewtopic|showthread)\b|/threads?[/-]\S*\d|/t/[^/]+/\d")
_CHANGELOG_HEADING = re.compile(
    r"release notes|change ?log|changes in|what.s new in|version history"
    r"|更新日[志誌]|更新记录|变更日志|发[行布]说明|版本说明|リリースノート",
    re.IGNORECASE,
)
# Three words, or four Chinese or Japanese characters, with no number among them.
_PHRASE = re.compile(r"(?:\b[^\W\d]++[,:]?\s++){2}[^\W\d]{2}|[\u3040-\u9fff]{4}")
_DATE_OR_AGE = re.compile(
    r"\d{4}[-/年]\d|\d[./]\d\d?[./]\d{4}|\b\d\d?:\d\d|\d \w+ ago\b|\d ?\w{1,2}前"
    r"|\d (?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)"
    r"|\b(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? \d"
)

# Levels from a link up to the entry that contains it.
_MAX_ENTRY_DEPTH = 7
# Links that are resolved, which bounds the time for a long index.
_LINK_SAMPLE_SIZE = 24
# Entries in a listing. Excerpts under linked headings are stronger evidence than rows.
_MIN_ROW_COUNT = 5
_MIN_EXCERPT_COUNT = 3
# Share of link text in a listing of rows.
_MIN_LINK_DENSITY = 0.2
# Average bytes in an entry; longer entries are content in their own right.
_MAX_ROW_SIZE = 500
_MAX_EXCERPT_SIZE = 1200
# Share of the main content that the entries must exceed.
_MIN_ENTRY_SHARE = 0.6
# Text outside the entries is limited to the larger of these: bytes, and a share of the entries.
_MAX_INTRODUCTION_SIZE = 700
_MAX_INTRODUCTION_RATIO = 0.25


def is_listing(body: Element, genre: str, base: BaseUrl, *, may_be_rows: bool) -> bool:
    """Return whether the main content of `body` mostly lists other pages; if uncertain, False.

    The boilerplate must be marked already. `genre` is one of `page_type.GENRES`, and `base`
    resolves links. `may_be_rows` is False for plain text with few links, which is then a listing
    only if it has linked headings.
    """
    classes = set((body.attr("class") or "").split())
    link_filter = _InternalLinkFilter(base)
    if genre == PRODUCT or classes & _SINGLE_CLASSES or _THREAD_URL.search(link_filter.page_url):
        return False
    title_links = link_filter.find_title_links(body)
    if classes & _ARCHIVE_CLASSES and any(link.closest(_POST_SELECTOR) for link in title_links):
        return True  # a blog engine's archive, which may show complete posts, or only one
    if genre == COLLECTION and len(title_links) >= _MIN_ROW_COUNT:
        return True
    title_links = [link for link in title_links if not link.closest(EXCLUDED)]
    if len(title_links) < _MIN_EXCERPT_COUNT and not may_be_rows:
        return False
    content = copy(body).remove(EXCLUDED)
    if _is_changelog(content):
        return False
    content_size = get_text_size(content.text)
    if len(title_links) >= _MIN_EXCERPT_COUNT:
        entries = _find_entries(link_filter.find_title_links(content), _MIN_EXCERPT_COUNT)
        are_posts = all(entry.matches(_POST_SELECTOR) for entry in entries)
        max_entry_size = content_size if are_posts else _MAX_EXCERPT_SIZE
        if _consists_of_entries(entries, max_entry_size, content_size):
            return True
    return _is_row_listing(content, content_size, genre, link_filter)


def _is_row_listing(
    content: Element, content_size: int, genre: str, link_filter: _InternalLinkFilter
) -> bool:
    """Return whether `content` is mostly internal links, or rows or product cards with them."""
    links = [] if content.select_one("pre") else content.select(_LINK_SELECTOR)
    if len(links) < _MIN_ROW_COUNT:
        return False
    link_size = get_text_size("".join([link.text for link in links]))
    sample = links[:: len(links) // _LINK_SAMPLE_SIZE + 1]
    internal_links = list(filter(link_filter.is_internal, sample))
    if len(internal_links) <= len(sample) / 2 and link_size > content_size / 2:
        return False
    rows = _find_entries(internal_links, _MIN_ROW_COUNT)
    if len(list(filter(_is_statement, rows))) > len(rows) / 2:
        return False
    if _is_dominant(link_size, content_size):
        return True
    has_links = link_size > _MIN_LINK_DENSITY * content_size
    if has_links and _consists_of_entries(rows, _MAX_ROW_SIZE, content_size):
        return True
    card_sizes = [
        get_text_size(row.text) for row in rows if row.select_one("img") and PRICE.search(row.text)
    ]
    if genre == ARTICLE or len(card_sizes) < _MIN_ROW_COUNT:
        return False
    return content_size / 2 < sum(card_sizes) < _MAX_ROW_SIZE * len(card_sizes)


def _is_changelog(content: Element) -> bool:
    """Return whether `content` is titled as a changelog, and does not only link to versions."""
    heading = content.select_one("h1") or content.select_one("h2")
    if heading is None or not _CHANGELOG_HEADING.search(heading.text):
        return False
    items = content.select("li")
    return sum(1 for item in items if _PHRASE.search(item.text)) > len(items) / 2


def _is_statement(row: Element) -> bool:
    """Return whether `row` has a phrase outside its links, as a change or a definition does.

    A row that also has an image, a heading, a date or a price is a teaser instead.
    """
    if row.tag == "dt":
        definition = next((node for node in row.next_siblings if type(node) is Element), None)
        return definition is not None and _is_statement(definition)
    if row.tag == "a" or row.select_one(f"img,time,{','.join(HEADINGS)}"):
        return False
    text = copy(row).remove("a[href]").text
    return bool(_PHRASE.search(text)) and not (_DATE_OR_AGE.search(text) or PRICE.search(text))


class _InternalLinkFilter:
    """Selects the links that lead from the page at `base` to other pages of its site."""

    def __init__(self, base: BaseUrl) -> None:
        self.base = base
        self.page_url = base.resolve_href("") or ""

    def is_internal(self, link: Element) -> bool:
        """Return whether `link` leads to another page of the site, other than a user profile."""
        url = self.base.resolve_href((link.attr("href") or "").partition("#")[0])
        if url is None or url == self.page_url or get_site(url) != get_site(self.page_url):
            return False
        return not _PROFILE_URL.search(url, len("https://"))

    def find_title_links(self, root: Element) -> list[Element]:
        """Return the internal links in `root` that are most of a heading, and have no fragment."""
        links_by_heading = {}
        for heading in root.iter_elements(HEADINGS):
            link = heading.select_one(_LINK_SELECTOR) or heading.closest(_LINK_SELECTOR)
            if link and len(link.text.strip()) > len(heading.text.strip()) / 2:
                links_by_heading[heading.text] = link
        return [
            link
            for link in links_by_heading.values()
            if "#" not in (link.attr("href") or "") and self.is_internal(link)
        ]


def _find_entries(links: list[Element], min_count: int) -> set[Element]:
    """Return the innermost runs of `min_count` or more same-tag siblings that `links` span."""
    groups: dict[tuple[Node | None, str], set[Element]] = {}
    for link in links:
        for node in (link, *islice(link.ancestors, _MAX_ENTRY_DEPTH)):
            if type(node) is Element and node.tag not in ("p", "section"):
                groups.setdefault((node.parent, node.tag), set()).add(node)
    entries: set[Element] = set()
    for (parent, tag), members in groups.items():
        if len(members) > 1 and parent is not None:
            siblings = [node for node in parent if type(node) is Element and node.tag == tag]
            siblings = [node for node in siblings if tag == "a" or node.select_one(_LINK_SELECTOR)]
            if len(siblings) >= min_count:
                entries.update(siblings)
    return entries - {ancestor for entry in entries for ancestor in entry.ancestors}


def _consists_of_entries(entries: set[Element], max_entry_size: int, content_size: int) -> bool:
    """Return whether `entries` average at most `max_entry_size`, and dominate `content_size`."""
    total_size = sum(get_text_size(entry.text) for entry in entries)
    return total_size <= max_entry_size * len(entries) and _is_dominant(total_size, content_size)


def _is_dominant(listed_size: int, content_size: int) -> bool:
    """Return whether `listed_size` leaves no more of `content_size` than an introduction."""
    max_rest = max(_MAX_INTRODUCTION_SIZE, listed_size * _MAX_INTRODUCTION_RATIO)
    return listed_size > _MIN_ENTRY_SHARE * content_size and content_size - listed_size < max_rest
