"""Selection of a page's headline, as opposed to the site's name and to section headings."""

import re
from collections.abc import Collection
from functools import lru_cache

# A dash separates only between spaces or beside a CJK character, so "Well-being" is not split.
_SEPARATOR = re.compile(
    r"(?=[-–—|｜_•·»«~:>\s])(?:\s+(?:[-–—•·»«~>]|::|--)\s+|\s*[|｜]\s*"
    r"|(?<=[\u2e80-\uffef])\s?[-_]+|[-_]+(?=[\u2e80-\uffef]))"
)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")

# Characters in a heading, a title or a site name.
_MAX_LENGTH = 300
# Characters of text, mostly menus, that are searched for a line that equals the title.
_MAX_SEARCH_LENGTH = 20_000
# Word similarity (Dice coefficient) from which a heading matches a title.
_MIN_SIMILARITY = 0.3
# With more headings than this, one may match by chance, so the strict threshold applies.
_MAX_LENIENT_HEADING_COUNT = 3
_MIN_STRICT_SIMILARITY = 0.6
# The first of a title's two parts is the site's name if the last is over this many times as long.
_SITE_FIRST_LENGTH_RATIO = 3
# Normalized names in the cache; each page of a site has the same ones.
_CACHE_SIZE = 1000


class SiteNames:
    """The names of a site: the declared `names`, and those derived from its `hostname`.

    `name in site_names` ignores case and punctuation.
    """

    def __init__(self, names: list[str], hostname: str) -> None:
        labels = hostname.split(".")
        domains = (".".join(labels[start:]) for start in range(len(labels) - 1))
        second_level_label = labels[-2:-1]
        all_names = (*names, *domains, *second_level_label)
        self._keys = {_normalize_name(name[:_MAX_LENGTH]) for name in all_names} - {""}

    def __contains__(self, name: str) -> bool:
        return _normalize_name(name) in self._keys

    def add_from_title(self, title: str, headings: Collection[str]) -> None:
        """Add the first or last part of `title`, unless one of its parts is a known name.

        The site's name is usually the last part, the shorter part, and not among `headings`.
        """
        parts = _SEPARATOR.split(title)
        if len(parts) < 2 or title in headings or any(map(self.__contains__, parts)):
            return
        first, last = parts[0], parts[-1]
        ratio = 1 if last in headings else _SITE_FIRST_LENGTH_RATIO
        is_first = first not in headings and len(parts) == 2 and len(last) > ratio * len(first)
        self._keys.add(_normalize_name(first if is_first else last))

    def remove_from_title(self, title: str) -> str:
        """Return `title` without a site name and what follows it, or without a leading one."""
        separators = list(_SEPARATOR.finditer(title))
        part_ends = [*(separator.start() for separator in separators[1:]), len(title)]
        for separator, end in zip(separators, part_ends, strict=False):
            if title[separator.end() : end] in self:
                return title[: separator.start()]
        if separators and title[: separators[0].start()] in self:
            return title[separators[0].end() :]
        return title


def extract_headline(
    headings: list[str], titles: list[str], site_names: SiteNames, text: str
) -> str | None:
    """Return the heading that matches a title, or else a title without the site's name.

    `headings` are the `<h1>` texts, `titles` are the declared titles with `<title>` last, and
    `text` is the visible text. Names that are inferred from `titles` are added to `site_names`.
    """
    titles = [title[:_MAX_LENGTH] for title in dict.fromkeys(titles) if title]
    for title in reversed(titles):
        site_names.add_from_title(title, headings)
    titles = [
        title for title in map(site_names.remove_from_title, titles) if title not in site_names
    ]
    headings = [
        heading
        for heading in dict.fromkeys(headings)
        if len(heading) <= _MAX_LENGTH and heading not in site_names
    ]
    if exact_match := next((heading for heading in headings if heading in titles), None):
        return exact_match
    if headings and titles:
        if len(headings) == 1 and any(title in headings[0] for title in titles):
            return headings[0]
        best = max(headings, key=lambda heading: _get_similarity(heading, titles))
        is_lenient = len(headings) <= _MAX_LENIENT_HEADING_COUNT
        threshold = _MIN_SIMILARITY if is_lenient else _MIN_STRICT_SIMILARITY
        if _get_similarity(best, titles) >= threshold:
            return best
    lines = f"\n{text[:_MAX_SEARCH_LENGTH]}\n"
    for title in titles:
        for candidate in (title, max(_SEPARATOR.split(title), key=len)):
            if f"\n{candidate}\n" in lines:
                return candidate
    # Several `<h1>` elements are section headings, so a title is preferred to them.
    return next(iter((*headings, *titles) if len(headings) == 1 else (*titles, *headings)), None)


def _get_similarity(heading: str, titles: list[str]) -> float:
    """Return the highest Dice coefficient between the words of `heading` and of a title."""
    words = set(_WORD.findall(heading.lower()))
    title_word_sets = (set(_WORD.findall(title.lower())) for title in titles)
    return max(2 * len(words & other) / (len(words) + len(other) or 1) for other in title_word_sets)


@lru_cache(maxsize=_CACHE_SIZE)
def _normalize_name(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name).lower()
