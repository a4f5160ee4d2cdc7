"""Text blocks of a page, with measurements that do not depend on its language."""

from collections.abc import Iterable
from itertools import takewhile
from operator import attrgetter
from typing import Self

from turbohtml import Element, Node

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.marks import wrap_siblings
from weightcrawl.extract.tables import is_data_table
from weightcrawl.extract.text_spans import encode_without_whitespace, get_text_size

# A block that is not measured yet: its element, its text, and its offset in the page's text.
RawBlock = tuple[Element, str, int]

# Blocks that are classified as a unit, and never split.
PARAGRAPH_TAGS = frozenset(("p", "pre", "blockquote", "dl", *HEADINGS))
_INLINE_TAGS = frozenset(
    """a abbr b big br button cite code del em font i img ins kbd label mark nobr q s samp select
    small span strike strong sub sup svg time tt u var""".split()
)
_BLOCK_SELECTOR = "p,div,table,ul,ol,section,article,pre,h1,h2,h3,h4"
_LINE_TAGS = ("p", "li", "br", "td", "th", "dt", "dd", "div", "option", *HEADINGS)
_WIDGET_TAGS = ("img", "svg", "button", "input", "iframe", "picture", "time")
# In UTF-8, the full-width punctuation of Chinese and Japanese starts with the byte EF.
_NON_PUNCTUATION_BYTES = bytes(set(range(256)).difference(b".,?!\xef"))
_OTHER_PUNCTUATION = "。、।،"

# Distinct icons that a plain block may have; a manual repeats a few, such as a copy button.
_MAX_ICON_COUNT = 5
# Bytes that count as prose for each punctuation mark.
_MAX_CLAUSE_SIZE = 70
# Average bytes per line at which half of the prose counts, since menus have short lines.
_SHORT_LINE_SIZE = 10
# Empirical weights of the three terms of `TextBlock.text_score`. They sum to 1.
_PROSE_WEIGHT = 0.75
_UNLINKED_WEIGHT = 0.2
_SIZE_WEIGHT = 0.05

_get_text = attrgetter("text")


class TextBlock:
    """An element with its text and, after a `measure_*` call, its measurements.

    `start` is its character offset in the page's text. `size` and `link_size` are in bytes of
    UTF-8 without whitespace, so a Chinese character counts as three letters. `text_score` is
    `size`, discounted for links, short lines and missing punctuation.
    """

    def __init__(self, raw_block: RawBlock, parent: TextBlock | None = None) -> None:
        self.element, self.text, self.start = raw_block
        element = self.element
        self.tag = tag = element.tag
        is_link = tag == "a" and element.attr("href") is not None
        self.in_link: bool = is_link or (parent is not None and parent.in_link)

    def measure_subtree(self) -> Self:
        """Set the measurements by traversing the element, and return `self`."""
        element, text = self.element, self.text
        encoded = encode_without_whitespace(text)
        links = element.select("a[href]")
        punctuation_count = len(encoded.translate(None, _NON_PUNCTUATION_BYTES))
        if len(encoded) > len(text):
            punctuation_count += sum(map(text.count, _OTHER_PUNCTUATION))
        link_size = get_text_size("".join(map(_get_text, links))) if links else 0
        line_count = len(list(element.iter_elements(_LINE_TAGS)))
        return self._set_counts(len(encoded), link_size, len(links), line_count, punctuation_count)

    def measure_by_subtraction(self, parent: TextBlock, siblings: Iterable[TextBlock]) -> Self:
        """Set the measurements to those of `parent` minus those of `siblings`; return `self`.

        Most of a page is inside many wrappers, and this avoids a traversal for each of them.
        """
        size, link_size, link_count, line_count, punctuation_count = parent.raw_counts
        for sibling in siblings:
            size -= sibling.size
            link_size -= sibling.link_size
            link_count -= sibling.link_count
            line_count -= sibling.line_count
            punctuation_count -= sibling.raw_counts[-1]
        return self._set_counts(
            size, max(link_size, 0), link_count, max(line_count - 1, 0), max(punctuation_count, 0)
        )

    def _set_counts(
        self, size: int, link_size: int, link_count: int, line_count: int, punctuation_count: int
    ) -> Self:
        self.raw_counts = size, link_size, link_count, line_count, punctuation_count
        self.size = size
        self.link_count = link_count
        self.line_count = line_count or 1
        self.link_size = size if self.in_link or link_size > size else link_size
        unlinked = size - self.link_size
        punctuated = min(unlinked, _MAX_CLAUSE_SIZE * punctuation_count * unlinked / (size + 1))
        prose = punctuated * unlinked / (unlinked + _SHORT_LINE_SIZE * self.line_count)
        self.text_score = _PROSE_WEIGHT * prose + _UNLINKED_WEIGHT * unlinked + _SIZE_WEIGHT * size
        return self

    @property
    def is_menu(self) -> bool:
        """Whether the element is marked up as navigation, and under about half of it is prose.

        The second condition spares an article that follows an unclosed `<nav>`.
        """
        is_nav = self.tag == "nav" or self.element.attr("role") == "navigation"
        return is_nav and self.text_score < (self.size + _MAX_CLAUSE_SIZE) / 2

    @property
    def is_mostly_links(self) -> bool:
        """Whether more than half of the text is link text."""
        return self.link_size > self.size / 2

    def is_plain(self) -> bool:
        """Return whether the block has no widgets, except for a few distinct icons.

        Teasers, advertisements and toolbars usually have images or controls.
        """
        icons = set()
        for widget in self.element.iter_elements(_WIDGET_TAGS):
            icons.add((widget.tag, widget.attr("src" if widget.tag == "img" else "class")))
            if len(icons) > _MAX_ICON_COUNT or widget.tag not in ("img", "svg", "button"):
                return False
        return True

    def split_children(self) -> list[RawBlock]:
        """Return the child blocks that have text. A data table has none.

        Each run of inline nodes beside a child block is wrapped in a new element, in the tree.
        """
        if self.tag == "table" and self.element.select_one("th") and is_data_table(self.element):
            return []
        children: list[RawBlock] = []
        inline_nodes: list[Node] = []
        start = inline_start = self.start
        for node in self.element.children:
            text = node.text
            if type(node) is Element and (
                node.tag not in _INLINE_TAGS or node.select_one(_BLOCK_SELECTOR)
            ):
                if inline_nodes:
                    children.append(_wrap_inline_nodes(inline_nodes, inline_start))
                    inline_nodes = []
                if text and not text.isspace():
                    children.append((node, text, start))
            elif inline_nodes:
                inline_nodes.append(node)
            elif text and not text.isspace():
                inline_nodes = [node]
                inline_start = start
            start += len(text)
        if inline_nodes and children:
            children.append(_wrap_inline_nodes(inline_nodes, inline_start))
        return children


def get_text_offset(element: Node, page: TextBlock) -> int:
    """Return the character offset of the text of `element` in the text of `page`."""
    path = takewhile(page.element.__ne__, (element, *element.ancestors))
    return sum(len(sibling.text) for node in path for sibling in node.previous_siblings)


def _wrap_inline_nodes(nodes: list[Node], start: int) -> RawBlock:
    element = wrap_siblings(nodes)
    return element, element.text, start
