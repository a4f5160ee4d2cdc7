"""Classification of a page as a listing or an ordinary page."""

import pytest

from tests.support.content_pages import ARTICLE, MENU, URL, read_html, repeat_template
from weightcrawl import read_page

EXCERPT = "<article><h2><a href=/post-{n}/>Tea number {n}</a></h2><p>{text}</p></article>"
LAYOUT_CASES = {
    "excerpts": ("listing", repeat_template(EXCERPT, 5)),
    "an archive of one": (
        "listing",
        f"<body class='archive date'><h1>May</h1>{repeat_template(EXCERPT, 1)}",
    ),
    "contents": (
        "listing",
        "<h1>Manual</h1><ul>" + repeat_template("<li><a href=c{n}>Chapter {n}</a>", 12),
    ),
    "a forum's index": (
        "listing",
        "<table><tr><th>Topic<th>Replies<th>Last post"
        + repeat_template(
            "<tr><td><a href=/t{n}>Which pot for tea {n}?</a><td>{n}<td>3 May by ada", 15
        ),
    ),
    "a shop's category": (
        "listing",
        "<h1>Teas</h1><div>"
        + repeat_template(
            "<div class=card><a href=/p{n}>Fine green tea {n}</a><p>€{n}.50</div>", 12
        ),
    ),
    "a shop's wordy cards": (
        "listing",
        repeat_template(
            "<div><a href=/p{n}><img src={n}.jpg>No. {n}</a><p>{text}<p>$1{n}</div>", 9
        ),
    ),
    "an index of versions": (
        "listing",
        "<h1>Release notes</h1><ul>" + repeat_template("<li><a href=v{n}>Release 3.1.{n}</a>", 12),
    ),
    "changes with links": (
        "page",
        "<h1>3.1.2</h1><ul>"
        + repeat_template(
            "<li>Fixed a crash in <a href=/api/{n}>parse_{n}</a> (<a href=/i/{n}>#{n}</a>)", 9
        ),
    ),
    "Chinese changes with links": (
        "page",
        "<h1>3.1.2</h1><ul>"
        + repeat_template("<li>修复了崩溃：<a href=/api/{n}>parse_tree_{n}</a>", 9),
    ),
    "changes that are links": (
        "page",
        "<h1>Changelog</h1><ul>"
        + repeat_template("<li><a href=/pull/{n}>Fix the crash in {n}</a>", 9),
    ),
    "changes under linked versions": (
        "page",
        "<h1>Release notes</h1>"
        + repeat_template("<div><h2><a href=/tag/{n}>3.1.{n}</a></h2><ul><li>{text}</ul></div>", 6),
    ),
    "a reference table with descriptions": (
        "page",
        "<h1>Functions</h1><table>"
        + repeat_template(
            "<tr><td><a href=f{n}>read_field_{n}</a><td>Returns the value of field {n}", 9
        ),
    ),
    "a reference list with definitions": (
        "page",
        "<h1>Functions</h1><dl>"
        + repeat_template(
            "<dt><a href=f{n}>module.Reader.read_field_number_{n}</a><dd>Gets its value", 9
        ),
    ),
    "a post with related ones": (
        "page",
        f"<div>{ARTICLE * 3}</div><div>{repeat_template(EXCERPT, 3)}</div>",
    ),
    "a thread": (
        "page",
        repeat_template(
            "<article><h4><a href=/members/{n}>Member {n}</a></h4><p>{text}</article>", 6
        ),
    ),
    "links to other sites": (
        "page",
        repeat_template("<li><a href=http://{n}.test/>Tea house {n}</a>", 12),
    ),
    "questions": (
        "page",
        repeat_template("<div><h2><a href=#q{n}>Question {n}</a></h2>{text}</div>", 6),
    ),
}


@pytest.mark.parametrize("case", LAYOUT_CASES)
def test_page_kind_by_layout(case):
    kind, page = LAYOUT_CASES[case]
    assert read_html(f"{page}<nav><ul>{MENU}</ul></nav>")["kind"] == kind


ROW = "<li><a href=/c{n}>Chapter {n}</a>"


@pytest.mark.parametrize(
    ("template", "count", "expected"),
    [(ROW, 4, "page"), (ROW, 5, "listing"), (EXCERPT, 2, "page"), (EXCERPT, 3, "listing")],
)
def test_listing_requires_minimum_entry_count(template, count, expected):
    markup = f"<main>{repeat_template(template, count)}</main>"
    assert read_html(markup, content="main")["kind"] == expected


@pytest.mark.parametrize(
    ("prefix", "url", "expected"),
    [
        ("", URL, "listing"),
        ("<meta property=og:type content=product>", URL, "page"),
        ("<body class=single-post>", URL, "page"),
        ("", "http://site.test/viewtopic.php?t=1", "page"),
        ("", "http://site.test/t/green-tea/12", "page"),
    ],
)
def test_product_post_or_thread_is_not_a_listing(prefix, url, expected):
    markup = prefix + repeat_template(EXCERPT, 5)
    assert read_page(markup.encode(), url)["kind"] == expected
