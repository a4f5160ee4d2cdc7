"""Picklable page details, which the crawl process uses without importing turbohtml."""

import re
from typing import NamedTuple

from weightcrawl.extract.text_spans import collapse_whitespace

_FRAGMENT = re.compile(r"#(?![/!])[^\n]*")  # but not a hash route
_SCRIPT_URL = re.compile(r"javascript:[^\n]*")
_PARAMETER = re.compile(r"[?&;]([^=?&;\n]*)=([^?&;\n]*)")
_SESSION_KEY = re.compile(
    r".*(?:sess(?:ion)?_?(?:id|key)?|[cx]srf.*|token|[_-]nonce|wpnonce|formhash)"
    r"|(?:aspsessionid|utm_|x-amz-).*|nonce|sectok|oscsid|zenid|cfid|sig|signature|expires"
)
_CACHE_BUSTER_KEY = re.compile(r"_*(?:t|ts|time|timestamp|r|rnd|rand|random|cb|nocache|)")
_CACHE_BUSTER_VALUE = re.compile(r"[\d.]{9,}")
_IDENTIFIER_KEY = re.compile(r"(?!sid$).*id|v|list|commit|sha|rev|ref|file|doc|sku|isbn|slug|page")
_OPAQUE_VALUE = re.compile(r"(?=\D*\d)(?=\d*[a-z])[a-z\d]{16,}")

_CURRENCY = r"[$€£¥￥₹₽₩₺]|(?<![a-z])(?:usd|eur|gbp|chf|cny|rmb|zł|kr)(?![a-z])"
_AMOUNT = r"\d(?:[\d.,]{0,15}\d)?"
_OFFER = re.compile(
    rf"(?:{_CURRENCY}) ?{_AMOUNT}|{_AMOUNT} ?(?:{_CURRENCY}|万?[元円])"
    r"|(?:\d{1,9} (?:left )?|not )?(?:in|out of) stock(?:\W{1,3}\d+)?|stock: ?\w+|sold out"
    r"|(?:nicht )?auf lager|ausverkauft|[有无缺现]货|售罄|库存\W{0,2}(?:\d+|充足|不足)"
)


class PageDetails(NamedTuple):
    """The parts of a page that change detection compares, besides its record's fields."""

    link_targets: str = ""  # of the main content, one a line, without per-request tokens
    side_facts: tuple[str, ...] = ()  # prices, stock and labelled values beside the main content


def strip_tokens(urls: str) -> str:
    """Remove fragments, session tokens and cache busters from `urls`, which are one a line."""
    urls = _SCRIPT_URL.sub("", _FRAGMENT.sub("", urls))
    return _PARAMETER.sub(_strip_token, urls) if "=" in urls else urls


def find_offers(text: str) -> list[str]:
    """Return the prices and stock statements in `text`, in lower case."""
    return _OFFER.findall(collapse_whitespace(text).lower())


def _strip_token(parameter: re.Match[str]) -> str:
    """Return `parameter`, without its value if that is generated for each request."""
    key, value = parameter[1].lower(), parameter[2].lower()
    is_token = (
        _SESSION_KEY.fullmatch(key)
        or (_CACHE_BUSTER_VALUE.fullmatch(value) and _CACHE_BUSTER_KEY.fullmatch(key))
        or (_OPAQUE_VALUE.fullmatch(value) and not _IDENTIFIER_KEY.fullmatch(key))
    )
    return parameter[0].removesuffix(parameter[2]) if is_token else parameter[0]
