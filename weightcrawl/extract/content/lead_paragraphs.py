"""The run of paragraphs that follows a page's headline.

The teasers around a short article may outweigh it. The core then lies beside or around the article.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

from turbohtml import Element, Node, Text

from weightcrawl.extract.content.blocks import get_text_offset
from weightcrawl.extract.content.landmarks import PageLandmarks
from weightcrawl.extract.text_spans import get_text_size

# Bytes in a paragraph; shorter ones are usually captions and labels.
_MIN_PARAGRAPH_SIZE = 60
# Bytes of paragraphs that a container must exceed.
_MIN_TOTAL_SIZE = 200
# Bytes between the headline and the container. It also damps the ranking by distance.
_MAX_DISTANCE = 500
# The distance, in bytes, at which a container before the headline is ranked.
_PRECEDING_DISTANCE = 4 * _MAX_DISTANCE
# Containers that are ranked, largest first.
_MAX_CANDIDATES = 6
# Characters that a wrapper of a single paragraph may add to it.
_MAX_WRAPPER_LENGTH = 40


class LeadParagraphs(NamedTuple):
    """The character range of the paragraphs' container in the page's text."""

    start: int
    end: int


def find_lead_paragraphs(landmarks: PageLandmarks) -> LeadParagraphs | None:
    """Return the best container by size and distance from the headline of `landmarks`.

    Return None if that container does not closely follow the headline.
    """
    page = landmarks.page
    candidates = []
    for container, size in _sum_paragraph_sizes(page.element).most_common(_MAX_CANDIDATES):
        if size > _MIN_TOTAL_SIZE and landmarks.named_boilerplate.isdisjoint(
            (container, *container.ancestors)
        ):
            start = get_text_offset(container, page)
            end = start + len(container.text)
            distance = get_text_size(page.text[landmarks.headline_start : start])
            if end <= landmarks.headline_start:
                distance = _PRECEDING_DISTANCE
            score = size / (_MAX_DISTANCE + distance)
            candidates.append((score, distance, LeadParagraphs(start, end)))
    _, distance, paragraphs = max(candidates, default=(0, _MAX_DISTANCE, None))
    return paragraphs if distance < _MAX_DISTANCE else None


def _sum_paragraph_sizes(body: Element) -> Counter[Node]:
    """Return, by container, the bytes in its paragraphs and in its `<br>`-separated lines."""
    sizes = Counter[Node]()
    get_length = cache(lambda node: len(node.text))
    for paragraph in body.iter_elements("p"):
        text = paragraph.text
        link = paragraph.select_one("a") or paragraph.closest("a")
        size = get_text_size(text)
        if size >= _MIN_PARAGRAPH_SIZE and not (link and len(link.text) > len(text) / 2):
            # Some editors wrap each paragraph in an element of its own.
            max_length = len(text) + _MAX_WRAPPER_LENGTH
            containers = (node for node in paragraph.ancestors if get_length(node) > max_length)
            sizes[next(containers, body)] += size
    for container in dict.fromkeys(br.parent for br in body.select("div>br,td>br,font>br")):
        if container:
            line_sizes = (get_text_size(node.data) for node in container if type(node) is Text)
            sizes[container] += sum(size for size in line_sizes if size >= _MIN_PARAGRAPH_SIZE)
    return sizes
