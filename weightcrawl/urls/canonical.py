"""Canonicalize URLs as a browser does, and remove tracking and session parameters."""

import re
from collections.abc import Container
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote

import can_ada
from frostwork.encoding import codec_name

from weightcrawl.utils.redact import escape_login

# Characters in an href whose resolved URL is cached, which bounds the cache's memory.
_MAX_CACHED_HREF_LENGTH = 500
_HTTP_SCHEMES = ("http://", "https://")
# Only unambiguous names: `sid` may also be a shop id, and `utm_zone` a map coordinate.
_TRACKING_PARAMETER = re.compile(
    r"(?:utm_(?:source|medium|campaign|term|content|id|name|referrer|source_platform"
    r"|creative_format|marketing_tactic)"
    r"|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl"
    r"|jsessionid|phpsessid|aspsessionid\w*|cftoken|oscsid|zenid)(?:=|$)",
    re.IGNORECASE,
)
_COLDFUSION_ID = re.compile(r"(?:^|&)cfid=\d*(?=&cftoken=)", re.IGNORECASE)
_HASH_ROUTE = re.compile(r"#!?/[^#]+")
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_PERCENT_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))(?![^/]*@)|mailto:", re.IGNORECASE)


class BaseUrl:
    """The `url` that the links of a page in `charset` are resolved against.

    With `hash_routes`, a fragment such as `#/install` or `#!/install` stays part of a URL.
    """

    def __init__(self, url: str, charset: str = "utf-8", *, hash_routes: bool = False) -> None:
        self.hash_routes = hash_routes
        self._set_base(can_ada.parse(url))
        self._codec = "utf-8" if charset.startswith("utf") else codec_name(charset) or "utf-8"

    def _set_base(self, url: can_ada.URL) -> None:
        self._href = url.href
        directory, slash, _ = self._href.partition("#")[0].partition("?")[0].rpartition("/")
        self._directory = directory + slash if directory.startswith("http") else self._href

    def apply_base_href(self, href: str) -> None:
        """Apply `<base href>`. As in browsers, an invalid or script `href` is ignored."""
        if can_ada.can_parse(href, self._href):
            rebased = can_ada.parse(self._href) + href
            if rebased.protocol not in ("javascript:", "data:"):
                self._set_base(rebased)

    def resolve_href(self, href: str) -> str | None:
        """Return the canonical URL of `href`, or None if it is invalid or not http(s)."""
        if self.hash_routes and "#" in href:
            url = self.resolve_href(href.partition("#")[0])
            return url and url + _extract_hash_route(href)
        if self._codec != "utf-8" and not href.isascii():
            path, separator, query = href.partition("?")
            href = path + separator + _NON_ASCII.sub(self._encode_character, query)
        if len(href) > _MAX_CACHED_HREF_LENGTH:
            return _resolve_href.__wrapped__(self._href, href)
        # The pages of one directory share most of their links, so the directory is the cache key.
        is_directory_relative = (href[:1].isalnum() and ":" not in href) or href.startswith(
            (".", "/", "http://", "https://")
        )
        return _resolve_href(self._directory if is_directory_relative else self._href, href)

    def _encode_character(self, match: re.Match[str]) -> str:
        """Percent-encode a query character in the page's charset, as browsers do but Ada cannot."""
        if match[0] == "€" and self._codec == "gbk":
            return "%80"
        try:
            return quote_from_bytes(match[0].encode(self._codec), safe="@[\\]^`{|}")
        except UnicodeEncodeError:
            return f"%26%23{ord(match[0])}%3B"


def parse_seed(text: str, *, hash_routes: bool = False) -> tuple[str, str | None] | None:
    """Return the URL in the user's input `text` and its `user:password`, or None if invalid.

    The URL is serialized as a browser would send it, and keeps every parameter. With
    `hash_routes`, it keeps a fragment such as `#/install`.
    """
    text = escape_login(text.strip())
    try:
        url = can_ada.parse(text if _HAS_SCHEME.match(text) else "http://" + text.lstrip("/"))
    except ValueError, TypeError:
        return None
    is_file_path = text.startswith(("/", ".")) and not text.startswith("//")
    credentials = (
        f"{unquote(url.username)}:{unquote(url.password)}" if url.has_credentials() else None
    )
    is_email = credentials is not None and not url.has_password() and "//" not in text
    if is_file_path or is_email or (seed := _serialize_url(url)) is None:
        return None
    return (seed + _extract_hash_route(text) if hash_routes else seed), credentials


@lru_cache(maxsize=10_000)
def _resolve_href(base: str, href: str) -> str | None:
    try:
        url = _serialize_url(can_ada.parse(base) + href)
    except ValueError, TypeError:
        return None
    return url and _remove_tracking_parameters(url)


def _serialize_url(url: can_ada.URL) -> str | None:
    """Return `url` without credentials and fragment, or None if it is not http(s)."""
    href = url.href
    if not href.startswith(_HTTP_SCHEMES):
        return None
    if "@" in href and url.has_credentials():
        url.username = url.password = ""
        href = url.href
    path, _, query = href.partition("#")[0].partition("?")
    if "%" in path:
        path = _PERCENT_ESCAPE.sub(lambda match: match[0].upper(), path).replace("%7E", "~")
    return f"{path}?{query}" if query else path


def _remove_tracking_parameters(url: str) -> str:
    path, _, query = url.partition("?")
    if ";" in path:
        path = _PATH_SESSION.sub("", path)
    if query:
        parts = _COLDFUSION_ID.sub("", query).split("&")
        query = "&".join(part for part in parts if not _TRACKING_PARAMETER.match(part)).lstrip("&")
    return f"{path}?{query}" if query else path


def remove_parameters(url: str, names: Container[str]) -> str:
    """Return `url` without the parameters in `names`: the same object if it has none of them."""
    base, separator, fragment = url.partition("#")
    path, _, query = base.partition("?")
    pairs = query.split("&")
    kept_pairs = [pair for pair in pairs if unquote(pair.partition("=")[0]) not in names]
    if len(kept_pairs) == len(pairs):
        return url
    return path + ("?" + "&".join(kept_pairs) if kept_pairs else "") + separator + fragment


def _extract_hash_route(href: str) -> str:
    """Return the hash route of `href` as a browser serializes it. A bare `#/` gives none."""
    fragment = href.partition("#")[2].encode(errors="replace").decode()
    route = _HASH_ROUTE.match(can_ada.parse(f"http://host/#{fragment}").hash)
    return route[0] if route else ""


def has_hash_route(url: str) -> bool:
    """Return True if the canonical `url` has a route in its fragment, which only scripts read."""
    return "#" in url and _HASH_ROUTE.search(url) is not None


def get_origin(url: str) -> str:
    """Return the origin of the canonical `url`, such as `https://example.org:8443`."""
    end = url.find("/", 8)
    return url if end < 0 else url[:end]


def get_path(url: str) -> str:
    """Return the path of the canonical `url`."""
    return url[len(get_origin(url)) :].partition("#")[0].partition("?")[0]


def get_site(url: str) -> str:
    """Return the host and port of `url`, without the scheme and a leading `www.`."""
    return get_origin(url).partition("://")[2].removeprefix("www.")


def get_hostname(url: str) -> str:
    """Return the hostname of the canonical `url`, without the brackets of an IPv6 address."""
    return _parse_hostname(get_origin(url))


@lru_cache(maxsize=4096)
def _parse_hostname(origin: str) -> str:
    return can_ada.parse(origin).hostname.strip("[]")
