"""Detect notices: pages that lost their content and gained no text of their own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from weightcrawl.frontier.refresh.notice_phrases import count_notice_phrases
from weightcrawl.frontier.refresh.text_diff import TextDiff

# Shares of a page's content that it has lost. Weaker evidence needs a greater loss.
_MAX_INTACT_LOSS = 0.1
_MIN_SUSPECT_LOSS = 0.5
_MIN_REPLACED_LOSS = 0.7
_MIN_TOTAL_LOSS = 0.95
# Bytes of about three words, which a notice may vary by or keep of a page.
_NEGLIGIBLE_SIZE = 20
# Negligible text is also at most this share of the lost text.
_NEGLIGIBLE_SHARE = 0.2
# Share of the gained text that must be shared, if the rest is a token, a quote or teasers.
_MIN_SHARED_SHARE = 0.25
# Bytes of a notice of two sentences, for which one notice phrase is enough.
_MAX_SHORT_NOTICE_SIZE = 250
# Bytes of a notice of several paragraphs.
_MAX_NOTICE_SIZE = 2000
# Different pages that must gain the same text. Longer text or none is more often legitimate.
_MIN_GROUP_SIZE = 2
_MIN_EMPTY_GROUP_SIZE = 3
_MIN_LONG_GROUP_SIZE = 5
# Clause hashes kept in each set, which bounds memory.
_MAX_CLAUSE_COUNT = 100_000


class NoticeEvidence(StrEnum):
    """Why a page counts as a notice. Each value continues a sentence that starts with its URL."""

    SHARED_TEXT = "now has the same text as other pages"
    NO_TEXT = "has lost its text"
    NOTICE_PHRASE = "now reads like a notice"
    SHELL = "is now an empty JavaScript shell"
    MEDIA_TYPE = "was a document and is now a short HTML page"
    CONTROL_REQUEST = "now has the same text as a nonexistent URL"


def is_content_lost(diff: TextDiff) -> bool:
    """Return True if `diff` loses enough of the page's content to be classified."""
    return diff.lost_share >= _MIN_SUSPECT_LOSS and not diff.has_new_entries


def is_much_shorter(diff: TextDiff) -> bool:
    """Return True if `diff` replaces the content by text of a notice's size, and under half."""
    max_size = min(_MAX_NOTICE_SIZE, diff.lost_size / 2)
    return diff.lost_share >= _MIN_REPLACED_LOSS and 0 < diff.gained_size <= max_size


def matches_control(diff: TextDiff, control: TextDiff) -> bool:
    """Return True if the page gained only text that the `control` response has too."""
    clauses = diff.gained_clauses
    own_size = sum(size for key, size in clauses.items() if key not in control.gained_clauses)
    return _is_negligible(own_size, diff)


class NoticeDetector:
    """Classifies the changed pages of one refresh, across hosts, and remembers their notices."""

    def __init__(self) -> None:
        self._template_clauses: set[int] = set()
        self._notice_clauses: set[int] = set()

    @property
    def has_notices(self) -> bool:
        """Whether `classify_diffs` has found the text of a notice."""
        return bool(self._notice_clauses)

    def observe_edit(self, diff: TextDiff) -> None:
        """Record what a page gained while it kept its content: a banner, or a new template."""
        if diff.lost_share <= _MAX_INTACT_LOSS and diff.kept_size > _NEGLIGIBLE_SIZE:
            _add_bounded(self._template_clauses, diff.gained_clauses)

    def classify_diffs(self, diffs: Sequence[TextDiff]) -> list[NoticeEvidence | None]:
        """Return the evidence for each of `diffs`, which all satisfy `is_content_lost`."""
        gains = [self._get_gained_clauses(diff) for diff in diffs]
        results = [_classify_page(diff, gain) for diff, gain in zip(diffs, gains, strict=True)]
        for shared_clauses, indexes in _group_by_shared_text(diffs, gains).items():
            if _is_notice_group([diffs[index] for index in indexes], bool(shared_clauses)):
                for index in indexes:
                    results[index] = (
                        NoticeEvidence.SHARED_TEXT if shared_clauses else NoticeEvidence.NO_TEXT
                    )
        for gain, evidence in zip(gains, results, strict=True):
            if evidence:
                _add_bounded(self._notice_clauses, gain)
        return results

    def find_probable_notices(self, diffs: Sequence[TextDiff]) -> list[bool]:
        """Return for each of `diffs` whether it gained shared text, and little text of its own.

        Expired offers look the same, so this is evidence only for many pages of one host.
        """
        gains = [self._get_gained_clauses(diff) for diff in diffs]
        lost_keys = defaultdict[int, set[int]](set)  # copies of a page count once
        for diff, gain in zip(diffs, gains, strict=True):
            for key in gain:
                lost_keys[key].add(diff.lost_key)
        results = []
        for diff, gain in zip(diffs, gains, strict=True):
            size = sum(gain.values())
            own_size = sum(size for key, size in gain.items() if len(lost_keys[key]) == 1)
            results.append(
                diff.lost_share >= _MIN_REPLACED_LOSS
                and size - own_size > max(_NEGLIGIBLE_SIZE, size * _MIN_SHARED_SHARE)
                and own_size <= diff.lost_size * _NEGLIGIBLE_SHARE
            )
        return results

    def matches_known_notice(self, diff: TextDiff) -> bool:
        """Return True if the page gained a notice that `classify_diffs` found, and little else."""
        gain = self._get_gained_clauses(diff)
        notice_size = sum(size for key, size in gain.items() if key in self._notice_clauses)
        own_size = sum(gain.values()) - notice_size
        return own_size < notice_size and own_size <= _NEGLIGIBLE_SIZE

    def _get_gained_clauses(self, diff: TextDiff) -> dict[int, int]:
        clauses = diff.gained_clauses
        return {key: size for key, size in clauses.items() if key not in self._template_clauses}


def _classify_page(diff: TextDiff, gain: dict[int, int]) -> NoticeEvidence | None:
    """Return the evidence that needs no other page."""
    gained_size = sum(gain.values())
    if gained_size > _MAX_NOTICE_SIZE:
        return None
    if diff.became_html and diff.lost_share >= _MIN_REPLACED_LOSS:
        return NoticeEvidence.MEDIA_TYPE
    # Link text and template are still measured here, so a list of links is not empty.
    if diff.lost_share >= _MIN_REPLACED_LOSS and _is_negligible(diff.kept_size, diff):
        if diff.became_shell and _is_negligible(gained_size, diff):
            return NoticeEvidence.SHELL
        if not gain:
            return NoticeEvidence.NO_TEXT
    is_notice = gain and _reads_like_notice(diff.gained_text, gained_size)
    if is_notice and not _was_notice(diff):
        return NoticeEvidence.NOTICE_PHRASE
    return None


def _reads_like_notice(text: str, size: int) -> bool:
    return count_notice_phrases(text) >= (1 if size <= _MAX_SHORT_NOTICE_SIZE else 2)


def _was_notice(diff: TextDiff) -> bool:
    return diff.lost_size <= _MAX_SHORT_NOTICE_SIZE and count_notice_phrases(diff.lost_excerpt) > 1


def _group_by_shared_text(
    diffs: Sequence[TextDiff], gains: Sequence[dict[int, int]]
) -> dict[frozenset[int], list[int]]:
    """Group the indexes of pages that gained no text of their own by the clauses they gained."""
    seen, repeated = set[int](), set[int]()
    for gain in gains:
        repeated.update(seen.intersection(gain))
        seen.update(gain)
    groups = defaultdict[frozenset[int], list[int]](list)
    for index, (diff, gain) in enumerate(zip(diffs, gains, strict=True)):
        own_size = sum(size for key, size in gain.items() if key not in repeated)
        shared_clauses = frozenset(repeated.intersection(gain))
        min_loss = _MIN_REPLACED_LOSS if gain else _MIN_TOTAL_LOSS
        has_own_text = 2 * own_size > sum(gain.values()) or not _is_negligible(own_size, diff)
        if diff.lost_share >= min_loss and not has_own_text:
            groups[shared_clauses].append(index)
    return groups


def _is_notice_group(diffs: Sequence[TextDiff], has_text: bool) -> bool:
    """Return True if enough different pages are in `diffs`. Copies of a page change together."""
    if not has_text:
        min_count = _MIN_EMPTY_GROUP_SIZE
    elif diffs[0].gained_size > _MAX_NOTICE_SIZE:
        min_count = _MIN_LONG_GROUP_SIZE
    else:
        min_count = _MIN_GROUP_SIZE
    if len({diff.lost_key for diff in diffs}) >= min_count:
        return True
    # Pages that differed only by numbers are still distinct if they gained different numbers.
    return (
        len({diff.lost_numbers_key for diff in diffs}) >= min_count
        and len({diff.gained_numbers_key for diff in diffs}) == 1
        and diffs[0].gained_size <= _MAX_NOTICE_SIZE
    )


def _is_negligible(size: float, diff: TextDiff) -> bool:
    return size <= min(_NEGLIGIBLE_SIZE, diff.lost_size * _NEGLIGIBLE_SHARE)


def _add_bounded(clauses: set[int], new_clauses: Iterable[int]) -> None:
    if len(clauses) < _MAX_CLAUSE_COUNT:
        clauses.update(new_clauses)
