"""Decide from stored comparisons which query parameters are removed from a URL.

The comparisons of a host give a hypothesis about a parameter. The parameter is removed from a URL
only after a comparison within that URL's own pattern has confirmed the hypothesis.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple
from zlib import crc32

from weightcrawl.traps.results import PARAMETER_ORDER
from weightcrawl.traps.rules import TrapCandidate
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.policy import Provenance

# Characters in a value that counts as a token. A shorter value is more likely a meaningful number.
MIN_TOKEN_LENGTH = 6
# Weighted agreements on a host that make a parameter a candidate for removal. Set empirically.
MIN_HOST_AGREEMENTS = 100
# Agreements that verify a parameter for one pattern, if it has changed a page of another pattern.
MAX_PATTERN_AGREEMENTS = 10
# Agreements that one token counts for, since a meaningful value is seldom that long.
_TOKEN_WEIGHT = 5
# One in this many URLs keeps its ignored parameter, in case the parameter becomes significant.
_SAMPLE_INTERVAL = 64


class NormalizedUrl(NamedTuple):
    """A `url` without an ignored parameter, and the URL pattern that names that parameter."""

    url: str
    pattern: str


class _Hypothesis(NamedTuple):
    """What the comparisons of a host, taken together, say about a parameter."""

    min_length: int  # characters in a value that is removed
    is_significant: bool  # it has changed a page of some pattern


def get_agreement_weight(value_length: int) -> int:
    """Return what an agreement on a value of `value_length` characters counts for on its host."""
    return _TOKEN_WEIGHT if value_length >= MIN_TOKEN_LENGTH else 1


class UrlNormalizer(ABC):
    """Removes ignored parameters from URLs. A subclass supplies the evidence."""

    def __init__(self) -> None:
        self.hypotheses_by_origin: dict[str, dict[str, _Hypothesis]] = {}

    @abstractmethod
    def count_agreements(self, url: ParsedUrl, name: str) -> int | None:
        """Return the agreements for the pattern of `url`, or None if `name` changes its pages."""

    def add_hypothesis(self, origin: str, name: str, min_length: int, is_significant: bool) -> None:
        """Assume that `origin` ignores values of `name` with `min_length` or more characters.

        If the parameter `is_significant` for some pattern, only tokens are assumed to be ignored.
        """
        if is_significant:
            min_length = max(min_length, MIN_TOKEN_LENGTH)
        self.hypotheses_by_origin.setdefault(origin, {})[name] = _Hypothesis(
            min_length, is_significant
        )

    def remove_ignored_parameters(
        self,
        url: ParsedUrl,
        provenance: Provenance,
        request: bytes | None,
        *,
        include_unverified: bool = False,
    ) -> NormalizedUrl | None:
        """Return `url` without the parameters that are verified for its pattern, if there are any.

        With `include_unverified`, those that its pattern has no evidence on are removed too.
        Return None if `provenance` shows a redirect, since the site requires that exact URL, or if
        the serialized `request` refers to one in a worker's memory, which has its own URL.
        """
        hypotheses = self.hypotheses_by_origin.get(url.origin)
        if not hypotheses or provenance.redirects or "#" in url.url:
            return None
        if b"unstored" in (request or b""):
            return None
        normalized = url
        pattern = ""
        for name, (min_length, is_significant) in hypotheses.items():
            # `?s=` may hold a session token on one page and a short search term on another.
            if name not in url.parameter_names or len(url.get_parameter(name)) < min_length:
                continue
            agreement_count = self.count_agreements(url, name)
            required_count = MAX_PATTERN_AGREEMENTS if is_significant else 1
            if agreement_count is None:
                continue
            if include_unverified or agreement_count >= required_count:
                normalized = ParsedUrl(normalized.remove_parameter(name))
                pattern = url.get_host_parameter_pattern(name)
        return NormalizedUrl(normalized.url, pattern) if pattern else None

    def normalize_parameter_order(
        self, url: ParsedUrl, provenance: Provenance
    ) -> NormalizedUrl | None:
        """Return `url` with sorted parameters, if their order changes no page of its path.

        Return None if they are sorted already, or if `provenance` shows a redirect.
        """
        hypothesis = self.hypotheses_by_origin.get(url.origin, {}).get(PARAMETER_ORDER)
        if hypothesis is None or hypothesis.is_significant:
            return None
        if provenance.redirects or "#" in url.url:
            return None
        sorted_url = url.sort_parameters()
        if sorted_url == url.url or not self.count_agreements(url, PARAMETER_ORDER):
            return None
        return NormalizedUrl(sorted_url, url.get_host_parameter_pattern(PARAMETER_ORDER))


def is_parameter_sample(link: TrapCandidate) -> bool:
    """Return True if `link` is fetched with its ignored parameters, to test them again."""
    return (
        not link.low_novelty_depth and crc32(link.parsed_url.url.encode()) % _SAMPLE_INTERVAL == 0
    )
