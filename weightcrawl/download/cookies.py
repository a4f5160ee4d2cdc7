"""Parse and store cookies by RFC 6265, as bytes and within size limits.

The standard library's jar has no limits, iterates over all of its cookies for each request, and
cannot send a value that is not UTF-8.
"""

import re
import time
from collections.abc import Iterable, Iterator
from itertools import count
from math import inf
from typing import NamedTuple

from cachetools import LRUCache

from weightcrawl.download.cookie_date import parse_cookie_date
from weightcrawl.urls.canonical import get_hostname, get_path
from weightcrawl.urls.policy import get_domain

_MAX_COOKIE_BYTES = 4096  # of a name and its value, as in browsers
_MAX_COOKIES_PER_DOMAIN = 180  # as in browsers
_MAX_BYTES_PER_DOMAIN = 6000  # many servers reject a request whose headers exceed 8 kB
_MAX_JAR_BYTES = 32 * 1024 * 1024  # the memory budget of one jar
_OVERHEAD_BYTES = 500  # the estimated memory overhead of one cookie or one domain
_SEPARATOR_BYTES = len(b"=; ")  # per cookie in a Cookie header
_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_MAX_AGE = re.compile(r"-?[0-9]+")
_WHITESPACE = b" \t"
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class Cookie(NamedTuple):
    """One cookie. Saved sessions store its fields by position, so do not reorder them."""

    name: bytes
    value: bytes
    domain: str
    path: str = "/"
    is_host_only: bool = True
    is_secure: bool = False
    is_http_only: bool = False
    expires: float = inf
    is_login: bool = False  # if so, it is never evicted, and is sent only to the seed's domain

    @property
    def name_value_pair(self) -> bytes:
        """The cookie as it appears in a Cookie header: `name=value`, or only a nameless value."""
        return self.name + b"=" + self.value if self.name else self.value

    @property
    def is_sendable(self) -> bool:
        """Whether the cookie is not empty and has no control character."""
        return bool(self.name_value_pair) and not _CONTROL_CHARACTER.search(self.name_value_pair)


def parse_set_cookie(line: bytes, url: str) -> Cookie | None:
    """Parse the Set-Cookie value `line` from `url` (§5.2, §5.3). Return None to reject it.

    As in browsers, and unlike in §5.2, a cookie may have no name.
    """
    pair, *raw_attributes = line.split(b";")
    name, value = pair.split(b"=", 1) if b"=" in pair else (b"", pair)
    attributes = _parse_attributes(raw_attributes)
    host = get_hostname(url)
    domain = attributes.get("domain", "").removeprefix(".").lower()
    # Domain may be a parent of the host, but not a public suffix such as com.cn.
    if domain not in ("", host) and not (
        domain in _iter_domains(host) and _is_within_registrable_domain(domain, host)
    ):
        return None
    path = attributes.get("path", "")
    cookie = Cookie(
        name.strip(_WHITESPACE),
        value.strip(_WHITESPACE),
        domain or host,
        path if path.startswith("/") else get_path(url).rpartition("/")[0] or "/",
        is_host_only=not domain,
        is_secure="secure" in attributes,
        is_http_only="httponly" in attributes,
        expires=_get_expiry_time(attributes),
    )
    is_within_limit = len(cookie.name_value_pair) <= _MAX_COOKIE_BYTES + len(b"=")
    return cookie if cookie.is_sendable and is_within_limit else None


def has_valid_prefix(cookie: Cookie, url: str) -> bool:
    """Return whether `cookie`, set by `url`, meets the conditions of `__Secure-` and `__Host-`."""
    name = cookie.name.lower()
    if not name.startswith((b"__secure-", b"__host-")):
        return True
    is_host_wide = cookie.is_host_only and cookie.path == "/"
    is_secure = cookie.is_secure and _is_secure_origin(url)
    return is_secure and (is_host_wide or name.startswith(b"__secure-"))


def _parse_attributes(attributes: list[bytes]) -> dict[str, str]:
    """Return the last valid value of each attribute, by its name in lower case."""
    values = {}
    for attribute in attributes:
        name, _, value = (
            part.strip(_WHITESPACE).decode("latin-1") for part in attribute.partition(b"=")
        )
        match name.lower():
            case "expires" if parse_cookie_date(value) is None:
                continue
            case "max-age" if not _MAX_AGE.fullmatch(value):
                continue
            case "domain" if not value:
                continue
        values[name.lower()] = value
    return values


def _is_within_registrable_domain(domain: str, host: str) -> bool:
    """Return whether `domain`, which is `host` or a parent of it, is below the public suffix."""
    return len(domain) >= len(get_domain(host))


def _get_expiry_time(attributes: dict[str, str]) -> float:
    if "max-age" in attributes:
        return time.time() + float(attributes["max-age"])
    expiry_time = parse_cookie_date(attributes.get("expires", ""))
    return inf if expiry_time is None else expiry_time


def _is_secure_origin(url: str) -> bool:
    return url.startswith("https:") or get_hostname(url) in ("localhost", "127.0.0.1", "::1")


def _match_path(cookie_path: str, request_path: str) -> bool:
    """Return whether `request_path` path-matches `cookie_path` (§5.1.4)."""
    directory = cookie_path if cookie_path.endswith("/") else f"{cookie_path}/"
    return request_path == cookie_path or request_path.startswith(directory)


def _match_domain(cookie: Cookie, host: str) -> bool:
    """Return whether `cookie`, whose domain is `host` or a parent of it, may be sent to `host`.

    A public suffix that names itself in Domain has set a host-only cookie (§5.3, step 5). That is
    checked here, so that a crawl of one host does not load the public suffix list.
    """
    if cookie.domain == host:
        return True
    return not cookie.is_host_only and (
        cookie.is_login or _is_within_registrable_domain(cookie.domain, host)
    )


def _iter_domains(host: str) -> Iterator[str]:
    """Yield `host` and, unless it is an IP address, each of its parent domains."""
    yield host
    while "." in host and not _IP_ADDRESS.fullmatch(host):
        host = host.partition(".")[2]
        yield host


def merge_cookie_lines(*lines: bytes) -> bytes:
    """Merge the Cookie header values `lines`. For each cookie name, the last line with it wins."""
    by_name: dict[bytes, list[bytes]] = {}
    for line in lines:
        line_pairs: dict[bytes, list[bytes]] = {}
        for pair in filter(None, map(bytes.strip, line.split(b";"))):
            line_pairs.setdefault(pair.partition(b"=")[0], []).append(pair)
        by_name |= line_pairs
    return b"; ".join(pair for pairs in by_name.values() for pair in pairs)


class _JarEntry(NamedTuple):
    cookie: Cookie
    creation_index: int  # a replacement inherits it (§5.3, step 11)


_DomainCookies = dict[
    tuple[bytes, str], _JarEntry
]  # by name and path, the least recently set first


class CookieJar:
    """Stores cookies by domain. When it is full, the least recently used domain is evicted."""

    def __init__(self) -> None:
        self._domains: LRUCache[str, _DomainCookies] = LRUCache(_MAX_JAR_BYTES, _estimate_size)
        self._creation_indexes = count()

    def __bool__(self) -> bool:
        return bool(self._domains)

    def __iter__(self) -> Iterator[Cookie]:
        domain_entries = list(self._domains.values())
        return (cookie for entries in domain_entries for cookie, _ in entries.values())

    def add_cookies(self, cookies: Iterable[Cookie]) -> None:
        """Store `cookies`, and evict others as needed. An expired cookie deletes its predecessor.

        The cookies of one call do not evict each other, unless they reach
        `_MAX_COOKIES_PER_DOMAIN`.
        """
        protected = set()
        for cookie in cookies:
            entries = self._domains.get(cookie.domain, {})
            key = cookie.name, cookie.path
            if (previous := entries.pop(key, None)) and previous.cookie.is_login:
                cookie = cookie._replace(is_login=True)
            if cookie.expires > time.time():
                index = previous.creation_index if previous else next(self._creation_indexes)
                entries[key] = _JarEntry(cookie, index)
                protected.add(cookie)
                _evict_cookies(
                    entries, protected if len(protected) < _MAX_COOKIES_PER_DOMAIN else set()
                )
            self._domains[cookie.domain] = entries

    def replace_login_cookies(self, cookies: list[Cookie]) -> None:
        """Delete all cookies of the domains of `cookies`, and then store `cookies`."""
        for cookie in cookies:
            self._domains.pop(cookie.domain, None)
        self.add_cookies(cookies)

    def get_cookies(self, url: str) -> list[Cookie]:
        """Return the cookies to send to `url`: longer paths first, then older cookies (§5.4)."""
        host = get_hostname(url)
        path = get_path(url) or "/"
        now = time.time()
        is_secure = _is_secure_origin(url)
        matches = [
            (-len(cookie.path), creation_index, cookie)
            for domain in _iter_domains(host)
            for cookie, creation_index in self._domains.get(domain, {}).values()
            if (is_secure or not cookie.is_secure)
            and cookie.expires > now
            and (cookie.path == "/" or _match_path(cookie.path, path))
            and _match_domain(cookie, host)
        ]
        return [cookie for _, _, cookie in sorted(matches)]


def _estimate_size(entries: _DomainCookies) -> int:
    return _OVERHEAD_BYTES + sum(
        _OVERHEAD_BYTES + len(cookie.name) + len(cookie.value) + len(cookie.path)
        for cookie, _ in entries.values()
    )


def _evict_cookies(entries: _DomainCookies, protected: set[Cookie]) -> None:
    """Shrink `entries` to the limits of a domain, but keep login cookies and those in `protected`.

    Expired cookies go first, then the oldest. HttpOnly ones go last, as they are usually sessions.
    """
    size = sum(
        len(cookie.name) + len(cookie.value) + _SEPARATOR_BYTES for cookie, _ in entries.values()
    )
    now = time.time()
    while size > _MAX_BYTES_PER_DOMAIN or len(entries) > _MAX_COOKIES_PER_DOMAIN:
        candidates = [
            cookie
            for cookie, _ in entries.values()
            if not cookie.is_login and cookie not in protected
        ]
        if not candidates:
            return
        evicted = min(candidates, key=lambda cookie: (cookie.expires > now, cookie.is_http_only))
        del entries[evicted.name, evicted.path]
        size -= len(evicted.name) + len(evicted.value) + _SEPARATOR_BYTES
