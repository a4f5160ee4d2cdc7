"""The limits of docs/endless-sites.md, and the statistics that they are applied to."""

from collections import defaultdict
from dataclasses import fields

import pytest

from weightcrawl.traps.file_extensions import should_request_file
from weightcrawl.traps.pattern_counter import PatternCounter
from weightcrawl.traps.rechecks import RefetchSchedule, check_pagination
from weightcrawl.traps.results import Novelty
from weightcrawl.traps.rules import (
    STATS_COLUMNS,
    TrapCandidate,
    TrapRules,
    UrlPatternStats,
    get_queue_rank,
)
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.policy import Provenance

ORIGIN = "http://site.test"
DEFAULT_RULES = TrapRules()


def make_provenance(parent_path="/", low_novelty_depth=1, depth=3):
    return Provenance(depth, ORIGIN + parent_path, f"{ORIGIN}/", ORIGIN, 0, low_novelty_depth)


def make_link(path, parent_path="/", low_novelty_depth=1):
    return TrapCandidate(ORIGIN + path, make_provenance(parent_path, low_novelty_depth))


def make_streak(length, *, are_copies=True, earlier_count=0):
    return UrlPatternStats(
        fetch_count=earlier_count + length,
        low_novelty_streak=length,
        streak_copy_count=length if are_copies else 0,
    )


def find_blocking_pattern(link, stats, pattern=None, rules=DEFAULT_RULES):
    """Apply `rules` to `link`, with `stats` for `pattern` or else the link's narrowest pattern."""
    stats_by_pattern = defaultdict(UrlPatternStats, {pattern or link.patterns[0]: stats})
    return rules.find_blocking_pattern(link, stats_by_pattern)


@pytest.mark.parametrize(
    ("path", "parent_path", "are_copies", "limit"),
    [
        ("/shop?colour=red&size=s", "/shop?colour=red", False, 100),
        ("/search?q=tea", "/", False, 100),
        ("/list?tag=a&page=3", "/list?tag=a&page=2", False, 500),
        ("/month/2027/1", "/", True, 500),
        ("/day/2027/1/9", "/", False, 1500),
        ("/a/b", "/", False, 2000),
        ("/item?id=5", "/", True, 5000),
        ("/item/5", "/", True, 20_000),
        ("/item/5", "/", False, 100_000),
    ],
)
def test_pattern_is_blocked_at_its_documented_limit(path, parent_path, are_copies, limit):
    link = make_link(path, parent_path)
    assert find_blocking_pattern(link, make_streak(limit - 1, are_copies=are_copies)) is None
    assert (
        find_blocking_pattern(link, make_streak(limit, are_copies=are_copies)) == link.patterns[0]
    )


@pytest.mark.parametrize(
    ("low_novelty_depth", "stats", "is_blocked"),
    [
        (0, make_streak(10**6), False),
        (1, make_streak(5999, earlier_count=6000), False),
        (1, make_streak(6000, earlier_count=6000), True),
        (499, make_streak(500), False),
        (500, make_streak(500), True),
    ],
)
def test_limit_depends_on_the_parent_and_earlier_fetches(low_novelty_depth, stats, is_blocked):
    link = make_link("/item?id=5", low_novelty_depth=low_novelty_depth)
    assert bool(find_blocking_pattern(link, stats)) == is_blocked


def test_exempt_pattern_is_never_blocked():
    rules = TrapRules(exempt_patterns=frozenset([f"{ORIGIN}/search?q"]))
    assert find_blocking_pattern(make_link("/search?q=a"), make_streak(10**6), rules=rules) is None


@pytest.mark.parametrize(("query", "is_blocked"), [("a=x&b=y", False), ("a=x&b=y&c=z", True)])
def test_facet_pattern_spares_an_untried_parameter_pair(query, is_blocked):
    link = make_link(f"/shop?{query}", "/shop?a=x")
    assert bool(find_blocking_pattern(link, make_streak(100), f"{ORIGIN}/shop?*&*")) == is_blocked


@pytest.mark.parametrize(
    ("low_novelty_depth", "streak_length", "max_repeats"), [(0, 0, 12), (1, 49, 4), (1, 50, 1)]
)
def test_repeated_directories_are_blocked(low_novelty_depth, streak_length, max_repeats):
    allowed, blocked = (
        make_link("/a" + "/a" * count + "/", low_novelty_depth=low_novelty_depth)
        for count in (max_repeats, max_repeats + 1)
    )
    assert find_blocking_pattern(allowed, make_streak(streak_length)) is None
    assert find_blocking_pattern(blocked, make_streak(streak_length)) == f"{ORIGIN}/**"


@pytest.mark.parametrize(
    ("path", "page_count", "is_blocked"),
    [("/reply?to=post", 31, False), ("/reply?to=post", 32, True), ("/item?id=77", 32, False)],
)
def test_noindex_pattern_is_blocked_except_for_list_items(path, page_count, is_blocked):
    stats = make_streak(page_count)
    stats.streak_noindex_count = page_count
    assert bool(find_blocking_pattern(make_link(path, low_novelty_depth=0), stats)) == is_blocked


def test_facet_urls_are_queued_last_by_parameter_count():
    provenance = make_provenance("/shop?a=x&b=y", low_novelty_depth=0)
    paths = "/about", "/shop?a=x&b=z", "/shop?a=x&b=y&c=z"
    ranks = [get_queue_rank(ORIGIN + path, provenance) for path in paths]
    assert provenance.depth == ranks[0] < ranks[1] < ranks[2]


@pytest.mark.parametrize(
    ("novelties", "expected"),
    [
        ([Novelty.VARIANT, Novelty.COPY, Novelty.NOINDEX], UrlPatternStats(3, 0, 3, 2, 1)),
        ([Novelty.NEW, Novelty.COPY], UrlPatternStats(2, 1, 0, 0, 0)),
        ([Novelty.NOT_EVALUATED, Novelty.VARIANT], UrlPatternStats(1, 0, 1, 0, 0)),
    ],
)
def test_counter_accumulates_a_streak_until_a_novel_page(novelties, expected):
    counter = PatternCounter()
    for novelty in novelties:
        counter.add_page(make_link("/item/5"), novelty)
    assert counter.get_increments()[f"{ORIGIN}/item/#"] == expected


def test_novel_page_credits_the_pattern_of_its_low_novelty_parent():
    counter = PatternCounter()
    counter.add_page(make_link("/item/5", "/list?page=2"), Novelty.NEW)
    assert counter.get_increments()[f"{ORIGIN}/list?page"] == UrlPatternStats(novel_count=1)


def test_stats_columns_are_in_field_order():
    assert list(STATS_COLUMNS) == [field.name for field in fields(UrlPatternStats)]


@pytest.mark.parametrize(
    ("stats", "in_progress_count", "expected"),
    [
        (UrlPatternStats(), 2, True),
        (UrlPatternStats(), 3, False),
        (UrlPatternStats(non_page_score=11), 0, True),
        (UrlPatternStats(non_page_score=12), 0, False),
        (UrlPatternStats(non_page_score=12, novel_count=1), 9, True),
    ],
)
def test_file_pattern_is_blocked_after_three_files(stats, in_progress_count, expected):
    assert should_request_file(stats, in_progress_count) == expected


@pytest.mark.parametrize(
    ("depth", "refetched_text", "expected"),
    [(2, "quote", []), (3, "quote", [30, 91]), (3, "other", list(range(30, 101)))],
)
def test_refetch_interval_grows_while_text_is_stable(depth, refetched_text, expected):
    schedule = RefetchSchedule(500)
    refetched = []
    for number in range(1, 101):
        url = ParsedUrl(f"{ORIGIN}/list?page={number}")
        if countdown := schedule.count_page(url, make_provenance(depth=depth)):
            countdown.record_refetch(["quote"], refetched_text)
            refetched.append(number)
    assert refetched == expected


@pytest.mark.parametrize(
    ("parent_path", "chain_length", "expected"),
    [("/n/299", 249, False), ("/other", 250, False), ("/n/301", 250, True)],
)
def test_pagination_check_needs_no_probe(parent_path, chain_length, expected):
    provenance = make_provenance(parent_path, chain_length)
    assert check_pagination(ParsedUrl(f"{ORIGIN}/n/300"), provenance, 500) is expected


def test_long_ascending_chain_is_probed_far_ahead():
    probe = check_pagination(ParsedUrl(f"{ORIGIN}/n/300"), make_provenance("/n/299", 250), 500)
    assert probe.url.url == f"{ORIGIN}/n/10000000"
    assert probe.is_last_page([f"{ORIGIN}/n/9999999"])
    assert not probe.is_last_page([f"{ORIGIN}/n/10000001"])
    assert probe.is_redirected_away(f"{ORIGIN}/n/5000")
    assert not probe.is_redirected_away(f"{ORIGIN}/n/10000000/")
