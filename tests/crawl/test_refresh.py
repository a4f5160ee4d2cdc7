"""A second run updates the stored pages with conditional requests."""

import json

import pytest

from tests.support.project import get_depths, index_by_path
from tests.support.site import MockResponse, make_links


def make_etag_response(body):
    return MockResponse(body, headers={"ETag": f'"{hash(body)}"'})


@pytest.fixture
def first_records(site, project):
    site.pages |= {
        "/": make_etag_response(make_links("a", "b", "c")),
        "/a": make_etag_response("<b>A</b> " + make_links("below")),
    }
    site.pages |= {path: make_etag_response(f"page {path}") for path in ("/b", "/c", "/below")}
    records = project.crawl(site)
    site.requests.clear()
    return records


def test_refresh_detects_new_changed_and_gone_pages(site, project, first_records):
    site.pages |= {"/below": make_etag_response("edited" + make_links("new")), "/new": "new"}
    site.pages |= {"/b": MockResponse(status=410), "/c": '<meta name=robots content="noindex">'}
    records = project.crawl(site)
    assert get_depths(records) == {"/": 0, "/a": 1, "/below": 2, "/new": 3}
    assert records["/below"]["text"].startswith("edited")
    assert records["/a"]["buckets"] == first_records["/a"]["buckets"]
    assert "1 new, 1 changed, 2 unchanged, 2 gone" in project.log
    assert {problem["outcome"] for problem in project.read_problems()} == {"gone"}
    assert site.requests[1].headers["If-None-Match"] == site.pages["/"].headers["ETag"]


def test_last_modified_is_sent_as_if_modified_since(site, project):
    date = "Mon, 01 Jan 2024 00:00:00 GMT"
    page = MockResponse("page", headers={"Last-Modified": date})
    site["/"] = lambda http_request: (
        MockResponse(status=304) if http_request.headers["If-Modified-Since"] == date else page
    )
    project.crawl(site)
    page.body = "never sent"
    assert project.crawl(site)["/"]["text"] == "page"


def test_unlinked_deleted_page_is_removed(site, project, first_records):
    site["/a"] = "no links"
    del site.pages["/below"]
    assert set(project.crawl(site)) == set(first_records) - {"/below"}


def test_transient_failure_or_narrower_scope_deletes_nothing(site, project, first_records):
    site["/a"] = MockResponse(status=500)
    assert set(project.crawl(site, settings={"RETRY_TIMES": 0})) == set(first_records)
    assert project.read_reasons() == {"/a": "http_500"}
    assert set(project.crawl(site, depth=0)) == {"/"}
    project.run("export", "-O", "pages.jsonl")
    assert set(index_by_path(project.read_records())) == set(first_records)


def test_refresh_recomputes_minimum_depths(site, project, first_records):
    site.pages |= {
        "/": make_etag_response(make_links("b", "c")),
        "/c": make_etag_response(make_links("a")),
    }
    assert get_depths(project.crawl(site)) == {"/": 0, "/b": 1, "/c": 1, "/a": 2, "/below": 3}


def test_newly_disallowed_or_noindex_page_is_removed(site, project, first_records):
    site["/robots.txt"] = MockResponse("User-agent: *\nDisallow: /b$", type="text/plain")
    site["/c"] = MockResponse(status=304, headers={"X-Robots-Tag": "noindex"})
    assert set(project.crawl(site)) == {"/", "/a", "/below"}
    assert {problem["outcome"] for problem in project.read_problems()} == {"gone"}
    assert json.loads(project.run("search", "--json", "page"))["total"] == 1


def test_edited_pipeline_reprocesses_unchanged_pages(site, project, first_records):
    for mark in ("first", "second"):
        code = f"class Mark:\n def process_item(self, item): return item | {{'mark': '{mark}'}}"
        project.write("marks.py", code)
        records = project.crawl(site, settings={"ITEM_PIPELINES": '{"marks.Mark": 300}'})
        assert {record["mark"] for record in records.values()} == {mark}


def test_changed_buckets_reprocess_unchanged_pages(site, project, first_records):
    assert project.crawl(site, buckets="tags")["/a"]["buckets"]["b"] == "A"


def test_fresh_sends_no_conditional_requests(site, project, first_records):
    project.crawl(site, fresh="true")
    assert len(site.fetched_paths) == len(first_records)
    assert not any(http_request.headers["If-None-Match"] for http_request in site.requests)
