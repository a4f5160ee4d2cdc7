"""Extract what change detection compares besides the main text: link targets and side facts."""

import re
from collections.abc import Iterator
from copy import copy

from turbohtml import Element, Text

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.detail_values import PageDetails, find_offers, strip_tokens
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.extract.text import SEPARATING_TAGS
from weightcrawl.extract.text_spans import collapse_whitespace
from weightcrawl.extract.volatile import may_change_without_edit

_MAX_BLOCK_LENGTH = 5000  # characters; longer boilerplate is a comment thread or a catalog
_MAX_LABEL_LENGTH = 60  # characters; a longer line is prose, and does not name a section
_MAX_OWN_OFFERS = 4  # in a block with a link for each; more are those of other products
_MAX_TEASER_TARGETS = 2  # a teaser links to its page, and perhaps to a brand or a category

_CONTENT_LINKS = f"a[href]:not({EXCLUDED},{EXCLUDED} *)"
_SIDE_BLOCKS = f"{EXCLUDED}:not(nav,footer,button,svg,select,[role=navigation],[role=contentinfo])"
_MAIN = "main,[role=main],article"
# Every result of `find_offers` has one of these, and a substring search is much faster.
_OFFER_SUBSTRINGS = (
    *"$€£¥￥₹₽₩₺元円货罄库",
    *("usd", "eur", "gbp", "chf", "cny", "rmb", "zł", "kr"),
    *("stock", "sold out", "auf lager", "ausverkauft"),
)
_BUY_COMMAND = re.compile(r"add.to.\w+|buy\b|in den warenkorb|加入购物车|购买")
# Names and headings of blocks about the visitor, the site or other pages.
_FOREIGN = re.compile(
    r"(?<![a-z])(?:(?:mini|shopping)?(?:cart|basket)|bag|(?:sub)?total|balance|wishlist|warenkorb"
    r"|related|recent|recommend\w*|similar|also|popular|featured|best.?sellers?|deals?|upsells?"
    r"|promo|ads?|advert\w*|sponsor\w*|ticker|rates|weather|stat(?:istic)?s|filters?|facets?"
    r"|comments?|reviews?|newsletter|cookies?)(?![a-z])|recently"
    r"|购物车|合计|余额|推荐|相关|热[销门卖]|浏览|最[近新]"
)
_LABELLED = re.compile(r"[^:：]{1,30}[:：] ?\S")
_INFOBOX_NAME = re.compile(r"infobox|facts|spec|detail")


def read_details(body: Element, *, with_links: bool) -> PageDetails:
    """Return the details of `body`, whose boilerplate must be marked already.

    Pass `with_links=False` if the record's Markdown holds the link targets, and so compares them.
    """
    links = body.select(_CONTENT_LINKS) if with_links else ()
    hrefs = "\n".join([link.attr("href") or "" for link in links])
    return PageDetails(strip_tokens(hrefs), tuple(_read_side_facts(body)))


def _read_side_facts(body: Element) -> Iterator[str]:
    """Yield the facts in the boilerplate of `body` that are about the page itself."""
    blocks = body.select(_SIDE_BLOCKS)
    texts = [block.text for block in blocks]
    has_offers = _may_have_offer("".join(texts))  # most pages have none, which one search shows
    for block, text in zip(blocks, texts, strict=True):
        is_infobox = block.tag == "aside" and bool(
            block.closest(_MAIN) or _INFOBOX_NAME.search(_get_names(block))
        )
        if not (is_infobox or (has_offers and _may_have_offer(text))):
            continue
        is_template = block.closest("nav,footer,header") and not block.closest(_MAIN)
        if is_template or len(collapse_whitespace(text)) > _MAX_BLOCK_LENGTH:
            continue
        facts = list(_read_block_facts(block, is_infobox=is_infobox))
        is_catalog = _MAX_OWN_OFFERS < len(facts) <= len(block.select("a[href]"))
        if is_infobox or not is_catalog:
            yield from facts


def _may_have_offer(text: str) -> bool:
    return any(map(text.lower().__contains__, _OFFER_SUBSTRINGS))


def _read_block_facts(block: Element, *, is_infobox: bool) -> Iterator[str]:
    """Yield the offers in `block`, and its labelled values if `is_infobox`."""
    is_foreign_section = False
    for line, element in _read_lines(block):
        label = _BUY_COMMAND.sub("", line.lower())
        is_foreign = len(line) < _MAX_LABEL_LENGTH and _FOREIGN.search(label) is not None
        offers = find_offers(line)
        if element.tag in HEADINGS:
            is_foreign_section = is_foreign
        if is_foreign or is_foreign_section:
            continue
        is_labelled = element.tag in ("dl", "tr") or _LABELLED.match(line)
        is_fact = is_infobox and is_labelled and not may_change_without_edit(label)
        if (offers or is_fact) and not _is_foreign_element(element, block):
            yield from offers or [line.lower()]


def _read_lines(block: Element) -> Iterator[tuple[str, Element]]:
    """Yield each line of `block` with its element. A table row or a definition is one line."""
    pieces: list[str] = []
    owner = block
    for node in block.descendants:
        if type(node) is Text:
            if node.data.strip() and (parent := _get_line_element(node, block)) != owner:
                yield collapse_whitespace("".join(pieces)), owner
                pieces, owner = [], parent
            pieces.append(node.data)
        elif type(node) is Element and node.tag in ("br", "dt"):
            yield collapse_whitespace("".join(pieces)), owner
            pieces = []
        elif type(node) is Element and node.tag in SEPARATING_TAGS:
            pieces.append(" ")
    yield collapse_whitespace("".join(pieces)), owner


def _get_line_element(text: Text, block: Element) -> Element:
    for node in text.ancestors:
        if node == block or type(node) is not Element:
            break
        if node.tag in SEPARATING_TAGS and node.tag not in (
            "dt",
            "dd",
            "th",
            "td",
            "button",
            "label",
        ):
            return node
    return block


def _is_foreign_element(element: Element, block: Element) -> bool:
    """Return True if `element`, inside `block`, is in a cart, a widget or another page's teaser."""
    has_links = False
    for node in (element, *element.ancestors):
        if type(node) is not Element:
            break
        if _FOREIGN.search(_BUY_COMMAND.sub("", _get_names(node))):
            return True
        if not has_links and (links := _find_page_links(node)):
            has_links = True
            is_card = len({link.attr("href") for link in links}) <= _MAX_TEASER_TARGETS
            if is_card and _starts_with_link(node, links):
                return True
        if node == block:
            break
    return False


def _find_page_links(element: Element) -> list[Element]:
    links = [element] if element.tag == "a" else element.select("a[href]:not([href^='#'])")
    return [link for link in links if not _BUY_COMMAND.search(link.text.lower())]


def _starts_with_link(card: Element, links: list[Element]) -> bool:
    """Return True if one of `links` opens `card`, as a teaser's title does."""
    untitled = copy(card).remove(",".join(HEADINGS))
    titles = tuple(filter(None, (collapse_whitespace(link.text) for link in links)))
    return any(collapse_whitespace(part.text).startswith(titles) for part in (card, untitled))


def _get_names(element: Element) -> str:
    return f"{element.attr('class') or ''} {element.attr('id') or ''}".lower()
