"""The product tokens by which robots.txt, robots meta tags and X-Robots-Tag address a crawler."""

import re
from functools import lru_cache

from scrapy.http import Headers
from scrapy.settings import BaseSettings

_COMMENT = re.compile(r"\([^)]*\)?")
_COMPATIBLE_PRODUCT = re.compile(r"\bcompatible[;,]\s*([a-z0-9_-]+)")
_PRODUCT = re.compile(r"(?<!\S)([a-z_][a-z0-9_-]*)(?=[/;,\s]|$)")
_VERSIONED_PRODUCT = re.compile(r"(?<=[\s(;,])([a-z0-9_-]+)/\d")
_BROWSER_TOKENS = frozenset(
    """mozilla compatible applewebkit khtml like gecko safari chrome chromium headlesschrome crios
    firefox fxios edg edge opr opera presto version mobile msie trident build ubuntu""".split()
)
# These name the software that a crawler is built on, so any other product takes precedence.
_LIBRARY_TOKENS = frozenset(("scrapy", "weightcrawl", "python", "twisted", "aiohttp"))

_CACHED_USER_AGENT_COUNT = 256  # bounds the cache if a middleware rotates User-Agent headers


@lru_cache(maxsize=_CACHED_USER_AGENT_COUNT)
def parse_product_token(user_agent: str) -> str | None:
    """Return the crawler's name in `user_agent` in lower case, or None for a plain browser's.

    RFC 9110 §10.1.5 lists products in decreasing order of significance. Crawlers that imitate a
    browser put their name in a comment, usually after `compatible;`.
    """
    user_agent = user_agent.lower()
    candidates: list[str] = [
        *_PRODUCT.findall(_COMMENT.sub(" ", user_agent)),
        *_COMPATIBLE_PRODUCT.findall(user_agent),
        *_VERSIONED_PRODUCT.findall(user_agent),
    ]
    if user_agent.startswith("mozilla"):
        candidates = _COMPATIBLE_PRODUCT.findall(user_agent) + candidates
    tokens = [token for token in candidates if token not in _BROWSER_TOKENS]
    return min(tokens, key=lambda token: token in _LIBRARY_TOKENS, default=None)


class ProductTokens:
    """Derives a request's product tokens from `settings` and its User-Agent header."""

    def __init__(self, settings: BaseSettings) -> None:
        self._override: str | None = settings["ROBOTSTXT_USER_AGENT"]
        self._bot_name: str = (settings["BOT_NAME"] or "").lower()
        default_headers = Headers(settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self._default_tokens = self._parse_tokens(
            _get_user_agent(default_headers) or settings["USER_AGENT"] or ""
        )

    def get_tokens(self, request_headers: Headers) -> tuple[str, ...]:
        """Return the tokens for a request with `request_headers`, in order of precedence."""
        user_agent = _get_user_agent(request_headers)
        return self._parse_tokens(user_agent) if user_agent else self._default_tokens

    def _parse_tokens(self, user_agent: str) -> tuple[str, ...]:
        if self._override:
            return (parse_product_token(self._override) or self._override.strip().lower(),)
        token = parse_product_token(user_agent)
        return (token, self._bot_name) if token and token != self._bot_name else (self._bot_name,)


def _get_user_agent(headers: Headers) -> str:
    return (headers.get(b"User-Agent") or b"").decode("latin-1")
