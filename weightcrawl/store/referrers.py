"""Find the pages that link to a URL, directly or through redirects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypedDict

from weightcrawl.store.database import Database
from weightcrawl.store.report import Problem
from weightcrawl.store.schema import Change, Outcome
from weightcrawl.store.seeds import find_redirect_sources
from weightcrawl.store.serialization import deserialize_links

_ROWS_PER_QUERY = 500  # bounds the memory of one query's result


class ReferrerList(TypedDict):
    """The fields that list the referrers of a URL in the report."""

    referrers: list[str]
    linked_as: dict[str, list[str]]  # by referrer, the redirecting URLs that it links to


class ReferrerIndex:
    """The referrers of `urls`. Links are stored by source page, so this scans all pages once."""

    def __init__(self, db: Database, urls: Iterable[str]) -> None:
        redirected_from = find_redirect_sources(db, urls)
        target_urls = set(redirected_from).union(*redirected_from.values())
        self._referrers_by_url = defaultdict[str, list[str]](list)
        for page, links in _iter_outlinks(db) if target_urls else ():
            for url in target_urls.intersection(links):
                self._referrers_by_url[url].append(page)
        for sitemap, url in _get_sitemap_entries(db) if target_urls else ():
            if url in target_urls:
                self._referrers_by_url[url].append(sitemap)

    def get_referrers(self, problem: Problem) -> ReferrerList:
        """Return the pages and sitemaps that link to the URL of `problem`."""
        url = problem["url"]
        linked_as: dict[str, list[str]] = {}
        for alias in problem["redirected_from"]:
            for page in self._referrers_by_url.get(alias, ()):
                linked_as.setdefault(page, []).append(alias)
        pages = dict.fromkeys([*self._referrers_by_url.get(url, ()), *linked_as])
        # A link that was refused as unsafe is not among the stored links of its page.
        if not pages and problem["referrer"] and problem["outcome"] == Outcome.SKIPPED:
            pages[problem["referrer"]] = None
        return ReferrerList(referrers=[page for page in pages if page != url], linked_as=linked_as)


def _iter_outlinks(db: Database) -> Iterator[tuple[str, list[str]]]:
    """Yield (URL, links) for each page, preferring the links that a refresh has staged."""
    last_id = 0
    while rows := db.query(
        f"""SELECT urls.id, url, coalesce(staged.outlinks, contents.outlinks) FROM urls
        LEFT JOIN contents ON contents.id = urls.id LEFT JOIN staged ON staged.id = urls.id
        WHERE urls.id > ? AND (staged.outlinks IS NOT NULL
            OR contents.id IS NOT NULL AND coalesce(change, '') <> '{Change.REMOVE}')
        ORDER BY urls.id LIMIT {_ROWS_PER_QUERY}""",
        last_id,
    ):
        last_id = rows[-1][0]
        yield from ((url, deserialize_links(outlinks)) for _, url, outlinks in rows)


def _get_sitemap_entries(db: Database) -> list[tuple[str, str]]:
    """Return (sitemap, URL) for the entries that failed, were skipped or redirect."""
    return db.query(
        """SELECT parent, url FROM urls WHERE run = (SELECT run FROM crawl)
        AND (reason IS NOT NULL OR target IS NOT NULL)
        AND parent IN (SELECT url FROM urls WHERE is_sitemap = 1)"""
    )
