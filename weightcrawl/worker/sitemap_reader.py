"""Convert the response for a sitemap, or for a robots.txt that lists sitemaps, to its outcome."""

from contextlib import suppress

from scrapy.crawler import Crawler

from weightcrawl.download import robots
from weightcrawl.download.redirects import fetch_with_redirects
from weightcrawl.extract import sitemaps
from weightcrawl.frontier.results import Failed, Lease, PageOutcome, Redirect, Sitemap
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES, PROVENANCE
from weightcrawl.urls.canonical import get_path


async def resolve_sitemap_outcome(
    crawler: Crawler, lease: Lease, body: bytes, status_outcome: PageOutcome | None
) -> PageOutcome:
    """Return the URLs that `body`, the response for `lease`, lists, or the reason for none.

    `status_outcome` is the outcome that the response's status implies, or None for a document.
    A redirected robots.txt is downloaded through `crawler`.
    """
    if get_path(lease.url) == "/robots.txt" and isinstance(status_outcome, Redirect | Failed):
        # For a robots.txt that is empty or lists no sitemap, the parser returns /sitemap.xml.
        body = b""
        if isinstance(status_outcome, Redirect):
            meta = {PROVENANCE: lease.provenance, MAX_BODY_BYTES: robots.MAX_BYTES}
            with suppress(Exception):  # any download error
                body = (await fetch_with_redirects(crawler, status_outcome.target, meta)).body
    elif status_outcome is not None:
        return status_outcome
    try:
        return Sitemap(*sitemaps.read_sitemap(body, lease.url))
    except Exception as error:  # from the XML parser, zlib or the size limit
        return Failed("bad_sitemap", str(error))
