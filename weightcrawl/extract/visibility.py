"""Element visibility, as far as markup determines it without style sheets."""

import re

from turbohtml import Element

from weightcrawl.extract.marks import HIDDEN, mark_as_hidden
from weightcrawl.extract.text_spans import get_text_size

UNRENDERED_TAGS = (
    "head",
    "title",
    "desc",
    "iframe",
    "noframes",
    "noembed",
    "datalist",
    "rp",
    "annotation",
)
INVISIBLE_SELECTOR = ",".join((HIDDEN, *UNRENDERED_TAGS))

_MAY_BE_HIDDEN = "[hidden],[style*=none i],[style*=hidden i],[role$=dialog],dialog"
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_DIALOG_NAME = re.compile(r"modal|dialog|popup|overlay|cookie|consent", re.I)
_COLLAPSIBLE_NAME = re.compile(
    r"\btabs?(?![a-z])|tab-?(?:pane|con|item)|accordion|collaps|expand|fold|spoiler|answer|faq"
    r"|more\b|slide|toggle|full-?text",
    re.I,
)
# The id under which React streams deferred content, initially hidden.
_STREAMED_ID = re.compile(r"\w*S:[0-9a-f]+")
_CONTROL_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_CONTROLS = ",".join(
    ("a[href^='#']", "a[href^=javascript]", *map("[{}]".format, _CONTROL_ATTRIBUTES))
)
_ID = re.compile(r"[\w:-]+")
_MAX_MESSAGE_BYTES = 300  # bytes; longer hidden text is probably content, and not a status message


def open_shadow_roots(root: Element) -> None:
    """Inline each declarative shadow root in `root`, with its host's children in its slots."""
    for template in reversed(root.select("template[shadowrootmode]")):
        host = template.parent
        slots = {slot.attr("name") or "": slot for slot in template.select("slot")}
        filled_slots = set()
        for child in list(host or ()):
            name = (child.attr("slot") if type(child) is Element else None) or ""
            if child != template and name in slots:
                if name not in filled_slots and child.text.strip():
                    slots[name].clear()
                    filled_slots.add(name)
                slots[name].append(child)
        template.replace_with(*(node for fragment in template for node in fragment))


def mark_hidden(root: Element) -> None:
    """Mark hidden messages and closed dialogs in `root` as hidden.

    Content that a user can expand, or that scripts reveal on load, is not marked.
    """
    hidden = [element for element in root.select(_MAY_BE_HIDDEN) if _is_hidden(element)]
    mark_as_hidden(element for element in hidden if not element.text.strip())
    hidden = [element for element in hidden if element.text.strip()]
    if not hidden:
        return
    half_page_size = get_text_size(root.text) / 2
    controlled_ids = _find_controlled_ids(root)
    mark_as_hidden(
        element for element in hidden if not _is_revealable(element, controlled_ids, half_page_size)
    )


def _is_hidden(element: Element) -> bool:
    if element.tag in ("html", "body"):
        return False
    if (hidden := element.attr("hidden")) is not None:
        return hidden.lower() != "until-found"
    if element.tag == "dialog":
        return element.attr("open") is None
    if "dialog" in (element.attr("role") or ""):
        is_modal = element.has_class("modal") and not element.has_class("show")
        if is_modal or element.attr("aria-hidden") == "true":
            return True
    return bool(_HIDING_STYLE.search(element.attr("style") or ""))


def _is_revealable(element: Element, controlled_ids: set[str], half_page_size: float) -> bool:
    """Return whether the hidden `element` is content that a user or a script will reveal."""
    size = get_text_size(element.text)
    element_id, classes, role = (element.attr(name) or "" for name in ("id", "class", "role"))
    names = f"{element_id} {classes}"
    if element.tag == "dialog" or "dialog" in role:
        return False
    if size > max(half_page_size, _MAX_MESSAGE_BYTES):
        return True  # the main content, hidden until scripts have loaded
    if _DIALOG_NAME.search(names):
        return False
    if size > _MAX_MESSAGE_BYTES and element.attr("hidden") is None:
        return True
    return (
        role in ("tabpanel", "region")
        or element_id in controlled_ids
        or bool(_STREAMED_ID.fullmatch(element_id) or _COLLAPSIBLE_NAME.search(names))
        or _follows_its_control(element)
    )


def _find_controlled_ids(root: Element) -> set[str]:
    """Return the tokens in links and buttons that may be ids of the elements they reveal."""
    values = (
        control.attr(name)
        for control in root.select(_CONTROLS)
        for name in ("href", *_CONTROL_ATTRIBUTES)
    )
    return set(_ID.findall(" ".join(filter(None, values))))


def _follows_its_control(element: Element) -> bool:
    sibling = next((node for node in element.previous_siblings if type(node) is Element), None)
    return sibling is not None and sibling.matches("dt,[aria-expanded],:is(h2,h3,h4,h5)[onclick]")
