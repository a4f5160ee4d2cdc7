"""Learn which query parameters change a page, by comparing pages whose URLs differ in only one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from cachetools import LRUCache

from weightcrawl.traps.parameter_rules import MAX_PATTERN_AGREEMENTS, MIN_TOKEN_LENGTH
from weightcrawl.traps.results import PARAMETER_ORDER, ParameterComparison
from weightcrawl.traps.url_patterns import ParsedUrl

# Entries in the caches of one worker, which bound its memory.
_MAX_CACHED_PAGES = 20_000
_MAX_CACHED_PATTERNS = 20_000
_MAX_CACHED_HOSTS = 500
_MAX_PARAMETERS_PER_HOST = 500
_MAX_VALUES_PER_PARAMETER = 200
# Parameters in a URL that is compared. Each costs a cache entry and a digest of the links.
_MAX_PARAMETERS_PER_URL = 12
# Distinct pages that must agree before a host's agreements are reported. See `_HostEvidence`.
_MIN_DISTINCT_TEXTS = 3
_MINUTES_AND_SECONDS = re.compile(r":\d\d(?::\d\d)?(?:\.\d+)?")


class _Observation(NamedTuple):
    """The page that one value of a parameter gave."""

    value_hash: int
    text_hash: int
    links_hash: int
    value_length: int


@dataclass
class _HostEvidence:
    """The effect of one parameter on the pages of one host.

    `page=1` changes no page, and neither does any id of one empty list. So agreements count only
    for new values, and only once `_MIN_DISTINCT_TEXTS` different pages have agreed.
    """

    is_significant: bool = False  # it has changed a page of some pattern
    value_hashes: set[int] = field(default_factory=set)
    text_hashes: set[int] = field(default_factory=set)
    unreported: list[ParameterComparison] = field(default_factory=list)


@dataclass(slots=True)
class _PatternEvidence:
    """The effect of one parameter on the pages of one URL pattern."""

    is_significant: bool = False
    value_hashes: set[int] = field(default_factory=set)  # of the values that changed nothing


class ParameterComparer:
    """One worker's cache of page hashes, keyed by each URL with one parameter removed."""

    def __init__(self) -> None:
        self._observations: LRUCache[int, dict[str, _Observation]] = LRUCache(_MAX_CACHED_PAGES)
        self._hosts: LRUCache[str, dict[str, _HostEvidence]] = LRUCache(_MAX_CACHED_HOSTS)
        self._patterns: LRUCache[int, _PatternEvidence] = LRUCache(_MAX_CACHED_PATTERNS)

    def is_tracking(self, origin: str) -> bool:
        """Return True if pages of `origin` are cached, so one without a query may match them."""
        return origin in self._hosts

    def compare_page(
        self, url: ParsedUrl, text: str | None, get_links: Callable[[], list[str]]
    ) -> tuple[ParameterComparison, ...]:
        """Cache the page at `url`, and return the comparisons to report to the frontier.

        `text` is None if the URL gave no page. `get_links` returns the URLs that the page links to.
        """
        if len(url.pairs) > _MAX_PARAMETERS_PER_URL or "#" in url.url:
            return ()
        evidence_by_name = self._hosts.setdefault(url.origin, {})
        if len(evidence_by_name) > _MAX_PARAMETERS_PER_HOST:
            evidence_by_name.clear()
        text_hash = None if text is None else hash(_MINUTES_AND_SECONDS.sub("", text))
        comparisons: list[ParameterComparison] = []
        # First compare with the cached pages whose URLs add one parameter to this URL.
        for name, previous in self._observations.get(hash(url.url), {}).items():
            if name != PARAMETER_ORDER and previous.text_hash != text_hash:
                comparisons += self._record_difference(url, name)
        if text_hash is None or not url.query:
            return tuple(comparisons)
        digest_links = _make_link_digester(get_links, url)
        names = [
            name
            for name in url.parameter_names
            if url.parameter_names.count(name) == 1 and name != "*"
        ]
        for name in [*names, PARAMETER_ORDER] if len(url.pairs) > 1 else names:
            is_order = name == PARAMETER_ORDER
            value = url.query if is_order else url.get_parameter(name)
            is_token = not is_order and len(value) >= MIN_TOKEN_LENGTH
            # Once a parameter has changed a page, only its tokens can still be removed.
            if evidence_by_name.setdefault(name, _HostEvidence()).is_significant and (
                not is_token or self._get_pattern_evidence(url, name).is_significant
            ):
                continue
            key = hash(url.sort_parameters() if is_order else url.remove_parameter(name))
            links_hash = digest_links(value if len(value) >= MIN_TOKEN_LENGTH else "")
            current = _Observation(hash(value), text_hash, links_hash, len(value))
            previous = self._observations.setdefault(key, {}).setdefault(name, current)
            if previous.text_hash != text_hash:
                comparisons += self._record_difference(url, name)
            elif (
                previous.value_hash != current.value_hash
                and previous.links_hash == current.links_hash
                and not url.is_dated
            ):
                comparisons += self._record_pattern_agreement(url, name, current)
                value_length = min(current.value_length, previous.value_length)
                agreement = ParameterComparison(name, None, True, value_length)
                comparisons += _record_host_agreement(evidence_by_name[name], agreement, current)
        return tuple(comparisons)

    def _get_pattern_evidence(self, url: ParsedUrl, name: str) -> _PatternEvidence:
        key = hash((url.origin, name, url.get_parameter_pattern(name)))
        return self._patterns.setdefault(key, _PatternEvidence())

    def _record_difference(self, url: ParsedUrl, name: str) -> list[ParameterComparison]:
        """Return the comparisons to report: the first difference of a pattern, and of a host."""
        host = self._hosts[url.origin].setdefault(name, _HostEvidence())
        pattern = self._get_pattern_evidence(url, name)
        comparisons = [] if host.is_significant else [ParameterComparison(name, None, False)]
        if not pattern.is_significant:
            comparisons.append(ParameterComparison(name, url.get_parameter_pattern(name), False))
        host.is_significant = pattern.is_significant = True
        return comparisons

    def _record_pattern_agreement(
        self, url: ParsedUrl, name: str, observation: _Observation
    ) -> list[ParameterComparison]:
        """Return an agreement if the value of `observation` is new to the pattern of `url`."""
        value_hashes = self._get_pattern_evidence(url, name).value_hashes
        if observation.value_hash in value_hashes or len(value_hashes) >= MAX_PATTERN_AGREEMENTS:
            return []
        value_hashes.add(observation.value_hash)
        return [ParameterComparison(name, url.get_parameter_pattern(name), True)]


def _record_host_agreement(
    evidence: _HostEvidence, agreement: ParameterComparison, observation: _Observation
) -> list[ParameterComparison]:
    """Add `agreement` to `evidence`, and return the agreements that are due to be reported."""
    if observation.value_hash in evidence.value_hashes:
        return []
    if len(evidence.value_hashes) < _MAX_VALUES_PER_PARAMETER:
        evidence.value_hashes.add(observation.value_hash)
        evidence.text_hashes.add(observation.text_hash)
        evidence.unreported.append(agreement)
    if len(evidence.text_hashes) < _MIN_DISTINCT_TEXTS:
        return []
    agreements = evidence.unreported
    evidence.unreported = []
    return agreements


def _make_link_digester(get_links: Callable[[], list[str]], url: ParsedUrl) -> Callable[[str], int]:
    """Return a function that hashes the links without the parameters of `url` and a given token."""

    @cache
    def join_links() -> str:
        own_names = "|".join(map(re.escape, url.parameter_names))
        return re.sub(rf"&(?:{own_names})=[^& ]*", "", " ".join(get_links()).replace("?", "&"))

    @cache
    def digest_links(token: str) -> int:
        return hash(frozenset(join_links().replace(token, "").split()))

    return digest_links
