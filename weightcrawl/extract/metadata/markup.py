"""Metadata in a page's elements, which must be read before the tree is simplified."""

import re
from copy import copy
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import Element

from weightcrawl.extract.metadata.byline import parse_author_name
from weightcrawl.extract.text_spans import collapse_whitespace

# Elements that are read of each kind. A page's own precede those of its lists and comments.
_MAX_ELEMENT_COUNT = 12
# Characters in an author element; a longer one only has its author's name among its classes.
_MAX_AUTHOR_ELEMENT_LENGTH = 2000
# Strings of an author element that are tried as a name, including its `content` attribute.
_MAX_NAME_CANDIDATES = 3
# Ancestors that are checked for the names of comments and related pages.
_MAX_ANCESTOR_COUNT = 6

# Each selector costs a pass over the page, so this short one decides whether the others run.
_HINT_SELECTOR = "[itemprop],[rel~=author]:not(link),[class*=uthor]"
_AUTHOR_SELECTOR = """[class*=author i],[class*=byline i],[class*=username i],[itemprop~=author],
    a[rel~=author],a[href*='/author']"""
_DATE_SELECTOR = "[itemprop^=date]"
_NAME_SELECTOR = "[itemprop~=name],[class*=name i],.fn"
_HOME_LINK_SELECTOR = "a[href='/'],a[rel~=home]"
_NON_HEADING_SELECTOR = "button,svg,time,script,style,[hidden],[role=tooltip]"
_UNRELATED_NAME = re.compile(
    r"authori[sz]|biblio|comment|related|recent|popular|testimonial|(?<!p)review|menu|quote|reply"
    r"|(?<![\w-])(?:sidebar|footer)"
)


@dataclass(slots=True)
class MarkupMetadata:
    """Unparsed metadata from a page's elements, in document order."""

    headings: list[str] = field(default_factory=list)  # the text of each `<h1>`
    logos: list[str] = field(default_factory=list)  # the `<h1>` texts that name the site instead
    json_ld: list[str] = field(default_factory=list)  # the source of each script
    authors: list[str] = field(default_factory=list)
    microdata: dict[str, str] = field(default_factory=dict)  # dates, by `itemprop`
    times: list[tuple[str, str]] = field(default_factory=list)  # each `<time>`'s value and text


def extract_markup_metadata(root: Element) -> MarkupMetadata:
    """Return the metadata in the elements of `root`, whose scripts must still be present."""
    markup = MarkupMetadata()
    for element in root.iter_elements(("h1", "script", "time")):
        tag = element.tag
        if tag == "script":
            if "ld+json" in (element.attr("type") or ""):
                markup.json_ld.append(element.text)
        elif tag == "h1":
            if len(markup.headings) < _MAX_ELEMENT_COUNT and (text := _get_heading_text(element)):
                (markup.logos if _is_logo(element) else markup.headings).append(text)
        elif len(markup.times) < _MAX_ELEMENT_COUNT and not _is_unrelated(element):
            markup.times.append(
                (element.attr("datetime") or element.text, collapse_whitespace(element.text))
            )
    if markup.times or markup.json_ld or root.select_one(_HINT_SELECTOR):
        markup.microdata = _extract_microdata_dates(root)
        elements = root.select(_AUTHOR_SELECTOR)[:_MAX_ELEMENT_COUNT]
        names = (_extract_name(element) for element in elements if not _is_unrelated(element))
        markup.authors = list(filter(None, names))
    return markup


def _extract_microdata_dates(root: Element) -> dict[str, str]:
    dates: dict[str, str] = {}
    for element in root.select(_DATE_SELECTOR)[:_MAX_ELEMENT_COUNT]:
        if element.tag == "meta" or not _is_unrelated(element):
            value = element.attr("content") or element.attr("datetime") or element.text
            for name in (element.attr("itemprop") or "").split():
                dates.setdefault(name, value)
    return dates


def _is_logo(heading: Element) -> bool:
    if heading.select_one("a[href]") is None:
        return False
    return bool(heading.select_one(_HOME_LINK_SELECTOR) or heading.closest("aside,nav"))


def _get_heading_text(heading: Element) -> str:
    if heading.select_one(_NON_HEADING_SELECTOR):
        heading = copy(heading).remove(_NON_HEADING_SELECTOR)
    text = heading.to_text() if heading.select_one("br,div,p") else heading.text
    return collapse_whitespace(text).replace("\xad", "").strip("¶# ")


def _extract_name(element: Element) -> str | None:
    """Return the first name in the author `element`, trying its most specific descendant first."""
    if element.tag in ("html", "body") or len(element.text) > _MAX_AUTHOR_ELEMENT_LENGTH:
        return None
    for source in (element.select_one(_NAME_SELECTOR), element.select_one("a"), element):
        if source is not None:
            strings = (source.attr("content") or "", *source.stripped_strings)
            for string in islice(strings, _MAX_NAME_CANDIDATES):
                if name := parse_author_name(string):
                    return name
    return None


def _is_unrelated(element: Element) -> bool:
    """Return whether `element` describes a comment or another page."""
    for node in (element, *islice(element.ancestors, _MAX_ANCESTOR_COUNT)):
        if type(node) is not Element or node.tag in ("body", "main"):
            break
        names = f"{node.attr('class')} {node.attr('id')}".lower()
        if node.tag in ("nav", "aside") or _UNRELATED_NAME.search(names):
            return True
    return False
