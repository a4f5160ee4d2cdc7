"""A cache of the links that this worker has submitted, so that it does not submit them again."""

from weightcrawl.frontier.results import FetchResult
from weightcrawl.urls.policy import Provenance

_MAX_CACHE_BYTES = 30_000_000  # a cache miss only costs a database lookup
_ENTRY_OVERHEAD_BYTES = 100  # an estimate for a string object and its dict entry

_LinkSource = tuple[int, str, bool]  # the depth, seed and `is_low_novelty` of the linking page


class SeenLinks:
    """Filters out repeated links, such as navigation, before requests are built for them."""

    def __init__(self) -> None:
        self._sources_by_url: dict[str, _LinkSource] = {}
        self._size_bytes = 0

    def filter_unseen(self, urls: list[str], source: Provenance, is_low_novelty: bool) -> list[str]:
        """Return the `urls` that are new, or for which the page at `source` is a better parent.

        It is better if it has a lower depth or another seed, or if the earlier parent had low
        novelty and `is_low_novelty` is False.
        """
        depth, seed = source.depth, source.seed
        get_source = self._sources_by_url.get
        return [
            url
            for url in urls
            if (previous := get_source(url)) is None
            or previous[0] > depth
            or previous[1] != seed
            or (previous[2] and not is_low_novelty)
        ]

    def add_results(self, committed: list[FetchResult]) -> None:
        """Cache the new links of the `committed` results. A full cache is cleared first."""
        if self._size_bytes > _MAX_CACHE_BYTES:
            self.clear_cache()
        for lease, _, links, *_, novelty in committed:
            source = lease.provenance
            # The frontier may ignore provisional links, so another page must submit them again.
            if not source.is_provisional:
                link_source = source.depth, source.seed, novelty.is_low_novelty
                self._sources_by_url.update(dict.fromkeys(links.new, link_source))
                self._size_bytes += sum(map(len, links.new)) + _ENTRY_OVERHEAD_BYTES * len(
                    links.new
                )

    def clear_cache(self) -> None:
        """Remove all entries."""
        self._sources_by_url.clear()
        self._size_bytes = 0
