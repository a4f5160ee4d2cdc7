"""Exclusions that precede classification: the user's selectors, and form controls."""

from turbohtml import Element, Node, Text

from weightcrawl.extract.marks import mark_as_excluded, wrap_siblings

_CONTROL_TAGS = ("button", "select", "textarea", "svg")
# The attribute test comes first because it is fast, and most elements fail it.
_AUXILIARY_TEXT_SELECTOR = """[class*='-']:is(.sr-only,.screen-reader-text,.visually-hidden,
    .skip-link,.mw-editsection,.mw-jump-link,.viewcode-link,.katex-html)"""
# Characters from which a disclosure button is a question in an FAQ, and not a label like "Menu".
_MIN_QUESTION_LENGTH = 20


def mark_controls(root: Element) -> None:
    """Mark the controls in `root`, and its text for screen readers or editors, as excluded."""
    controls = root.iter_elements(_CONTROL_TAGS)
    mark_as_excluded(control for control in controls if not _is_content_button(control))
    mark_as_excluded(root.select(_AUXILIARY_TEXT_SELECTOR))


def _is_content_button(control: Element) -> bool:
    """Return whether `control` is a button that is a tab label, a heading or an FAQ question."""
    if control.tag != "button":
        return False
    if control.attr("role") == "tab" or control.select_one("h2,h3,h4,h5,h6,p"):
        return True
    text = control.text.strip()
    if len(text) >= _MIN_QUESTION_LENGTH and control.attr("aria-expanded") is not None:
        return True
    heading = control.closest("h1,h2,h3,h4,h5,h6,dt,th")
    return text.endswith(("?", "？")) or (heading is not None and heading.text.strip() == text)


def mark_selection(root: Element, content_selector: str, exclude_selector: str) -> bool:
    """Exclude what `exclude_selector` matches in `root`, and what is outside `content_selector`.

    Return whether `content_selector` matched any text. If not, it has no effect, and the page
    must be classified. Either selector may be empty.
    """
    if exclude_selector:
        mark_as_excluded(root.select(exclude_selector))
    if content_selector and root.closest(content_selector):
        return True
    selected = set(root.select(content_selector)) if content_selector else set()
    if not any(element.text.strip() for element in selected):
        return False
    containers: set[Node] = set()
    for element in selected:
        ancestors = list(element.ancestors)
        if selected.isdisjoint(ancestors):
            containers.update(ancestors[: ancestors.index(root) + 1])
    for parent in containers:
        for child in list(parent):
            if type(child) is Text and child.data.strip():
                mark_as_excluded([wrap_siblings([child])])
            elif type(child) is Element and child not in containers and child not in selected:
                mark_as_excluded([child])
    return True
