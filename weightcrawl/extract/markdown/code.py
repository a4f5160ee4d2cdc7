"""Normalize code blocks to `<pre>` elements with a language class, and label their tabs."""

import re
from functools import cache
from itertools import islice

from turbohtml import Element

_NUMBERS = re.compile(r"[\d\s]*\d[\d\s.:]*")
_GUTTER_NAME = re.compile(r"line-?_?(?:no|num)|gutter|(?<![a-z])(?:lnt?|ln-n\w*)(?![a-z])", re.I)
_GUTTERS = "[class*=l]:is([class*=line],[class*=ln]),[class*=gutter]"
_LANGUAGE = re.compile(
    r"(?<!\S)(?:language-|lang-|highlight-source-|highlight-|brush: ?|sourceCode "
    r"|syntaxhighlighter +)([\w+#.-]+)"
)
_NO_LANGUAGE = frozenset(("default", "none", "text", "plain", "plaintext", "nogutter", "undefined"))
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,20}")
# Ancestor levels that are searched for a language, line numbers or tab panels.
_MAX_WRAPPER_DEPTH = 3
# A wrapper has more text than its code block by the line numbers and a toolbar. With more than
# this ratio plus this margin, an ancestor holds other content.
_MAX_WRAPPER_TEXT_RATIO = 2
_WRAPPER_TEXT_MARGIN = 200  # characters
_TAB_LABELS = "[role=tab],input[type=radio]+label,.tabbed-labels>label"
_PANELS = "[role=tabpanel],.tabbed-block,.blocks>*"


def normalize_code_blocks(content: Element) -> None:
    """Rewrite each code block in `content` as a `<pre>` without line numbers."""
    for table in content.iter_elements("table"):
        if table.select_one("pre,code"):
            _convert_line_number_table(table)
    for code_block in list(content.iter_elements(("pre", "xmp", "listing"))):
        code_block.tag = "pre"
        if inline := code_block.closest("code,tt"):
            inline.tag = "div"
        _normalize_code_block(code_block)


def _convert_line_number_table(table: Element) -> None:
    """Replace `table` with a code block if each row is a line-number cell and a code cell."""
    first_cell = table.select_one("td,th")
    if (
        first_cell is None
        or first_cell.tag == "th"
        or not _NUMBERS.fullmatch(first_cell.text or "0")
    ):
        return
    rows = [row.select("td") for row in table.select("tr")]
    numbers = first_cell.text.split()
    is_gutter = _GUTTER_NAME.search(first_cell.attr("class") or "") or (
        len(rows) == 1 and (len(numbers) > 1 or first_cell.select_one("pre"))
    )
    if not is_gutter or any(len(cells) != 2 for cells in rows):
        return
    if len(rows) == 1 and rows[0][1].select_one("pre"):
        table.replace_with(Element("div", table.attrs.copy(), list(rows[0][1])))
        return
    lines = [line for _, cell in rows for line in cell.select("div:not(:has(div))") or [cell]]
    code_block = Element("pre", table.attrs.copy())
    code_block.text = "\n".join(line.text.rstrip("\n") for line in lines)
    table.replace_with(code_block)


def _normalize_code_block(code_block: Element) -> None:
    """Remove the line numbers of `code_block`, and set its class to its language."""
    wrapper = code_block
    code = code_block.select_one("code")
    language = (code and _get_language(code)) or _get_language(code_block)
    for ancestor in islice(code_block.ancestors, _MAX_WRAPPER_DEPTH):
        if type(ancestor) is not Element or ancestor.tag not in ("div", "figure", "pre"):
            break
        max_length = _MAX_WRAPPER_TEXT_RATIO * len(code_block.text) + _WRAPPER_TEXT_MARGIN
        if len(ancestor.text) > max_length or ancestor.select_one("p,h2,h3,h4"):
            break
        wrapper = ancestor
        language = language or _get_language(ancestor)
    for gutter in wrapper.select(_GUTTERS):
        if _GUTTER_NAME.search(gutter.attr("class") or "") and _is_gutter(gutter):
            gutter.extract()
    if language:
        if (
            wrapper != code_block
            and (label := wrapper.select_one(".lang"))
            and label.text == language
        ):
            label.extract()
        code_block.attrs["class"] = f"language-{language}"
    elif code_block.attr("class"):
        del code_block.attrs["class"]
    if code:
        code_block.strip_tags("code")


def _is_gutter(element: Element) -> bool:
    """Return whether `element` holds only line numbers.

    Code blocks have the same class names and may contain only a number, so they are excluded.
    """
    is_listing = element.tag in ("pre", "code") or element.select_one("pre")
    return not is_listing and bool(_NUMBERS.fullmatch(element.text))


def _get_language(element: Element) -> str | None:
    name = element.attr("data-language") or element.attr("data-lang")
    if not name and (match := _LANGUAGE.search(element.attr("class") or "")):
        name = match[1]
    if not name or not _LANGUAGE_NAME.fullmatch(name) or name.lower() in _NO_LANGUAGE:
        return None
    return name.lower()


def label_tab_panels(content: Element) -> None:
    """Make each tab label in `content` a block, and move it above its panel if identifiable."""
    if not (labels := content.select(_TAB_LABELS)):
        return
    groups: dict[Element, list[Element]] = {}
    has_panels = cache(lambda element: element.select_one(_PANELS))
    for label in labels:
        label.tag = "div"
        for ancestor in islice(label.ancestors, _MAX_WRAPPER_DEPTH):
            if type(ancestor) is Element and has_panels(ancestor):
                groups.setdefault(ancestor, []).append(label)
                break
    for group, labels in groups.items():
        if len(panels := group.select(_PANELS)) == len(labels):
            for label, panel in zip(labels, panels, strict=True):
                if label != panel and label not in panel.ancestors:
                    panel.insert_before(label)
