"""robots.txt by RFC 9309: the rules for one crawler, and a cache of them with a byte budget.

Protego is not used: it distinguishes `/` from `%2F` in a query, ends a group at an unknown line,
reads `Allow: /index.html` as allowing `/`, and decodes all escapes as UTF-8.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote_to_bytes

from cachetools import LRUCache, TTLCache

from weightcrawl.urls.canonical import get_origin

MAX_BYTES = 512 * 1024  # §2.5 requires at least 500 KiB

_TTL_SECONDS = 24 * 3600  # the maximum of §2.4
_MAX_COMPRESSED_BYTES = 32 * 1024 * 1024  # the budget of all compressed rules
_MAX_PARSED_BYTES = 64 * 1024 * 1024  # the budget of all parsed rules
_ENTRY_BYTES = 400  # the memory overhead of one cache entry
_RULE_BYTES = 200  # the memory overhead of one parsed rule
_RULE_TEXT_COPIES = 2  # a parsed rule stores its pattern and its longest literal
_COMPRESSION_LEVEL = 1  # zlib's fastest
_CACHED_ESCAPE_COUNT = 1024  # enough for each ASCII character and each spelling of an escape
# Common misspellings and a missing colon are accepted, as §2.3.1.5 permits.
_RECORD = re.compile(
    r"^[ \t]*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<delay>crawl[- ]?delay)"
    r"|diss?all?ow|diasllow|disallaw)(?:[ \t]*:|[ \t])(?P<value>[^#\n]*)",
    re.IGNORECASE | re.MULTILINE,
)
_AGENT_TOKEN = re.compile(r"\**([\w-]+)|\*")
_DELAY_SECONDS = re.compile(r"\d+\.?\d*|\.\d+")
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
# Around a name or a value, as in text that was pasted from a web page
_NO_BREAK_SPACES = re.compile(rb"(?<=[:\s])(?:\xc2\xa0)++|(?<!\xc2\xa0)(?:\xc2\xa0)++(?=\s|\Z)")
_NOT_NORMALIZED = re.compile(r"[^A-Za-z0-9._~/?%-]|%(?:[0-9A-Fa-f]{2})?")
# The first character of each line that `select_rules` returns
_ALLOW = "+"
_DISALLOW = "-"
_DELAY = "="


def select_rules(body: bytes, product_tokens: Sequence[str]) -> str:
    """Return the rules in `body` for the first of `product_tokens` that has a group, or for `*`.

    The result is the argument of `RobotsRules`. All groups of one token are merged (§2.2.1).
    """
    groups: dict[str, list[str]] = {}
    candidates = (*product_tokens, "*")
    agents: set[str] = set()
    delay_agents: set[str] = set()  # those named since the previous record of another kind
    has_rules = False
    follows_agent = False  # whether the previous record was a User-agent line
    for record in _RECORD.finditer(_decode_body(body)):
        value = record["value"].strip()
        if record["agent"]:
            if has_rules:
                agents = set()
                has_rules = False
            if not follows_agent:
                delay_agents = set()
                follows_agent = True
            for token in _parse_agents(value):
                if token in candidates:
                    agents.add(token)
                    delay_agents.add(token)
                    groups.setdefault(token, [])
            continue
        # Only Allow and Disallow end a list of User-agent lines (§2.2.4).
        has_rules = has_rules or not record["delay"]
        follows_agent = False
        marker = _DELAY if record["delay"] else _ALLOW if record["allow"] else _DISALLOW
        for token in delay_agents if record["delay"] else agents:
            groups[token].append(marker + value)
    return "\n".join(next((groups[token] for token in candidates if token in groups), []))


def _decode_body(body: bytes) -> str:
    """Return `body` in ASCII with LF line ends. Other bytes are percent-encoded."""
    is_truncated = len(body) >= MAX_BYTES
    body = body[:MAX_BYTES]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    body = body.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    body = _NO_BREAK_SPACES.sub(b" ", body)
    if is_truncated:
        body = body.rpartition(b"\n")[0]  # a truncated pattern would match more URLs
    return _HIGH_BYTES.sub(lambda match: quote_from_bytes(match[0]).encode(), body).decode()


def _parse_agents(value: str) -> Iterator[str]:
    """Yield the tokens of a User-agent line: `mybot` for `MyBot/1.0` and `mybot*`."""
    for name in value.lower().split(","):
        if match := _AGENT_TOKEN.match(name.strip()):
            yield match[1] or "*"


# The octet count, whether it is an Allow rule, the normalized pattern, and the pattern's longest
# literal. A plain tuple is destructured three times as fast as a NamedTuple.
_Rule = tuple[int, bool, str, str]


class RobotsRules:
    """Decides whether a URL may be fetched. `rules` is a result of `select_rules`."""

    def __init__(self, rules: str) -> None:
        self.crawl_delay = 0.0  # in seconds
        self._rules: list[_Rule] = []
        for line in rules.split("\n"):
            marker, value = line[:1], line[1:]
            if marker == _DELAY:
                if _DELAY_SECONDS.fullmatch(value):
                    self.crawl_delay = float(value)
            elif value.startswith(("/", "*")):
                self._rules.append(_parse_rule(value, is_allow=marker == _ALLOW))
        self._rules.sort(reverse=True)  # the longest match wins, and Allow wins a tie (§2.2.2)
        self.size_bytes = (
            _ENTRY_BYTES + _RULE_TEXT_COPIES * len(rules) + _RULE_BYTES * len(self._rules)
        )

    def is_allowed(self, url: str) -> bool:
        """Return whether the rules allow the path and query of `url`."""
        if not self._rules:
            return True
        target = _normalize_escapes(url[len(get_origin(url)) :].partition("#")[0] or "/")
        if target == "/robots.txt":
            return True
        # A pattern without `?` can match inside the query, in either spelling of `/` and `?`.
        escaped_target = _escape_query(target)
        both_targets = target if target == escaped_target else f"{target} {escaped_target}"
        for _, is_allow, pattern, longest_literal in self._rules:
            if longest_literal in both_targets and (
                _match_pattern(pattern, target) or _match_pattern(pattern, escaped_target)
            ):
                return is_allow
        return True


def _parse_rule(value: str, *, is_allow: bool) -> _Rule:
    literals = map(_normalize_escapes, value.removesuffix("$").split("*"))
    pattern = _escape_query("*".join(literals))
    longest_literal = max(pattern.split("*"), key=len)
    if value.endswith("$"):
        pattern += "$"
    return len(unquote_to_bytes(value)), is_allow, pattern, longest_literal


def _normalize_escapes(text: str) -> str:
    """Decode unreserved characters, and encode all others except a literal `/` or `?` (§2.2.2)."""
    return _NOT_NORMALIZED.sub(lambda match: _normalize_character(match[0]), text)


@lru_cache(maxsize=_CACHED_ESCAPE_COUNT)
def _normalize_character(character_or_escape: str) -> str:
    return quote_from_bytes(unquote_to_bytes(character_or_escape), safe="")


def _escape_query(target: str) -> str:
    """Encode `/` and `?` in the query of `target`, where they are data and not delimiters."""
    path, separator, query = target.partition("?")
    return path + separator + query.replace("/", "%2F").replace("?", "%3F")


def _match_pattern(pattern: str, target: str) -> bool:
    """Match without backtracking, so that many wildcards cannot take exponential time."""
    prefix, *literals = pattern.split("*")
    target += "$"  # normalization has encoded every other `$`, so this one anchors the end
    if not target.startswith(prefix):
        return False
    position = len(prefix)
    for literal in literals:
        if (position := target.find(literal, position)) < 0:
            return False
        position += len(literal)
    return True


class RobotsRulesCache:
    """Stores rules compressed, and parses them on demand: parsed rules take 10 times their text."""

    def __init__(self) -> None:
        self._compressed: TTLCache[str, bytes] = TTLCache(
            _MAX_COMPRESSED_BYTES,
            _TTL_SECONDS,
            getsizeof=lambda compressed: _ENTRY_BYTES + len(compressed),
        )
        self._parsed: LRUCache[bytes, RobotsRules] = LRUCache(
            _MAX_PARSED_BYTES, lambda rules: min(rules.size_bytes, _MAX_PARSED_BYTES)
        )

    def store_rules(self, key: str, rules: str) -> None:
        """Store `rules`, a result of `select_rules`, under `key` for at most `_TTL_SECONDS`."""
        self._compressed[key] = zlib.compress(rules.encode(), _COMPRESSION_LEVEL)

    def get_rules(self, key: str) -> RobotsRules | None:
        """Return the rules for `key`, or None if they are absent, expired or evicted."""
        if (compressed := self._compressed.get(key)) is None:
            return None
        if (rules := self._parsed.get(compressed)) is None:
            self._parsed[compressed] = rules = RobotsRules(zlib.decompress(compressed).decode())
        return rules
