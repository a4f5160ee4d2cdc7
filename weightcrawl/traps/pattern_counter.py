"""Turn the fetch results of one transaction into increments of `UrlPatternStats`."""

from collections import defaultdict

from weightcrawl.traps.results import Novelty
from weightcrawl.traps.rules import (
    STREAK_FIELDS,
    TrapCandidate,
    UrlPatternStats,
    get_url_patterns,
)
from weightcrawl.traps.url_patterns import ParsedUrl

# Failure and skip reasons that show that a URL has no page. It counts as a copy.
NO_PAGE_REASONS = ("http_400", "http_404", "http_410", "soft_404", "unused_type")
# Skip reasons of a page that was parsed but gave no record. It counts like a stored page.
UNSTORED_PAGE_REASONS = ("noindex", "not_kept", "no_item", "dropped")


class PatternCounter:
    """Accumulates increments by URL pattern. The order of the additions does not matter."""

    def __init__(self) -> None:
        self._increments = defaultdict[str, UrlPatternStats](UrlPatternStats)

    def add_page(self, link: TrapCandidate, novelty: Novelty) -> None:
        """Count the `novelty` of the page at `link` for each of the link's patterns."""
        if novelty is Novelty.NOT_EVALUATED:
            return
        for pattern in link.patterns:
            stats = self._increments[pattern]
            stats.fetch_count += 1
            if novelty is Novelty.NEW:
                stats.novel_count += 1
            else:
                stats.low_novelty_streak += 1
            if novelty in (Novelty.COPY, Novelty.NOINDEX):
                stats.streak_copy_count += 1
            if novelty is Novelty.NOINDEX:
                stats.streak_noindex_count += 1
        if novelty is Novelty.NEW and link.low_novelty_depth and not link.is_cross_origin:
            # The low-novelty parent has led to new content, so its patterns are credited too.
            for pattern in set(get_url_patterns(link.parent)).difference(link.patterns):
                self._increments[pattern].novel_count += 1

    def add_file(self, url: str, non_page_score: int) -> None:
        """Count a `url` with a binary extension. `non_page_score` is 0 if it gave a page."""
        stats = self._increments[ParsedUrl(url).file_pattern]
        stats.non_page_score += non_page_score
        if not non_page_score:
            stats.novel_count += 1

    def get_increments(self) -> dict[str, UrlPatternStats]:
        """Return the increments, sorted by pattern. A pattern with a novel page has no streak."""
        for stats in self._increments.values():
            if stats.novel_count:
                for field in STREAK_FIELDS:
                    setattr(stats, field, 0)
        return dict(sorted(self._increments.items()))
