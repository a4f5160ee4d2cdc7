"""Parse a URL into its features and its URL patterns, by which trap statistics are grouped.

In a pattern, `#` is a number, `*` a word, `**` any path, and `?*&*` two or more parameters.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from weightcrawl.traps.results import PARAMETER_ORDER
from weightcrawl.urls.canonical import get_hostname, get_origin
from weightcrawl.urls.policy import Provenance, get_domain

_NUMBER = re.compile(r"\d+")
_NUMBERED_SEGMENT = re.compile(r"[a-z]{0,12}[-_.,:]?\d[-_.,:\d]*", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{0,7}$", re.IGNORECASE)
_SCRIPT_EXTENSIONS = frozenset(".php .asp .aspx .ashx .jsp .do .action .cgi .pl .cfm".split())
_WILDCARD_SEGMENTS = re.compile(r"/\*(?:/\*)+(?=[/.]|$)")
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?<![\da-z])[12]\d{3}"
# A named group matches only in a date that has a day.
_DATE = re.compile(
    rf"{_YEAR}[-/_.]{_MONTH}(?P<day>[-/_.]{_DAY})?(?![\da-z])"
    r"|(?<![\da-z])(?:19|20)\d\d(?:0[1-9]|1[0-2])(?P<compact_day>[0-3]\d)(?![\da-z])"
    rf"|(?<![\da-z])(?P<leading_day>{_DAY}[-/.]{_DAY}[-/.])[12]\d{{3}}(?![\da-z])"
    r"|[?&][\w\[\]]*(?:(?<![a-z])(?:y|yr)|year|month|date)\]?=[12]\d{3}(?:\d\d)?(?:&|$)",
    re.IGNORECASE,
)
_DAY_PARAMETER = re.compile(r"[?&](?:d|[\w\[]*day\]?)=\d", re.IGNORECASE)
_TOKEN = re.compile(r"\d[a-z]+\d|[a-z]\d+[a-z]", re.IGNORECASE)
_NUMERIC_ID_VALUE = re.compile(r"=\d\d+$")
_NUMERIC_COMPONENT = re.compile(r"(?<=[/=])\d+(?=[/?&.]|$)")
# A directory such as `raw` or `blob`. Dates, hashes and slugs of several words select no handler.
_ROUTE_WORD = re.compile(r"[a-z]{3,}", re.IGNORECASE)
# Directories from the top that may select a handler, as in `/group/project/-/blob/`.
_MAX_ROUTE_DEPTH = 4
# Characters in a pattern, so that it fits a database index.
_MAX_PATTERN_LENGTH = 300
# Numbers in a URL, and digits in each, that can be ids or page numbers. More suggest a token.
_MAX_NUMBER_COUNT = 3
_MAX_DIGIT_COUNT = 8


class NumberStep(NamedTuple):
    """The one `number` by which a URL differs from another, and the difference `delta`."""

    number_index: int  # among the numbers of the path and the query
    number: int
    delta: int


class ParsedUrl:
    """The parts, features and patterns of the canonical `url`. Most are computed on demand."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.origin = get_origin(url)
        self.path_and_query = url[len(self.origin) :]
        self.path, _, self.query = self.path_and_query.partition("?")
        self.pairs = self.query.split("&") if self.query else []  # each is `name=value`

    @cached_property
    def parameter_names(self) -> list[str]:
        """The name of each of `pairs`, or `*` for one without `=`."""
        return [pair.partition("=")[0] if "=" in pair else "*" for pair in self.pairs]

    @cached_property
    def url_pattern(self) -> str:
        """The pattern of URLs with this generalized path and these parameter names."""
        names = "&".join(sorted(_NUMBER.sub("#", unquote(name)) for name in self.parameter_names))
        return _sanitize_pattern(self._path_pattern + (f"?{names}" if self.query else ""))

    @property
    def facet_pattern(self) -> str:
        """The pattern of URLs with this generalized path, in any format, and several parameters."""
        path_pattern = _generalize_path(self.path, has_query=True)
        extension = _EXTENSION.search(path_pattern)
        if extension and extension[0] not in _SCRIPT_EXTENSIONS:
            path_pattern = path_pattern[: extension.start()]
        return _sanitize_pattern(f"{self.origin}{path_pattern}?*&*")

    @property
    def site_pattern(self) -> str:
        """The pattern of all of the host's URLs without a query."""
        return f"{self.origin}/**"

    @property
    def domain_pattern(self) -> str:
        """The pattern of cross-host links into the hosts of this registered domain."""
        return f"*.{get_domain(get_hostname(self.url))}"

    @property
    def file_pattern(self) -> str:
        """The pattern of URLs with this extension and these parameters, in similar directories.

        `/repo/raw/logo.png` and `/repo/blob/logo.png` differ, as the second may be a page.
        """
        *directories, name = self.path.split("/")[1:]
        route = [_generalize_directory(*pair) for pair in enumerate(directories)]
        namespace = "*:" if ":" in unquote(name) else ""  # as in a wiki's `File:logo.png`
        file_name = f"{namespace}*.{name.rpartition('.')[2].lower()}"
        query = f"?{'&'.join(sorted(self.parameter_names))}" if self.query else ""
        return _sanitize_pattern(
            "/".join([self.origin, *route, file_name]) + _NUMBER.sub("#", query)
        )

    def get_host_parameter_pattern(self, name: str) -> str:
        """Return the pattern of the host's URLs that have the parameter `name`."""
        return _sanitize_pattern(f"{self.origin}/**?{name}")

    def get_parameter_pattern(self, name: str) -> str:
        """Return the pattern within which evidence about the parameter `name` holds.

        It is the path and the other parameters, with `#` for each numeric id. Words stay, since
        `/docs/about` and `/docs/watch` may be served by different code.
        """
        remainder = (
            self.path
            if name == PARAMETER_ORDER
            else self.remove_parameter(name).removeprefix(self.origin)
        )
        return _NUMERIC_COMPONENT.sub("#", remainder)

    @cached_property
    def _path_pattern(self) -> str:
        return self.origin + _generalize_path(self.path, bool(self.query))

    @cached_property
    def _date_match(self) -> re.Match[str] | None:
        return _DATE.search(unquote(self.path_and_query))

    @property
    def is_dated(self) -> bool:
        """Whether the path or query has a date, or a parameter for a year or month."""
        return self._date_match is not None

    @property
    def has_day(self) -> bool:
        """Whether the URL has a date that includes the day."""
        date = self._date_match
        return bool(date and (date.lastgroup or _DAY_PARAMETER.search(self.path_and_query)))

    @property
    def has_token(self) -> bool:
        """Whether the path or query mixes letters and digits, as a session token does."""
        return _TOKEN.search(unquote(self.path_and_query)) is not None

    @property
    def is_numbered(self) -> bool:
        """Whether the URL has an id or a page number, and not the many digits of a token."""
        numbers = [] if self.has_token else _NUMBER.findall(unquote(self.path_and_query))
        return 0 < len(numbers) <= _MAX_NUMBER_COUNT and max(map(len, numbers)) <= _MAX_DIGIT_COUNT

    def get_step_from(self, other: ParsedUrl) -> NumberStep | None:
        """Return the step from `other`, if the two URLs differ in exactly one number."""
        if self.origin != other.origin or _NUMBER.split(self.path_and_query) != _NUMBER.split(
            other.path_and_query
        ):
            return None
        numbers = zip(
            _NUMBER.findall(self.path_and_query), _NUMBER.findall(other.path_and_query), strict=True
        )
        steps = [
            NumberStep(number_index, int(number), int(number) - int(other_number))
            for number_index, (number, other_number) in enumerate(numbers)
            if number != other_number
        ]
        return steps[0] if len(steps) == 1 else None

    def is_pagination_link_from(self, other: ParsedUrl) -> bool:
        """Return True if this URL is another page, day or month of the same list as `other`."""
        if self.is_dated and other.is_dated and _NUMBER.split(self.url) == _NUMBER.split(other.url):
            return True
        return self.get_step_from(other) is not None

    def replace_number(self, number_index: int, number: int) -> str:
        """Return the URL with `number` at `number_index` among those of its path and query."""
        start, end = list(_NUMBER.finditer(self.path_and_query))[number_index].span()
        return f"{self.origin}{self.path_and_query[:start]}{number}{self.path_and_query[end:]}"

    def is_facet_link_from(self, other: ParsedUrl) -> bool:
        """Return True if this URL is `other` with one filter or sort order added or changed."""
        if len(self.pairs) < 2 or self.path != other.path or self.origin != other.origin:
            return False
        if len(
            added := set(self.pairs).difference(other.pairs)
        ) > 1 or self.is_pagination_link_from(other):
            return False
        # `?category=3&id=51` is more likely an item of `?category=3`.
        return not (len(self.pairs) == 2 and any(map(_NUMERIC_ID_VALUE.search, added)))

    def has_facet_links(self, links: Iterable[str]) -> bool:
        """Return True if `links` to this path vary several parameters, not only an item's id."""
        prefix, own_pairs = f"{self.origin}{self.path}?", set(self.pairs)
        varied_names: set[str] = set()
        for link in links:
            if link.startswith(prefix) and len(pairs := link[len(prefix) :].split("&")) > 1:
                varied_names.update(pair.partition("=")[0] for pair in own_pairs ^ set(pairs))
                if len(varied_names) > 1:
                    return True
        return False

    def is_item_link_from(self, other: ParsedUrl) -> bool:
        """Return True if the query is one numeric id, and `other` is not that id's own page."""
        if len(self.pairs) != 1 or self.path == other.path:
            return False
        value = self.get_parameter(self.parameter_names[0])
        return value.isdigit() and value not in _NUMBER.findall(other.path_and_query)

    @property
    def repeat_count(self) -> int:
        """The number of repeated directories and parameters, plus that of nested URLs."""
        parts = [name for name in self.path.split("/")[1:-1] if not name.isdigit()] + self.pairs
        nested_url_count = max(self.unquoted_url.count("?") - 1, 0) if self.query else 0
        return len(parts) - len(set(parts)) + nested_url_count

    @property
    def unquoted_url(self) -> str:
        """The URL, fully percent-decoded. A nested URL is encoded once more at each level."""
        text = self.url
        while (decoded := unquote(text)) != text:
            text = decoded
        return text

    def remove_parameter(self, name: str) -> str:
        """Return the URL without the parameter `name`."""
        return self._build_url(
            [
                pair
                for pair, key in zip(self.pairs, self.parameter_names, strict=True)
                if key != name
            ]
        )

    def remove_tokens(self) -> str:
        """Return the URL without the parameters that look like session tokens."""
        return self._build_url([pair for pair in self.pairs if not _TOKEN.search(unquote(pair))])

    def get_parameter(self, name: str) -> str:
        """Return the first value of `name`, still encoded. Raise ValueError if there is none."""
        return self.pairs[self.parameter_names.index(name)].partition("=")[2]

    def sort_parameters(self) -> str:
        """Return the URL with its parameters sorted by name.

        The values of a repeated name keep their order, which is often significant.
        """
        return self._build_url(sorted(self.pairs, key=lambda pair: pair.partition("=")[0]))

    def _build_url(self, pairs: list[str]) -> str:
        return self.origin + self.path + (f"?{'&'.join(pairs)}" if pairs else "")


def is_host_entry(url: ParsedUrl, provenance: Provenance) -> bool:
    """Return True if `provenance` shows that a page of another origin linked to `url`."""
    return get_origin(provenance.parent or url.url) != url.origin


@lru_cache(maxsize=1024)
def _generalize_path(path: str, has_query: bool) -> str:
    """Return `path` with `#` for numbers and `*` for words, apart from scripts' names.

    The top directory is kept too. With `has_query`, so is a path of one segment.
    """
    segments = path.split("/")[1:]
    generalized = []
    for index, segment in enumerate(segments):
        extension = match[0] if (match := _EXTENSION.search(segment)) else ""
        stem = segment.removesuffix(extension)
        is_top_directory = index == 0 and (has_query or len(segments) > 1)
        if (
            is_top_directory
            or not stem
            or extension in _SCRIPT_EXTENSIONS
            or _NUMBERED_SEGMENT.fullmatch(stem)
        ):
            generalized.append(_NUMBER.sub("#", stem) + extension)
        else:
            generalized.append(f"*{extension}")
    return _WILDCARD_SEGMENTS.sub("/*/**", "/" + "/".join(generalized))


def _generalize_directory(index: int, name: str) -> str:
    """Return `name` if the directory at `index` may select a handler, and otherwise `*`."""
    if index == 0:
        return _NUMBER.sub("#", name)
    return name if index < _MAX_ROUTE_DEPTH and _ROUTE_WORD.fullmatch(name) else "*"


def _sanitize_pattern(text: str) -> str:
    """Return `text` in a form that fits a database index and a space-separated list."""
    return "".join(filter(str.isprintable, text[:_MAX_PATTERN_LENGTH])).replace(" ", "+")
