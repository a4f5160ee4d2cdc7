"""Two-phase ranking: retrieve candidate pages, then rescore each by its best section."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson
import tantivy
from tantivy import DocAddress, Occur, Query

from weightcrawl.search import scoring
from weightcrawl.search.query_parser import ParsedQuery
from weightcrawl.search.scoring import RankingSignal, ScoreComponent
from weightcrawl.search.snapshot import BODY_FIELD, INBOUND_FIELD, LOW_WEIGHT_FIELD, IndexSnapshot
from weightcrawl.search.term_queries import WeightedTerms, build_or_query

# Results are selected in rounds, each from a fixed number of additional candidates. The order is
# therefore independent of `limit`, and result pages have no overlaps or gaps.
_RESULTS_PER_ROUND = 30
_CANDIDATES_PER_ROUND = 60
_SECTIONS_PER_CANDIDATE = 10  # sections retrieved per query; trades its size against repeats


@dataclass(slots=True)
class RankedPage:
    """A page that matches the query, with its score so far."""

    page_address: DocAddress
    link_count: int
    length: int
    score_factor: float  # less than 1 for a listing
    raw_score: float
    section_address: DocAddress | None = None  # of the best section

    @property
    def final_score(self) -> float:
        """The score by which results are sorted."""
        return round(self.score_factor * self.raw_score, 3)


class PageRanker:
    """Ranks the pages of `snapshot` that match `query` and `filters`, under bucket `weights`."""

    def __init__(
        self,
        snapshot: IndexSnapshot,
        query: ParsedQuery,
        weights: Mapping[str, float],
        filters: Sequence[Query] = (),
    ) -> None:
        self._snapshot = snapshot
        self._phrases = query.phrases
        self._weights = weights
        self._filters = filters
        self.pages = snapshot.pages.searcher()
        self.sections = snapshot.sections.searcher()
        page_fields = [*snapshot.bucket_fields.values(), INBOUND_FIELD]
        self.stems = WeightedTerms(snapshot.pages, query.stems, page_fields)
        query = replace(query, exact_terms=list(map(self._get_indexed_form, query.exact_terms)))
        boosted_fields = [snapshot.bucket_fields[bucket] for bucket in snapshot.boosted_buckets]
        section_fields = [BODY_FIELD, LOW_WEIGHT_FIELD, *boosted_fields]
        self._terms = WeightedTerms(snapshot.sections, query.exact_terms, section_fields)
        self._page_signals = list(scoring.iter_page_signals(snapshot, query, self.stems, weights))
        self._section_signals = list(
            scoring.iter_section_signals(snapshot, query, self._terms, weights)
        )

    def rank_pages(self, count: int) -> tuple[list[RankedPage], int]:
        """Return the top `count` pages, and the total number of pages that match."""
        if not self.stems.weights:
            return [], 0
        candidate_count = math.ceil(count / _RESULTS_PER_ROUND) * _CANDIDATES_PER_ROUND
        candidates, total = self._retrieve_candidates(candidate_count)
        self._add_section_scores(candidates, count)
        retrieved = list(candidates.values())
        ranked: list[RankedPage] = []
        pool: list[RankedPage] = []
        for start in range(0, candidate_count, _CANDIDATES_PER_ROUND):
            pool += retrieved[start : start + _CANDIDATES_PER_ROUND]
            pool.sort(key=lambda page: -page.final_score)
            ranked += pool[:_RESULTS_PER_ROUND]
            del pool[:_RESULTS_PER_ROUND]
        return ranked[:count], total

    def explain_score(self, page: RankedPage) -> dict[ScoreComponent, float]:
        """Return the non-zero components of the score of `page`, which sum to that score."""
        scores = scoring.explain_static_scores(page.link_count, page.length, self._weights)
        scores |= _explain_signals(self._page_signals, self.pages, page.page_address)
        if page.section_address is not None:
            scores |= _explain_signals(self._section_signals, self.sections, page.section_address)
        scores[scoring.LISTING_PENALTY] = (page.score_factor - 1) * page.raw_score
        return {component: score for component, score in scores.items() if score}

    def _get_indexed_form(self, term: str) -> str:
        """Return `term`, or its most frequent indexed inflection if no section contains it."""
        if self.sections.doc_freq(BODY_FIELD, term):
            return term
        forms = self._snapshot.word_forms.find_other_forms(term)
        return forms[0] if forms else term

    def _retrieve_candidates(self, count: int) -> tuple[dict[int, RankedPage], int]:
        """Return the top `count` pages of the page index by id, and the number that match."""
        schema = self._snapshot.pages.schema
        phrase_filters = [
            _build_id_filter(schema, self._find_pages_with_phrase(phrase))
            for phrase in self._phrases
        ]
        query = build_or_query([signal.build_query() for signal in self._page_signals])
        query = _apply_filters(query, [*self._filters, *phrase_filters])
        result = self.pages.search(query, min(count, self.pages.num_docs + 1))
        hits, total = result.hits, result.count  # type: ignore[attr-defined]
        addresses = [address for _, address in hits]
        columns = (
            _read_integers(self.pages, field, addresses)
            for field in ("id", "links", "length", "is_listing")
        )
        candidates: dict[int, RankedPage] = {}
        for hit, page_id, link_count, length, is_listing in zip(hits, *columns, strict=True):
            score, address = hit
            score += sum(scoring.compute_static_scores(link_count, length, self._weights))
            factor = scoring.LISTING_FACTOR if is_listing else 1
            candidates.setdefault(page_id, RankedPage(address, link_count, length, factor, score))
        duplicate_count = len(hits) - len(candidates)  # a very long page has several documents
        return candidates, total - duplicate_count

    def _add_section_scores(self, candidates: dict[int, RankedPage], result_count: int) -> None:
        """Add the best section's score to each candidate that can reach the top `result_count`."""
        query = build_or_query([signal.build_query() for signal in self._section_signals])
        # One long page can fill the hit list, so the query is repeated for the remaining pages.
        pending = dict(candidates)
        while pending:
            limit = min(_SECTIONS_PER_CANDIDATE * len(pending), self.sections.num_docs + 1)
            id_filter = _build_id_filter(self._snapshot.sections.schema, [*pending])
            hits = self.sections.search(_apply_filters(query, [id_filter]), limit, count=False).hits
            page_ids = _read_integers(self.sections, "id", [address for _, address in hits])
            for page_id, (score, address) in zip(page_ids, hits, strict=True):
                if page := pending.pop(page_id, None):
                    page.raw_score += score
                    page.section_address = address
            if len(hits) < limit:
                break
            if result_count <= _RESULTS_PER_ROUND:
                # No remaining section outscores the last hit, which bounds what a page can gain.
                top_scores = sorted(page.final_score for page in candidates.values())[
                    -result_count:
                ]
                min_score = top_scores[0] - hits[-1][0]
                pending = {
                    page_id: page
                    for page_id, page in pending.items()
                    if page.final_score >= min_score
                }

    def _find_pages_with_phrase(self, phrase: list[str]) -> list[int]:
        aggregation = {"pages": {"terms": {"field": "id", "size": max(self.pages.num_docs, 1)}}}
        query = scoring.build_quoted_phrase_query(self._terms, phrase)
        result = self.sections.aggregate(query, aggregation)
        return [int(bucket["key"]) for bucket in result["pages"]["buckets"]]


def _build_id_filter(schema: tantivy.Schema, page_ids: list[int]) -> Query:
    return Query.term_set_query(schema, "id", page_ids)


def _apply_filters(query: Query, filters: Sequence[Query]) -> Query:
    """Return `query` restricted to the documents that match all `filters`, with the same scores."""
    if not filters:
        return query
    unscored = [Query.const_score_query(filter_query, 0) for filter_query in filters]
    return Query.boolean_query([(Occur.Must, clause) for clause in (*unscored, query)])


def _read_integers(
    searcher: tantivy.Searcher, field: str, addresses: list[DocAddress]
) -> list[int]:
    return [int(value or 0) for value in searcher.fast_field_values(field, addresses)]


def _explain_signals(
    signals: list[RankingSignal], searcher: tantivy.Searcher, address: DocAddress
) -> dict[ScoreComponent, float]:
    """Return the score of each signal's best alternative for the document at `address`."""
    totals: dict[ScoreComponent, float] = {}
    for signal in signals:
        scores = {}
        for component, query in signal.alternatives.items():
            with suppress(ValueError):  # the document does not match `query`
                scores[component] = orjson.loads(query.explain(searcher, address).to_json())[
                    "value"
                ]
        if scores:
            best = max(scores, key=scores.__getitem__)
            totals[best] = totals.get(best, 0) + scores[best]
    return totals
