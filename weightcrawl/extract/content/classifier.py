"""Top-down classification of a page's blocks, which descends only where the result is uncertain."""

from math import exp

from turbohtml import Element, Node

from weightcrawl.extract.buckets import HEADINGS
from weightcrawl.extract.content.blocks import PARAGRAPH_TAGS, RawBlock, TextBlock
from weightcrawl.extract.content.features import (
    CORE,
    CORE_POSITION,
    BlockPosition,
    BlockSample,
    FeatureExtractor,
)
from weightcrawl.extract.content.keywords import find_cue
from weightcrawl.extract.content.landmarks import MAIN_SELECTOR, PageLandmarks
from weightcrawl.extract.content.linear_model import POINTS_PER_LOGIT, LinearModel
from weightcrawl.extract.content.page_type import ARTICLE, FORUM
from weightcrawl.extract.content.rules import is_obvious_boilerplate, must_drop, must_keep
from weightcrawl.extract.marks import MARK, mark_as_excluded

# Joint probability that a block and its ancestors are main content. It is below 0.5, so that an
# uncertain block is kept.
_MIN_PROBABILITY = 0.4
# Bound on the argument of `exp`, which would overflow.
_MAX_EXPONENT = 50
# Points from which only the children with suspect names or cues are classified, to save time.
_CONFIDENT_POINTS = 300
# The same, for a block without images or controls.
_CONFIDENT_PLAIN_POINTS = 100
# Children at each end of a text that may be credits or notices.
_EDGE_CHILD_COUNT = 3
# Characters in such a notice.
_MAX_NOTICE_LENGTH = 400
# Bytes up to which a block is too small to split.
_MAX_UNSPLIT_SIZE = 20
# Bound on the recursion.
_MAX_DEPTH = 40
# Items beyond which a list is assumed to be uniform, and is not classified item by item.
_MAX_LIST_LENGTH = 30
_LIST_TAGS = ("ul", "ol", "tbody")


def mark_boilerplate(landmarks: PageLandmarks, model: LinearModel) -> float:
    """Mark the blocks of the page `landmarks` that `model` or a rule rejects as excluded.

    Return the approximate share of the remaining text that is link text.
    """
    dropped = _BlockClassifier(landmarks, model).find_boilerplate()
    mark_as_excluded(dropped)
    mark_as_excluded(_find_decorative_images(landmarks))
    return landmarks.get_link_density(dropped)


def is_divisible(block: TextBlock) -> bool:
    """Return whether the children of `block` may be classified separately."""
    return block.tag not in PARAGRAPH_TAGS and block.size > _MAX_UNSPLIT_SIZE


class _BlockClassifier:
    """The state of the classification of one page."""

    def __init__(self, landmarks: PageLandmarks, model: LinearModel) -> None:
        self.landmarks = landmarks
        self.model = model
        self.extractor = FeatureExtractor(landmarks)
        self.dropped: set[Element] = set()
        self.depth = 0
        # Elements with suspect names and their ancestors, which are classified in any case.
        self.suspect_paths: set[Node] = set()
        for element, names in landmarks.suspects:
            if names.boilerplate_roles or "@contents" in names.words or not landmarks.is_document:
                self.suspect_paths.update((element, *element.ancestors))

    def find_boilerplate(self) -> set[Element]:
        """Classify the core's children, then the blocks outside it; return those to drop."""
        landmarks, core = self.landmarks, self.landmarks.core
        is_confident = landmarks.is_document and not self.extractor.spans_lead_end(core)
        children = landmarks.core_path_children[-1]
        self._classify_children(core, CORE_POSITION, children, 1.0, is_confident=is_confident)
        for sample in self.extractor.iter_outer_samples(self._drop_if_obvious):
            self._classify_block(sample, 1.0)
        return self.dropped

    def _drop_if_obvious(self, block: TextBlock) -> bool:
        if is_obvious := is_obvious_boilerplate(block, self.landmarks):
            self.dropped.add(block.element)
        return is_obvious

    def _classify_block(self, sample: BlockSample, parent_probability: float) -> None:
        """Drop the block of `sample`, or keep it and classify its children."""
        block = sample.block
        if must_drop(sample, self.extractor):
            self.dropped.add(block.element)
            return
        points = self.model.score_block(sample, self.landmarks.genre)
        probability = parent_probability / (1 + exp(min(-points / POINTS_PER_LOGIT, _MAX_EXPONENT)))
        if points < 0 or probability < _MIN_PROBABILITY:
            if not must_keep(sample, self.landmarks):
                self.dropped.add(block.element)
                return
            probability = parent_probability
        if is_divisible(block) and self.depth < _MAX_DEPTH:
            self.depth += 1
            is_confident = self._is_confident(block, points)
            if not is_confident or block.element in self.suspect_paths:
                children = block.split_children()
                self._classify_children(
                    block, sample.position, children, probability, is_confident=is_confident
                )
            self.depth -= 1

    def _is_confident(self, block: TextBlock, points: int) -> bool:
        """Return whether all of `block` can be assumed to be main content."""
        landmarks = self.landmarks
        if landmarks.genre == FORUM or self.extractor.spans_lead_end(block):
            return False
        if landmarks.genre == ARTICLE and block.element in landmarks.headline_path:
            return False
        return points >= _CONFIDENT_POINTS or (
            points >= _CONFIDENT_PLAIN_POINTS and block.is_plain()
        )

    def _classify_children(
        self,
        parent: TextBlock,
        position: BlockPosition,
        children: list[RawBlock],
        probability: float,
        *,
        is_confident: bool,
    ) -> None:
        """Classify `children`; if `is_confident`, only those with a suspect name or a cue.

        Paragraphs in the middle of the core are kept without classification.
        """
        is_in_core = position.zone == CORE
        middle = range(_EDGE_CHILD_COUNT, len(children) - _EDGE_CHILD_COUNT) if is_in_core else ()
        is_long_list = len(children) > _MAX_LIST_LENGTH and parent.tag in _LIST_TAGS
        if is_long_list and self.landmarks.genre != FORUM:
            is_confident = True
        indexes = [
            index
            for index, (element, text, _) in enumerate(children)
            if element in self.suspect_paths
            or (index not in middle and len(text) < _MAX_NOTICE_LENGTH and find_cue(text)[0])
            or not (is_confident or (index in middle and element.tag in PARAGRAPH_TAGS))
        ]
        if indexes:
            dropped_count = len(self.dropped)
            for sample in self.extractor.iter_child_samples(parent, position, children, indexes):
                self._classify_block(sample, probability)
            if len(self.dropped) > dropped_count:
                self._reclassify_headings([element for element, _, _ in children])

    def _reclassify_headings(self, siblings: list[Element]) -> None:
        """Keep a heading whose next block is kept, and drop one whose section is all dropped."""
        kept_flags: list[bool] = []  # for the blocks of the current section, last block first
        for element in reversed(siblings):
            if element.tag not in HEADINGS:
                kept_flags.append(element not in self.dropped)
            elif kept_flags:
                if kept_flags[-1] and element.attr(MARK) is None:
                    self.dropped.discard(element)
                elif not any(kept_flags) and element not in self.landmarks.headline_path:
                    self.dropped.add(element)
                kept_flags = []


def _find_decorative_images(landmarks: PageLandmarks) -> list[Element]:
    """Return the logos and banners beside the core path, which have no text to classify."""
    textless = []
    path_elements = {block.element for block in landmarks.core_path}
    for block in landmarks.core_path[:-1] or landmarks.core_path:
        if block.element.closest(f"{MAIN_SELECTOR},article"):
            break
        # True from the headline to the core, where an image is content.
        is_in_content = block is landmarks.core and not landmarks.headline
        for child in block.element:
            if child in path_elements or child in landmarks.headline_path:
                is_in_content = child not in path_elements
            elif type(child) is Element and not is_in_content and not child.text.strip():
                textless.append(child)
    return [element for element in textless if element.tag == "img" or element.select_one("img")]
