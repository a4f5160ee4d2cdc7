"""The two tantivy indexes and their schemas. Field names are stored data.

The page index retrieves candidates: it has a field per bucket, with words stemmed and identifiers
split. The section index rescores them, and has unstemmed terms.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from tantivy import Index, SchemaBuilder, TextAnalyzer

from weightcrawl.extract.buckets import CONTENT
from weightcrawl.search.analysis import EXACT_ANALYZER, STEMMING_ANALYZER
from weightcrawl.search.word_forms import WordFormFinder

INBOUND_FIELD = "inbound"  # a page's inbound anchor text; also the name of its weight
TAGS_FIELD = "tags"  # a page's URL and language, for filters
BODY_FIELD = "body"  # a section's text
LOW_WEIGHT_FIELD = "light"  # text from buckets that weigh less than content, such as menus
DISPLAY_FIELD = "shown"  # the JSON from which a hit is built
INDEX_SUBDIRECTORIES = ("pages", "sections")
_TOKENIZER_NAME = "words"


class IndexSnapshot:
    """The indexes in `directory` as of opening; other processes' writes are not visible.

    `weights` has the crawl's bucket weights, which determine the schemas.
    """

    def __init__(self, directory: Path, weights: Mapping[str, float]) -> None:
        self.weights = weights
        self.bucket_fields = {bucket: f"bucket{index}" for index, bucket in enumerate(weights)}
        self.boosted_buckets = [bucket for bucket in weights if weights[bucket] > weights[CONTENT]]
        pages = SchemaBuilder()
        sections = SchemaBuilder()
        for schema in (pages, sections):
            schema.add_integer_field("id", indexed=True, fast=True)
            schema.add_bytes_field(DISPLAY_FIELD, stored=True)
        for bucket, field in self.bucket_fields.items():
            if bucket in self.boosted_buckets:
                pages.add_text_field(field, tokenizer_name=_TOKENIZER_NAME, index_option="position")
                sections.add_text_field(field, tokenizer_name=_TOKENIZER_NAME, index_option="basic")
            else:
                pages.add_text_field(field, tokenizer_name=_TOKENIZER_NAME, index_option="freq")
        pages.add_text_field(INBOUND_FIELD, tokenizer_name=_TOKENIZER_NAME)
        pages.add_text_field(TAGS_FIELD, tokenizer_name="whitespace")
        for field in ("links", "length", "is_listing"):
            pages.add_integer_field(field, fast=True)
        for field in (BODY_FIELD, LOW_WEIGHT_FIELD):
            sections.add_text_field(field, tokenizer_name=_TOKENIZER_NAME)
        self.pages = _open_index(directory / "pages", pages, STEMMING_ANALYZER)
        self.sections = _open_index(directory / "sections", sections, EXACT_ANALYZER)

    @cached_property
    def word_forms(self) -> WordFormFinder:
        """The finder of inflections in the section index."""
        return WordFormFinder(self.sections.searcher(), BODY_FIELD)


def _open_index(directory: Path, schema: SchemaBuilder, analyzer: TextAnalyzer) -> Index:
    directory.mkdir(exist_ok=True)
    index = Index(schema.build(), str(directory))
    index.register_tokenizer(_TOKENIZER_NAME, analyzer)
    index.config_reader("manual")
    return index
