"""Which results of a refresh are held back, on an in-process frontier."""

import random
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.templated_pages import (
    NOT_FOUND,
    NOTICES,
    WORDS,
    generate_body,
    generate_page,
    get_held_urls,
    read_records,
    refresh_pages,
    run_crawl,
)
from weightcrawl.frontier.refresh import assessment
from weightcrawl.frontier.results import Failed, Redirect, Skipped
from weightcrawl.store.connection import open_database

HOST = "http://site.test"
NOINDEX = Skipped("noindex", removes_page=True)
ROBOTS = Skipped("robots", removes_page=True)
SOFT_404 = Failed("soft_404", removes_page=True)


@pytest.fixture
def db(tmp_path):
    with closing(open_database(f"{tmp_path}/crawl.db", create=True)) as database:
        yield database


def generate_site(page_count, prefix=f"{HOST}/", **options):
    return {(url := f"{prefix}{n}"): generate_page(url, **options) for n in range(page_count)}


def generate_hosts(host_count):
    return {(url := f"http://h{n}.test/"): generate_page(url) for n in range(host_count)}


@pytest.mark.parametrize("notice", NOTICES)
@pytest.mark.parametrize("layout", ["all pages", "two pages", "one page per host"])
def test_notice_inside_template_is_held_back(db, notice, layout):
    old = generate_hosts(12) if layout == "one page per host" else generate_site(12)
    urls = list(old)[: 2 if layout == "two pages" else None]
    assert refresh_pages(db, old, {url: old[url].with_notice(notice) for url in urls}) == set(urls)


@pytest.mark.parametrize("notice", ["english", "chinese", "database", "login", "parked", "empty"])
def test_notice_on_single_page_is_held_back(db, notice):
    old = generate_site(1)
    assert refresh_pages(db, old, {url: old[url].with_notice(notice) for url in old}) == set(old)


def test_control_request_identifies_notice_in_unknown_language(db):
    old = generate_site(1)
    run_crawl(db, old, old.get)
    assert len(run_crawl(db, old, lambda url: NOTICES["finnish"])) == 3
    assert get_held_urls(db) == set(old)
    assert db.query("SELECT url FROM urls") == [(url,) for url in old]


def test_control_request_is_repeated_after_an_abandoned_run(db):
    old = generate_site(1)
    run_crawl(db, old, old.get)
    with pytest.raises(KeyError):
        run_crawl(db, old, dict.fromkeys(old, NOTICES["finnish"]).__getitem__)
    run_crawl(db, old, lambda url: NOTICES["finnish"], fresh=True)
    assert get_held_urls(db) == set(old)


OWN_TEXTS = {
    "token": lambda rng: "<p>Viite: " + "".join(rng.choices("ghijkLMNOPqrstu-", k=40)),
    "quote": lambda rng: f"<p>{' '.join(rng.sample(WORDS, 8))}",
    "teasers": lambda rng: "".join(
        f"<p><a href='/{n}'>{' '.join(rng.sample(WORDS, 4))}</a>" for n in range(3)
    ),
}


@pytest.mark.parametrize("own_text", OWN_TEXTS)
@pytest.mark.parametrize(("changed_count", "is_held"), [(12, True), (3, False)])
def test_shared_text_beside_own_text_is_held_back_in_an_outage(
    db, own_text, changed_count, is_held
):
    old = generate_site(12, paragraph_count=10)
    new = {
        url: replace(page, body=NOTICES["finnish"] + OWN_TEXTS[own_text](random.Random(f"{url} 2")))
        for url, page in list(old.items())[:changed_count]
    }
    assert refresh_pages(db, old, new) == (set(new) if is_held else set())


def test_long_notice_on_each_page_of_a_small_host_is_held_back(db):
    old, body = generate_site(3), generate_body(random.Random(1), 25)
    assert refresh_pages(db, old, {url: replace(old[url], body=body) for url in old}) == set(old)


@pytest.mark.parametrize("convert_case", [str.lower, str.upper])
def test_notice_may_repeat_the_title_in_another_case(db, convert_case):
    old = generate_site(12)
    new = {
        url: replace(page, body=f"<p>Sivua {convert_case(page.title)} ei voi nyt näyttää")
        for url, page in list(old.items())[:2]
    }
    assert refresh_pages(db, old, new) == set(new)


@pytest.mark.parametrize("is_catch_all", [False, True])
def test_single_page_with_new_text_is_applied(db, is_catch_all):
    old = generate_site(1)
    run_crawl(db, old, old.get)
    body = generate_body(random.Random(1), 3 if is_catch_all else 1)
    run_crawl(db, old, lambda url: body if is_catch_all or url in old else None)
    assert get_held_urls(db) == set()


REAL_CHANGES = {
    "sold out": lambda page: page.body.replace("Price: 15 euros. Add to cart", "Sold out"),
    "unavailable": lambda page: page.body.replace("Add to cart", "Temporarily unavailable"),
    "number": lambda page: page.body.replace("15", "16"),
    "banner": lambda page: f"<p>Down for maintenance on Sunday</p>{page.body}",
    "relaunch": lambda page: generate_body(random.Random(page.title)),
    "shorter": lambda page: generate_body(random.Random(page.title), 1),
    "first paragraph": lambda page: page.body.partition("</p>")[0],
}


@pytest.mark.parametrize("change", REAL_CHANGES)
@pytest.mark.parametrize("changed_count", [1, 8])
def test_real_change_is_applied(db, change, changed_count):
    offer = "<p>Price: 15 euros. Add to cart</p>"
    old = {url: replace(page, body=page.body + offer) for url, page in generate_site(8).items()}
    urls = list(old)[:changed_count]
    new = {url: replace(old[url], body=REAL_CHANGES[change](old[url])) for url in urls}
    assert refresh_pages(db, old, new) == set()


def test_copies_of_a_page_may_get_the_same_new_text(db):
    urls, rng = [f"{HOST}/", f"{HOST}/index.html", "http://mirror.test/"], random.Random(1)
    old, new = (dict.fromkeys(urls, generate_body(rng)) for _ in range(2))
    assert refresh_pages(db, old, new) == set()


def test_pages_that_differ_only_by_numbers(db):
    old = {f"{HOST}/p{n}": f"<p>Bolt of {n + 10} mm</p>" for n in range(6)}
    new = {f"{HOST}/p{n}": f"<p>Steel screw, length {n + 10}</p>" for n in range(6)}
    assert refresh_pages(db, old, new) == set()
    assert refresh_pages(db, new, dict.fromkeys(new, NOTICES["finnish"])) == set(new)


def test_edits_and_new_pages_are_applied_beside_held_pages(db):
    old = generate_site(6)
    *notice_urls, edited_url = old
    new = {url: old[url].with_notice("finnish") for url in notice_urls}
    new[edited_url] = replace(old[edited_url], body=f"{old[edited_url].body}<p>An addition</p>")
    new[f"{HOST}/real"] = generate_page(f"{HOST}/real")
    new[f"{HOST}/notice"] = generate_page(f"{HOST}/notice").with_notice("finnish")
    assert refresh_pages(db, old, new) == {*notice_urls, f"{HOST}/notice"}
    assert "An addition" in read_records(db)[edited_url]["text"]


@pytest.mark.parametrize(
    ("outcome", "host_count", "page_count", "removed_count", "is_held"),
    [
        (NOT_FOUND, 1, 20, 1, False),
        (NOT_FOUND, 1, 20, 6, False),
        (NOT_FOUND, 1, 20, 7, True),
        (NOT_FOUND, 1, 2, 1, False),
        (NOT_FOUND, 1, 2, 2, True),
        (NOT_FOUND, 1, 1, 1, True),
        (NOT_FOUND, 12, 1, 1, False),
        (NOT_FOUND, 12, 1, 12, True),
        (NOINDEX, 1, 20, 1, False),
        (NOINDEX, 12, 1, 1, True),
        (ROBOTS, 1, 2, 2, True),
        (Redirect("http://parking.test/", True), 1, 1, 1, True),
    ],
)
def test_removals(db, outcome, host_count, page_count, removed_count, is_held):
    old = generate_hosts(host_count) if host_count > 1 else generate_site(page_count)
    new = dict.fromkeys(list(old)[:removed_count], outcome)
    assert refresh_pages(db, old, new) == (set(new) if is_held else set())
    assert set(read_records(db)) == (set(old) if is_held else set(old) - set(new))


@pytest.mark.parametrize(("outcome", "is_held"), [(SOFT_404, True), (NOT_FOUND, False)])
def test_removal_of_a_directory(db, outcome, is_held):
    section = generate_site(5, f"{HOST}/shop/")
    held_urls = refresh_pages(db, generate_site(20) | section, dict.fromkeys(section, outcome))
    assert held_urls == (set(section) if is_held else set())


def test_document_that_becomes_html_is_held_back(db):
    url = f"{HOST}/report.pdf"
    old = {url: {"content_type": "application/pdf", "text": "Revenue rose by a tenth."}}
    assert refresh_pages(db, old, {url: NOTICES["finnish"]}) == {url}


def test_record_without_text_whose_fields_become_empty_is_held_back(db):
    old = {HOST + "/1": {"name": "Red teapot", "offer": {"price": 15}}}
    assert refresh_pages(db, old, {HOST + "/1": {"name": None, "offer": {}}}) == set(old)


def test_notice_is_recognized_in_a_later_window(db, monkeypatch):
    monkeypatch.setattr(assessment, "_WINDOW_SIZE", 4)
    old = generate_site(9)
    assert refresh_pages(db, old, {url: old[url].with_notice("finnish") for url in old}) == set(old)


@pytest.mark.parametrize("response", [NOT_FOUND, NOTICES["finnish"]], ids=["404", "notice"])
@pytest.mark.parametrize("mode", ["plain", "limit not reached", "limit reached", "format 1"])
def test_transient_failure_is_fetched_again(db, response, mode):
    pages = generate_site(20)
    max_pages = {"limit not reached": 100, "limit reached": 12}.get(mode)
    run_crawl(db, pages, pages.get, max_pages=max_pages)
    before = read_records(db)
    if mode == "format 1":
        db.query("UPDATE pages SET sketch = NULL, content_digest = NULL")
    failures = dict.fromkeys(list(pages)[2:5], response)
    run_crawl(db, pages, lambda url: failures.pop(url, pages.get(url)), max_pages=max_pages)
    assert (read_records(db), get_held_urls(db)) == (before, set())


def test_run_that_is_interrupted_during_rechecks_resumes_at_max_pages(db):
    pages = generate_site(8)
    run_crawl(db, pages, pages.get, max_pages=6)
    before, failing_url = read_records(db), next(iter(pages))
    responses = [NOT_FOUND]

    def get_response(url):
        return responses.pop() if url == failing_url else pages[url]

    with pytest.raises(IndexError):
        run_crawl(db, pages, get_response, max_pages=6)
    run_crawl(db, pages, pages.get, max_pages=6)
    assert read_records(db) == before
