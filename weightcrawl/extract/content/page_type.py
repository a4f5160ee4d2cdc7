"""The genre of a page, from its structured data, its meta tags and its URL."""

import re
from collections.abc import Iterable

from weightcrawl.extract.head import Head

# The values are section names in points.json.
ARTICLE = "article"
COLLECTION = "collection"
FORUM = "forum"
PRODUCT = "product"
OTHER = "other"
GENRES = (ARTICLE, COLLECTION, FORUM, PRODUCT, OTHER)

# Characters before and after the start of the headline in which a date indicates an article.
_DATE_LOOKBEHIND = 100
_DATE_LOOKAHEAD = 1500
# Characters of that range that are searched, after its whitespace is collapsed.
_DATE_SEARCH_LENGTH = 400

_JSON_LD_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)')
_FORUM_URL = re.compile(
    r"forum|[/.]threads?[/-]\S*\d|showthread|viewtopic|bbs|discuss|communit|/questions?\b|/t/"
    r"|/topic/\d|/comments/|tieba|\bboards?[./]",
    re.IGNORECASE,
)
_ARTICLE_URL = re.compile(r"[/_t-]20[0-3]\d[/-]?[01]\d[/-]?[0-3]\d.*\w|/articles?/\w")
_DATE = re.compile(r"20\d\d ?[-/.年] ?\d\d? ?[-/.月] ?\d|\d[./]\d\d?[./]20\d\d|\d,? \w*,? ?20\d\d")
_DATE_TAGS = {"article:published_time", "publishdate", "pubdate", "citation_title"}
_FORUM_TYPES = {"DiscussionForumPosting", "QAPage"}
_FORUM_SOFTWARE = re.compile(r"discourse|discuz|phpbb|vbulletin|xenforo|mybb|phpwind|flarum", re.I)


def detect_genre(head: Head, json_ld: Iterable[str], url: str) -> str:
    """Return the one of `GENRES` that `head`, the `json_ld` sources and `url` indicate."""
    types = {name for source in json_ld for name in _JSON_LD_TYPE.findall(source)}
    og_type = head.get_meta_value("og:type").lower()
    if types & _FORUM_TYPES or _FORUM_SOFTWARE.search(head.get_meta_value("generator")):
        return FORUM
    if "CollectionPage" in types or og_type == "product.group":
        return COLLECTION
    if any(name.endswith(("Article", "BlogPosting")) for name in types):
        return ARTICLE
    if _FORUM_URL.search(url):
        return FORUM
    if "product" in og_type:
        return PRODUCT
    if types & {"Product", "ProductGroup"} and "ItemList" not in types:
        return PRODUCT
    has_date = _ARTICLE_URL.search(url) or not _DATE_TAGS.isdisjoint(head.meta_by_name)
    return ARTICLE if og_type == "article" or has_date else OTHER


def has_date_near_headline(text: str, headline_start: int) -> bool:
    """Return whether `text` has a date near the offset `headline_start`, as an article does."""
    window = text[max(0, headline_start - _DATE_LOOKBEHIND) : headline_start + _DATE_LOOKAHEAD]
    return "20" in window and bool(_DATE.search(" ".join(window.split())[:_DATE_SEARCH_LENGTH]))
