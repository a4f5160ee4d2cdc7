"""Metadata in HTTP response headers."""

import re

_LINK = re.compile(r"""<([^<>]*)>((?:[^<,"]|"[^"]*")*)""")
_REL = re.compile(r""";\s*rel\s*=\s*(?:"([^"]*)|([^;]*))""", re.IGNORECASE)
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(?:-\w+)*")


def parse_canonical_header(link_header: str) -> str | None:
    """Return the unresolved `rel=canonical` target in `link_header`, or None."""
    for href, parameters in _LINK.findall(link_header):
        rel = _REL.search(parameters)
        if rel and "canonical" in (rel[1] or rel[2] or "").lower().split():
            return str(href)
    return None


def parse_language_header(content_language: str) -> str | None:
    """Return the language tag in `content_language`, or None if it is not a single tag.

    A list of tags names the languages of the audience, not the language of the text.
    """
    value = content_language.strip()
    return value if _LANGUAGE.fullmatch(value) else None
