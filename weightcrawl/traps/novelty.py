"""Measure whether a page has text that no earlier page of its site had."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from weightcrawl.extract.minhash import get_samples, sum_weights
from weightcrawl.traps.results import Novelty
from weightcrawl.traps.url_patterns import ParsedUrl, is_host_entry
from weightcrawl.urls.policy import Provenance

# Hashes in each of two generations, which take 25 MB together.
_MAX_HASHES_PER_GENERATION = 150_000
# Link depth up to which a page's MinHash signature can show that it is new. Traps lead deeper.
_MAX_SIGNATURE_DEPTH = 8
# Bytes of unseen lines in a signature that make a page new. Set empirically.
_MIN_NEW_SIGNATURE_BYTES = 250
# Unseen passages of one page that are tokenized, which bounds the time for a page.
_MAX_PASSAGES = 5000
# New passages at which the analysis of a page stops.
_MAX_NEW_PASSAGES = 3
# The same for a URL with a query. Later facet pages will show its passages in other words.
_MAX_NEW_PASSAGES_WITH_QUERY = 100
# Characters in a passage that is tokenized. A longer unseen passage is new as it is.
_MAX_PASSAGE_LENGTH = 1000
# Characters of new phrases that make a facet page new: more than a heading that lists its filters.
_MIN_NEW_PHRASE_LENGTH = 200
# The share of a facet page's passages with numbers that may be new, and be taken for result counts.
_MAX_RESULT_COUNT_SHARE = 0.25
# Digits in a number of a URL that may be a page number. More make it a token.
_MAX_PAGE_NUMBER_DIGITS = 19

_TOKEN = re.compile(r"\d+|[\u2e80-\u9fff]|[^\W\d_\u2e80-\u9fff]+")
_DIGIT = re.compile(r"\d")
_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä]r|a[pvb]r|ma[yig]|ju[nli]|giu|lug|a[uo][gû]|ago|se[pt]|o[ckt]t"
    r"|nov|d[eéi][cz])[^\W\d]{0,7}\.?"
)
_DATE_OR_TIME = re.compile(
    r"\d{1,4}\s?[年月日时分秒]|(?:星期|周)[一二三四五六日天]"
    r"|\b(?:[12]\d{3}[-/.]\d\d?[-/.]\d\d?|[12]\d{3}[-/]\d\d?|\d\d?[-/.]\d\d?[-/.][12]\d{3})(?!\d)t?"
    r"|(?<!\d)\d\d?(?::\d\d)+(?:\.\d+)?|\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds?)\b"
    rf"|\b(?:\d\d?(?:\w\w|\.)? )?{_MONTH}(?: \d\d?(?:\w\w)?)?,? (?:de )?\d{{3,4}}\b"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?\b"
)


class NoveltyEstimate(NamedTuple):
    """The `novelty` of a page, before any recheck."""

    novelty: Novelty
    new_passages: list[str]  # the passages that make it new
    has_new_dates: bool = False  # an unseen passage has a date or time


class NoveltyTracker:
    """One worker's bounded set of hashes of the text that it has seen, by site.

    Text that was evicted, or that another worker saw, looks new. That costs fetches, never pages.
    """

    def __init__(self) -> None:
        self._recent_hashes: set[int] = set()
        self._older_hashes: set[int] = set()

    def filter_unseen(self, site: str, hashes: Iterable[int]) -> set[int]:
        """Record `hashes` for `site`, and return those that were not recorded for it before."""
        if len(self._recent_hashes) > _MAX_HASHES_PER_GENERATION:
            self._older_hashes = self._recent_hashes
            self._recent_hashes = set()
        toggle_salt = hash(site).__xor__
        added = set(map(toggle_salt, hashes)) - self._recent_hashes
        self._recent_hashes |= added
        return set(map(toggle_salt, added - self._older_hashes))

    def is_repeated_body(self, site: str, body: bytes) -> bool:
        """Record `body` for `site`, and return True if it was recorded before."""
        return not self.filter_unseen(site, [xxh3_64_intdigest(body)])

    def has_new_signature(
        self, site: str, url: ParsedUrl, provenance: Provenance, get_signature: Callable[[], bytes]
    ) -> bool:
        """Return True if the page at `url` is clearly new to `site`, and needs no measurement.

        This is the fast path for ordinary pages. `get_signature` returns the page's MinHash
        signature, and is called only if `url` and its `provenance` do not suggest a trap.
        """
        if url.query or provenance.depth > _MAX_SIGNATURE_DEPTH or is_host_entry(url, provenance):
            return False
        unseen_samples = self.filter_unseen(site, get_samples(get_signature()))
        return sum_weights(unseen_samples) >= _MIN_NEW_SIGNATURE_BYTES and not url.is_dated

    def measure_novelty(
        self,
        site: str,
        url: ParsedUrl,
        text: str,
        is_item: Callable[[], bool],
        ignored_text: str = "",
    ) -> NoveltyEstimate:
        """Record the `text` at `url`, and return what it adds to `site`.

        Dates, times and the tokens of `url` and `ignored_text` add nothing. `is_item` is called for
        a URL with several parameters: one new number is a fact on an item, but not on a facet page.
        """
        filter_unseen = partial(self.filter_unseen, site)
        passages = text.replace(". ", "\n").replace("。", "\n").split("\n")
        unseen_hashes = filter_unseen(map(hash, passages))
        is_rearranged = bool(filter_unseen([hash((text,))]))
        if not unseen_hashes:
            return NoveltyEstimate(Novelty.VARIANT if is_rearranged else Novelty.COPY, [])
        ignored_tokens = get_url_tokens(f"{url.url} {url.unquoted_url} {ignored_text}")
        unseen_passages = [p for p in dict.fromkeys(passages) if hash(p) in unseen_hashes]
        max_new_passages = _MAX_NEW_PASSAGES_WITH_QUERY if url.query else _MAX_NEW_PASSAGES
        new_passages: list[str] = []
        new_numeric_count = new_phrase_length = new_word_count = 0
        has_new_dates = False
        for passage in unseen_passages[:_MAX_PASSAGES]:
            if len(passage) > _MAX_PASSAGE_LENGTH:
                return NoveltyEstimate(Novelty.NEW, [passage])
            undated, date_count = _DATE_OR_TIME.subn(" ", passage.lower())
            if date_count:
                has_new_dates = True
            tokens = tuple(
                token for token in _TOKEN.findall(undated) if token not in ignored_tokens
            )
            if not (tokens and filter_unseen([hash(tokens)])):
                continue
            new_passages.append(passage)
            if url.query:
                words = tuple(token for token in tokens if not token.isdigit())
                if len(words) < len(tokens):
                    new_numeric_count += 1
                if words and filter_unseen([hash(("words", words))]):
                    new_phrase_length += len(passage)
                new_word_count += len(filter_unseen(hash(("word", word)) for word in words))
            if len(new_passages) == max_new_passages:
                return NoveltyEstimate(Novelty.NEW, new_passages)
        has_new_prose = new_word_count or new_phrase_length >= _MIN_NEW_PHRASE_LENGTH
        if new_passages and len(url.pairs) > 1 and not has_new_prose:
            # Filters and sort orders give each facet page its own heading and result counts.
            numeric_count = sum(1 for passage in passages if _DIGIT.search(passage))
            may_be_result_counts = new_numeric_count <= _MAX_RESULT_COUNT_SHARE * numeric_count
            if may_be_result_counts and not (new_numeric_count and is_item()):
                new_passages = []
        if new_passages:
            return NoveltyEstimate(Novelty.NEW, new_passages, has_new_dates)
        return NoveltyEstimate(
            Novelty.COPY if has_new_dates else Novelty.VARIANT, [], has_new_dates
        )


def is_list_item(url: ParsedUrl, parent_url: str | None, links: Iterable[str]) -> bool:
    """Return True if `url` adds one parameter to `parent_url`, and its `links` add no filters."""
    is_child = any(url.remove_parameter(name) == parent_url for name in url.parameter_names)
    return is_child and not url.has_facet_links(links)


def remove_dates(text: str) -> str:
    """Return `text` in lower case, with a space for each date, time and duration."""
    return _DATE_OR_TIME.sub(" ", text.lower())


def tokenize_text(text: str) -> list[str]:
    """Return the lower-case words, numbers and CJK characters of `text`."""
    return _TOKEN.findall(text.lower())


def get_url_tokens(url: str) -> set[str]:
    """Return the tokens of `url`, and the neighbors of its numbers, which its page shows too."""
    tokens = set(tokenize_text(url))
    numbers = [
        int(token)
        for token in tokens
        if token.isdecimal() and len(token) <= _MAX_PAGE_NUMBER_DIGITS
    ]
    return tokens.union(str(number + offset) for number in numbers for offset in (-1, 0, 1))
