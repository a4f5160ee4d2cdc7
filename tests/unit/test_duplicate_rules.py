"""When one page's record has all the text of another, and how similar two signatures are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weightcrawl.extract.minhash import compute_signature, estimate_similarity
from weightcrawl.frontier.deduplication.coverage import ComparedPage, is_covered

MAIN = ["Oolong", "It is partly oxidized.", "Brew it twice."]
MENU = ["Tea shop", "Since 1901", "Open daily"]

# name: (the arguments of `make_page` for a page, those for its original, whether it is covered)
CASES = {
    "identical": ({}, {}, True),
    "excerpt": ({"main": MAIN[:2]}, {}, True),
    "extra line": ({}, {"main": MAIN[:2]}, False),
    "title": ({"title": "Notes 3.1.1"}, {"title": "Notes 3.1.2"}, False),
    "order": ({"main": MAIN[::-1]}, {}, False),
    "order of a listing": ({"main": MAIN[::-1], "kind": "listing"}, {"kind": "listing"}, True),
    "view counter": ({"main": [*MAIN, "7 views"]}, {"main": [*MAIN, "8 views"]}, True),
    "event time": ({"main": ["Starts at 10:30"]}, {"main": ["Starts at 11:30"]}, False),
    "price in an aside": ({"boilerplate": [*MENU, "$10"]}, {"boilerplate": [*MENU, "$12"]}, False),
    "parsed data": ({"data": {"sku": 1}}, {"data": {"sku": 2}}, False),
    "print rendition": ({"title": "Oolong (printable version)", "boilerplate": []}, {}, True),
    "template of a mirror": ({"boilerplate": ["Library mirror"]}, {}, True),
    "fact on a mirror": ({"boilerplate": ["Library mirror", "Shelf 12"]}, {}, False),
}


def make_page(url, main=MAIN, boilerplate=MENU, **fields):
    record = {
        "title": "Oolong",
        "text": "\n".join([*main, *boilerplate]),
        "buckets": {"boilerplate": "\n".join(boilerplate)},
    }
    return ComparedPage(url, record | fields, "2027-01-07T12:00:00+00:00")


@pytest.mark.parametrize(("page_fields", "original_fields", "expected"), CASES.values(), ids=CASES)
def test_page_is_covered_only_if_the_original_has_its_text(page_fields, original_fields, expected):
    page = make_page("http://site.test/b", **page_fields)
    original = make_page("http://site.test/a", **original_fields)
    actual = is_covered(page, original, is_alias=False, get_template=lambda: {"Library mirror"})
    assert actual == expected


@given(st.integers(20, 400), st.floats(0, 1), st.integers())
def test_signatures_estimate_the_shared_fraction_of_two_texts(length, share, seed):
    sentences = [f"Sentence {seed} {n:04}" for n in range(2 * length)]
    start = round(length * (1 - share))
    first = compute_signature("\n".join(sentences[:length]))
    second = compute_signature("\n".join(sentences[start : start + length]))
    assert abs(estimate_similarity(first, second) - (length - start) / length) < 0.25
    assert estimate_similarity(first, first) == 1
