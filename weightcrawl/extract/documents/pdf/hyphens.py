"""Dehyphenation of words that a line break splits, with the document as the dictionary."""

import re
from collections import Counter

from weightcrawl.extract.documents.pdf.lines import BREAKING_HYPHEN

_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]+){BREAKING_HYPHEN}([\w-]+)")
_WORD = re.compile(r"\w+(?:-\w+)*")

_MIN_WORD_LENGTH = 3  # characters; a shorter fragment is no evidence of a compound
# Undecided hyphens are kept if the count of kept ones exceeds both of these. Set empirically.
_KEPT_PER_DROPPED = 2
_KEPT_PER_UNDECIDED = 0.25


def dehyphenate_texts(texts: list[str]) -> list[str]:
    """Return `texts` with each `BREAKING_HYPHEN` removed, or replaced by "-" in a compound."""
    full_text = " ".join(texts)
    if BREAKING_HYPHEN not in full_text:
        return texts
    word_counts = Counter(_WORD.findall(_BROKEN_WORD.sub(" ", full_text).lower()))
    decisions = {
        (start, end): _is_hyphenated_compound(start, end, word_counts)
        for start, end in _BROKEN_WORD.findall(full_text)
    }
    # Word processors and browsers mostly break a line only at a hyphen that was there already.
    counts = Counter(decisions.values())
    keeps_by_default = counts[True] > max(
        1, _KEPT_PER_DROPPED * counts[False], _KEPT_PER_UNDECIDED * counts[None]
    )

    def join_fragments(match: re.Match[str]) -> str:
        decision = decisions[match[1], match[2]]
        keeps_hyphen = keeps_by_default if decision is None else decision
        return f"{match[1]}-{match[2]}" if keeps_hyphen else match[1] + match[2]

    return [_BROKEN_WORD.sub(join_fragments, text).replace(BREAKING_HYPHEN, "-") for text in texts]


def _is_hyphenated_compound(start: str, end: str, word_counts: Counter[str]) -> bool | None:
    """Return whether `start`-`end` is a hyphenated compound, or None without evidence."""
    if (
        count_difference := word_counts[f"{start}-{end}".lower()]
        - word_counts[(start + end).lower()]
    ):
        return count_difference > 0
    are_words = all(
        len(fragment) >= _MIN_WORD_LENGTH and word_counts[fragment.lower()]
        for fragment in (start, end)
    )
    is_compound = "-" in start + end or start[-1].isdigit() or end[0].isdigit() or end.istitle()
    return True if are_words or is_compound else None
