"""Decide when one more request must verify a page's novelty, and interpret its response.

A refetch shows whether new text is only volatile, as a random quote is. A request for a distant
page number shows whether a chain of low-novelty pages is finite.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from weightcrawl.traps.rules import get_url_patterns
from weightcrawl.traps.url_patterns import ParsedUrl, is_host_entry
from weightcrawl.urls.policy import Provenance

# URL patterns whose refetch schedule one worker keeps, which bounds its memory.
_MAX_SCHEDULED_PATTERNS = 1000
# Pages of a pattern until its first refetch, so that a small pattern costs no extra request.
_INITIAL_REFETCH_INTERVAL = 30
# Link depth up to which no page is refetched. A trap soon leads deeper.
_MAX_UNCHECKED_DEPTH = 2
# The length of a low-novelty chain that is checked for an end, as a multiple of `page_threshold`.
# It is below 1, so that the check precedes the block.
_CHAIN_LENGTH_FACTOR = 1 / 2
# Decimal orders of magnitude by which the probed page number exceeds the current one, at least.
_DISTANT_PAGE_EXTRA_DIGITS = 4


@dataclass(slots=True)
class RefetchCountdown:
    """The pages of one URL pattern until its next refetch. `max_interval` is in pages too."""

    max_interval: int
    interval: int = _INITIAL_REFETCH_INTERVAL
    remaining_count: int = _INITIAL_REFETCH_INTERVAL

    def record_refetch(self, new_passages: list[str], refetched_text: str) -> bool:
        """Return True if `refetched_text` has none of `new_passages`, which are then volatile.

        In that case every further page is refetched. Otherwise the interval doubles.
        """
        is_volatile = not any(passage in refetched_text for passage in new_passages)
        self.interval = 0 if is_volatile else min(2 * self.interval + 1, self.max_interval)
        self.remaining_count = self.interval
        return is_volatile


class RefetchSchedule:
    """Selects the pages that are fetched twice, at least one in `page_threshold` of a pattern."""

    def __init__(self, page_threshold: int) -> None:
        self._page_threshold = page_threshold
        self._countdowns: LRUCache[str, RefetchCountdown] = LRUCache(_MAX_SCHEDULED_PATTERNS)

    def count_page(self, url: ParsedUrl, provenance: Provenance) -> RefetchCountdown | None:
        """Count a page with new text, found at `url` as `provenance` says.

        Return the countdown of its pattern if the page is due for a refetch.
        """
        is_entry = is_host_entry(url, provenance)
        is_generated = url.query or url.is_dated or url.has_token or url.repeat_count
        max_depth = _MAX_UNCHECKED_DEPTH if is_generated or is_entry else self._page_threshold
        if provenance.depth <= max_depth:
            return None
        pattern = url.domain_pattern if is_entry else get_url_patterns(url)[-1]
        countdown = self._countdowns.setdefault(pattern, RefetchCountdown(self._page_threshold))
        countdown.remaining_count -= 1
        if countdown.remaining_count > 0:
            return None
        countdown.remaining_count = countdown.interval
        return countdown


class PaginationProbe(NamedTuple):
    """The `url` of a distant page of a chain. Its page number is the one at `number_index`."""

    url: ParsedUrl
    number_index: int

    def is_last_page(self, links: Iterable[str]) -> bool:
        """Return True if none of the `links` of the probed page has a higher page number."""
        steps = (ParsedUrl(link).get_step_from(self.url) for link in links)
        return not any(
            step and step.number_index == self.number_index and step.delta > 0 for step in steps
        )

    def is_redirected_away(self, location: str | None) -> bool:
        """Return True if `location` is another page: past its end, a list may redirect to one."""
        return location is not None and not location.startswith(self.url.url)


def check_pagination(
    url: ParsedUrl, provenance: Provenance, page_threshold: int
) -> bool | PaginationProbe:
    """Return whether `url` is in a long, finite chain, or the probe that is needed to tell.

    Pages that show only their numbers cannot distinguish a list of 5,000 pages from a counter.
    The chain's length is in `provenance`, and what counts as long depends on `page_threshold`.
    """
    if provenance.low_novelty_depth < page_threshold * _CHAIN_LENGTH_FACTOR or url.is_dated:
        return False
    if (step := url.get_step_from(ParsedUrl(provenance.parent or url.url))) is None:
        return False
    if step.delta < 0:
        return url.is_numbered  # a descending chain ends at 0
    distant_number = 10 ** (len(str(step.number)) + _DISTANT_PAGE_EXTRA_DIGITS)
    distant_url = ParsedUrl(url.replace_number(step.number_index, distant_number))
    return PaginationProbe(distant_url, step.number_index)
