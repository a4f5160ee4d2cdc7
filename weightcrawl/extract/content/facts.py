"""Short lines that distinguish pages of one template, such as a SKU, price, version or city."""

import re
from itertools import islice

from turbohtml import Element

from weightcrawl.extract.content.blocks import TextBlock
from weightcrawl.extract.content.keywords import find_cue, get_element_names
from weightcrawl.extract.content.landmarks import MAIN_SELECTOR, PageLandmarks
from weightcrawl.extract.content.page_type import ARTICLE, COLLECTION, FORUM
from weightcrawl.extract.text_spans import collapse_whitespace, get_text_size

# Bytes without white space: a few labelled values, but no paragraph.
MAX_FACT_SIZE = 160
# Bytes of text that may separate a line from the headline that it belongs to.
MAX_HEADLINE_DISTANCE = 60
# Characters between the two beyond which they are not measured, whatever their indentation.
MAX_HEADLINE_OFFSET = 2000
# Characters in a value without a label: a name or a code, but no sentence.
MAX_UNLABELLED_LENGTH = 30

PRICE = re.compile(r"[$€£¥￥₹] ?\d|\d\s?(?:[€元円₽]|zł|kr\b|EUR|USD)")
_LABELLED_VALUE = re.compile(r"[^\W\d][^:：.。,，]{0,24}(?:: |：)\s*\S")
_KNOWN_LABEL = re.compile(
    r"(?:sku|model|part (?:no\.|number)|price|version|location|city|salary)\s?:"
    r"|(?:货号|型号|价格|版本|(?:工作)?地点|城市|薪资)\s?[:：]",
    re.IGNORECASE,
)
_CONTROL_SELECTOR = "button,input,select,summary,label,legend"
_BYLINE = re.compile(
    r"\b(?:by|author|source|published|posted|updated|modified|date|views?|read(?:ing)?|photo)\b"
    r"|作者|来源|编辑|时间|日期|浏览|阅读|点击|字[号体]|20\d\d",
    re.IGNORECASE,
)


def is_key_fact(block: TextBlock, landmarks: PageLandmarks) -> bool:
    """Return whether `block` states a fact about the subject of the headline of `landmarks`.

    That is a line beside the headline, or a labelled value or price at the top level of the
    headline's container. An article has many other such lines, so there the label must be known.
    """
    headline, element = landmarks.headline, block.element
    if block.size > MAX_FACT_SIZE or headline is None or landmarks.genre in (FORUM, COLLECTION):
        return False
    if block.is_mostly_links or get_element_names(element).boilerplate_roles - {"@sidebar"}:
        return False
    text = collapse_whitespace(block.text)
    has_known_label = bool(_KNOWN_LABEL.match(text))
    if landmarks.genre == ARTICLE and not has_known_label:
        return False
    is_value = has_known_label or _is_value(block, text)
    if _is_beside_headline(block, landmarks, len(headline.text)):
        is_fact = is_value or (not block.link_count and len(text) <= MAX_UNLABELLED_LENGTH)
    else:
        is_fact = is_value and _is_in_container(element, headline)
    if not is_fact or element.closest(_CONTROL_SELECTOR) or element.select_one(_CONTROL_SELECTOR):
        return False
    return not find_cue(text)[0] and (has_known_label or not _BYLINE.search(text))


def _is_value(block: TextBlock, text: str) -> bool:
    is_table = block.tag == "table" and block.element.select_one("th") is not None
    return is_table or block.tag == "dl" or bool(_LABELLED_VALUE.match(text) or PRICE.search(text))


def _is_in_container(element: Element, headline: Element) -> bool:
    """Return whether `element` is a child or grandchild of the article or parent of `headline`."""
    container = headline.closest(f"{MAIN_SELECTOR},article") or headline.parent
    if type(container) is not Element or container.tag == "body":
        return False
    return container in list(islice(element.ancestors, 2))


def _is_beside_headline(block: TextBlock, landmarks: PageLandmarks, headline_length: int) -> bool:
    if block.start < landmarks.headline_start:
        if landmarks.headline is None or block.element.parent != landmarks.headline.parent:
            return False
        start, end = block.start + len(block.text), landmarks.headline_start
    else:
        start, end = landmarks.headline_start + headline_length, block.start
    if end - start > MAX_HEADLINE_OFFSET:
        return False
    return get_text_size(landmarks.page.text[start:end]) <= MAX_HEADLINE_DISTANCE
