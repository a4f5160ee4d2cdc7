"""Breadth-first order, depth, page limits and redirects."""

import pytest

from tests.support.project import get_depths, get_url_path
from tests.support.site import MockResponse, make_links, make_redirect, respond_in_sequence

UNAVAILABLE = MockResponse(status=503)


@pytest.mark.parametrize("delay_cause", ["slow", "busy"])
def test_depth_is_shortest_path_despite_delayed_responses(site, project, delay_cause):
    site.pages |= {
        "/": make_links("A", "B"),
        "/B": make_links("C"),
        "/C": make_links("X"),
        "/X": make_links("Y"),
    }
    site["/Y"] = make_links("Z")
    site["/A"] = (
        MockResponse(make_links("X"), delay=2)
        if delay_cause == "slow"
        else respond_in_sequence(UNAVAILABLE, UNAVAILABLE, make_links("X"))
    )
    records = project.crawl(site, depth=3)
    assert get_depths(records) == {"/": 0, "/A": 1, "/B": 1, "/C": 2, "/X": 2, "/Y": 3}
    assert (records["/"]["parent"], get_url_path(records["/X"]["parent"])) == (None, "/A")
    assert project.read_reasons() == {"/Z": "too_deep"}


def test_serial_crawl_is_breadth_first_in_link_order(site, project):
    site.pages |= {
        "/": make_links("b", "a", "/"),
        "/b": make_links("d", "c"),
        "/a": make_links("e", "c"),
        "*": "x",
    }
    project.crawl(site, settings={"CONCURRENT_REQUESTS": 1})
    assert site.fetched_paths == ["/", "/b", "/a", "/d", "/c", "/e"]


def test_max_pages_is_exact_and_failures_do_not_count(site, project):
    site.add_page_tree(100)
    del site.pages["/2"]
    assert len(project.crawl(site, max_pages=25)) == 25
    assert len(site.fetched_paths) == 26


def test_seed_redirect_moves_scope(site, new_site, project):
    moved = new_site()
    site["/"] = make_redirect(moved.url)
    moved.pages |= {"/": make_links("next"), "/next": "page"}
    records = project.crawl(site)
    assert get_depths(records) == {"/": 0, "/next": 1}
    assert (records["/"]["url"], records["/"]["seed"]) == (moved.url, site.url)


def test_non_seed_redirect_does_not_extend_scope(site, new_site, project):
    other = new_site()
    site.pages |= {"/": make_links("out"), "/out": make_redirect(other.url)}
    assert list(project.crawl(site)) == ["/"]
    assert other.requests == []


def test_two_redirects_to_one_url_yield_one_record(site, project):
    site.pages |= {
        "/": make_links("a", "b"),
        "/a": make_redirect("/c"),
        "/b": make_redirect("/c", 302),
        "/c": "C",
    }
    assert get_depths(project.crawl(site)) == {"/": 0, "/c": 1}
    assert site.fetched_paths.count("/c") == 1


def test_redirect_loop_and_unbounded_chain_fail(site, project):
    site.pages |= {"/": make_links("a", "1"), "/a": make_redirect("/b"), "/b": make_redirect("/a")}
    site["*"] = lambda hit: make_redirect(f"/{int(hit.path[1:]) + 1}")
    assert list(project.crawl(site)) == ["/"]
    failed = [p["reason"] for p in project.read_problems() if p["outcome"] == "failed"]
    assert set(failed) == {"redirect_loop", "too_many_redirects"}


def test_self_redirect_that_sets_cookie_is_not_a_loop(site, project):
    cookie_redirect = MockResponse(status=302, headers={"Location": "/", "Set-Cookie": "seen=1"})
    site["/"] = lambda hit: "welcome" if hit.headers["Cookie"] else cookie_redirect
    assert project.crawl(site)["/"]["text"] == "welcome"


def test_duplicates_are_marked_and_kept(site, project):
    site.pages |= {"/": make_links("copy", "a", "print"), "/a": "same", "/copy": "same"}
    site["/print"] = '<link rel=canonical href="/a"><b>same</b>'
    duplicate_of = {path: record["duplicate_of"] for path, record in project.crawl(site).items()}
    assert duplicate_of == {
        "/": None,
        "/a": None,
        "/copy": site.url + "a",
        "/print": site.url + "a",
    }
