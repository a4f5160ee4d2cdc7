"""Find the indexed inflections of a word, for the section index, which is not stemmed."""

from functools import lru_cache

from tantivy import Searcher

from weightcrawl.search.analysis import get_stem_prefix, stem_word

_MIN_STEM_LENGTH = 3  # characters; a shorter stem is the prefix of too many unrelated words
_MAX_SCANNED_TERMS = 20  # terms with the stem's prefix that are stemmed; bounds a lookup's cost
_MAX_FORMS = 4  # bounds the size of the query
_CACHE_SIZE = 20_000  # stems; bounds the cache's memory


class WordFormFinder:
    """Looks up inflections among the terms of `field` in `searcher`."""

    def __init__(self, searcher: Searcher, field: str) -> None:
        @lru_cache(maxsize=_CACHE_SIZE)
        def find_terms(stem: str) -> list[str]:
            terms = searcher.terms_with_prefix(
                field, get_stem_prefix(stem), limit=_MAX_SCANNED_TERMS
            )
            return [term for term, _ in terms if stem_word(term) == stem]

        self._find_terms = find_terms

    def find_other_forms(self, word: str) -> list[str]:
        """Return the other terms with the stem of `word`, the most frequent first.

        For "migration" these may be `["migrations", "migrate"]`.
        """
        if not (word.isascii() and word.isalpha()):
            return []
        stem = stem_word(word)
        if len(stem) < _MIN_STEM_LENGTH:
            return []
        return [form for form in self._find_terms(stem) if form != word][:_MAX_FORMS]
