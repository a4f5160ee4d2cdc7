"""What a page adds to the pages that were seen before it."""

import pytest

from weightcrawl.traps.novelty import NoveltyTracker
from weightcrawl.traps.results import Novelty
from weightcrawl.traps.url_patterns import ParsedUrl

ORIGIN = "http://site.test"
STOCK = "\n".join(f"Shirt in size {size}" for size in range(40, 48))
FIRST_FACET = "/shop?c=red&s=s", f"12 shirts\n{STOCK}"

# name: (the first page, the second page, the novelty of the second); a page is (path, text)
CASES = {
    "new sentence": (("/a", "Tea"), ("/b", "Tea\nCoffee"), Novelty.NEW),
    "same text": (("/a", "Tea\nCoffee"), ("/b", "Tea\nCoffee"), Novelty.COPY),
    "reordered": (("/a", "Tea\nCoffee"), ("/b", "Coffee\nTea"), Novelty.VARIANT),
    "date": (("/a", "Free on May 3, 2027"), ("/b", "Free on June 4, 2027"), Novelty.COPY),
    "Chinese date": (("/a", "2027年5月 没有活动"), ("/b", "2027年6月 没有活动"), Novelty.COPY),
    "URL word": (("/q/tea", "No tea here"), ("/q/milk", "No milk here"), Novelty.VARIANT),
    "page number": (("/p/7", "Page 7, next 8"), ("/p/8", "Page 8, next 9"), Novelty.VARIANT),
    "other number": (("/p/7", "Level 31"), ("/p/8", "Level 57"), Novelty.NEW),
    "result count": (FIRST_FACET, ("/shop?c=red&s=m", f"7 shirts\n{STOCK}"), Novelty.VARIANT),
    "word on a facet page": (FIRST_FACET, ("/shop?c=red&s=m", f"Linen\n{STOCK}"), Novelty.NEW),
}


def measure_page(tracker, page, *, site=ORIGIN, is_item=False):
    path, text = page
    return tracker.measure_novelty(site, ParsedUrl(site + path), text, lambda: is_item).novelty


@pytest.mark.parametrize(("first_page", "second_page", "expected"), CASES.values(), ids=CASES)
def test_novelty_of_second_page(first_page, second_page, expected):
    tracker = NoveltyTracker()
    assert measure_page(tracker, first_page) is Novelty.NEW
    assert measure_page(tracker, second_page) is expected


def test_one_new_number_is_new_on_a_list_item():
    tracker = NoveltyTracker()
    first_page, second_page, _ = CASES["result count"]
    measure_page(tracker, first_page)
    assert measure_page(tracker, second_page, is_item=True) is Novelty.NEW


def test_sites_are_tracked_separately():
    tracker = NoveltyTracker()
    sites = ORIGIN, "http://other.test", ORIGIN
    novelties = [measure_page(tracker, ("/", "Tea"), site=site) for site in sites]
    assert novelties == [Novelty.NEW, Novelty.NEW, Novelty.COPY]
    assert [tracker.is_repeated_body(site, b"Tea") for site in sites] == [False, False, True]
