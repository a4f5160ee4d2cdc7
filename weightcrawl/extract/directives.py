"""Crawler directives in meta tags and HTTP headers: `noindex`, `nofollow` and refresh."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from weightcrawl.urls.canonical import BaseUrl

_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.I | re.S
)
_VALUED_DIRECTIVES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")


class Directives(NamedTuple):
    """The robots directives that apply to one page."""

    noindex: bool = False
    nofollow: bool = False


def read_directives(values: Iterable[str], product_tokens: Container[str]) -> Directives:
    """Return the directives in `values` for all crawlers, or for one of `product_tokens`."""
    directives: set[str] = set()
    for value in values:
        is_applicable = True
        for part in value.lower().split(","):
            prefixed = _AGENT_PREFIX.match(part)
            if prefixed and prefixed[1] in _VALUED_DIRECTIVES:
                continue
            if prefixed:
                is_applicable = prefixed[1] in product_tokens
            if is_applicable:
                directives.update((prefixed[2] if prefixed else part).replace(";", " ").split())
    return Directives(
        bool(directives & {"noindex", "none"}), bool(directives & {"nofollow", "none"})
    )


def get_refresh_target(value: str, base: BaseUrl) -> str | None:
    """Return the URL in the Refresh `value`, resolved against `base`, or None."""
    match = _REFRESH.match(value)
    return base.resolve_href(match[match.lastindex or 0]) if match else None
