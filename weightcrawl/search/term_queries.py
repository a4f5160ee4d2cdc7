"""Build tantivy queries that weight each query term by its normalized IDF."""

import math

from tantivy import Index, Occur, Query, Schema

from weightcrawl.search.analysis import is_unspaced

MAX_QUERY_TERMS = 40  # the rarest terms that are scored; bounds the cost of a long query
# IDF multipliers. An unspaced run yields about two n-grams per character, mostly not real words.
_UNIGRAM_FACTOR = 0.5
_BIGRAM_FACTOR = 0.7


def build_or_query(queries: list[Query]) -> Query:
    """Return a query that matches any of `queries` and sums their scores."""
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def build_phrase_query(schema: Schema, field: str, terms: list[str], slop: int = 0) -> Query:
    """Return a query for `terms` in `field`, within `slop`. Unlike tantivy's, accept one term."""
    if len(terms) == 1:
        return Query.term_query(schema, field, terms[0])
    return Query.phrase_query(schema, field, [*terms], slop)


class WeightedTerms:
    """The statistics of a query's `terms` in some `fields` of `index`.

    `weights` has the IDF of each term that occurs in the index, normalized to a sum of 1.
    """

    def __init__(self, index: Index, terms: list[str], fields: list[str]) -> None:
        searcher = index.searcher()
        self._schema = index.schema
        self._document_count = searcher.num_docs
        self._frequencies = {
            term: {field: count for field in fields if (count := searcher.doc_freq(field, term))}
            for term in terms
        }
        idfs = {
            term: self._compute_idf(max(frequencies.values())) * _get_ngram_factor(term)
            for term, frequencies in self._frequencies.items()
            if frequencies
        }
        rarest = sorted(idfs, key=idfs.__getitem__, reverse=True)[:MAX_QUERY_TERMS]
        total_idf = sum(idfs[term] for term in rarest)
        self.weights = {term: idfs[term] / total_idf for term in rarest}

    def occurs_in(self, term: str, field: str) -> bool:
        """Return True if any document has `term` in `field`."""
        return field in self._frequencies[term]

    def build_bm25_query(
        self, term: str, field: str, presence_boost: float, frequency_boost: float
    ) -> Query:
        """Score `term` in `field` with a constant `presence_boost` plus BM25 × `frequency_boost`.

        BM25 alone undervalues a field that few pages fill.
        """
        # Cancel the field's own IDF: a term that is rare only in titles is not a rare term.
        field_idf = self._compute_idf(self._frequencies[term][field])
        boost = frequency_boost * self.weights[term] / field_idf
        bm25 = Query.boost_query(Query.term_query(self._schema, field, term, "freq"), boost)
        return build_or_query([self.build_presence_query(term, [field], presence_boost), bm25])

    def build_presence_query(self, term: str, fields: list[str], boost: float) -> Query:
        """Score `boost` times the weight of `term` if it is in any of `fields`."""
        queries = [Query.term_query(self._schema, field, term, "basic") for field in fields]
        return Query.const_score_query(build_or_query(queries), boost * self.weights[term])

    def build_forms_query(self, term: str, forms: list[str], field: str, boost: float) -> Query:
        """Score `boost` times the weight of `term` if any of its `forms` is in `field`."""
        queries = [Query.term_query(self._schema, field, form, "basic") for form in forms]
        return Query.const_score_query(build_or_query(queries), boost * self.weights[term])

    def build_phrase_query(
        self, terms: list[str], field: str, score: float, slop: int = 0
    ) -> Query:
        """Score a constant `score` if `field` has the phrase `terms`, within `slop` positions."""
        return Query.const_score_query(build_phrase_query(self._schema, field, terms, slop), score)

    def _compute_idf(self, document_frequency: int) -> float:
        """Return BM25's inverse document frequency, as tantivy computes it."""
        other_count = max(self._document_count - document_frequency, 0)
        return math.log(1 + (other_count + 0.5) / (document_frequency + 0.5))


def _get_ngram_factor(term: str) -> float:
    if not is_unspaced(term):
        return 1
    return _UNIGRAM_FACTOR if len(term) == 1 else _BIGRAM_FACTOR
