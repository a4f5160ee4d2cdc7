"""Rules that override the linear model, in cases that are obvious or costly to get wrong."""

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.content.blocks import TextBlock
from weightcrawl.extract.content.facts import is_key_fact
from weightcrawl.extract.content.features import (
    ABOVE,
    CORE,
    LONG_REPEAT,
    BlockSample,
    FeatureExtractor,
)
from weightcrawl.extract.content.landmarks import MAIN_SELECTOR, PageLandmarks
from weightcrawl.extract.content.page_type import ARTICLE, FORUM, PRODUCT
from weightcrawl.extract.marks import MARK

# Bytes from which a block that starts with each cue is more than a notice. Set empirically.
_MAX_NOTICE_SIZES = {"place": 160, "tools": 120, "scripts": 300, "legal": 600}
# Characters after a block that must be blank for it to count as the end of the page.
_PAGE_END_LOOKAHEAD = 500
# Share of link text above which a block with the cue "more" is a list of related pages.
_RELATED_LINK_DENSITY = 0.25
# Bytes in a page below which the model's score does not drop a block, unless its name agrees.
_MIN_CLASSIFIED_PAGE_SIZE = 300
# Named boilerplate with this text score, and this share of prose, is left to the model.
_MIN_PROSE_SCORE = 400
_MIN_PROSE_DENSITY = 0.6
# Text score above which named boilerplate with most of the page's weight is kept.
_MIN_DOMINANT_SCORE = 200
# Links in a list of links.
_MIN_LINK_COUNT = 3
# Bytes below which a table of links is a calendar or a menu.
_MAX_MENU_TABLE_SIZE = 800

_TABLE_HEADER_SELECTOR = "thead,tr:has(th+th)+tr"
_PRODUCT_BOILERPLATE_ROLES = frozenset(("@reviews", "@related"))


def is_obvious_boilerplate(block: TextBlock, landmarks: PageLandmarks) -> bool:
    """Return whether `block` is in the named boilerplate of `landmarks`, and has little prose."""
    element = block.element
    if element not in landmarks.named_boilerplate or element in landmarks.headline_path:
        return False
    has_little_prose = block.text_score < max(_MIN_PROSE_SCORE, _MIN_PROSE_DENSITY * block.size)
    return landmarks.genre != FORUM and has_little_prose and not is_key_fact(block, landmarks)


def must_drop(sample: BlockSample, extractor: FeatureExtractor) -> bool:
    """Return whether `sample`, which `extractor` built, is boilerplate whatever its score."""
    block, position, features, name_words = sample
    landmarks = extractor.landmarks
    element = block.element
    if element.attr(MARK) or block.is_menu:
        return True
    if element in landmarks.headline_path or "@note" in name_words:
        return False
    if features["cue"] and _is_notice(sample, landmarks):
        return True
    main_has_headline = landmarks.main in landmarks.headline_path
    is_outside_main = main_has_headline and not element.closest(MAIN_SELECTOR)
    if (is_outside_main or block.tag == "header") and is_obvious_boilerplate(block, landmarks):
        return True
    may_be_copy = features["repeat"] == LONG_REPEAT and block.line_count > 1
    if may_be_copy and not _has_code(block) and extractor.occurs_before(block.text.strip(), block):
        return True
    is_named = element in landmarks.named_boilerplate
    if landmarks.genre == PRODUCT and is_named and name_words & _PRODUCT_BOILERPLATE_ROLES:
        return True
    if extractor.follows_lead(block):
        return _is_link_list(block) or is_named
    if block.start + len(block.text) > landmarks.headline_start:
        return False
    return (landmarks.genre == ARTICLE or position.zone == ABOVE) and _is_link_list(block)


def must_keep(sample: BlockSample, landmarks: PageLandmarks) -> bool:
    """Return whether `sample` is kept on the page `landmarks`, whatever its score.

    Its children are still classified.
    """
    block, position, _, name_words = sample
    element = block.element
    if element in landmarks.headline_path or "@note" in name_words or is_key_fact(block, landmarks):
        return True
    is_in_core = position.zone == CORE
    if is_in_core and block.tag == "table" and element.select_one(_TABLE_HEADER_SELECTOR):
        return True
    if "signature" in name_words and landmarks.genre != FORUM:
        return True  # a function's signature, not a forum user's
    is_dominant = landmarks.get_weight(block) > landmarks.get_weight(landmarks.page) / 2
    if element in landmarks.named_boilerplate:
        has_prose = block.text_score > _MIN_DOMINANT_SCORE
        return is_dominant and has_prose and not landmarks.is_small_print(block)
    if is_dominant or landmarks.page.size < _MIN_CLASSIFIED_PAGE_SIZE:
        return True
    if landmarks.is_document and is_in_core and element.select_one("th"):
        return True
    return _has_data_table(block) or _has_code(block)


def _is_notice(sample: BlockSample, landmarks: PageLandmarks) -> bool:
    """Return whether `sample`, which has a cue, is a short notice or a list of related pages."""
    block = sample.block
    if block.size >= landmarks.page.size / 2 or block.tag in HEADINGS or _has_code(block):
        return False
    cue = str(sample.features["cue"])
    if cue == "more":
        has_links = block.link_size > _RELATED_LINK_DENSITY * block.size
        return has_links and not block.element.select_one("th")
    # The text of the core may itself be about copyright or JavaScript.
    may_be_content = (
        sample.position.zone == CORE and cue in ("legal", "scripts") and block.tag != "noscript"
    )
    end = block.start + len(block.text)
    ends_page = not landmarks.page.text[end : end + _PAGE_END_LOOKAHEAD].strip()
    return block.size < _MAX_NOTICE_SIZES.get(cue, 0) and (ends_page or not may_be_content)


def _is_link_list(block: TextBlock) -> bool:
    has_links = block.link_count >= _MIN_LINK_COUNT and block.is_mostly_links
    return has_links and not _has_data_table(block)


def _has_data_table(block: TextBlock) -> bool:
    is_menu = block.is_mostly_links and block.size < _MAX_MENU_TABLE_SIZE
    return not is_menu and block.element.select_one(_TABLE_HEADER_SELECTOR) is not None


def _has_code(block: TextBlock) -> bool:
    return block.tag == "pre" or block.element.select_one("pre") is not None
