"""Seeds as the user listed them, with the labels that their pages carry."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from weightcrawl.store.database import Database


class Seed(NamedTuple):
    """One entry of a seed list."""

    url: str | None  # None if `listed` is not a valid URL
    listed: str  # the original text
    labels: str = "{}"  # JSON


def find_redirect_sources(db: Database, urls: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each of `urls`, the URLs that redirect to it in any number of hops."""
    sources: dict[str, list[str]] = {url: [] for url in urls}
    destinations = {url: [url] for url in sources}
    while destinations:
        rows = db.query("SELECT url, target FROM urls WHERE target IN ?", list(destinations))
        next_destinations = {}
        for url, target in rows:
            if final_urls := [final_url for final_url in destinations[target] if final_url != url]:
                next_destinations[url] = final_urls
                for final_url in final_urls:
                    sources[final_url].append(url)
        destinations = next_destinations
    return sources


class ListingIndex:
    """The rows of `listings` for a set of seeds, including those that redirect to them."""

    def __init__(self, db: Database, seeds: Iterable[str], run: int | None = None) -> None:
        """Load the listings of `seeds`. With `run`, ignore those of earlier runs."""
        urls_by_seed = {
            seed: [seed, *sources] for seed, sources in find_redirect_sources(db, seeds).items()
        }
        by_url = defaultdict(list)  # `run` is negated, so that the latest run sorts first
        for url, *row in db.query(
            "SELECT url, -run, id, listed, labels FROM listings WHERE url IN ? AND run >= ?",
            list({url for urls in urls_by_seed.values() for url in urls}),
            run or 0,
        ):
            by_url[url].append(row)
        self._newest_first = {
            seed: sorted(row for url in urls for row in by_url[url])
            for seed, urls in urls_by_seed.items()
        }

    def get_label_history(self, seed: str) -> list[tuple[int, str]]:
        """Return (latest run, labels) for each listing of `seed`, newest first."""
        return [(-run, labels) for run, _, _, labels in self._newest_first[seed]]

    def get_listings(self, url: str, seed: str) -> list[tuple[str, str]]:
        """Return (listed URL, labels) for each record of the page `url`, reached from `seed`."""
        listings = []
        run_by_labels: dict[str, int] = {}
        for run, _, listed, labels in self._newest_first[seed]:
            # Two rows of one list that redirect to the same page each keep their listed URL.
            if labels not in run_by_labels or (url == seed and run_by_labels[labels] == run):
                run_by_labels[labels] = run
                listings.append((listed, labels))
        return listings or [(seed, "{}")]
