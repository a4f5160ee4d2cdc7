"""Decide from the statistics of a URL's patterns whether it is blocked as a crawler trap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar
from zlib import crc32

from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.policy import Provenance

# Streak limits: the consecutive low-novelty pages that block a URL pattern, as multiples of
# `TrapRules.page_threshold`. They are empirical: the likelier real pages are, the higher the limit.
_FACET_FACTOR = 1 / 5  # filters and sort orders list items that other pages list too
_QUERY_FACTOR = 1 / 5  # a query without a number or date is seldom an id
_DOMAIN_FACTOR = 1 / 2  # wildcard DNS makes the hosts of a domain unbounded
_PAGINATION_FACTOR = 1  # a chain of "next" links costs only one request for each step
_MONTH_FACTOR = 1  # an archive or calendar may have long gaps
_DAY_FACTOR = 3  # the same gap has more days than months
_WORD_PATH_FACTOR = 4  # one pattern covers all such paths of a host
_COPIED_QUERY_ID_FACTOR = 10  # a range of deleted ids may be followed by real ones
_COPIED_PATH_ID_FACTOR = 40  # the same, and an id in a path is less often a mere counter
_VARIANT_ID_FACTOR = 200  # pages that differ only in their ids may be a catalogue
_NOINDEX_FACTOR = 1 / 16  # `noindex` pages give no records, so a short streak suffices

# A streak counts as copies if this percentage of its pages are. The rest allows for outliers.
_MIN_COPY_PERCENT = 90
# One in this many URLs of a `noindex` pattern is still fetched, if a page with new content links
# to it, so that the pattern can reopen.
_NOINDEX_SAMPLE_INTERVAL = 16
# A pattern with more than one novel page in this many fetches is exempt from its facet pattern.
_FETCHES_PER_NOVEL_PAGE = 20
# Fetches that each pair of parameters gets before its facet pattern can block it.
_MIN_PAIR_FETCHES = 4

# Repeated directories or parameters in a link. Broken relative links repeat them without end, but
# on pages with new content they are real: `node_modules/a/node_modules/b/`.
_MAX_REPEATS_AFTER_NEW_PAGE = 12
_MAX_REPEATS_AFTER_LOW_NOVELTY_PAGE = 4
_MAX_REPEATS_AFTER_STREAK = 1
# That last limit applies after a streak of `page_threshold` divided by this.
_REPEAT_STREAK_DIVISOR = 10

# Added to a queue rank to defer a URL. It exceeds any realistic link depth.
_DEFERRED_RANK = 10_000
# Parameters of a facet URL that raise its rank, which bounds the rank.
_MAX_RANKED_PARAMETERS = 50
# Ranks among which facet URLs are shuffled, since adjacent ones list the same items.
_FACET_RANK_COUNT = 16
# Slashes, with the scheme's two, in a URL that is exempt from tracking. More suggest recursion.
_MAX_UNTRACKED_SLASHES = 8

# The column of the table `families` for each field of `UrlPatternStats`, in field order.
STATS_COLUMNS = {
    "fetch_count": "fetched",
    "novel_count": "yields",
    "low_novelty_streak": "barren",
    "streak_copy_count": "copies",
    "streak_noindex_count": "unindexed",
    "non_page_score": "non_pages",
}
# The fields that a novel page resets to 0.
STREAK_FIELDS = ("low_novelty_streak", "streak_copy_count", "streak_noindex_count")


@dataclass(slots=True)
class UrlPatternStats:
    """The fetch statistics of one URL pattern. `STATS_COLUMNS` says how they are stored."""

    COLUMNS: ClassVar = tuple(STATS_COLUMNS.values())  # the columns to select for the constructor

    fetch_count: int = 0
    novel_count: int = 0  # pages that had new content, or linked to a page that had
    low_novelty_streak: int = 0  # pages since the latest of those
    streak_copy_count: int = 0  # pages of that streak that were copies or had `noindex`
    streak_noindex_count: int = 0  # pages of that streak that had `noindex`
    non_page_score: int = 0  # see traps/file_extensions.py

    def has_reached_limit(self, limit: float) -> bool:
        """Return True if the streak reaches both `limit` and the number of fetches before it."""
        return self.low_novelty_streak >= max(limit, self.fetch_count - self.low_novelty_streak)


class TrapCandidate:
    """A `url` with its `provenance`, which together determine the `patterns` it counts for."""

    def __init__(self, url: str, provenance: Provenance) -> None:
        self.parsed_url = ParsedUrl(url)
        self.parent = ParsedUrl(provenance.parent or url)
        self.low_novelty_depth = provenance.low_novelty_depth
        # Every facet page links to dozens more, so a parent with new content does not clear them.
        self.is_suspect = self.low_novelty_depth > 0 or self.parsed_url.is_facet_link_from(
            self.parent
        )
        self.patterns = get_url_patterns(self.parsed_url)
        if self.low_novelty_depth and self.is_cross_origin:
            self.patterns.append(self.parsed_url.domain_pattern)

    @property
    def is_cross_origin(self) -> bool:
        """Whether the linking page has another origin."""
        return self.parsed_url.origin != self.parent.origin


def get_url_patterns(url: ParsedUrl) -> list[str]:
    """Return the patterns that `url` counts for, the narrowest first.

    Paths of words have too many distinct patterns, so they share one for the host.
    """
    if len(url.pairs) > 1:
        return [url.url_pattern, url.facet_pattern]
    has_own_pattern = url.query or url.is_numbered or url.is_dated
    return [url.url_pattern if has_own_pattern else url.site_pattern]


def get_queue_rank(url: str, provenance: Provenance) -> int:
    """Return the queue rank of `url`: the depth in `provenance`, unless the URL is deferred.

    Facet URLs and possible tokens are deferred, so that they are not credited with content that
    other pages have too. Facet URLs with fewer parameters come first.
    """
    if "?" not in url or provenance.parent is None:
        return provenance.depth
    parsed_url = ParsedUrl(url)
    if parsed_url.is_facet_link_from(ParsedUrl(provenance.parent)):
        parameter_count = min(len(parsed_url.pairs), _MAX_RANKED_PARAMETERS)
        return _DEFERRED_RANK * parameter_count + crc32(url.encode()) % _FACET_RANK_COUNT
    may_be_token = provenance.low_novelty_depth and not (
        parsed_url.is_numbered or parsed_url.is_dated
    )
    return provenance.depth + _DEFERRED_RANK if may_be_token else provenance.depth


def is_tracked_url(url: str, provenance: Provenance) -> bool:
    """Return True if `url`, found as `provenance` says, is counted and can be blocked.

    Seeds are exempt. So is a shallow URL without a query on a page with new content.
    """
    return provenance.depth > 0 and (
        provenance.low_novelty_depth > 0 or "?" in url or url.count("/") > _MAX_UNTRACKED_SLASHES
    )


@dataclass(frozen=True)
class TrapRules:
    """The blocking rules. With few exceptions, only links on low-novelty pages are blocked."""

    page_threshold: int = 500  # WEIGHTCRAWL_TRAP_PAGES; every streak limit is a multiple of it
    exempt_patterns: frozenset[str] = frozenset()  # WEIGHTCRAWL_WHOLE_FAMILIES

    def find_blocking_pattern(
        self, link: TrapCandidate, stats_by_pattern: Mapping[str, UrlPatternStats]
    ) -> str | None:
        """Return the URL pattern that blocks `link`, or None if it may be fetched.

        `stats_by_pattern` must give empty statistics for a pattern that has none.
        """
        if not self.exempt_patterns.isdisjoint(link.patterns):
            return None
        url = link.parsed_url
        pattern = link.patterns[0]
        stats = stats_by_pattern[pattern]
        if url.repeat_count > self._get_max_repeats(link, stats):
            return pattern
        if self._is_blocked_as_noindex(link, stats):
            return pattern
        if not link.is_suspect:
            return None
        if link.is_cross_origin and stats_by_pattern[url.domain_pattern].has_reached_limit(
            self.page_threshold * _DOMAIN_FACTOR
        ):
            return url.domain_pattern
        if min(link.low_novelty_depth, stats.low_novelty_streak) >= self.page_threshold:
            return pattern
        streak_limit = self.page_threshold * _get_streak_factor(link, stats)
        if stats.has_reached_limit(streak_limit):
            return pattern
        is_facet = len(url.pairs) > 1 and not url.is_pagination_link_from(link.parent)
        if (
            is_facet
            and stats.novel_count * _FETCHES_PER_NOVEL_PAGE <= stats.fetch_count
            and stats_by_pattern[url.facet_pattern].has_reached_limit(streak_limit)
        ):
            # `category` with `page` must not be blocked by the filters that were fetched before it.
            is_untried_pair = len(url.pairs) == 2 and stats.fetch_count < _MIN_PAIR_FETCHES
            return None if is_untried_pair else url.facet_pattern
        return None

    def _get_max_repeats(self, link: TrapCandidate, stats: UrlPatternStats) -> int:
        if not link.low_novelty_depth:
            return _MAX_REPEATS_AFTER_NEW_PAGE
        if stats.has_reached_limit(self.page_threshold / _REPEAT_STREAK_DIVISOR):
            return _MAX_REPEATS_AFTER_STREAK
        return _MAX_REPEATS_AFTER_LOW_NOVELTY_PAGE

    def _is_blocked_as_noindex(self, link: TrapCandidate, stats: UrlPatternStats) -> bool:
        """Return True for a URL like a reply or login form, of which every page has its own."""
        url = link.parsed_url
        is_noindex_pattern = (
            stats.streak_noindex_count >= self.page_threshold * _NOINDEX_FACTOR
            and stats.streak_noindex_count == stats.fetch_count
            and not stats.novel_count
        )
        if not (is_noindex_pattern and url.query) or url.is_pagination_link_from(link.parent):
            return False
        if link.low_novelty_depth:
            return True
        is_sampled = crc32(url.url.encode()) % _NOINDEX_SAMPLE_INTERVAL == 0
        # Sold-out products may have `noindex`, and the next one in their list may not.
        return not (is_sampled or url.is_item_link_from(link.parent))


def _get_streak_factor(link: TrapCandidate, stats: UrlPatternStats) -> float:
    """Return the streak limit for the pattern of `link`, as a multiple of `page_threshold`."""
    url = link.parsed_url
    are_copies = 100 * stats.streak_copy_count >= _MIN_COPY_PERCENT * stats.low_novelty_streak
    if url.is_dated and (are_copies or url.has_day or url.query):
        return _DAY_FACTOR if url.has_day else _MONTH_FACTOR
    if len(url.pairs) > 1 and (are_copies or url.path == link.parent.path):
        return _PAGINATION_FACTOR if url.is_pagination_link_from(link.parent) else _FACET_FACTOR
    if url.is_numbered or url.is_dated:
        if not are_copies:
            return _VARIANT_ID_FACTOR
        return _COPIED_QUERY_ID_FACTOR if url.query else _COPIED_PATH_ID_FACTOR
    return _QUERY_FACTOR if url.query else _WORD_PATH_FACTOR
