"""Multilingual keywords that indicate the role of a block, in its names and first words."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Element

_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
# Classes such as `has-sidebar` and `tag-social` describe the page, not the element that has them.
_PAGE_STATE_CLASS = re.compile(
    r"(?<!\S)(?:has|no|with|without|is|tag|category|format|js-has)[-_]\S+|\S*[:\[]\S*"
)
# Each pattern must match a complete word. The abbreviations are the pinyin of old Chinese sites.
# The keys, and those of `_CUE_PATTERNS`, are feature values in points.json.
_ROLE_PATTERNS = {
    "navigation": r"\w*nav(?:bar|i|igation|header|footer|menu|list|box|links?|wrap)?\d*"
    r"|(?:sub|top|main|mega|left|side)?menus?(?:bar)?|daohang|dh|caidan|toolbar|topbar|masthead"
    r"|banner|skip",
    "trail": r"\w*crumbs?\w*|bread|mianbaoxie|mbx|weizhi|dqwz|pager|pagination|paging|pagenav"
    r"|prev|previous|fenye",
    "footer": r"(?:site|page|sub|pre)?foot(?:er)?|contentinfo|copyright|colophon|dibu|banquan"
    r"|friendlinks?|yqlj",
    "sidebar": r"\w*sidebar\w*|complementary|aside|rail|sidenav",
    "sharing": r"\w*shar(?:e|ing)\w*|social\w*|fenxiang|addthis|addtoany|jiathis",
    "related": r"related\w*|recommend\w*|similar|popular|trending|upsells?|xiangguan|tuijian|xgxw"
    r"|hot|ranking|paihang|outbrain|taboola",
    "comments": r"comments?(?:list|form|box)?|disqus|respond|pinglun",
    "offer": r"ads?|advert\w*|sponsor\w*|newsletter|subscribe|signup|promo|guanggao",
    "overlay": r"cookies?|consent|gdpr|modal|popup|dialog|drawer|offcanvas|login",
    "filters": r"filters?|facets?|refinements?|sorting",
    "player": r"\w*player|vjs|plyr",
    "reviews": r"reviews?|testimonials?|yotpo|ratings",
    "profile": r"signature|userinfo|(?:post)?profile|avatar|user(?:name|details|extras)?|pls"
    r"|reputation|votes?|reactions?|likes?|rank|badges?",
    "byline": r"author\w*|byline|meta|date|time|source|editor|bio|laiyuan|zuozhe|bianji",
    "tools": r"tags|keywords|actions?|tools?|controls?|buttons?|btns?|print|feedback|cta|qrcode"
    r"|ewm|search|edit",
    "body": r"article\w*|entry|post(?:body|content|text)|body|markdown|prose|rich|rte|text|txt"
    r"|description|details?|zhengwen|zw|neirong|nr|zoom|message|faqs?",
    "contents": r"toc|tableofcontents|quickview|toctree",
    "note": r"\w*footnotes?\w*|endnotes?|admonition|callout|bibliography|citation|reflist",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _ROLE_PATTERNS.items()))
_BOILERPLATE_ROLES = frozenset(
    """@navigation @trail @footer @sidebar @sharing @related @comments @offer @overlay @filters
    @reviews @player""".split()
)
_SUSPECT_ROLES = _BOILERPLATE_ROLES | {"@profile", "@byline", "@tools", "@contents"}
_TAG_ROLES = {"nav": "@navigation", "footer": "@footer", "aside": "@sidebar"}
# Words in an id; a longer id is generated from a heading, and says nothing about the role.
_MAX_ID_WORDS = 3
# Characters at the start of a block that are searched for a cue.
_CUE_PREFIX_LENGTH = 60
# Entries in each cache. The pages of a site repeat their names and their boilerplate.
_CACHE_SIZE = 20_000

# A cue is a phrase that introduces boilerplate. "place" is a breadcrumb or a skip link.
_CUE_PATTERNS = {
    "legal": r"©|\(c\) ?\d{4}|copyright\b|all rights reserved|powered by"
    r"|版权所有|版權所有|icp[备证]"
    r"|公网安备|主办单位|技术支持[:：]|無断転載|alle rechte vorbehalten|tous droits réservés"
    r"|todos los derechos|все права защищены",
    "place": r"^(?:您?[现現当當][在前]?所?在?的?位置|[您你]的位置|所在位置|位置[:：].*[>»›→]"
    r"|you are here"
    r"|sie sind hier|vous êtes ici|jump to\b|skip to\b|(?:home|首[页頁]|ホーム|главная) ?[>»›/→])",
    "tools": r"^\W{0,2}(?:share(?: this| on|:|$)|follow us|print this|back to top"
    r"|分享(?:[到至:：]|$)"
    r"|打印(?:[本此]页|本文|文章|\W|$)"
    r"|关闭窗口|关闭本页|返回顶部|字[号体][:：]|扫一扫|[上下]一[篇条页]"
    r"|(?:previous|next)(?: post| article|:|$)"
    r"|teilen|partager|compartir|поделиться|シェア)",
    "more": r"^(?:related\b|you (?:may|might) (?:also )?(?:like|be)|more (?:from|stories|like)"
    r"|recommended|popular\b|recent (?:posts|articles)|latest (?:posts|news|articles)"
    r"|read (?:next|also)"
    r"|相[关關](?:新闻|文章|阅读|推荐|链接|资讯)|推荐阅读|猜你喜欢|热门|延伸阅读|友情链接|関連記事"
    r"|ähnliche|mehr zum thema|lesen sie auch|(?:à )?lire aussi|leggi anche|le[ei]a? tamb[ié]"
    r"|te puede interesar|baca juga|czytaj (?:też|także)|ilgili haber|читайте также|also read"
    r"|similar (?:items|products)|customers (?:also|who)|看了又看|猜你|相关内容|精彩推荐)",
    "scripts": r"(?:enable|disabled?|requires?|without|turn on|启用|禁用|开启).{0,20}javascript"
    r"|javascript.{0,20}(?:abled|required|不可用)|^(?:advertisement|sponsored|anzeige|广告)$",
    "reply": r"^(?:leave a (?:reply|comment)|\d* ?comments?\b|about the author|subscribe\b|sign up"
    r"|log ?in\b|发表评论|网友评论|我要评论|免责声明|特别声明|责任编辑)",
}
_CUE = re.compile("|".join(f"(?P<{cue}>{words})" for cue, words in _CUE_PATTERNS.items()))
# `_CUE.search` is slow, so it runs only if this finds a part of a cue that is not anchored.
_UNANCHORED_CUE_HINT = re.compile(
    r"[©权權备证载載]|主办|支持|right|powered|javascript|vorbehalt|rés|защищ"
)
_FIRST_WORD = re.compile(r"[\u3400-\u9fff]{2}|[^\W\d]+")


class ElementNames(NamedTuple):
    """The words in the `class`, `id` and `role` attributes of an element."""

    words: frozenset[str]  # in lower case, plus "@role" for each match in `_ROLE_PATTERNS`
    boilerplate_roles: frozenset[str]  # the roles in `words` that are rarely main content
    is_suspect: bool  # whether `words` has one of `_SUSPECT_ROLES`


def find_suspect_elements(elements: Iterable[Element]) -> list[tuple[Element, ElementNames]]:
    """Return those of `elements` whose names suggest boilerplate, each with its names."""
    return [
        (element, names) for element in elements if (names := get_element_names(element)).is_suspect
    ]


def get_element_names(element: Element) -> ElementNames:
    """Return the words and roles in the attributes of `element`."""
    tag, classes = element.tag, element.attr("class")
    # A section without a class takes its id from its heading, which may be about cookies or menus.
    element_id = element.attr("id") if classes or tag != "section" else None
    return _parse_names(tag, classes, element_id, element.attr("role"))


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_names(
    tag: str, classes: str | None, element_id: str | None, role: str | None
) -> ElementNames:
    if element_id:
        names = _parse_names(tag, classes, None, role)
        id_words = _WORD.findall(element_id)
        if not id_words or len(id_words) > _MAX_ID_WORDS:
            return names
        words = names.words.union(*map(_expand_word, id_words))
    else:
        class_words = _WORD.findall(_PAGE_STATE_CLASS.sub("", f"{classes or ''} {role or ''}"))
        words = frozenset[str]().union(*map(_expand_word, class_words))
        if tag in _TAG_ROLES:
            words |= {_TAG_ROLES[tag]}
    if "@note" in words:
        return ElementNames(words, frozenset(), False)
    return ElementNames(words, words & _BOILERPLATE_ROLES, not words.isdisjoint(_SUSPECT_ROLES))


@lru_cache(maxsize=_CACHE_SIZE)
def _expand_word(word: str) -> tuple[str, ...]:
    """Return `word` in lower case, followed by its "@role" if it has one."""
    word = word.lower()
    return (word, f"@{match.lastgroup}") if (match := _ROLE.fullmatch(word)) else (word,)


def find_cue(text: str) -> tuple[str, str]:
    """Return the key of the cue at the start of `text`, and its first word; "" for none."""
    return _match_cue(text.lstrip()[:_CUE_PREFIX_LENGTH])


@lru_cache(maxsize=_CACHE_SIZE)
def _match_cue(prefix: str) -> tuple[str, str]:
    prefix = " ".join(prefix.lower().split())
    cue = _CUE.match(prefix)
    if cue is None and _UNANCHORED_CUE_HINT.search(prefix):
        cue = _CUE.search(prefix)
    first_word = _FIRST_WORD.search(prefix)
    return (cue and cue.lastgroup) or "", first_word[0] if first_word else ""
