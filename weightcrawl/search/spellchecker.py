"""Spelling correction and prefix completion, with the index's terms as the dictionary."""

import math
import re
from collections.abc import Iterator

import orjson
from tantivy import Occur, Query

from weightcrawl.search.analysis import (
    STEMMING_ANALYZER,
    UNSPACED_RANGES,
    normalize_text,
    tokenize_exact,
    unescape_term,
)
from weightcrawl.search.query_parser import QUOTED_PHRASE
from weightcrawl.search.snapshot import (
    BODY_FIELD,
    DISPLAY_FIELD,
    INBOUND_FIELD,
    LOW_WEIGHT_FIELD,
    IndexSnapshot,
)
from weightcrawl.search.term_queries import build_or_query

_WORD_OR_PHRASE = re.compile(
    rf"{QUOTED_PHRASE.pattern}|(?P<word>(?:[^\W{UNSPACED_RANGES}]|[\u0300-\u036f])+)"
)
# Characters. A shorter word is within that edit distance of too many unrelated words.
_MIN_LENGTH_FOR_ONE_EDIT = 4
_MIN_LENGTH_FOR_TWO_EDITS = 8
_MAX_WORD_LENGTH = 60  # characters; bounds the cost of correcting one word
_MAX_DIGIT_FRACTION = 1 / 3  # above it a word is a number, and one edit gives a different number
_MAX_CORRECTIONS = 5  # words per query, and parts per identifier; bounds a query's cost
_MAX_CONTEXT_TERMS = 10  # query terms that rank the candidates; bounds the fuzzy query's size
_SAMPLE_SIZE = 12  # sections read per round to collect candidate spellings
_SAMPLE_ROUNDS = 2  # the second finds candidates that the most frequent ones displaced
_WRONG_KEY_PENALTY = 3  # about the natural logarithm of the number of letter keys


class SpellChecker:
    """Corrects the words of `query`. A word that `snapshot` has in any form is never replaced."""

    def __init__(self, snapshot: IndexSnapshot, query: str) -> None:
        self._snapshot = snapshot
        self._schema = snapshot.sections.schema
        self._pages = snapshot.pages.searcher()
        self._sections = snapshot.sections.searcher()
        self._query = query
        self._query_terms = tokenize_exact(query)

    def find_corrections(self, *, complete: bool) -> dict[str, str]:
        """Return `{word: replacement}`. With `complete`, the last word may be a prefix."""
        corrections = {}
        attempt_count = 0
        for match in _WORD_OR_PHRASE.finditer(self._query):
            word = match["word"]
            if not word:  # a quoted phrase
                continue
            terms = tokenize_exact(word)
            if len(terms) != 1 or self._count_sections(terms[0]):
                continue
            is_prefix = complete and match.end() == len(self._query) and len(word) > 1
            replacement = self._complete_prefix(terms[0]) if is_prefix else None
            if not replacement and attempt_count < _MAX_CORRECTIONS and not self._is_indexed(word):
                attempt_count += 1
                replacement = self._correct_term(terms[0], is_prefix) or self._correct_identifier(
                    word
                )
            if replacement:
                corrections[word] = unescape_term(replacement)
        return corrections

    def _count_sections(self, term: str) -> int:
        doc_freq = self._sections.doc_freq
        return doc_freq(BODY_FIELD, term) or doc_freq(LOW_WEIGHT_FIELD, term)

    def _is_indexed(self, word: str) -> bool:
        """Return True if `word` occurs inflected, in an identifier, or in alt or anchor text."""
        stems = STEMMING_ANALYZER.analyze(normalize_text(word))
        fields = (*self._snapshot.bucket_fields.values(), INBOUND_FIELD)
        return "_" not in word and any(
            self._pages.doc_freq(field, stem) for stem in stems for field in fields
        )

    def _complete_prefix(self, prefix: str) -> str | None:
        terms = self._sections.terms_with_prefix(BODY_FIELD, prefix, limit=1)
        return terms[0][0] if terms else None

    def _correct_term(self, term: str, is_prefix: bool = False) -> str | None:
        is_number = sum(map(str.isdigit, term)) > len(term) * _MAX_DIGIT_FRACTION
        if is_number or not _MIN_LENGTH_FOR_ONE_EDIT <= len(term) <= _MAX_WORD_LENGTH:
            return None
        return (
            self._find_nearest_term(term, 1)
            or self._insert_missing_space(term)
            or (
                self._find_nearest_term(term, 2) if len(term) >= _MIN_LENGTH_FOR_TWO_EDITS else None
            )
            or (self._find_nearest_term(term, 1, is_prefix=True) if is_prefix else None)
        )

    def _correct_identifier(self, word: str) -> str | None:
        """Return `word` with its underscore-separated parts corrected, or None if none changed."""
        parts = word.split("_")
        if len(parts) == 1:
            return None
        corrected = parts.copy()
        for index, part in enumerate(parts[:_MAX_CORRECTIONS]):
            if not self._is_indexed(part):
                corrected[index] = self._correct_term("".join(tokenize_exact(part))) or part
        return "_".join(corrected) if corrected != parts else None

    def _insert_missing_space(self, term: str) -> str | None:
        """Return `term` split into two words that are adjacent in some section, or None."""
        for pair in ([term[:offset], term[offset:]] for offset in range(2, len(term) - 1)):
            phrase = Query.phrase_query(self._schema, BODY_FIELD, [*pair])
            if (
                all(map(self._count_sections, pair))
                and self._sections.search(phrase, 1, count=False).hits
            ):
                return " ".join(pair)
        return None

    def _find_nearest_term(
        self, term: str, max_edits: int, *, is_prefix: bool = False
    ) -> str | None:
        """Return the indexed term within `max_edits` of `term` that best fits the query, or None.

        tantivy's fuzzy query does not report which term matched, so a sample of its hits is read.
        """
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        fuzzy_query = Query.fuzzy_term_query(
            self._schema, BODY_FIELD, term, max_edits, prefix=is_prefix
        )
        context_terms = [other for other in self._query_terms[:_MAX_CONTEXT_TERMS] if other != term]
        context_query = build_or_query(list(map(self._build_term_query, context_terms)))
        clauses = [(Occur.Must, fuzzy_query), (Occur.Should, context_query)]
        context_scores: dict[str, float] = {}  # by candidate
        for _ in range(_SAMPLE_ROUNDS):
            exclusions = [(Occur.MustNot, self._build_term_query(seen)) for seen in context_scores]
            for score, terms in self._sample_sections(Query.boolean_query(clauses + exclusions)):
                choices = [other[: len(term)] for other in terms] if is_prefix else terms
                matches = process.extract(
                    term, choices, scorer=OSA.distance, score_cutoff=max_edits
                )
                for *_, index in matches:
                    context_scores.setdefault(terms[index], score)
            if not context_scores:
                return None
        return max(
            context_scores,
            key=lambda candidate: self._score_candidate(term, candidate, context_scores[candidate]),
        )

    def _sample_sections(self, query: Query) -> Iterator[tuple[float, list[str]]]:
        """Yield the score and the terms of each top section for `query`."""
        for score, address in self._sections.search(query, _SAMPLE_SIZE, count=False).hits:
            text = orjson.loads(self._sections.doc(address)[DISPLAY_FIELD][0])[0]
            yield score, tokenize_exact(text)

    def _score_candidate(self, term: str, candidate: str, context_score: float) -> float:
        """Return a log-likelihood that `term` is a misspelling of `candidate`.

        Dropping, doubling or transposing a letter is likelier than pressing one specific wrong key.
        """
        penalty = 0 if set(term) <= set(candidate) else _WRONG_KEY_PENALTY
        return context_score + math.log(self._count_sections(candidate) + 1) - penalty

    def _build_term_query(self, term: str) -> Query:
        return Query.term_query(self._schema, BODY_FIELD, term, "freq")


def apply_corrections(query: str, corrections: dict[str, str]) -> str:
    """Return `query` with each word outside quoted phrases replaced according to `corrections`."""
    return _WORD_OR_PHRASE.sub(lambda match: corrections.get(match["word"], match[0]), query)
