"""The visible text of a parsed page.

turbohtml lays out text in C, several times as fast as a traversal in Python. However, it draws
tables, numbers lists and concatenates some blocks, so the tree is first simplified.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache
from itertools import pairwise

from turbohtml import Element, Node, PlainText, Text

from weightcrawl.extract.buckets import CONTENT, META, SELECTOR_LABEL_PREFIX, TITLE, BucketTable
from weightcrawl.extract.marks import EXCLUDED, LOOSE, MARK
from weightcrawl.extract.text_spans import Span, TextSpans, collapse_whitespace
from weightcrawl.extract.visibility import UNRENDERED_TAGS

_PLAIN_BLOCKS = """li p div dd dt dl section h1 h2 h3 h4 h5 h6 article aside br details figcaption
    figure footer header hr main nav summary""".split()  # selectors try the commonest first
# Blocks that turbohtml decorates, or does not put on a line of their own.
_SPECIAL_BLOCKS = frozenset(
    """address blockquote caption center dialog dir fieldset form hgroup legend listing marquee
    menu noscript ol optgroup option plaintext pre search table tbody td tfoot th thead tr ul
    xmp""".split()
)
_SPACE_SEPARATED_TAGS = frozenset(
    "button img input label math object rt select svg text textarea".split()
)
_SPECIAL_TAGS = tuple(_SPECIAL_BLOCKS | _SPACE_SEPARATED_TAGS)
SEPARATING_TAGS = frozenset((*_PLAIN_BLOCKS, *_SPECIAL_TAGS))
_NEUTRAL_TAGS = "span code font tt kbd samp var abbr small wbr tr tbody thead tfoot".split()

_REPLACEMENT_TAG = "address"  # the plain block tag that replaces each of `_SPECIAL_BLOCKS`
_BLOCKS = tuple(tag for tag in (_REPLACEMENT_TAG, *_PLAIN_BLOCKS) if tag != "br")
_CHILDREN_OF_INLINE = f":not({','.join(_BLOCKS)},body)>*"
_LABEL_PREFIX = f"{MARK}-"  # prefix of the attribute that holds an element's label
NOSCRIPT_SELECTOR = f"[{_LABEL_PREFIX}noscript]"
_PRESERVED_BREAK = "\1"  # a line break that the layout does not collapse
_LAYOUT = PlainText(layout="strict")
_MAX_TAG_NAMES = 200  # each element is compared with each name
_TAG_NAME = re.compile(r"[^#\s]+")


def mark_selected(root: Element, table: BucketTable) -> None:
    """Mark the elements in `root` that the selectors of `table` match.

    Call this before the tree is modified, as selectors refer to the original structure.
    """
    for name, mark in _get_marker_attributes(table).items():
        for element in root.select(table.selectors_by_bucket[name]):
            element.attrs[mark] = ""


def read_text(root: Element, table: BucketTable) -> tuple[TextSpans, str]:
    """Return the text of `root` with spans for `table`, and the raw main-content text.

    This rewrites the tree, so call it after every other extraction step.
    """
    root.strip_tags(_get_neutral_selector(table))
    special_elements = list(root.iter_elements(_SPECIAL_TAGS))
    alternative_texts = _read_alternative_texts(special_elements, table)
    rules = _get_annotation_rules(table)
    if table.rule != "ancestors":
        counts = Counter(element.tag for element in root.select("*"))
        tags = {tag for tag, _ in counts.most_common(_MAX_TAG_NAMES)} - _SPECIAL_BLOCKS - {LOOSE}
        rules = rules | {tag: [tag] for tag in tags if _TAG_NAME.fullmatch(tag)}
    # A rule for an attribute is slow, so there are none for tags that the page lacks.
    rules = {
        f"#{_LABEL_PREFIX}{tag}": [tag] for tag in _simplify_tree(root, special_elements, table)
    } | rules
    source, spans = _separate_adjacent_links(*root.to_annotated_text(rules, _LAYOUT))
    source = source.replace(_PRESERVED_BREAK, "\n")
    label = _get_excluded_label(table)
    main_source = _remove_spans(source, sorted([span for span in spans if span[2] == label]))
    if table.boilerplate_name is None:
        spans = [span for span in spans if span[2] != label]
    return TextSpans(source, spans, alternative_texts), main_source


def _remove_spans(source: str, spans: list[Span]) -> str:
    """Return `source` without the ranges of `spans`, which are sorted and may overlap."""
    pieces = []
    position = 0
    for start, end, _ in spans:
        pieces.append(source[position:start])
        position = max(position, end)
    return "".join((*pieces, source[position:]))


def _simplify_tree(root: Element, special_elements: list[Element], table: BucketTable) -> set[str]:
    """Rewrite `special_elements`, and blocks inside inline elements, for plain layout.

    Return the replaced tag names that `table` uses, which are now marker attributes.
    """
    labelled = _get_labelled_blocks(table)
    marked = set()
    for element in special_elements:
        tag = element.tag
        if tag == "rt":
            element.clear()
            continue
        if tag in _SPACE_SEPARATED_TAGS:
            _surround_with_text(element, " ")
            continue
        if tag == "pre" and "\n" in element.text:
            element.normalize()
            for node in element.descendants:
                if type(node) is Text:
                    node.data = node.data.replace("\n", _PRESERVED_BREAK)
        if tag in labelled or tag == "noscript":
            element.attrs[_LABEL_PREFIX + tag] = ""
            marked.add(tag)
        element.tag = _REPLACEMENT_TAG
    for element in root.select(_CHILDREN_OF_INLINE):
        if element.tag in _BLOCKS:
            _surround_with_text(element, _PRESERVED_BREAK)
    return marked & labelled


def _surround_with_text(element: Element, text: str) -> None:
    element.insert_before(Text(text))
    element.insert_after(Text(text))


def _separate_adjacent_links(source: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """Insert a space between adjacent links in `source`, and shift `spans` to match.

    Such links are menu items that only a style sheet separates.
    """
    links = {start: end for start, end, label in spans if label == "a" and start < end}
    gaps = sorted(links.keys() & links.values())
    if not gaps:
        return source, spans
    pieces = (source[start:end] for start, end in pairwise((0, *gaps, len(source))))
    return " ".join(pieces), [
        (start + bisect_right(gaps, start), end + bisect_left(gaps, end), label)
        for start, end, label in spans
        if start < end
    ]


def _read_alternative_texts(elements: list[Element], table: BucketTable) -> list[tuple[str, str]]:
    """Return the bucket and text of each image `alt` and ruby annotation in `elements`.

    They are indexed, but are kept out of the text, where they would split a phrase.
    """
    texts = []
    for element in elements:
        tag = element.tag
        if text := element.attr("alt") if tag == "img" else tag == "rt" and element.text:
            claims = (
                name for name, css in _get_claiming_selectors(table).items() if element.closest(css)
            )
            texts.append(
                (next(claims, tag if table.rule == "tag" else CONTENT), collapse_whitespace(text))
            )
    return texts


def _get_excluded_label(table: BucketTable) -> str:
    """Return the label of the spans that are outside the main content."""
    return SELECTOR_LABEL_PREFIX + table.boilerplate_name if table.boilerplate_name else MARK


@cache
def _get_marker_attributes(table: BucketTable) -> dict[str, str]:
    """Return the marker attribute of each bucket in `table` that has selectors."""
    return {name: f"{_LABEL_PREFIX}{index}" for index, name in enumerate(table.selectors_by_bucket)}


@cache
def _get_claiming_selectors(table: BucketTable) -> dict[str, str]:
    """Return a CSS selector for the elements of each claiming bucket in `table`."""
    return {
        bucket.name: ",".join(
            [
                css if css.isalnum() else f"[{_get_marker_attributes(table)[bucket.name]}]"
                for css in bucket.select
            ]
            + ([EXCLUDED] if bucket.boilerplate else [])
        )
        for bucket in table.buckets
        if bucket.claims
    }


@cache
def _get_labelled_blocks(table: BucketTable) -> frozenset[str]:
    """Return the special block tags that affect bucket assignment in `table`."""
    return (
        _SPECIAL_BLOCKS.intersection(table.buckets_by_tag)
        if table.rule == "ancestors"
        else _SPECIAL_BLOCKS
    )


@cache
def _get_annotation_rules(table: BucketTable) -> dict[str, list[str]]:
    """Return turbohtml's annotation rules: span labels by tag name or `#attribute`."""
    return {
        **{
            tag: [tag]
            for tag in ("a", *table.buckets_by_tag)
            if tag not in (*_SPECIAL_BLOCKS, TITLE, META)
        },
        **{
            f"#{mark}": [SELECTOR_LABEL_PREFIX + name]
            for name, mark in _get_marker_attributes(table).items()
        },
        f"#{MARK}": [_get_excluded_label(table)],
    }


@cache
def _get_neutral_selector(table: BucketTable) -> str:
    """Return a selector for the elements that affect neither layout nor `table`."""
    kept = ",".join(f"[{name}]" for name in (MARK, *_get_marker_attributes(table).values()))
    plain = (
        tag
        for tag in _NEUTRAL_TAGS
        if table.rule == "ancestors" and tag not in table.buckets_by_tag
    )
    return f":is({','.join((*plain, LOOSE))}):not({kept})"


def get_link_text(link: Element) -> str:
    """Return the anchor text of `link`, or else the `alt` text of its images."""
    if not (text := collapse_whitespace(_get_spaced_text(link))):
        return collapse_whitespace(
            " ".join(image.attr("alt") or "" for image in link.iter_elements("img"))
        )
    return text


def _get_spaced_text(parent: Node) -> str:
    """Return the visible text of `parent`, with spaces around separating elements."""
    text = ""
    for node in parent:
        if type(node) is Text:
            text += node.data
        elif type(node) is Element and (tag := node.tag) not in UNRENDERED_TAGS:
            text += (
                f" {_get_spaced_text(node)} " if tag in SEPARATING_TAGS else _get_spaced_text(node)
            )
    return text
