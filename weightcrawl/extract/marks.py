"""The attribute that records, between extraction steps, that an element is hidden or excluded."""

from collections.abc import Iterable, Sequence

from turbohtml import Element, Node

MARK = "data-weightcrawl"
HIDDEN = f"[{MARK}=hidden]"  # omitted from the text; its links are still followed
EXCLUDED = f"[{MARK}]"  # omitted from the main content
LOOSE = "weightcrawl-loose"  # wrapper tag for text nodes, which cannot have attributes


def mark_as_hidden(elements: Iterable[Element]) -> None:
    """Mark `elements` so that they match `HIDDEN` and `EXCLUDED`."""
    for element in elements:
        element.attrs[MARK] = "hidden"


def mark_as_excluded(elements: Iterable[Element]) -> None:
    """Mark `elements` so that they match `EXCLUDED`."""
    for element in elements:
        element.attrs[MARK] = "excluded"


def wrap_siblings(siblings: Sequence[Node]) -> Element:
    """Wrap the consecutive nodes `siblings` in a new `LOOSE` element, and return it."""
    return siblings[0].wrap_siblings(Element(LOOSE), until=siblings[-1])
