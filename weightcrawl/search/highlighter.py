"""Locate a query's terms in a text, and select the snippet that covers them best."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from weightcrawl.search.analysis import (
    PLUS_PLUS_NAME_PATTERN,
    SHARP_NAME_PATTERN,
    UNSPACED_RANGES,
    fold_character,
    get_stem_prefix,
    is_fold_invariant,
    is_unspaced,
    stem_word,
)

Span = tuple[int, int]  # start and end offsets, in code points

_SNIPPET_LENGTH = 200  # characters; about two lines of a result
_CONTEXT_LENGTH = 40  # characters of a snippet reserved for the text around its matches
_MAX_OVERRUN = 20  # characters by which a snippet may grow to end at a word boundary
_MAX_WINDOW_MATCHES = 30  # matches scored for each window; keeps window selection linear

_LETTER = rf"[^\W_{UNSPACED_RANGES}]"
_WORD = re.compile(
    rf"(?<!{_LETTER})"
    rf"(?:{PLUS_PLUS_NAME_PATTERN}|{SHARP_NAME_PATTERN}|(?:{_LETTER}|[\u0300-\u036f])+)"
)


class Snippet(NamedTuple):
    """An excerpt, and the spans of the query's terms in it."""

    text: str
    highlights: list[Span]


class _TermMatch(NamedTuple):
    start: int
    end: int
    stem: str


def build_snippet(section_text: str, stem_weights: Mapping[str, float]) -> Snippet:
    """Return the window of `section_text` whose distinct stems have most `stem_weights` in sum."""
    text = " ".join(section_text.split())
    matches = _find_matches(text, stem_weights)
    # Over 2 UTF-8 bytes per character indicates CJK text, whose glyphs are twice as wide.
    is_full_width = len(text.encode()) > 2 * len(text)
    length = _SNIPPET_LENGTH // 2 if is_full_width else _SNIPPET_LENGTH

    def score_window(index: int) -> float:
        window_end = matches[index].start + length - _CONTEXT_LENGTH
        window = matches[index : index + _MAX_WINDOW_MATCHES]
        stems = {match.stem for match in window if match.end <= window_end}
        return sum(stem_weights[stem] for stem in stems)

    match_start = matches[max(range(len(matches)), key=score_window)].start if matches else 0
    if match_start <= _CONTEXT_LENGTH or len(text) <= length:
        start = 0
    else:
        start = _find_word_boundary(text, match_start - _CONTEXT_LENGTH // 2, match_start)
    end = _find_word_boundary(text, start + length, start + length + _MAX_OVERRUN)
    prefix = "…" if start > 0 else ""
    suffix = "…" if end < len(text) else ""
    visible_matches = (match for match in matches if start <= match.start and match.end <= end)
    highlights = _merge_spans(visible_matches, len(prefix) - start)
    return Snippet(prefix + text[start:end].rstrip() + suffix, highlights)


def find_highlights(text: str, stems: Collection[str]) -> list[Span]:
    """Return the spans of all words in `text` that have one of `stems`."""
    return _merge_spans(_find_matches(text, stems), 0)


def _find_word_boundary(text: str, start: int, end: int) -> int:
    """Return the offset after the first space in `text[start:end]`, or `start` if it has none."""
    space_offset = text.find(" ", start, end)
    return space_offset + 1 if space_offset >= 0 else start


def _merge_spans(matches: Iterable[_TermMatch], shift: int) -> list[Span]:
    """Return the spans of the sorted `matches` plus `shift`, with adjacent ones merged."""
    spans: list[Span] = []
    for match in matches:
        start = match.start + shift
        if spans and spans[-1][1] >= start:
            start = spans.pop()[0]
        spans.append((start, match.end + shift))
    return spans


def _find_matches(text: str, stems: Collection[str]) -> list[_TermMatch]:
    """Return the occurrences of `stems` in `text`, sorted by offset.

    Stemming every word would cost more than the search, so only words with a stem's prefix are.
    """
    folded, source_offsets = _fold_with_offsets(text)
    matches: list[_TermMatch] = []
    unigram_matches: list[_TermMatch] = []
    for stem in stems:
        is_ngram = is_unspaced(stem)
        prefix = stem if is_ngram else get_stem_prefix(stem)
        offset = -1
        while (offset := folded.find(prefix, offset + 1)) >= 0:
            start = source_offsets[offset]
            if is_ngram:
                match = _TermMatch(start, source_offsets[offset + len(stem) - 1] + 1, stem)
                (matches if len(stem) == 2 else unigram_matches).append(match)
            elif (word := _WORD.match(text, start)) and stem_word(word[0]) == stem:
                matches.append(_TermMatch(*word.span(), stem))
    # A unigram that is part of a query bigram is highlighted only if nothing else matches.
    bigram_characters = "".join(stem for stem in stems if len(stem) == 2)
    matches += [match for match in unigram_matches if match.stem not in bigram_characters]
    return sorted(matches or unigram_matches)


def _fold_with_offsets(text: str) -> tuple[str, Sequence[int]]:
    """Return `text` folded, and for each folded character its offset in `text`."""
    if is_fold_invariant(text):
        return text.lower(), range(len(text))
    parts = list(map(fold_character, text))
    if all(parts) and len(folded := "".join(parts)) == len(text):
        return folded, range(len(text))
    return "".join(parts), [offset for offset, part in enumerate(parts) for _ in part]
