"""The ranking signals. Each is a tantivy query whose score is added to the page's score.

Term weights sum to 1, so the boosts have the same scale for every query. Their values are
empirical; `benchmarks/ranking.py` measures the effect of a change.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from tantivy import Query

from weightcrawl.extract.buckets import CONTENT
from weightcrawl.search.analysis import LINE_BOUNDARY, is_unspaced
from weightcrawl.search.query_parser import ParsedQuery
from weightcrawl.search.snapshot import BODY_FIELD, INBOUND_FIELD, LOW_WEIGHT_FIELD, IndexSnapshot
from weightcrawl.search.term_queries import MAX_QUERY_TERMS, WeightedTerms, build_or_query

# Page signals, in score points.
_PAGE_PRESENCE_BOOST = 2.0  # the term occurs in the page
_PAGE_FREQUENCY_BOOST = 2.0  # multiplies the term's BM25 score
_BOOSTED_BUCKET_BOOST = 1.5  # the term occurs in a bucket that outweighs content
_ANCHOR_TEXT_BOOST = 1.0  # the term occurs in a link to the page
_EXACT_LINE_BOOST = 1.5  # a line of a boosted bucket equals the query
_EXACT_ANCHOR_TEXT_BOOST = 1.0  # the text of a link to the page equals the query
# Section signals, in score points.
_SECTION_PRESENCE_BOOST = 3.5  # the term occurs in the section
_SECTION_FREQUENCY_BOOST = 1.0  # multiplies the term's BM25 score
_WORD_FORM_BOOST = 2.0  # another inflection of the term occurs in the section
_SECTION_HEADING_BOOST = 1.7  # the term occurs in a boosted line of the section
_PROXIMITY_BOOST = 1.5  # adjacent query terms occur within `_PROXIMITY_SLOP`
_PROXIMITY_SLOP = 10  # token positions
_EXACT_SEQUENCE_BOOST = 1.0  # a query of three or more terms occurs verbatim
_PHRASE_BOOST = 1.5  # a quoted phrase occurs in the section
_LOW_WEIGHT_PHRASE_BOOST = 0.15  # a quoted phrase occurs in a menu or footer
# Query-independent signals.
_LINK_COUNT_BOOST = 0.45  # multiplies log(1 + inbound link count)
_LENGTH_BOOST = 0.3  # multiplies log(1 + text length); BM25 alone over-penalizes long pages
LISTING_FACTOR = 0.7  # multiplies a listing's score, to rank it below the pages that it excerpts

_BM25_K1 = 1.2  # BM25's standard term frequency saturation

_BUCKET_DESCRIPTIONS = {
    "title": "Its title",
    "heading": "A heading",
    "meta": "Its description",
    "emphasis": "Stressed text",
    "content": "Its text",
    "anchor": "A link on it",
    "boilerplate": "A menu or footer",
}


class ScoreComponent(NamedTuple):
    """The labels of one component of a score, which are shown to the user."""

    name: str  # its key in `Hit.explanation`
    sentence: str  # the start of its text in `Hit.reasons`
    word: str = ""  # the query word that completes `sentence`


@dataclass(frozen=True)
class RankingSignal:
    """Alternative queries, of which only the highest-scoring one counts."""

    alternatives: dict[ScoreComponent, Query]

    def build_query(self) -> Query:
        """Return the query that scores the maximum of `alternatives`."""
        queries = list(self.alternatives.values())
        return queries[0] if len(queries) == 1 else Query.disjunction_max_query(queries)


_EXACT_ANCHOR_TEXT = ScoreComponent(
    "the whole text of a link to the page", "A link to it says just this"
)
_QUOTED_PHRASE = ScoreComponent("the quoted phrase", "It has the quoted phrase")
_EXACT_SEQUENCE = ScoreComponent("the words in a row", "It has the words just as they were asked")
LISTING_PENALTY = ScoreComponent(
    "a list of other pages", "It only lists other pages, which come first"
)


def iter_page_signals(
    snapshot: IndexSnapshot, query: ParsedQuery, stems: WeightedTerms, weights: Mapping[str, float]
) -> Iterator[RankingSignal]:
    """Yield the page index's signals for the `stems` of `query`, under the bucket `weights`."""
    boosted_buckets = _get_boosted_buckets(snapshot, weights)
    content_strength = _saturate_weight(weights[CONTENT])
    inbound_weight = weights[INBOUND_FIELD]
    for stem in stems.weights:
        word = query.words_by_stem[stem]
        base_queries = {}
        bonus_queries = {}
        for bucket, field in snapshot.bucket_fields.items():
            if not (weights[bucket] and stems.occurs_in(stem, field)):
                continue
            strength = _saturate_weight(weights[bucket])
            component = ScoreComponent(
                f"{word} in {bucket}", f"{_describe_bucket(bucket)} has", word
            )
            if bucket in boosted_buckets:
                boost = _BOOSTED_BUCKET_BOOST * (strength - content_strength)
                bonus_queries[component] = stems.build_presence_query(stem, [field], boost)
            else:
                base_queries[component] = stems.build_bm25_query(
                    stem, field, _PAGE_PRESENCE_BOOST * strength, _PAGE_FREQUENCY_BOOST * strength
                )
        if inbound_weight and stems.occurs_in(stem, INBOUND_FIELD):
            component = ScoreComponent(f"{word} in links to the page", "Links to it say", word)
            boost = _PAGE_PRESENCE_BOOST * _saturate_weight(inbound_weight)
            base_queries[component] = stems.build_presence_query(stem, [INBOUND_FIELD], boost)
            anchor_text_query = stems.build_bm25_query(
                stem,
                INBOUND_FIELD,
                _ANCHOR_TEXT_BOOST * inbound_weight,
                _PAGE_FREQUENCY_BOOST * inbound_weight,
            )
            yield RankingSignal({component: anchor_text_query})
        yield from (RankingSignal(queries) for queries in (base_queries, bonus_queries) if queries)

    line_terms = [LINE_BOUNDARY, *query.stems, LINE_BOUNDARY]
    line_queries = {}
    for bucket in boosted_buckets:
        sentence = f"{_describe_bucket(bucket)} is just what was asked"
        line_queries[ScoreComponent(f"a whole {bucket} line", sentence)] = stems.build_phrase_query(
            line_terms, snapshot.bucket_fields[bucket], _EXACT_LINE_BOOST
        )
    if line_queries:
        yield RankingSignal(line_queries)
    if inbound_weight:
        boost = _EXACT_ANCHOR_TEXT_BOOST * inbound_weight
        line_query = stems.build_phrase_query(line_terms, INBOUND_FIELD, boost)
        yield RankingSignal({_EXACT_ANCHOR_TEXT: line_query})


def iter_section_signals(
    snapshot: IndexSnapshot, query: ParsedQuery, terms: WeightedTerms, weights: Mapping[str, float]
) -> Iterator[RankingSignal]:
    """Yield the section index's signals for the exact `terms` of `query`, under `weights`."""
    boosted_fields = [
        snapshot.bucket_fields[name] for name in _get_boosted_buckets(snapshot, weights)
    ]
    for term in terms.weights:
        queries = {}
        if terms.occurs_in(term, BODY_FIELD):
            component = ScoreComponent(f"{term} in the best section", "Its best section has", term)
            queries[component] = terms.build_bm25_query(
                term, BODY_FIELD, _SECTION_PRESENCE_BOOST, _SECTION_FREQUENCY_BOOST
            )
        if forms := snapshot.word_forms.find_other_forms(term):
            name = f"a form of {term} in the best section"
            component = ScoreComponent(name, "Its best section has a form of", term)
            queries[component] = terms.build_forms_query(term, forms, BODY_FIELD, _WORD_FORM_BOOST)
        if queries:
            yield RankingSignal(queries)
        if fields := [field for field in boosted_fields if terms.occurs_in(term, field)]:
            component = ScoreComponent(
                f"{term} heads that section", "That section is headed by", term
            )
            heading_query = terms.build_presence_query(term, fields, _SECTION_HEADING_BOOST)
            yield RankingSignal({component: heading_query})
    yield from _iter_proximity_signals(query, terms)
    for phrase in query.phrases:
        yield RankingSignal({_QUOTED_PHRASE: build_quoted_phrase_query(terms, phrase)})


def _iter_proximity_signals(query: ParsedQuery, terms: WeightedTerms) -> Iterator[RankingSignal]:
    weights = terms.weights
    sequence = [term for term in query.exact_terms if len(term) > 1 or not is_unspaced(term)]
    pairs = [pair for pair in dict.fromkeys(pairwise(sequence)) if set(pair) <= weights.keys()]
    pairs_per_term = 2 if len(sequence) > 2 else 1  # an inner term is in two pairs
    for first, second in pairs[:MAX_QUERY_TERMS]:
        score = _PROXIMITY_BOOST * (weights[first] + weights[second]) / pairs_per_term
        component = ScoreComponent(f"{first} near {second}", "The words stand close together")
        pair_query = terms.build_phrase_query([first, second], BODY_FIELD, score, _PROXIMITY_SLOP)
        yield RankingSignal({component: pair_query})
    if len(sequence) > 2 and set(query.exact_terms) <= weights.keys():
        sequence_query = terms.build_phrase_query(
            query.exact_terms, BODY_FIELD, _EXACT_SEQUENCE_BOOST
        )
        yield RankingSignal({_EXACT_SEQUENCE: sequence_query})


def build_quoted_phrase_query(terms: WeightedTerms, phrase: list[str]) -> Query:
    """Return a query for the sections that contain `phrase`, in the index of `terms`."""
    body_query = terms.build_phrase_query(phrase, BODY_FIELD, _PHRASE_BOOST)
    low_weight_query = terms.build_phrase_query(phrase, LOW_WEIGHT_FIELD, _LOW_WEIGHT_PHRASE_BOOST)
    return build_or_query([body_query, low_weight_query])


def compute_static_scores(
    link_count: int, length: int, weights: Mapping[str, float]
) -> tuple[float, float]:
    """Return a page's query-independent scores for its inbound `link_count` and text `length`."""
    link_score = _LINK_COUNT_BOOST * weights[INBOUND_FIELD] * math.log1p(link_count)
    return link_score, _LENGTH_BOOST * math.log1p(length)


def explain_static_scores(
    link_count: int, length: int, weights: Mapping[str, float]
) -> dict[ScoreComponent, float]:
    """Return `compute_static_scores(link_count, length, weights)`, keyed by component."""
    link_score, length_score = compute_static_scores(link_count, length, weights)
    subject = "1 page links" if link_count == 1 else f"{link_count:,} pages link"
    return {
        ScoreComponent(f"links to the page ({link_count:,})", f"{subject} to it"): link_score,
        ScoreComponent("the page's length", f"It is {length:,} characters long"): length_score,
    }


def _saturate_weight(weight: float) -> float:
    """Return BM25's term frequency factor for a term that occurs `weight` times."""
    return weight * (_BM25_K1 + 1) / (weight + _BM25_K1)


def _describe_bucket(bucket: str) -> str:
    return _BUCKET_DESCRIPTIONS.get(bucket, f"Its {bucket} text")


def _get_boosted_buckets(snapshot: IndexSnapshot, weights: Mapping[str, float]) -> list[str]:
    """Return the buckets that outweigh content both in `snapshot` and in the query's `weights`."""
    return [bucket for bucket in snapshot.boosted_buckets if weights[bucket] > weights[CONTENT]]
