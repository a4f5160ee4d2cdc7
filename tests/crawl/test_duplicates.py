"""A page is a duplicate, and a listing's line a teaser, only if another page has its text."""

import random
import sqlite3
from contextlib import closing

from tests.support.articles import generate_prose
from tests.support.project import get_duplicate_marks, get_url_path
from tests.support.site import MockResponse, make_links, make_redirect
from weightcrawl import Crawl

MENU = "<nav><a href=/>Home</a> <a href=/about>About us</a></nav><footer>Tea since 1901</footer>"
MIRROR = "<nav><a href=/>Start</a></nav><footer>Hosted by the university library</footer>"


def build_page(name, main="", *, title="", aside="", canonical="", template=MENU):
    head = f"<meta charset=utf-8><title>{title or name}</title>"
    head += f'<link rel=canonical href="{canonical}">' if canonical else ""
    paragraphs = "".join(f"<p>{generate_prose(f'{name} {index}')}</p>" for index in range(5))
    return f"{head}<main><h1>{name}</h1>{paragraphs}{main}</main><aside>{aside}</aside>{template}"


def build_table(*values):
    rows = zip(("Gluten", "Nuts"), values, strict=True)
    return f"<table>{''.join(f'<tr><td>{name}<td>{value}' for name, value in rows)}</table>"


# The arguments of `build_page` for two pages that are not copies of each other.
DISTINCT_PAIRS = {
    "title": ({"title": "Notes 3.1.1"}, {"title": "Notes 3.1.2"}),
    "digit": ({"main": "<p>Fixed in 3.1.1"}, {"main": "<p>Fixed in 3.1.2"}),
    "character": ({"main": "<p>地点：南京"}, {"main": "<p>地点：北京"}),
    "cells": ({"main": build_table("yes", "no")}, {"main": build_table("no", "yes")}),
    "aside": ({"aside": "$10"}, {"aside": "$12"}),
    "linked-city": ({"aside": "<a href=/>Berlin</a>"}, {"aside": "<a href=/>Paris</a>"}),
    "image": ({"main": "<img src=a alt='Red pot'>"}, {"main": "<img src=b alt='Blue pot'>"}),
    "event-time": ({"main": "<p>Starts at 10:30"}, {"main": "<p>Starts at 11:30"}),
    "meal-time": ({"main": "<p>Served until 10:30"}, {"main": "<p>Served until 11:30"}),
    "canonical": ({"main": "<p>SKU 1"}, {"main": "<p>SKU 2", "canonical": "/canonical/a"}),
    "template": ({"main": "<p>Berlin"}, {"main": "<p>Paris", "template": MIRROR}),
}
# The same for an original and its copy.
COPY_PAIRS = {
    "render-time": ({"aside": "Generated in 0.031 s"}, {"aside": "Generated in 0.047 s"}),
    "timestamp": (
        {"main": "<p>Rendered at 2026-05-03 10:00:01"},
        {"main": "<p>Rendered at 2026-05-03 10:00:02"},
    ),
    "counter": ({"main": "<p>1,204 views"}, {"main": "<p>1,205 views"}),
    "chinese-counter": ({"main": "<p>浏览次数：17"}, {"main": "<p>浏览次数：18"}),
    "print": ({}, {"title": "print (printable version)", "template": ""}),
    "excerpt": ({"main": "<p>One more line."}, {}),
}


def test_pages_are_duplicates_only_if_the_original_has_their_text(site, project):
    for name, pair in (DISTINCT_PAIRS | COPY_PAIRS).items():
        for suffix, arguments in zip("ab", pair, strict=True):
            site[f"/{name}/{suffix}"] = build_page(name, **arguments)
    expected = {f"/{name}/b": f"/{name}/a" for name in COPY_PAIRS}

    for name in ("one", "two", "three"):
        site[f"/{name}"] = build_page(name, title=f"{name} | Tea")
        site[f"/mirror/{name}"] = build_page(name, title=f"{name} | Library", template=MIRROR)
        expected[f"/mirror/{name}"] = f"/{name}"

    # Each of the outer pages has the middle one's text, and a line that the other lacks.
    for suffix, main in (("a", "<p>First."), ("b", ""), ("c", "<p>Last.")):
        site[f"/chain/{suffix}"] = build_page("chain", main)
    expected["/chain/b"] = "/chain/a"

    # More variants than are compared one by one, each with a copy.
    for index in range(12):
        site[f"/pot/{index}"] = build_page("pot", aside=f"${index} <p>5 views")
        site[f"/pot/{index}?ref=home"] = build_page("pot", aside=f"${index} <p>6 views")
        expected[f"/pot/{index}?ref=home"] = f"/pot/{index}"

    site["/a.html"] = site["/a.html?id=5447c1d"] = build_page("plain")
    site["/fan"] = make_links("/a.html?id=5447c1d")
    expected["/a.html?id=5447c1d"] = "/a.html"

    body = b"<p>Caf\xe9 \xe0 la cr\xe8me"  # the header decides what these bytes say
    site["/typed/html"], site["/typed/text"] = (
        MockResponse(body),
        MockResponse(body, type="text/plain"),
    )

    paths = list(site.pages)
    settings = {"WEIGHTCRAWL_TRAP_PAGES": 0}
    for seed in (1, 2):
        site["/"] = make_links(*random.Random(seed).sample(paths, len(paths)))
        assert (
            get_duplicate_marks(project.crawl(site, db=f"{seed}.db", settings=settings)) == expected
        )

    with closing(sqlite3.connect(project.directory / "2.db")) as connection, connection:
        connection.execute("UPDATE pages SET duplicate_of = ? WHERE depth > 0", [site.url])
    assert get_duplicate_marks(project.crawl(site, db="2.db", settings=settings)) == expected


def build_archive(heading, introduction, excerpts):
    entries = "".join(
        f"<article><h2><a href=/old/{index}>Post {index}</a></h2><p>{excerpt}</p>"
        f"<p>Posted by Ada, {index} comments</p>"
        f"<p><a href=/post/{index}#more>Continue reading the whole of Post {index}</a></article>"
        for index, excerpt in enumerate(excerpts)
    )
    return f"<title>{heading}</title><main><h1>{heading}</h1>{introduction}{entries}</main>"


def test_listing_chunks_hold_only_text_that_no_linked_page_has(site, project):
    excerpts = [f"{generate_prose(f'Post {index} 0')[:150]}…" for index in range(5)]
    for index in range(5):
        site[f"/post/{index}"] = build_page(f"Post {index}", "<p>Ada")
        site[f"/old/{index}"] = make_redirect(f"/post/{index}")
    site["/archive"] = build_archive("May", "", excerpts)
    own_texts = [
        "Our picks for the spring.",
        "Half price until Friday.",
        "This post was withdrawn.",
    ]
    site["/picks"] = build_archive(
        "Picks", f"<p>{own_texts[0]}</p>", [*excerpts[:4], *own_texts[1:]]
    )
    site["/"] = make_links("/archive", "/picks")
    records = project.crawl(site, db="crawl.db", markdown="true")
    assert (records["/archive"]["kind"], records["/picks"]["kind"]) == ("listing", "listing")

    chunks = list(Crawl(project.directory / "crawl.db").chunks())
    assert [chunk for chunk in chunks if get_url_path(chunk["url"]) == "/archive"] == []
    markdown = "".join(
        chunk["markdown"] for chunk in chunks if get_url_path(chunk["url"]) == "/picks"
    )
    assert [text for text in own_texts if text not in markdown] == []
    assert [text for text in excerpts if text in markdown] == []
    assert "[Post 4]" in markdown
    assert "[Post 3]" not in markdown
