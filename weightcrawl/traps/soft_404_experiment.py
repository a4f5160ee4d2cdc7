"""Confirm a soft 404 candidate with probe and control responses, which the caller fetches.

A page is a soft 404 if a probe, a URL at which there can be no page, gives the same page, and a
control shows that the site reads the part of the URL that the probe replaced.
"""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import NamedTuple

from weightcrawl.traps.probe_urls import Probe, build_probes, build_site_probe
from weightcrawl.traps.soft_404 import Soft404Candidate

NOT_FOUND_STATUSES = (404, 410)
# Sibling URLs that are fetched for one probe. Some siblings may be soft 404s too.
_MAX_CONTROLS = 6


class ProbeResult(NamedTuple):
    """The `status` of a response, with its HTML `page` or the `location` of its redirect."""

    status: int
    page: Soft404Candidate | None = None
    location: str | None = None


# Returns the response of a URL, or None if the request failed or was rate-limited.
type Fetch = Callable[[str], Awaitable[ProbeResult | None]]


class _InconclusiveError(Exception):
    """A request that the decision depends on failed or was rate-limited."""


class Soft404Experiment:
    """The probes and controls for the `candidate` that a request for `url` gave.

    `fetch_cached` may return an earlier response, and `fetch_uncached` must not. `find_known_urls`
    returns URLs of the site near `url`, from which the controls are chosen.
    """

    def __init__(
        self,
        candidate: Soft404Candidate,
        url: str,
        *,
        fetch_cached: Fetch,
        fetch_uncached: Fetch,
        find_known_urls: Callable[[], list[str]],
    ) -> None:
        self._candidate = candidate
        self._url = url
        self._fetch_cached = fetch_cached
        self._fetch_uncached = fetch_uncached
        self._find_known_urls = cache(find_known_urls)
        self._volatile_lines: set[str] | None = None

    async def is_catch_all(self) -> bool:
        """Return True if any unknown path gives this page.

        Call it only for a low-novelty page: no text can be lost, so it uses no control.
        """
        try:
            return await self._gives_same_page(build_site_probe(self._candidate.url).url)
        except _InconclusiveError:
            return False

    async def is_confirmed(self) -> bool:
        """Return True if a probe and its control confirm the not-found notice."""
        for probe in build_probes(self._candidate.url):
            try:
                if await self._run_probe(probe):
                    return True
            except _InconclusiveError:
                continue
        return False

    async def _run_probe(self, probe: Probe) -> bool:
        """Return True if `probe` gives the candidate's page, and a control does not."""
        candidate = self._candidate
        if not (probe.is_site_wide or candidate.is_short or candidate.has_notice_heading):
            return False  # a page number past the end may give the last page of a real list
        if not await self._gives_same_page(probe.url):
            return False
        result = await self._fetch_result(probe.url)
        if result.status in NOT_FOUND_STATUSES:
            return True  # it is the site's own error page
        if result.location and not candidate.is_explicit:
            return False  # unknown URLs may be redirected to a real page
        if probe.parameter is None:
            if await self._gives_same_page(probe.base_url):
                # The page may be the index of this directory, and the fallback for all below it.
                is_certain = (
                    candidate.is_bare_notice if probe.is_site_wide else candidate.is_explicit
                )
                if not is_certain or (candidate.is_error_topic and not probe.is_site_wide):
                    return False
            elif await self._gives_other_page(probe.base_url):
                return True
        elif candidate.is_explicit and await self._gives_other_page(probe.base_url):
            return True
        return await self._has_different_sibling(probe)

    async def _has_different_sibling(self, probe: Probe) -> bool:
        siblings = list(filter(probe.is_sibling, self._find_known_urls()))
        if not siblings:
            return False
        # Deleted pages are often consecutive, so the controls are spread over all siblings.
        indexes = {(len(siblings) - 1) * n // (_MAX_CONTROLS - 1) for n in range(_MAX_CONTROLS)}
        for index in sorted(indexes):
            if await self._gives_other_page(siblings[index]):
                return True
        return False

    async def _fetch_result(self, url: str) -> ProbeResult:
        if (result := await self._fetch_cached(url)) is None:
            raise _InconclusiveError(url)
        return result

    async def _gives_other_page(self, url: str) -> bool:
        status, page, _ = await self._fetch_result(url)
        return status == 200 and page is not None and not await self._is_same_page(page)

    async def _gives_same_page(self, url: str) -> bool:
        _, page, location = await self._fetch_result(url)
        if page is None:
            return location == self._url
        return await self._is_same_page(page)

    async def _is_same_page(self, other: Soft404Candidate) -> bool:
        if not self._candidate.has_same_title(other):
            return False
        own_lines = self._candidate.find_own_lines(other)
        return not own_lines or own_lines <= await self._get_volatile_lines()

    async def _get_volatile_lines(self) -> set[str]:
        """Return the lines that a second fetch of the page lacks, such as a random quote."""
        if self._volatile_lines is None:
            candidate = self._candidate
            result = await self._fetch_uncached(self._url)
            if result is None or result.status != 200 or (page := result.page) is None:
                raise _InconclusiveError(self._url)
            if not candidate.has_same_title(page) or page.is_notice != candidate.is_notice:
                raise _InconclusiveError(self._url)  # it may be a rate limit or a bot challenge
            self._volatile_lines = candidate.find_own_lines(page)
        return self._volatile_lines
