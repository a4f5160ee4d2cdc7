"""The features of a block that the linear model scores: its measurements and its position.

Every feature is categorical, so amounts are binned, mostly by `int.bit_length`. The feature names,
their values and their binning are the keys of points.json: after a change to any of them, retrain
with benchmarks/train_content.py.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from turbohtml import Node

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.content.blocks import RawBlock, TextBlock
from weightcrawl.extract.content.keywords import find_cue, get_element_names
from weightcrawl.extract.content.landmarks import MAIN_SELECTOR, PageLandmarks
from weightcrawl.extract.content.lead_paragraphs import find_lead_paragraphs
from weightcrawl.extract.content.page_type import ARTICLE

Features = dict[str, int | str]

# The zones of a page, in document order.
ABOVE = "above"
LEAD = "lead"  # from the headline to the core
CORE = "core"
BELOW = "below"
ZONES = (ABOVE, LEAD, CORE, BELOW)

# The value of the "repeat" feature for a long block that has occurred before.
LONG_REPEAT = 3
# Characters above which a repeated block is of medium length, and long.
_MEDIUM_REPEAT_LENGTH = 30
_LONG_REPEAT_LENGTH = 150
# Characters of a block that are searched for, and of the preceding text that is searched.
_REPEAT_PREFIX_LENGTH = 300
_REPEAT_WINDOW_LENGTH = 20_000
# Bytes from which a block is not searched for `_INDICATIVE_TAGS`, to save time.
_LARGE_BLOCK_SIZE = 3000
# Characters after the lead paragraphs that are too few to classify separately.
_NEGLIGIBLE_LENGTH = 200
# The topic is the longest words at the start of the title, looked up at the start of a block.
_TOPIC_WORD_COUNT = 4
_TOPIC_TITLE_LENGTH = 80
_TOPIC_TEXT_LENGTH = 1000
# The characters of the description that are looked up in the page; short ones match by accident.
_SUMMARY_OFFSET = 5
_SUMMARY_LENGTH = 40
_MIN_SUMMARY_LENGTH = 21

_TOPIC_WORD = re.compile(r"[\u3400-\u9fff]{2}|[^\W\d\u3400-\u9fff]{4,}")
_INDICATIVE_TAGS = "pre,th,input,time,img,button"
_FINAL_PUNCTUATION_CODES = dict.fromkeys(".。!！?？।", 1) | dict.fromkeys(":：", 2)


class BlockPosition(NamedTuple):
    """The position of a block relative to the core."""

    zone: str
    depth: int  # levels below the core path
    gap: int  # log2 of the weight of the blocks between this one and the core
    level: int  # log2 of the text score that its ancestor on the core path has outside the core


CORE_POSITION = BlockPosition(CORE, -1, 0, 0)


class BlockSample(NamedTuple):
    """A block with the model's input for it."""

    block: TextBlock
    position: BlockPosition
    features: Features
    name_words: frozenset[str]  # `ElementNames.words`


class _SiblingGroup:
    """The children of one block, and the feature values that they share."""

    def __init__(
        self, parent: TextBlock, children: list[RawBlock], path_index: int | None = None
    ) -> None:
        self.parent = parent
        self.children = children
        self.path_index = path_index  # of the child that is on the core path
        self.keys = [(element.tag, element.attr("class")) for element, _, _ in children]
        self.key_counts = Counter(self.keys)
        size = parent.size + 1
        # 4 bins of link density, crossed with 5 bins of prose density.
        self.parent_kind = 5 * (4 * parent.link_size // size) + int(5 * parent.text_score / size)
        self.in_main = bool(parent.element.closest(MAIN_SELECTOR))
        self.in_article = bool(parent.element.closest("article"))

    def encode_path_similarity(self, index: int) -> int:
        """Return 0 if child `index` differs from the child on the core path in tag or class.

        Otherwise return 2 if they have a class, and 1 if not.
        """
        key = self.keys[index]
        if self.path_index is None or self.keys[self.path_index] != key:
            return 0
        return 2 if key[1] else 1


class FeatureExtractor:
    """Builds the `BlockSample` of each block of the page `landmarks`."""

    def __init__(self, landmarks: PageLandmarks) -> None:
        self.landmarks = landmarks
        core, main = landmarks.core, landmarks.main
        self.main_path = {main, *main.ancestors} if main else set[Node]()
        self.page_weight = landmarks.get_weight(landmarks.page) + 1
        self.core_size_bin = min(int(landmarks.get_weight(core)).bit_length(), 15)
        self.core_prose_bin = int(5 * core.text_score / (core.size + 1))
        self.core_line_bin = min((core.size // core.line_count).bit_length(), 9)
        self.core_in_article = bool(core.element.closest("article"))
        self.lead = find_lead_paragraphs(landmarks) if landmarks.genre == ARTICLE else None
        title_words = _TOPIC_WORD.findall(landmarks.title[:_TOPIC_TITLE_LENGTH])
        self.topic_words = sorted(title_words, key=len)[-_TOPIC_WORD_COUNT:]
        # A page's description is often its first sentence.
        summary = landmarks.description[_SUMMARY_OFFSET : _SUMMARY_OFFSET + _SUMMARY_LENGTH]
        has_summary = len(summary) >= _MIN_SUMMARY_LENGTH
        self.summary_start = landmarks.page.text.find(summary) if has_summary else -1

    def follows_lead(self, block: TextBlock) -> bool:
        """Return whether `block` starts after the lead paragraphs."""
        return self.lead is not None and block.start >= self.lead.end

    def spans_lead_end(self, block: TextBlock) -> bool:
        """Return whether `block` contains the end of the lead paragraphs, and text after it."""
        end = block.start + len(block.text)
        return self.lead is not None and block.start < self.lead.end < end - _NEGLIGIBLE_LENGTH

    def occurs_before(self, text: str, block: TextBlock) -> bool:
        """Return whether `text` is in the `_REPEAT_WINDOW_LENGTH` characters before `block`."""
        window_start = max(0, block.start - _REPEAT_WINDOW_LENGTH)
        return self.landmarks.page.text.rfind(text, window_start, block.start) >= 0

    def iter_outer_samples(self, should_skip: Callable[[TextBlock], bool]) -> Iterator[BlockSample]:
        """Yield the siblings of the core path from the core outwards, unless `should_skip`."""
        landmarks = self.landmarks
        gap_weights = {ABOVE: 0.0, BELOW: 0.0}
        for level in reversed(range(len(landmarks.core_path) - 1)):
            parent, children = landmarks.core_path[level], landmarks.core_path_children[level]
            if len(children) == 1:
                continue
            path_element = landmarks.core_path[level + 1].element
            path_index = [element for element, _, _ in children].index(path_element)
            siblings = None
            level_bin = int(max(0, parent.text_score - landmarks.core.text_score)).bit_length()
            for side, indexes in (
                (ABOVE, reversed(range(path_index))),
                (BELOW, range(path_index + 1, len(children))),
            ):
                for index in indexes:
                    block = landmarks.measure_child(parent, children, index)
                    if not should_skip(block):
                        siblings = siblings or _SiblingGroup(parent, children, path_index)
                        zone = BELOW if side == BELOW else self._get_upper_zone(children[index])
                        gap_bin = int(gap_weights[side]).bit_length()
                        position = BlockPosition(zone, 0, gap_bin, level_bin)
                        yield self._build_sample(siblings, index, position)
                    gap_weights[side] += landmarks.get_weight(block)

    def iter_child_samples(
        self,
        parent: TextBlock,
        parent_position: BlockPosition,
        children: list[RawBlock],
        indexes: Iterable[int],
    ) -> Iterator[BlockSample]:
        """Yield the `children` at `indexes` of `parent`, which is at `parent_position`."""
        siblings = _SiblingGroup(parent, children)
        parent_zone, depth, gap, level = parent_position
        if len(children) > 1:  # a wrapper around one child adds no depth
            depth += 1
        for index in indexes:
            zone = self._get_upper_zone(children[index]) if parent_zone == LEAD else parent_zone
            yield self._build_sample(siblings, index, BlockPosition(zone, depth, gap, level))

    def _get_upper_zone(self, raw_block: RawBlock) -> str:
        """Return the zone of `raw_block`, which precedes the core."""
        _, text, start = raw_block
        return LEAD if 0 <= self.landmarks.headline_start < start + len(text) else ABOVE

    def _build_sample(
        self, siblings: _SiblingGroup, index: int, position: BlockPosition
    ) -> BlockSample:
        """Measure the child `index` of `siblings`, and compute its features.

        The literals are bin counts. `10 * a + b` crosses two features into one value, and
        `2 * a + flag` adds a flag to one.
        """
        landmarks, parent = self.landmarks, siblings.parent
        core = landmarks.core
        block = landmarks.measure_child(parent, siblings.children, index)
        element = block.element
        size = block.size + 1
        text = block.text.strip()
        weight = landmarks.get_weight(block)
        key = siblings.keys[index]
        cue, first_word = find_cue(text)
        link_bin = (7 * block.link_size + size - 2) // size if block.link_size else 0
        prose_bin = int(5 * block.text_score / size)
        line_bin = min((size // block.line_count).bit_length(), 9)
        size_bin = min(size.bit_length(), 13)
        if position.zone == CORE:  # the distances to the start and the end of the core
            core_length = len(core.text) + 1
            offset = block.start - core.start
            distance_bin = (64 * offset // core_length).bit_length()
            gap_bin = (64 * (core_length - offset - len(block.text)) // core_length).bit_length()
        else:
            path_index = siblings.path_index
            distance_bin = 0 if path_index is None else min(abs(index - path_index), 5)
            gap_bin = position.gap
        descendant = element.select_one(_INDICATIVE_TAGS) if size < _LARGE_BLOCK_SIZE else None
        lead_overlap = _encode_overlap(block, *self.lead) if self.lead else 0
        topic_count = sum(map(text[:_TOPIC_TEXT_LENGTH].__contains__, self.topic_words))
        link_spacing = size // block.link_count if block.link_count else 0
        summary_end = self.summary_start + _SUMMARY_LENGTH
        features: Features = {
            "story_links": 10 * lead_overlap + link_bin,
            "story_line": 10 * lead_overlap + line_bin,
            "summary": _encode_overlap(block, self.summary_start, summary_end),
            "topic": 10 * (size_bin // 3) + topic_count,
            "link_spacing": min(link_spacing.bit_length(), 11),
            "is_unspoken": int(element.attr("aria-hidden") == "true"),
            "tag": block.tag,
            "parent_tag": parent.tag,
            "size": size_bin,
            "links": link_bin,
            "prose": prose_bin,
            "line": line_bin,
            "lines": min(block.line_count.bit_length(), 7),
            "link_count": min(block.link_count.bit_length(), 6),
            "of_page": min(int(256 * weight / self.page_weight).bit_length(), 8),
            "of_core": min((64 * size // (core.size + 1)).bit_length(), 8),
            "of_parent": 5 * size // (parent.size + 2),
            # The share of the text score that is not in elements named as boilerplate.
            "furniture": int(4 * weight / (block.text_score + 0.01)),
            "gap": gap_bin,
            "far": distance_bin,
            "level": position.level,
            "depth": min(position.depth, 4),
            "main": self._encode_main_relation(block, siblings),
            "article": (2 if self.core_in_article else 0) + (1 if siblings.in_article else 0),
            "spine_twin": siblings.encode_path_similarity(index),
            "twins": 2 * min(siblings.key_counts[key].bit_length(), 5) + (1 if key[1] else 0),
            "order": (1 if index == 0 else 0) + (2 if index == len(siblings.children) - 1 else 0),
            "opening": _encode_first_heading(block, text),
            "headline": self._encode_headline_relation(block),
            "ending": _FINAL_PUNCTUATION_CODES.get(text[-1:], 0),
            "cue": cue,
            "word": first_word,
            "previous": _encode_previous_sibling(siblings.children[index - 1]) if index else "",
            "holds": descendant.tag if descendant else "",
            "parent_kind": siblings.parent_kind,
            "core_size": self.core_size_bin,
            "core_kind_links": 10 * self.core_prose_bin + link_bin,
            "core_line_prose": 10 * self.core_line_bin + prose_bin,
            "core_line_line": 10 * self.core_line_bin + line_bin,
            "size_links": 10 * (size_bin // 2) + link_bin,
            "size_prose": 10 * (size_bin // 2) + prose_bin,
            "repeat": self._encode_repetition(block, text),
        }
        return BlockSample(block, position, features, get_element_names(element).words)

    def _encode_repetition(self, block: TextBlock, text: str) -> int:
        """Return 0 if `text` has not occurred before `block`; otherwise 1 to 3, by its length.

        Responsive pages contain some blocks twice, for wide and for narrow screens.
        """
        if not self.occurs_before(text[:_REPEAT_PREFIX_LENGTH], block):
            return 0
        if len(text) > _LONG_REPEAT_LENGTH:
            return LONG_REPEAT
        return 2 if len(text) > _MEDIUM_REPEAT_LENGTH else 1

    def _encode_main_relation(self, block: TextBlock, siblings: _SiblingGroup) -> int:
        """Return 0 with no `<main>`; 1 if `block` is inside, 2 beside, 3 at or around it."""
        if not self.main_path:
            return 0
        if siblings.in_main:
            return 1
        return 3 if block.element in self.main_path else 2

    def _encode_headline_relation(self, block: TextBlock) -> int:
        """Return 0 with no headline; 1 if `block` has it, 2 precedes it, 3 to 8 follows it."""
        if self.landmarks.headline_start < 0:
            return 0
        if block.element in self.landmarks.headline_path:
            return 1
        distance = block.start - self.landmarks.headline_start
        return 2 if distance < 0 else 3 + min((distance // 128).bit_length(), 5)


def _encode_overlap(block: TextBlock, start: int, end: int) -> int:
    """Return 1 if `block` is before, 2 after, 3 within or 4 partly outside `start:end`.

    Return 0 if `start` is negative, which means that the page has no such range.
    """
    block_end = block.start + len(block.text)
    if start < 0:
        return 0
    if block.start >= end:
        return 2
    if block_end <= start:
        return 1
    return 4 if block.start < start or block_end > end else 3


def _encode_previous_sibling(sibling: RawBlock) -> str:
    element, text, _ = sibling
    return f"heading {find_cue(text)[0]}" if element.tag in HEADINGS else "block"


def _encode_first_heading(block: TextBlock, text: str) -> str:
    """Return the tag of the heading that starts `block`, "later" if text precedes it, or ""."""
    heading = block.element if block.tag in HEADINGS else block.element.select_one("h1,h2,h3,h4,h5")
    if heading is None:
        return ""
    return heading.tag if text.startswith(heading.text.strip()) else "later"
