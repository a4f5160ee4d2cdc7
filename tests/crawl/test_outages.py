"""A refresh during an outage of the site changes no stored record."""

import itertools
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from email.utils import parsedate
from urllib.parse import quote

import pytest

from tests.support import articles
from tests.support.project import index_by_path, wait_until
from tests.support.site import MockResponse, make_links, make_redirect
from tests.support.templated_pages import NOTICES, generate_page

PAGE_COUNT = 30
FEEDS = ("-O", "pages.jsonl", "-O", "pages.sqlite")


def make_login_redirect(status):
    def handle_request(http_request):
        if http_request.path.startswith("/login"):
            return f"<title>Log in</title><p>Log in to see {http_request.path}.</p>"
        return make_redirect(f"/login?next={quote(http_request.path, safe='')}", status)

    return handle_request


OUTAGES = {
    "maintenance": lambda http_request: "<title>Maintenance</title>We will be back soon.",
    "changing": lambda http_request: (
        f"<h1>Down</h1>Cannot serve {http_request.path} at {time.time()}. Sorry."
    ),
    "empty": lambda http_request: "",
    "challenge": lambda http_request: MockResponse("Checking your browser", status=202),
    "missing": lambda http_request: MockResponse(status=404),
    "login 301": make_login_redirect(301),
    "login 302": make_login_redirect(302),
}


def read_feed_rows(project):
    with closing(sqlite3.connect(project.directory / "pages.sqlite")) as db:
        return db.execute("SELECT url, title, text FROM pages ORDER BY url").fetchall()


def get_texts(records):
    return {path: record["text"] for path, record in records.items()}


@pytest.fixture
def stored_records(site, project):
    site.pages = articles.build_article_site(PAGE_COUNT)
    project.run(*project.build_command(*FEEDS, seed=site.url))
    return index_by_path(project.read_records())


def test_each_outage_type_is_held_back(site, project, stored_records):
    rows = read_feed_rows(project)
    for name, handle_request in OUTAGES.items():
        site.pages = {"*": handle_request}
        message = project.run_failing(*project.build_command(*FEEDS, seed=site.url), status=1)
        assert "force=true" in message, name
        assert f"of {PAGE_COUNT} stored pages" in message, name
        assert (index_by_path(project.read_records()), read_feed_rows(project)) == (
            stored_records,
            rows,
        ), name
    assert project.run("search", "page 17").startswith("Page 17")
    site.pages = articles.build_article_site(PAGE_COUNT)
    assert get_texts(project.crawl(site)) == get_texts(stored_records)
    assert f"0 new, 0 changed, {PAGE_COUNT} unchanged, 0 gone" in project.log


def test_forced_notice_with_newer_last_modified_is_replaced_later(site, project):
    def make_conditional_handler(body, date):
        def handle_conditional_request(http_request):
            if (since := http_request.headers["If-Modified-Since"]) and parsedate(
                since
            ) >= parsedate(date):
                return MockResponse(status=304)
            return MockResponse(body, headers={"Last-Modified": date})

        return handle_conditional_request

    old, new = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 01 Oct 2024 00:00:00 GMT"
    healthy_pages = {
        path: make_conditional_handler(page.body, old)
        for path, page in articles.build_article_site(PAGE_COUNT).items()
    }
    site.pages = healthy_pages
    stored_records = project.crawl(site)
    site.pages = {"*": make_conditional_handler("Maintenance", new)}
    assert set(get_texts(project.crawl(site, force="true")).values()) == {"Maintenance"}
    site.pages = healthy_pages
    assert get_texts(project.crawl(site)) == get_texts(stored_records)


def test_site_relaunch_is_applied(site, project, stored_records):
    site.pages = articles.build_article_site(PAGE_COUNT, revision=1)
    project.crawl(site)
    assert f"{PAGE_COUNT} changed" in project.log
    site.pages = {path: make_redirect(f"/new{path}") for path in site.pages}
    for path, page in articles.build_article_site(PAGE_COUNT, revision=2).items():
        site[f"/new{path}"] = page.body.replace('href="/', 'href="/new/')
    assert set(project.crawl(site)) == {f"/new{path}" for path in stored_records}


def test_outage_is_held_back_after_kill_and_resume(site, project, stored_records):
    site.pages, rows = {"*": MockResponse("Back soon", delay=0.2)}, read_feed_rows(project)
    site.requests.clear()
    command = project.build_command(*FEEDS, seed=site.url, settings={"CONCURRENT_REQUESTS": 4})
    process = project.start(*command)
    wait_until(lambda: len(site.fetched_paths) > 12)
    process.kill()
    process.communicate()
    project.run("export", "-O", "now.jsonl")
    assert (index_by_path(project.read_records("now.jsonl")), read_feed_rows(project)) == (
        stored_records,
        rows,
    )
    site.cancel_delays()
    assert "Resuming" in project.run_failing(*command, status=1)
    assert (index_by_path(project.read_records()), read_feed_rows(project)) == (
        stored_records,
        rows,
    )


@pytest.mark.parametrize("name", ["changing", "missing", "login 301"])
def test_outage_of_few_pages_loses_no_record(site, project, stored_records, name):
    healthy_pages = site.pages
    for first, last, status in ((10, 12, 0), (PAGE_COUNT - 1, 999, 1)):  # transient; late
        site.requests.clear()
        request_counter = itertools.count(1)

        def handle_request(
            http_request, request_counter=request_counter, outage_range=range(first, last + 1)
        ):
            is_down = "login" in http_request.path or next(request_counter) in outage_range
            return OUTAGES[name](http_request) if is_down else healthy_pages.get(http_request.path)

        site.pages = {"*": handle_request}
        project.run(*project.build_command(seed=site.url), status=status)
        assert get_texts(index_by_path(project.read_records())) == get_texts(stored_records)
    assert "unchanged a moment before" in project.log


def test_only_failing_host_of_seed_list_is_held_back(site, new_site, project):
    other = new_site("127.0.0.2")
    site.pages, other.pages = (
        articles.build_article_site(8),
        articles.build_article_site(8, revision=1),
    )
    urls = [host.origin + path for host in (site, other) for path in host.pages]
    project.write("list.txt", "\n".join(urls))
    project.run(*project.build_command(seeds="list.txt"))
    stored_records = {record["url"]: record["text"] for record in project.read_records()}
    site.pages, other["/3"] = {}, "edited"
    message = project.run_failing(*project.build_command(seeds="list.txt"), status=1)
    assert (site.origin in message, other.origin in message) == (True, False)
    after = {record["url"]: record["text"] for record in project.read_records()}
    assert after == stored_records | {f"{other.url}3": "edited"}


def serve_pages(site, pages):
    menu = f"<nav>{make_links(*pages)}</nav>"
    site.pages = {path: page.render_html() + menu for path, page in pages.items()}


@pytest.mark.parametrize("database_type", ["sqlite", "postgres"])
def test_notice_inside_template_is_held_back_and_edit_is_applied(
    site, project, request, database_type
):
    is_postgres = database_type == "postgres"
    db = request.getfixturevalue("postgres").new_database() if is_postgres else "crawl.db"
    pages = {f"/{n or ''}": replace(generate_page(f"/{n}"), sidebar="") for n in range(21)}
    serve_pages(site, pages)
    expected = get_texts(project.crawl(site, db=db, max_pages=21))
    pages["/new"] = pages["/1"]
    notices = {path: page.with_notice("request id") for path, page in pages.items()}
    serve_pages(site, notices | {"/7": replace(pages["/7"], footer="An edited footer")})
    site["/7"] = site.pages["/7"].replace("</main>", "<p>An addition</p></main>")
    message = project.run_failing(
        *project.build_command(seed=site.url, db=db, max_pages=50), status=1
    )
    assert "20 of 21 stored pages" in message
    assert "force=true" in message
    actual = get_texts(index_by_path(project.read_records()))
    assert "An addition" in actual.pop("/7")
    assert actual == {path: text for path, text in expected.items() if path != "/7"}
    held = [row for row in project.read_problems("--db", db) if row["reason"] == "held_back"]
    assert len(held) == 21


def test_hosts_with_one_page_are_compared_with_each_other(new_site, project):
    sites = [new_site(f"127.0.0.{n}") for n in range(1, 13)]
    for site in sites:
        site["/"] = generate_page(site.url).render_html()
    project.write("list.txt", "\n".join(site.url for site in sites))
    project.run(*project.build_command(seeds="list.txt"))
    expected = {record["url"]: record["text"] for record in project.read_records()}
    for site in sites:
        site["/"] = generate_page(site.url).with_notice("finnish").render_html()
    assert "same text as other pages" in project.run_failing(
        *project.build_command(seeds="list.txt"), status=1
    )
    assert {record["url"]: record["text"] for record in project.read_records()} == expected


def test_control_request_finds_notice_on_single_page(site, project):
    site["/"] = articles.build_article_response(0, 1)
    expected = get_texts(project.crawl(site))
    site.pages = {"*": NOTICES["finnish"]}
    assert "nonexistent URL" in project.run_failing(*project.build_command(seed=site.url), status=1)
    assert get_texts(index_by_path(project.read_records())) == expected
    assert project.read_reasons() == {"/": "held_back"}


def test_status_without_document_gives_no_record(site, project):
    statuses = (202, 204, 205, 206)
    site["/"] = make_links(*statuses)
    site.pages |= {
        f"/{n}": MockResponse("" if n in (204, 205) else "text", status=n) for n in statuses
    }
    assert list(project.crawl(site)) == ["/"]
    assert project.read_reasons() == {f"/{n}": f"http_{n}" for n in statuses}
