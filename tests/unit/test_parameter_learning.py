"""Which comparisons a worker reports on a query parameter, and when the parameter is removed."""

import pytest

from weightcrawl.traps.parameter_rules import UrlNormalizer
from weightcrawl.traps.parameters import ParameterComparer
from weightcrawl.traps.results import PARAMETER_ORDER
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.policy import Provenance

ORIGIN = "http://site.test"
PROVENANCE = Provenance(1, f"{ORIGIN}/", f"{ORIGIN}/", ORIGIN)
DIFFERENCE = [("v", None, False), ("v", "/a", False)]

# name: (the text of each path, the expected (parameter, pattern, is_same) comparisons)
CASES = {
    "same text": ({"/a?v=1": "Tea", "/a?v=2": "Tea"}, [("v", "/a", True)]),
    "clock": ({"/a?v=1": "At 10:00:01", "/a?v=2": "At 10:00:02"}, [("v", "/a", True)]),
    "other text": ({"/a?v=1": "Tea", "/a?v=2": "Milk", "/a?v=3": "Rum"}, DIFFERENCE),
    "other text without it": ({"/a?v=1": "Tea", "/a": "Milk"}, DIFFERENCE),
    "error without it": ({"/a?v=1": "Tea", "/a": None}, DIFFERENCE),
    "other path": ({"/a?v=1": "Tea", "/b?v=2": "Tea"}, []),
    "dates": ({"/a?year=2026": "No events", "/a?year=2027": "No events"}, []),
    "order": ({"/a?x=1&y=2": "Tea", "/a?y=2&x=1": "Tea"}, [(PARAMETER_ORDER, "/a", True)]),
}


class FixedEvidenceNormalizer(UrlNormalizer):
    def __init__(self, name, agreement_count, is_significant=False):
        super().__init__()
        self.agreement_count = agreement_count
        self.add_hypothesis(ORIGIN, name, 2, is_significant)

    def count_agreements(self, url, name):
        return self.agreement_count


def compare_pages(text_by_path):
    comparer = ParameterComparer()
    return [
        (comparison.parameter, comparison.pattern, comparison.is_same)
        for path, text in text_by_path.items()
        for comparison in comparer.compare_page(ParsedUrl(ORIGIN + path), text, list)
    ]


@pytest.mark.parametrize(("text_by_path", "expected"), CASES.values(), ids=CASES)
def test_pages_that_differ_in_one_parameter_are_compared(text_by_path, expected):
    assert compare_pages(text_by_path) == expected


@pytest.mark.parametrize(("names", "expected_count"), [("ab", 0), ("abc", 3)])
def test_host_agreements_need_three_distinct_pages(names, expected_count):
    pages = {f"/{name}?v={name}{number}": name for name in names for number in (1, 2)}
    assert compare_pages(pages).count(("v", None, True)) == expected_count


@pytest.mark.parametrize(
    ("value", "agreement_count", "is_significant", "is_removed"),
    [
        ("12", 1, False, True),
        ("12", 0, False, False),
        ("12", None, False, False),
        ("1", 1, False, False),
        ("3f9a1c", 9, True, False),
        ("3f9a1c", 10, True, True),
        ("3f9a1", 10, True, False),
    ],
)
def test_parameter_is_removed_once_verified(value, agreement_count, is_significant, is_removed):
    normalizer = FixedEvidenceNormalizer("v", agreement_count, is_significant)
    url = ParsedUrl(f"{ORIGIN}/a?id=1&v={value}")
    expected = (f"{ORIGIN}/a?id=1", f"{ORIGIN}/**?v") if is_removed else None
    assert normalizer.remove_ignored_parameters(url, PROVENANCE, None) == expected
    assert normalizer.remove_ignored_parameters(url, PROVENANCE._replace(redirects=1), None) is None


@pytest.mark.parametrize(
    ("agreement_count", "is_significant", "is_sorted"),
    [(1, False, True), (0, False, False), (1, True, False)],
)
def test_parameters_are_sorted_if_order_is_ignored(agreement_count, is_significant, is_sorted):
    normalizer = FixedEvidenceNormalizer(PARAMETER_ORDER, agreement_count, is_significant)
    expected = (f"{ORIGIN}/a?x=1&y=2", f"{ORIGIN}/**?&") if is_sorted else None
    assert (
        normalizer.normalize_parameter_order(ParsedUrl(f"{ORIGIN}/a?y=2&x=1"), PROVENANCE)
        == expected
    )
