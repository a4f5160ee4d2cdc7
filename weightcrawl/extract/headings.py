"""The section headings of a page, and their URL fragments."""

from copy import copy
from itertools import islice

from turbohtml import Element, Node

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.extract.parsed_html import Anchor
from weightcrawl.extract.tables import is_data_table
from weightcrawl.extract.text_spans import collapse_whitespace

# Siblings, and ancestor levels, that are searched for a heading's fragment.
_MAX_SEARCH_DISTANCE = 6
_ROOT_TAGS = ("body", "html", "main")


def read_anchors(body: Element) -> list[Anchor]:
    """Return the text and fragment of each main-content heading in `body`.

    Headings in data tables and code blocks are omitted.
    """
    anchors: list[Anchor] = []
    is_data: dict[Element, bool] = {}
    for heading in body.iter_elements(HEADINGS):
        if (table := heading.closest("table")) and table not in is_data:
            is_data[table] = is_data_table(table)
        if not (heading.closest(f"{EXCLUDED},pre") or (table and is_data[table])):
            needs_layout = heading.select_one(f"{EXCLUDED},br,div,p")
            text = copy(heading).remove(EXCLUDED).to_text() if needs_layout else heading.text
            if text := collapse_whitespace(text.replace("\xad", "")):
                anchors.append((text, _find_fragment(heading)))
    return anchors


def _find_fragment(heading: Element) -> str | None:
    if heading_id := heading.attr("id"):
        return heading_id
    for descendant in heading.iter_elements():
        if fragment := _get_fragment(descendant):
            return fragment
    return _find_preceding_fragment(heading)


def _find_preceding_fragment(heading: Element) -> str | None:
    """Return the fragment of an empty target before `heading`, or of a section it starts."""
    node: Node = heading
    for _ in range(_MAX_SEARCH_DISTANCE):
        nearest = None
        for distance, sibling in enumerate(
            islice(node.previous_siblings, _MAX_SEARCH_DISTANCE + 1)
        ):
            if distance == _MAX_SEARCH_DISTANCE or next(sibling.stripped_strings, None):
                return nearest
            if type(sibling) is Element and sibling.tag in ("a", "span"):
                nearest = nearest or _get_fragment(sibling)
        parent = node.parent
        if type(parent) is not Element or parent.tag in _ROOT_TAGS:
            return nearest
        if (
            fragment := _get_fragment(parent)
            if parent.tag == "section"
            else nearest or _get_fragment(parent)
        ):
            return fragment
        if nearest:
            return nearest
        node = parent
    return None


def _get_fragment(element: Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None) or None
