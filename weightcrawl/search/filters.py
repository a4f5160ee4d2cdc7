"""Restrict a search to a URL prefix or to a language.

A page's tags are a token sequence such as `example.org | /docs /tea.html @zh -tw`. Each filter is
a phrase query on that sequence, so `/docs` does not match `/docs-old`.
"""

import re

from tantivy import Query, Schema

from weightcrawl.exceptions import UserError
from weightcrawl.search.snapshot import TAGS_FIELD
from weightcrawl.search.term_queries import build_or_query, build_phrase_query

_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][a-z0-9]{1,8})*", re.IGNORECASE)


def build_filter_tags(url: str, language: str) -> str:
    """Return the value of `TAGS_FIELD` for a page with `url` and `language`."""
    return f"{_build_url_tags(url)} {_build_language_tags(language)}"


def parse_filters(schema: Schema, under: str | None, language: str | None) -> list[Query]:
    """Return the filters for `under` and `language`. Raise UserError if either is malformed."""
    filters = []
    if under:
        prefixes = [build_phrase_query(schema, TAGS_FIELD, tags) for tags in _parse_prefix(under)]
        filters.append(build_or_query(prefixes))
    if language:
        if not _LANGUAGE_CODE.fullmatch(language):
            raise UserError(
                f"language={language[:40]!r} is no language code. Pass one such as en or zh-TW."
            )
        tags = _build_language_tags(language).split()
        filters.append(build_phrase_query(schema, TAGS_FIELD, tags))
    return filters


def _parse_prefix(under: str) -> list[list[str]]:
    """Return the tags for each interpretation of `under`: a bare name is a host or a directory."""
    from weightcrawl.urls.canonical import parse_seed

    alternatives = []
    if not under.startswith("/") and (parsed := parse_seed(under)):
        alternatives.append(_build_url_tags(parsed[0].rstrip("/")).split())
    if "://" not in under and (parsed := parse_seed(f"http://host/{under.lstrip('/')}")):
        _placeholder_host, *path_tags = _build_url_tags(parsed[0].rstrip("/")).split()
        alternatives.append(path_tags)
    if not alternatives:
        raise UserError(f"under={under[:80]!r} is not a path or a URL. Pass one such as /docs/.")
    return alternatives


def _build_url_tags(url: str) -> str:
    host, slash, path = url.partition("://")[2].partition("/")
    segments = (slash + path).replace("/", " /").replace("?", " ?").replace("&", " &")
    return f"{host.removeprefix('www.')} | {segments}"


def _build_language_tags(code: str) -> str:
    return "@" + code.lower().replace("_", "-").replace("-", " -")
