"""Write the marked tree as Markdown without raw HTML, entities or empty markup."""

import re
from copy import copy

from turbohtml import Element, Markdown, Text

from weightcrawl.extract.markdown.code import label_tab_panels, normalize_code_blocks
from weightcrawl.extract.markdown.escaping import sanitize_markdown
from weightcrawl.extract.markdown.links import normalize_images, normalize_links
from weightcrawl.extract.markdown.lists import normalize_ordered_lists
from weightcrawl.extract.markdown.tables import normalize_tables
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.urls.canonical import BaseUrl

_FLAT_CELLS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# turbohtml would concatenate these with adjacent text.
_UNKNOWN_BLOCKS = ("center", "form", "fieldset", "legend", "noscript", "label", "marquee", "button")
_MEDIA = ("svg", "video", "audio", "canvas")  # their text is only fallback content
_MAY_BE_EMPTY = ("h1", "h2", "h3", "h4", "h5", "h6", "li", "blockquote", "pre")
# Where a Markdown delimiter would not parse as one, turbohtml writes a tag or an entity.
_ARTIFACT_SUBSTRINGS = ("</strong>", "</em>", "</del>", "</code>", "&#", "\\\n", "\n\n\n")
# Each alternative starts with a literal, so that the engine skips all other characters quickly.
_ARTIFACT = re.compile(
    r"""`(?P<fence>``+)[^`\n]*\n .*? \n[ >]*`(?P=fence)$  # code, which stays
    | `(?P<ticks>`*+)[^\n]+?(?<!`)`(?P=ticks)(?!`)
    | \n(?P<blank>(?:[ >]*\\\n)+\n*|\n\n+)
    | \\.
    | <(?P<tag>/?(?:strong|em|del|code)>(?:</?(?:strong|em|del|code)>)*+)
    | !(?P<tag_after_bang>(?:</?(?:strong|em|del|code)>)++)
    | &\#(?P<character>\d+);\u3000*""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# turbohtml writes an element as HTML if Markdown cannot express it. The known cases are prevented.
_FALLBACK_HTML = re.compile(r"<(?:a href=|img |[ou]l[ >]|pre[ >]|table[ >])")
_CELL_BREAK = "\ufdd0"  # a noncharacter
# Removed before the Markdown is written, since escapes and fences depend on adjacent characters.
_INVISIBLE = ("\xad", _CELL_BREAK)


def write_markdown(body: Element, base: BaseUrl, *, with_links: bool) -> str:
    """Return the main content of `body` as Markdown, without modifying `body`.

    With `with_links`, links and images are resolved against `base`. Otherwise images are dropped
    and links become text.
    """
    content = copy(body).remove(EXCLUDED)
    for element in list(content.iter_elements(_MEDIA)):
        element.extract()
    _remove_invisible_characters(content)
    normalize_ordered_lists(content)
    normalize_code_blocks(content)
    label_tab_panels(content)
    if with_links:
        normalize_images(content, base)
        normalize_links(content, base)
    else:
        content.remove("img").strip_tags("a")
    has_data_tables = normalize_tables(content, _CELL_BREAK)
    for element in content.iter_elements(_UNKNOWN_BLOCKS):
        element.tag = "div"
    for element in [
        candidate
        for candidate in content.iter_elements(_MAY_BE_EMPTY)
        if not candidate.text.strip()
    ]:
        if not element.select_one("img"):
            element.extract()
    # Options are slow to read.
    markdown = content.to_markdown(_FLAT_CELLS if has_data_tables else None)
    if any(map(markdown.__contains__, _ARTIFACT_SUBSTRINGS)):
        markdown = _ARTIFACT.sub(_replace_artifact, markdown).replace("  \n\n", "\n\n")
    markdown = markdown.replace("\xa0", " ").replace(_CELL_BREAK, "<br>").strip()
    return sanitize_markdown(markdown) if _FALLBACK_HTML.search(markdown) else markdown


def _remove_invisible_characters(content: Element) -> None:
    if any(map(content.text.__contains__, _INVISIBLE)):
        for node in content.descendants:
            if type(node) is Text:
                node.data = node.data.replace("\xad", "").replace(_CELL_BREAK, "")


def _replace_artifact(artifact: re.Match[str]) -> str:
    match artifact.lastgroup:
        case "blank":
            return "\n\n"
        case "tag" | "tag_after_bang":
            return _get_tag_replacement(artifact)
        case "character":
            return chr(int(artifact["character"])).strip()
    return artifact[0]


def _get_tag_replacement(tags: re.Match[str]) -> str:
    """Return the text that keeps the neighbours of the removed `tags` from forming new syntax."""
    before = tags.string[max(tags.start() - 1, 0) : tags.start()]
    after = tags.string[tags.end() : tags.end() + 1]
    if tags[0].startswith("!"):
        return "\\!" if after == "[" else "!"  # a link would become an image
    return " " if before == after == "`" else ""  # two delimiters would become a longer one
