"""Follow the redirects of internal requests (robots.txt, logins), whatever REDIRECT_ENABLED is."""

import string
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_from_bytes

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from weightcrawl.urls.canonical import BaseUrl

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_MAX_REQUEST_COUNT = 10  # in one redirect chain; ends a redirect loop


def decode_location(location: bytes) -> str:
    """Percent-encode the non-ASCII bytes of the header value `location`, as browsers do."""
    return quote_from_bytes(location, safe=string.punctuation + " ")


def get_redirect_target(response: Response) -> str | None:
    """Return the absolute URL that `response` redirects to, or None if there is no valid one."""
    location = response.status in REDIRECT_STATUSES and response.headers.get(b"Location")
    return BaseUrl(response.url).resolve_href(decode_location(location)) if location else None


async def fetch_with_redirects(
    crawler: Crawler,
    url: str,
    meta: dict[str, Any],
    may_follow: Callable[[str], bool] = lambda _: True,
    **request_kwargs: Any,
) -> Response:
    """Download `url` with `meta` through `crawler`, and return the last response of its chain.

    That response is a redirect if the chain is too long, or if `may_follow` rejects its target.
    `request_kwargs` apply only to the first request; later requests are plain GETs.
    """
    meta = meta | {"dont_redirect": True, "dont_obey_robotstxt": True, "verbatim_url": True}
    for _ in range(_MAX_REQUEST_COUNT):
        request = Request(url, NO_CALLBACK, meta=meta, **request_kwargs)
        response = await crawler.engine.download_async(request)
        target = get_redirect_target(response)
        if target is None or not may_follow(target):
            break
        url = target
        request_kwargs = {}
    return response
