"""A page's landmarks: its named boilerplate, its headline, and the core with most of its prose."""

import re
from collections import defaultdict
from collections.abc import Iterable

from turbohtml import Element, Node

from weightcrawl.extract.content.blocks import PARAGRAPH_TAGS, RawBlock, TextBlock, get_text_offset
from weightcrawl.extract.content.keywords import find_suspect_elements, get_element_names
from weightcrawl.extract.content.page_type import ARTICLE, FORUM, OTHER, has_date_near_headline
from weightcrawl.extract.head import Head
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.extract.text_spans import collapse_whitespace

MAIN_SELECTOR = "main,[role=main]"
_HOME_LINK_SELECTOR = "a[href='/'],a[rel~=home]"
_CONTAINER_TAGS = tuple("div section aside nav header footer ul ol form table".split())
_TITLE_SEPARATOR = re.compile(r"\s[-–—|·:»]+\s|[_|｜]|--|(?<=[^\x00-\x7f])[-—]")
# The roles that are not boilerplate in a genre.
_CONTENT_ROLES = {FORUM: frozenset(["@comments"]), ARTICLE: frozenset(["@reviews"])}
_SMALL_PRINT_ROLES = {"@footer", "@overlay"}

# Share of its text score that named boilerplate keeps; not 0, since the name may be wrong.
_BOILERPLATE_WEIGHT = 0.1
# Lower bound on a block's weight, as a share of its text score.
_MIN_WEIGHT_SHARE = 0.05
# Share of the page's text score from which a boilerplate name may describe a layout wrapper.
_MIN_WRAPPER_SHARE = 0.2
# Text score from which a footer or an overlay may be the main content.
_MAX_SMALL_PRINT_SCORE = 1500
# Shares of the weight of its parent, and of the page, that the core must have. Set empirically.
_MIN_PARENT_SHARE = 0.65
_MIN_PAGE_SHARE = 0.35
# A child of over this many characters, among this few, is faster to measure by subtraction.
_SUBTRACTION_TEXT_LENGTH = 1500
_MAX_SUBTRACTION_CHILD_COUNT = 8
# Bytes of UTF-8 in a CJK character, for an upper bound on the size of a text.
_MAX_CHARACTER_SIZE = 3
# Bounds on the elements that are compared with the title.
_MAX_H1_COUNT = 10
_MAX_HEADLINE_CANDIDATES = 1500
# Characters of whitespace in a headline; a longer text is rejected before it is normalized.
_MAX_HEADLINE_WHITESPACE = 200
# The title may be up to this many times as long as an `<h1>` that it contains.
_MAX_TITLE_RATIO = 3


class PageLandmarks:
    """The context in which the blocks of `body` are classified.

    - `named_boilerplate`: the outermost elements that are named as a menu, a footer or similar.
    - `headline_path`: the headline and its ancestors. `headline_start` is its offset, or -1.
    - `core`: the innermost block that has most of the page's weight; see `get_weight`.
    - `core_path`: the blocks from `body` to `core`. `core_path_children` has the children of each.
    - `is_document`: whether the core is plain text that starts with the headline, as in a manual.
    """

    def __init__(self, body: Element, head: Head, genre: str) -> None:
        self.page = page = TextBlock((body, body.text, 0)).measure_subtree()
        self._measured_blocks = {body: page}
        self.genre = genre
        self.title = head.title or ""
        self.description = head.get_meta_value("description") or head.get_meta_value(
            "og:description"
        )
        self.main = body.select_one(MAIN_SELECTOR)
        self.suspects = find_suspect_elements(body.iter_elements(_CONTAINER_TAGS))
        self.named_boilerplate: set[Node] = set()
        self._discounts: dict[Node, float] = defaultdict(float)
        self._collect_named_boilerplate()
        self.headline = headline = self._find_headline()
        self.headline_start = get_text_offset(headline, page) if headline else -1
        self.headline_path = {headline, *headline.ancestors} if headline else set[Node]()
        if genre == OTHER and headline and has_date_near_headline(page.text, self.headline_start):
            self.genre = ARTICLE
        self.core_path: list[TextBlock] = []
        self.core_path_children: list[list[RawBlock]] = []
        block: TextBlock | None = page
        while block:
            self.core = block
            self.is_document = self._is_document(block)
            self.core_path.append(block)
            self.core_path_children.append(block.split_children())
            is_final = self.is_document and len(self.core_path_children[-1]) > 1
            block = None if is_final else self._find_dominant_child()

    def measure_child(self, parent: TextBlock, children: list[RawBlock], index: int) -> TextBlock:
        """Return the measured block for `children[index]` of `parent`. Results are cached."""
        element, text, start = child = children[index]
        if (block := self._measured_blocks.get(element)) is None:
            block = self._measured_blocks[element] = TextBlock(child, parent)
            is_dominant = (
                len(children) <= _MAX_SUBTRACTION_CHILD_COUNT
                and len(text) > _SUBTRACTION_TEXT_LENGTH
                and len(text) > len(parent.text) / 2
            )
            if is_dominant or len(children) == 1:
                others = (other for other in range(len(children)) if other != index)
                siblings = [self.measure_child(parent, children, other) for other in others]
                block.measure_by_subtraction(parent, siblings)
            else:
                block.measure_subtree()
        block.start = start  # named boilerplate is measured before its offset is known
        return block

    def get_weight(self, block: TextBlock) -> float:
        """Return the text score of `block`, with the named boilerplate in it discounted."""
        score = block.text_score
        return max(score - self._discounts.get(block.element, 0), _MIN_WEIGHT_SHARE * score)

    def is_small_print(self, block: TextBlock) -> bool:
        """Return whether `block` is a footer or a cookie notice.

        Such a block is not the core, even if it is the only prose on the page.
        """
        if block.element not in self.named_boilerplate or block.element in self.headline_path:
            return False
        roles = get_element_names(block.element).boilerplate_roles
        is_short = block.text_score < _MAX_SMALL_PRINT_SCORE
        return is_short and not roles.isdisjoint(_SMALL_PRINT_ROLES)

    def get_link_density(self, excluded: Iterable[Element]) -> float:
        """Return the share of link text in the page without the `excluded` elements."""
        measured = self._measured_blocks
        blocks = [measured[element] for element in excluded if element in measured]
        size = self.page.size - sum(block.size for block in blocks)
        return (self.page.link_size - sum(block.link_size for block in blocks)) / max(size, 1)

    def _collect_named_boilerplate(self) -> None:
        """Fill `named_boilerplate`, and discount its text score in all of its ancestors."""
        body = self.page.element
        content_roles = _CONTENT_ROLES.get(self.genre, frozenset())
        named = [
            element for element, names in self.suspects if names.boilerplate_roles - content_roles
        ]
        site_headers = list(filter(_is_site_header, body.iter_elements("header")))
        for element in (*site_headers, *named, *body.select(EXCLUDED)):
            path = [element, *element.ancestors]
            if self.named_boilerplate.isdisjoint(path) and (text := element.text).strip():
                block = TextBlock((element, text, 0)).measure_subtree()
                self._measured_blocks[element] = block
                # Such a name may also describe the layout, as in `content-sidebar-wrap`.
                is_small = block.text_score < _MIN_WRAPPER_SHARE * self.page.text_score
                if is_small or not _contains_main_or_h1(element):
                    self.named_boilerplate.add(element)
                    for node in path:
                        self._discounts[node] += block.text_score * (1 - _BOILERPLATE_WEIGHT)

    def _find_dominant_child(self) -> TextBlock | None:
        """Return the child that extends `core_path`, or None if its last block is the core."""
        parent, children = self.core_path[-1], self.core_path_children[-1]
        min_weight = max(
            _MIN_PARENT_SHARE * self.get_weight(parent),
            _MIN_PAGE_SHARE * self.get_weight(self.page),
        )
        if any(block.element in self.named_boilerplate for block in self.core_path):
            # The descendants of named boilerplate are not discounted.
            min_weight = max(
                _MIN_PARENT_SHARE * parent.text_score, min_weight / _BOILERPLATE_WEIGHT
            )
        for index, (element, text, _) in enumerate(children):
            max_size = len(text) if text.isascii() else _MAX_CHARACTER_SIZE * len(text)
            if max_size >= min_weight and element.tag not in PARAGRAPH_TAGS:
                block = self.measure_child(parent, children, index)
                is_dominant = self.get_weight(block) >= min_weight
                if is_dominant and block.line_count > 1 and not block.is_menu:
                    return None if self.is_small_print(block) else block
        return None

    def _is_document(self, block: TextBlock) -> bool:
        """Return whether `block` is plain, starts with the headline and has most of the weight."""
        if block.element not in self.headline_path or self.genre == FORUM:
            return False
        if self.main and block.element in self.main.ancestors:
            return False
        is_main = block.element == self.main and self.genre != ARTICLE
        if not is_main and block.text[: self.headline_start - block.start].strip():
            return False
        is_dominant = self.get_weight(block) > _MIN_PARENT_SHARE * self.get_weight(self.page)
        return is_dominant and block.is_plain()

    def _find_headline(self) -> Element | None:
        """Return the `<h1>` that matches the title, or else the best other candidate."""
        title = self.title
        h1_texts = {}
        for h1 in self.page.element.select("h1")[:_MAX_H1_COUNT]:
            is_logo = h1.select_one(_HOME_LINK_SELECTOR) or h1.closest(_HOME_LINK_SELECTOR)
            if (text := collapse_whitespace(h1.text).strip("\u200b ")) and not is_logo:
                h1_texts[h1] = text
        unlinked = {h1: text for h1, text in h1_texts.items() if not _is_link(h1)}
        in_title = [
            h1
            for h1, text in unlinked.items()
            if _MAX_TITLE_RATIO * len(text) > len(title) and text in title
        ]
        prefixes = [h1 for h1, text in (unlinked or h1_texts).items() if title.startswith(text)]
        if matches := [h1 for h1 in prefixes if self._is_outside_boilerplate(h1)] or in_title:
            return matches[0]
        page_title = max(_TITLE_SEPARATOR.split(title), key=len).strip()
        return (
            self._find_by_text(page_title, "h2,h3,[class*=itle]")
            or next(filter(self._is_outside_boilerplate, unlinked), None)
            # Older pages have no heading elements.
            or self._find_by_text(page_title, "h4,b,strong,font,td,p,div,span")
        )

    def _find_by_text(self, expected: str, selector: str) -> Element | None:
        """Return the first match of `selector` with the text `expected`, if it is not a link."""
        if not expected or expected.split()[0] not in self.page.text:
            return None
        max_length = len(expected) + _MAX_HEADLINE_WHITESPACE
        for element in self.page.element.select(selector)[:_MAX_HEADLINE_CANDIDATES]:
            text = element.text
            is_equal = len(text) < max_length and collapse_whitespace(text) == expected
            if is_equal and self._is_outside_boilerplate(element) and not _is_link(element):
                return element
        return None

    def _is_outside_boilerplate(self, element: Element) -> bool:
        return self.named_boilerplate.isdisjoint(element.ancestors)


def _is_link(heading: Element) -> bool:
    return bool(heading.select_one("a[href]:not([href^='#'])") or heading.closest("a[href]"))


def _contains_main_or_h1(element: Element) -> bool:
    return bool(element.select_one("main")) or not all(map(_is_link, element.select("h1")))


def _is_site_header(header: Element) -> bool:
    """Return whether `header` has links, and does not belong to an article or a section."""
    is_local = header.closest(f"{MAIN_SELECTOR},article,section") or header.select_one("h1,h2")
    return not is_local and header.select_one("a[href]") is not None
