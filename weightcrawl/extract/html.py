"""Extract all record fields from an HTML page in one parse."""

import re
from collections import Counter

import turbohtml
from turbohtml import Element, Namespace

from weightcrawl.extract.content import find_main_content
from weightcrawl.extract.content.page_type import detect_genre
from weightcrawl.extract.details import read_details
from weightcrawl.extract.directives import get_refresh_target
from weightcrawl.extract.head import Head
from weightcrawl.extract.headings import read_anchors
from weightcrawl.extract.inline import clear_permalinks, rewrite_superscripts
from weightcrawl.extract.markdown.writer import write_markdown
from weightcrawl.extract.metadata.extractor import extract_metadata
from weightcrawl.extract.metadata.markup import extract_markup_metadata
from weightcrawl.extract.minhash import compute_signature
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.extract.parsed_html import LinkRecord, ParsedHtml
from weightcrawl.extract.scripted_links import read_scripted_links
from weightcrawl.extract.text import (
    NOSCRIPT_SELECTOR,
    SEPARATING_TAGS,
    get_link_text,
    mark_selected,
    read_text,
)
from weightcrawl.extract.text_spans import collapse_whitespace, normalize_lines
from weightcrawl.extract.visibility import INVISIBLE_SELECTOR, mark_hidden, open_shadow_roots
from weightcrawl.urls.canonical import BaseUrl

_HEAD_TAGS = ("title", "meta", "base", "link")
_LINK_TAGS = ("a", "area", "frame", "iframe")
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w++)([^<>]*)/>")

# Limits for a JavaScript shell, set empirically.
_MAX_SHELL_TEXT_LENGTH = 2000  # characters, including navigation
_MAX_SHELL_CONTENT_BYTES = 100  # of text outside navigation
_MAX_PLACEHOLDER_BYTES = 20  # of a placeholder such as "Loading..."

_MAX_DEPTH = 500  # element levels; the parser stops nesting near this depth
_PRECHECK_DEPTH = 40  # element levels; a faster selector that rules out most pages
_MAX_UNCLOSED_TAG_NAMES = 10  # each costs one pass over the markup
_MAX_SAME_TAG_ANCESTORS = 25  # at the maximum depth; a more frequent tag counts as unclosed
_DEEP_LEAF = "*>" * _PRECHECK_DEPTH + ":empty"  # selects a leaf at least that deep
_TOO_DEEP_LEAF = "*>" * _MAX_DEPTH + ":empty"
NON_TEXT_SELECTOR = "script,style,template"


def convert_xhtml_to_html(markup: str) -> str:
    """Return `markup` with its self-closing tags expanded to start and end tags.

    An HTML parser treats `<script/>` as a start tag, which consumes the rest of the page.
    """
    return _SELF_CLOSED.sub(r"<\1\2></\1>", markup)


def parse_tree(markup: str) -> Element:
    """Parse `markup` and return its root, dropping unclosed tags that nest too deeply."""
    root = _parse_root(markup)
    if (
        root.select_one(_DEEP_LEAF) is None
        or (flattened := root.select_one(_TOO_DEEP_LEAF)) is None
    ):
        return root
    # The parser stops nesting here, and later tags lose their text. The cause is a few tags
    # that are never closed, so read the page without them.
    ancestor_counts = Counter(node.tag for node in flattened.ancestors if type(node) is Element)
    for tag, count in ancestor_counts.most_common(_MAX_UNCLOSED_TAG_NAMES):
        if count > _MAX_SAME_TAG_ANCESTORS:
            unclosed = re.compile(rf"</?{re.escape(tag)}(?:\s[^<>]*)?>", re.IGNORECASE)
            markup = unclosed.sub("<br>" if tag in SEPARATING_TAGS else "", markup)
    return _parse_root(markup)


def _parse_root(markup: str) -> Element:
    root = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False).root
    assert root is not None  # the HTML parsing algorithm always creates a root
    return root


def read_html(markup: str, url: str, charset: str, options: ExtractOptions) -> ParsedHtml:
    """Parse `markup`, the page at `url`, and extract its fields according to `options`.

    `charset` is the page's encoding, which determines how queries in its links are encoded.
    """
    root = parse_tree(markup)
    # These two read scripts and hidden elements, so they run before the tree is modified.
    structured_data = extract_markup_metadata(root)
    scripted_links = read_scripted_links(root)
    open_shadow_roots(root)
    mark_selected(root, options.table)
    has_scripts = any(map(_is_executable_script, root.iter_elements("script")))
    root.remove(NON_TEXT_SELECTOR)
    head = read_head(root)
    base = BaseUrl(url, charset, hash_routes=options.hash_routes)
    if head.base_href is not None:
        base.apply_base_href(head.base_href)
    language = root.attr("lang") or root.attr("xml:lang") or head.pragmas.get("content-language")
    language = collapse_whitespace(language or "") or None
    refresh = head.pragmas.get("refresh", "")
    links = scripted_links.merge_with_links(_read_links(root, base, refresh), base)
    body = prepare_visible_body(root)
    kind = find_main_content(
        body, head, detect_genre(head, structured_data.json_ld, url), base, options
    )
    anchors = read_anchors(body)
    details = read_details(body, with_links=options.markdown != "on")
    markdown = None
    if options.needs_markdown:
        markdown = write_markdown(body, base, with_links=options.markdown != "nolinks")
    text_spans, main_source = read_text(root, options.table)
    text_spans.meta_text = collapse_whitespace(" ".join(head.meta_values))
    text, main_text = normalize_lines(text_spans.source), normalize_lines(main_source)
    redirect = scripted_links.get_redirect_target(base, refresh, text)
    is_shell = (
        has_scripts
        and not redirect
        and len(text) < _MAX_SHELL_TEXT_LENGTH
        and _has_placeholder_content(root)
    )
    return ParsedHtml(
        head,
        base,
        language,
        links,
        text_spans,
        text,
        is_shell,
        main_text=main_text,
        kind=kind,
        anchors=anchors,
        markdown=markdown,
        redirect=redirect,
        signature=compute_signature(main_text),
        details=details,
        metadata=extract_metadata(structured_data, head, url, text, main_text, language, kind),
    )


def prepare_visible_body(root: Element) -> Element:
    """Remove invisible elements from `root`, normalize inline markup, and return the body."""
    mark_hidden(root)
    root.remove(INVISIBLE_SELECTOR)
    clear_permalinks(root)
    rewrite_superscripts(root)
    return root.select_one("body") or root


def _is_executable_script(script: Element) -> bool:
    return "json" not in (script.attr("type") or "")


def _has_placeholder_content(root: Element) -> bool:
    """Return whether `root` has only a placeholder, or little text and an empty container.

    This removes navigation and headings from `root`.
    """
    root.remove(f"a,nav,header,footer,aside,h1,h2,{NOSCRIPT_SELECTOR}")
    size = len(collapse_whitespace(root.text).encode(errors="replace"))
    if size >= _MAX_SHELL_CONTENT_BYTES or root.select_one("frame"):
        return False
    containers = root.select(":is(div,main,section,article,address,p)[id]")
    return size < _MAX_PLACEHOLDER_BYTES or any(
        len(collapse_whitespace(container.text)) < _MAX_PLACEHOLDER_BYTES
        for container in containers
    )


def read_head(root: Element) -> Head:
    """Return the title, base, canonical link and meta tags found anywhere in `root`."""
    head = Head(None, None, None, {}, {}, [])
    for element in root.iter_elements(_HEAD_TAGS):
        tag = element.tag
        if tag == "meta":
            value = element.attr("content") or element.attr("value") or ""
            name = (element.attr("name") or "").strip().lower()
            if pragma := element.attr("http-equiv"):
                head.pragmas.setdefault(pragma.strip().lower(), value)
                name = name or pragma.strip().lower()  # old pages put their keywords here
            else:
                head.meta_values.append(value)
            for key in {name, (element.attr("property") or "").strip().lower()} - {""}:
                head.meta_by_name.setdefault(key, []).append(value)
        elif tag == "link":
            if "canonical" in (element.attr("rel") or "").lower() and not head.canonical_href:
                head.canonical_href = element.attr("href")
        elif tag == "base":
            if head.base_href is None:
                head.base_href = element.attr("href")
        elif head.title is None and element.namespace is Namespace.HTML:
            head.title = collapse_whitespace(element.text)
    return head


def _read_links(root: Element, base: BaseUrl, refresh: str) -> list[LinkRecord]:
    """Return each distinct link in `root`, after the target of the Refresh value `refresh`."""
    texts: dict[str, str] = {}
    if url := get_refresh_target(refresh, base):
        texts[url] = ""
    resolved_hrefs: set[str] = set()  # most hrefs repeat, and resolving is the costly part
    for element in root.iter_elements(_LINK_TAGS):
        tag = element.tag
        href = element.attr("href" if tag in ("a", "area") else "src")
        if href is not None and not base.hash_routes:
            href = href.partition("#")[0]
        if href is None or href in resolved_hrefs:
            continue
        url = base.resolve_href(href)
        if url is not None and not texts.get(url):
            text = (
                get_link_text(element)
                if tag == "a"
                else collapse_whitespace(element.attr("alt") or "")
            )
            texts[url] = text
            if not text:
                continue
        resolved_hrefs.add(href)
    return [{"url": url, "text": text} for url, text in texts.items()]
