"""Declared metadata: meta tags (HTML, Open Graph, Twitter, Dublin Core and others) and JSON-LD."""

import html
import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal

from weightcrawl.extract.head import Head
from weightcrawl.extract.text_spans import collapse_whitespace

MetaField = Literal[
    "title", "description", "keywords", "site", "author", "authors", "published", "modified"
]
JsonLdNode = dict[str, Any]

# The most reliable name comes first. Sites vary the punctuation, so only letters are compared.
_META_NAMES: dict[MetaField, str] = {
    "title": "ogtitle twittertitle articletitle citationtitle dctitle dctermstitle",
    "description": "description ogdescription twitterdescription dcdescription",
    "keywords": "newskeywords articletag citationkeywords dcsubject",
    "site": "ogsitename applicationname sitename",
    "author": "author articleauthor ogarticleauthor parselyauthor sailthruauthor",
    "authors": "citationauthor dccreator dctermscreator",  # one tag for each author
    "published": """articlepublishedtime ogarticlepublishedtime ogpublishedtime datepublished
        citationpublicationdate citationdate dctermsissued dcdateissued dctermscreated
        dcdatecreated pubdate publishdate publisheddate publishtime publishedtime publishedat
        publicationdate firstpublishedtime parselypubdate sailthrudate published created dcdate
        dctermsdate date""",
    "modified": """articlemodifiedtime ogarticlemodifiedtime ogupdatedtime datemodified
        dctermsmodified dcdatemodified lastmodified lastmodifiedtime lastupdated
        updated modified""",
}
_RANKED_FIELDS = {
    name: (rank, field)
    for field, names in _META_NAMES.items()
    for rank, name in enumerate(names.split())
}
# Characters of a meta tag's name that are compared, and names in the cache; both bound its memory.
_MAX_META_NAME_LENGTH = 50
_CACHE_SIZE = 1000

# Suffixes of schema.org types.
_WORK_TYPES = ("Article", "Posting", "Report", "Question", "Recipe", "HowTo", "Review", "Blog")
_PAGE_TYPES = ("Page",)
_SUBJECT_TYPES = tuple("Product ProductGroup Course Event Book Movie SoftwareApplication".split())
_SITE_TYPES = ("WebSite", "Organization")
# Distinct headlines above which the works are the entries of a list, and not the page itself.
_MAX_HEADLINE_COUNT = 2
# Levels of `@graph` and `mainEntity` that are followed.
_MAX_NODE_DEPTH = 3


class MetaTags:
    """The values of the meta tags in `head`, by the field that they provide."""

    def __init__(self, head: Head) -> None:
        self._values: dict[MetaField, list[str]] = {}
        known_names = sorted(
            (ranked_field, name)
            for name in head.meta_by_name
            if (ranked_field := _get_ranked_field(name[:_MAX_META_NAME_LENGTH]))
        )
        for (_, field), name in known_names:
            self._values.setdefault(field, []).extend(
                filter(None, map(collapse_whitespace, head.meta_by_name[name]))
            )

    def get_values(self, field: MetaField) -> list[str]:
        """Return the non-empty values for `field`, the most reliable first."""
        return self._values.get(field, [])


@lru_cache(maxsize=_CACHE_SIZE)
def _get_ranked_field(meta_name: str) -> tuple[int, MetaField] | None:
    return _RANKED_FIELDS.get("".join(filter(str.isalpha, meta_name)))


class JsonLd:
    """The nodes in the scripts `sources` that describe the page, and not its comments or site.

    An instance is false if there is no such node. Invalid JSON is ignored.
    """

    def __init__(self, sources: Iterable[str]) -> None:
        self._nodes = [node for source in sources for node in _iter_nodes(_parse_json(source))]
        works = self._find_nodes(_WORK_TYPES)
        if len({_to_text(work.get("headline")) for work in works} - {""}) > _MAX_HEADLINE_COUNT:
            works = []
        subjects = self._find_nodes(_SUBJECT_TYPES)
        self._page_nodes = [*works, *self._find_nodes(_PAGE_TYPES), *subjects[:1]]

    def __bool__(self) -> bool:
        return bool(self._page_nodes)

    def get_values(self, key: str) -> list[str]:
        """Return the non-empty values of the property `key`, from the most specific node first."""
        return [text for node in self._page_nodes if (text := _to_text(node.get(key)))]

    def get_site_names(self) -> list[str]:
        """Return the names of the `WebSite` and `Organization` nodes."""
        return [_to_text(node.get("name")) for node in self._find_nodes(_SITE_TYPES)]

    def get_authors(self) -> list[str]:
        """Return the author names of the most specific node that has any."""
        for node in self._page_nodes:
            if names := list(filter(None, map(self._resolve_name, _to_list(node.get("author"))))):
                return names
        return []

    def _resolve_name(self, author: Any) -> str:
        """Return the name of `author`, which is a string, a node or an `@id` reference."""
        if not isinstance(author, dict):
            return _to_text(author)
        if "name" not in author and (node_id := author.get("@id")):
            named = (node for node in self._nodes if node.get("@id") == node_id and "name" in node)
            author = next(named, author)
        return _to_text(author.get("name"))

    def _find_nodes(self, type_suffixes: tuple[str, ...]) -> list[JsonLdNode]:
        return [
            node
            for node in self._nodes
            if any(str(name).endswith(type_suffixes) for name in _to_list(node.get("@type")))
        ]


def _parse_json(source: str) -> Any:
    """Return the JSON value in `source`, or None.

    Line breaks inside strings, and comments or a semicolon around the value, are tolerated.
    """
    if '"' not in source:  # a template has escaped the script as HTML text
        source = html.unescape(source)
    offsets = map(source.find, ("{", "[{", "[\n", "[ "))
    start = min((offset for offset in offsets if offset >= 0), default=0)
    try:
        return json.JSONDecoder(strict=False).raw_decode(source, start)[0]
    except ValueError, RecursionError:
        return None


def _iter_nodes(value: Any, depth: int = _MAX_NODE_DEPTH) -> Iterator[JsonLdNode]:
    for node in _to_list(value):
        if isinstance(node, dict):
            yield node
            if depth:
                yield from _iter_nodes(node.get("@graph") or node.get("mainEntity"), depth - 1)


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _to_text(value: Any) -> str:
    """Return the strings in the property `value`, joined by commas."""
    items = (item.get("@value") if isinstance(item, dict) else item for item in _to_list(value))
    text = ", ".join(item for item in items if isinstance(item, str))
    # JSON can encode a lone surrogate, which cannot be stored as UTF-8.
    return collapse_whitespace(html.unescape(text)).encode(errors="replace").decode()
