"""Send the extra requests of trap and soft 404 detection. They bypass the frontier."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from weightcrawl.download.redirects import REDIRECT_STATUSES, decode_location
from weightcrawl.frontier.results import Lease
from weightcrawl.parsers.page import Page
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES, PROVENANCE
from weightcrawl.traps.soft_404_experiment import NOT_FOUND_STATUSES
from weightcrawl.urls.canonical import BaseUrl
from weightcrawl.urls.policy import LinkPolicy, SkipReason

# Bytes of a body that are downloaded. A truncated body is not compared.
_MAX_BODY_BYTES = 1 << 21
_TRANSIENT_STATUSES = (408, 429, 502, 503, 504)


class ProbeResponse(NamedTuple):
    """The `status` of a probe, with the parsed `page` or the `location` of a redirect."""

    status: int
    page: Page | None = None  # only for 200, 404 and 410
    location: str | None = None

    @property
    def is_not_found(self) -> bool:
        """Whether the status is 404 or 410."""
        return self.status in NOT_FOUND_STATUSES


class ProbeClient:
    """Downloads through the engine of `crawler`, and reads the responses with `parse`.

    URLs that `policy` denies are not requested.
    """

    def __init__(
        self,
        crawler: Crawler,
        policy: LinkPolicy,
        parse: Callable[[Response, str], Awaitable[Page]],
    ) -> None:
        self._crawler = crawler
        self._policy = policy
        self._parse = parse
        self._download_delay = crawler.settings.getfloat("DOWNLOAD_DELAY")

    async def fetch_url(self, url: str, lease: Lease) -> ProbeResponse | None:
        """Fetch `url` from the host of `lease`, without following redirects.

        Return None if the request is denied, fails or is rate-limited.
        """
        if url != lease.url and self._policy.get_exclusion_reason(url) is SkipReason.DENIED:
            return None
        meta = {PROVENANCE: lease.provenance, MAX_BODY_BYTES: _MAX_BODY_BYTES, "verbatim_url": True}
        meta |= {"dont_cache": True, "dont_redirect": True}
        try:
            await asyncio.sleep(max(lease.host_delay, self._download_delay))
            request = Request(url, NO_CALLBACK, meta=meta)
            return await self._read_response(
                await self._crawler.engine.download_async(request), url
            )
        except Exception:  # a download or parse error of a probe must not fail the leased page
            return None

    async def _read_response(self, response: Response, url: str) -> ProbeResponse | None:
        status = response.status
        if status in _TRANSIENT_STATUSES:
            return None
        if status in REDIRECT_STATUSES:
            href = decode_location(response.headers.get(b"Location") or b"")
            return ProbeResponse(status, location=BaseUrl(url).resolve_href(href))
        if status in (200, *NOT_FOUND_STATUSES) and len(response.body) < _MAX_BODY_BYTES:
            return ProbeResponse(status, await self._parse(response, url))
        return ProbeResponse(status)
