"""A page's text with the ranges of its tags, and the assignment of that text to buckets."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from weightcrawl.extract.buckets import CONTENT, META, TITLE, BucketTable

Span = tuple[int, int, str]  # start, end and label: a tag name, or a prefixed bucket name
Run = tuple[int, int, str]  # start, end and bucket

# Chinese, Japanese and Thai show no word boundaries, so there a tag's edge is taken as one.
_LETTER = (
    r"(?:[^\W\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]|[\xad\u0300-\u036f])"
)
_WORD = re.compile(f"{_LETTER}*")
_INSIDE_WORD = re.compile(f"(?<={_LETTER}){_LETTER}")

_MAX_CACHE_ENTRIES = 1000  # bounds memory, as pages can have any number of distinct tag names


@dataclass(slots=True)
class TextSpans:
    """The raw text `source` of a page, with the labelled `spans` that determine its buckets."""

    source: str
    spans: list[Span]  # left to right, and inner before outer
    # (bucket, text) pairs that are indexed but not displayed.
    alternative_texts: list[tuple[str, str]] = field(default_factory=list)
    meta_text: str = ""  # the values of all meta tags
    bucket_texts: dict[str, str] | None = None  # the cached result of `assign_buckets`

    @classmethod
    def from_plain_text(cls, text: str, table: BucketTable) -> TextSpans:
        """Return spans that assign all of `text` to the default bucket of `table`."""
        return cls(text, [(0, len(text), "body")] if table.rule == "tag" else [])

    def build_buckets(
        self, table: BucketTable, title: str, meta_texts: tuple[str, str]
    ) -> dict[str, str]:
        """Return the text of each bucket in `table`, including the page's `title`.

        `meta_texts` is the page's description and keywords.
        """
        texts = dict(self.assign_buckets(table))
        meta = meta_texts if table.rule == "ancestors" else (self.meta_text,)
        for tag, leading_texts in ((META, meta), (TITLE, (title,))):
            name = table.buckets_by_tag[tag]
            texts[name] = _join_runs(name, [*leading_texts, texts[name]])
        if table.rule == "tag":
            return {name: text for name, text in texts.items() if text or name in (TITLE, META)}
        return texts

    def assign_buckets(self, table: BucketTable) -> dict[str, str]:
        """Return the body text of each bucket in `table`, and cache the result.

        This is the costly part of `build_buckets`, so a parser process calls it in advance. It
        clears `source` and the spans.
        """
        if self.bucket_texts is None:
            self.bucket_texts = {
                name: _join_runs(name, runs) for name, runs in self._split_by_bucket(table).items()
            }
            self.source, self.spans, self.alternative_texts = "", [], []
        return self.bucket_texts

    def _split_by_bucket(self, table: BucketTable) -> dict[str, list[str]]:
        """Split `source` by bucket. A word that spans buckets goes to the highest-weight one."""
        pieces = defaultdict[str, list[str]](list, {bucket.name: [] for bucket in table.buckets})
        source = self.source
        start, previous_bucket = 0, CONTENT
        for boundary, end, bucket in self._flatten_spans(table):
            if bucket == previous_bucket:
                continue
            # The comparisons skip the regex for whitespace and most ASCII punctuation.
            if (
                source[boundary - 1] > "/"
                and source[boundary] > "/"
                and _INSIDE_WORD.match(source, boundary)
            ):
                if table.get_weight(bucket) > table.get_weight(previous_bucket):
                    boundary -= _get_leading_word_length(source[start:boundary][::-1])
                elif (boundary := boundary + _get_leading_word_length(source[boundary:end])) == end:
                    continue
            pieces[previous_bucket].append(source[start:boundary].strip(" "))
            start, previous_bucket = boundary, bucket
        pieces[previous_bucket].append(source[start:].strip(" "))
        for bucket, text in self.alternative_texts:
            pieces[bucket].append(f"\n{text}")
        return pieces

    def _flatten_spans(self, table: BucketTable) -> list[Run]:
        """Flatten the nested spans into consecutive runs of one bucket each.

        In reverse order each span precedes those nested in it, so one pass suffices.
        """
        runs: list[Run] = []
        stack: list[tuple[int, _BucketTransitions]] = []
        # The unassigned range of the innermost open span.
        open_start, open_end = -1, len(self.source)
        current = _get_transitions(table, CONTENT)
        # The empty span is a sentinel, which closes all open spans.
        for start, end, label in reversed([(0, 0, ""), *self.spans]):
            while end <= open_start:
                if open_start < open_end:
                    runs.append((open_start, open_end, current.bucket))
                open_end = open_start
                open_start, current = stack.pop()
            inner = current[label] if label else None
            if inner is not current:
                if end < open_end:
                    runs.append((end, open_end, current.bucket))
                if inner is not None:
                    stack.append((open_start, current))
                    open_start, open_end, current = start, end, inner
        runs.reverse()
        return runs


def _join_runs(bucket: str, runs: list[str]) -> str:
    """Join `runs` with spaces for the content `bucket`, and as lines for the others."""
    return normalize_lines((" " if bucket == CONTENT else "\n").join(filter(None, runs)))


def _get_leading_word_length(text: str) -> int:
    return len(_WORD.match(text)[0])  # type: ignore[index]


def collapse_whitespace(text: str) -> str:
    """Return `text` stripped, with each run of whitespace replaced by one space."""
    return " ".join(text.split())


def encode_without_whitespace(text: str) -> bytes:
    """Return `text` as UTF-8 without ASCII whitespace."""
    return text.encode(errors="replace").translate(None, b" \t\n\r\f")


def get_text_size(text: str) -> int:
    """Return the size of `text` in UTF-8 bytes, without whitespace.

    A Chinese character thus counts as three letters, which approximates its information content.
    """
    return len(encode_without_whitespace(text))


def normalize_lines(text: str) -> str:
    """Return `text` with stripped lines, and without empty lines or soft hyphens.

    No-break and ideographic spaces, which the layout preserves, are collapsed too.
    """
    lines = (text.replace("\xad", "") if "\xad" in text else text).split("\n")
    stripped_lines = filter(None, map(str.strip, lines))
    if "\xa0" in text or "\u3000" in text:
        return "\n".join(
            [
                collapse_whitespace(line) if "\xa0" in line or "\u3000" in line else line
                for line in stripped_lines
            ]
        )
    return "\n".join(stripped_lines)


class _BucketTransitions(dict[str, "_BucketTransitions"]):
    """A cache that maps a span's label to the bucket it selects when nested in `bucket`."""

    def __init__(self, table: BucketTable, bucket: str) -> None:
        self.table, self.bucket = table, bucket

    def __missing__(self, label: str) -> _BucketTransitions:
        bucket = self.table.get_nested_bucket(self.bucket, label)
        inner = self if bucket == self.bucket else _get_transitions(self.table, bucket)
        if len(self) < _MAX_CACHE_ENTRIES:
            self[label] = inner
        return inner


_get_transitions = lru_cache(maxsize=_MAX_CACHE_ENTRIES)(_BucketTransitions)
