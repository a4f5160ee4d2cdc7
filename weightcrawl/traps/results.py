"""The trap evidence that a worker reports to the frontier for each page."""

from enum import Enum, auto
from typing import NamedTuple

# Used in place of a parameter name, for the order of a URL's parameters.
PARAMETER_ORDER = "&"


class Novelty(Enum):
    """What a page adds to the pages that were fetched from its site before it."""

    NEW = auto()  # it has text that no earlier page had
    VARIANT = auto()  # it rearranges earlier text, or adds only tokens of its own URL
    COPY = auto()  # it equals an earlier page apart from dates and times, or the URL has no page
    NOINDEX = auto()  # it has a `noindex` directive
    NOT_EVALUATED = auto()  # it was not evaluated, as after status 304


class ParameterComparison(NamedTuple):
    """The comparison of two pages of one URL `pattern`, whose URLs differ only in `parameter`.

    If `pattern` is None, it counts for the host. An "agreement" is one with `is_same` True.
    """

    parameter: str
    pattern: str | None
    is_same: bool
    value_length: int = 0  # characters in the shorter of the two values


class NoveltyResult(NamedTuple):
    """The `novelty` of one page, and the parameter `comparisons` that it completed."""

    novelty: Novelty = Novelty.NEW
    comparisons: tuple[ParameterComparison, ...] = ()

    @property
    def is_low_novelty(self) -> bool:
        """Whether the page has no new content."""
        return self.novelty is not Novelty.NEW
