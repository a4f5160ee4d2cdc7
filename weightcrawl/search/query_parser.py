"""Parse a query into terms and quoted phrases. No input is a syntax error."""

import re
from dataclasses import dataclass

from weightcrawl.search.analysis import (
    EXACT_ANALYZER,
    STEMMING_ANALYZER,
    normalize_text,
    tokenize_exact,
)

QUOTED_PHRASE = re.compile(r'(["“”＂][^"“”＂]*["“”＂])')


@dataclass(frozen=True)
class ParsedQuery:
    """The terms of a query, as each index stores them."""

    stems: list[str]  # for the page index
    exact_terms: list[str]  # for the section index
    phrases: list[list[str]]  # the exact terms of each quoted phrase
    words_by_stem: dict[str, str]  # the unstemmed words, for explanations


def parse_query(text: str) -> ParsedQuery:
    """Return the terms and the non-empty quoted phrases of `text`."""
    phrases = [terms for quoted in QUOTED_PHRASE.findall(text) if (terms := tokenize_exact(quoted))]
    normalized = normalize_text(text)
    stems = STEMMING_ANALYZER.analyze(normalized)
    words_by_stem = dict(zip(stems, EXACT_ANALYZER.analyze(normalized), strict=True))
    return ParsedQuery(stems, tokenize_exact(text), phrases, words_by_stem)
