"""Extraction of a page's headline, author, dates and language."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.content_pages import CHINESE_PROSE, PROSE, make_json_ld
from weightcrawl import read_page
from weightcrawl.extract.metadata.dates import parse_date


def read_html(markup, url="http://teahouse.test/a"):
    return read_page(markup.encode(), url, "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("markup", "headline"),
    [
        ("<title>Green tea | The Tea House</title><h1>Green tea</h1>", "Green tea"),
        ("<title>Teahouse - Green tea</title>", "Green tea"),
        ("<title>龙井的历史_茶叶网</title><div>龙井的历史</div>", "龙井的历史"),
        ("<title>Well-being</title>", "Well-being"),
        ("<title>Shop</title><h1><a href=/>Shop</a></h1><h1>Green tea</h1>", "Green tea"),
        ("<title>Docs</title><aside><h1><a href=/d/>Docs</a></h1></aside><h1>Use</h1>", "Use"),
        (
            "<title>茶叶网</title><div>今年春茶提前上市</div><div>发布时间：2019-03-05</div>",
            "今年春茶提前上市",
        ),
        ("", None),
    ],
)
def test_headline_excludes_the_site_name(markup, headline):
    assert read_html(markup + PROSE)["headline"] == headline


GRAPH = [
    {"@type": "BlogPosting", "author": {"@id": "#1"}, "datePublished": "2019-03-05T08:00+08:00"},
    {"@type": "Person", "@id": "#1", "name": "Ann Lee"},
    {"@type": "Comment", "author": "Bob", "datePublished": "2020-01-01"},
]


@pytest.mark.parametrize(
    ("byline", "author", "published", "modified"),
    [
        ("<p>By Ann Lee | March 5, 2019", "Ann Lee", "2019-03-05", None),
        ("<p>Posted on 5 Mar 2019<p>Updated: 2020-01-02", None, "2019-03-05", "2020-01-02"),
        ("<p>作者：李明 发布时间：2019年3月5日 14:30", "李明", "2019-03-05T14:30:00", None),
        ("<p>Von Anna Maier, 5. März 2019", "Anna Maier", "2019-03-05", None),
        ("<p>Started by ann, March 5, 2019.", "ann", "2019-03-05", None),
        ("<p>Last updated 5 March 2019", None, None, "2019-03-05"),
        (f"{PROSE * 30}<p>Published<p>March 5, 2019{PROSE * 9}", None, "2019-03-05", None),
        (make_json_ld({"@graph": GRAPH}), "Ann Lee", "2019-03-05T08:00:00+08:00", None),
        (
            make_json_ld({"@graph": GRAPH}).replace('"', "&quot;").replace("&quot;", '"', 2),
            *("Ann Lee", "2019-03-05T08:00:00+08:00", None),
        ),
        (
            "<meta name=author content='Ann Lee'><meta name=DC.date content=2019-03-05>"
            "<meta property=article:modified_time content=2020-01-02T03:04:05Z>",
            *("Ann Lee", "2019-03-05", "2020-01-02T03:04:05+00:00"),
        ),
        (
            "<b itemprop=author>Ann Lee</b> <time itemprop=datePublished datetime=2019-03-05>",
            *("Ann Lee", "2019-03-05", None),
        ),
    ],
)  # fmt: skip
def test_author_and_dates_are_extracted(byline, author, published, modified):
    record = read_html(f"<h1>Green tea</h1>{byline}{PROSE}")
    assert (record["author"], record["published"], record["modified"]) == (
        author,
        published,
        modified,
    )


@pytest.mark.parametrize(
    "markup",
    [
        "<p>The shop opened on March 5, 2019.",
        "<p>By using this site you agree<p>by default<p>Por exemplo:<p>ByRef: An argument",
        "<p>Copyright 2019<p>Offer ends 5 March 2019<p>Joined: 2019-03-05",
        "<pre>day = parse('2019-03-05')</pre>",
        f"{PROSE * 2}<p>2019-03-05",
        "<p>03/05/2019",  # March or May
        "<p>作者：<p>点击：12<p>作者：佚名",
        "<meta name=author content=admin><meta name=date content=1970-01-01>",
        "<div class=comments><b class=author>Bob</b><time datetime=2019-03-05>Then</time></div>",
        make_json_ld({"@type": "WebSite", "author": "Bob", "datePublished": "2019-03-05"}),
        '<script type="application/ld+json">{"@type": </script>',
    ],
)
def test_unrelated_names_and_dates_are_ignored(markup):
    record = read_html(f"<h1>Green tea</h1>{markup}{PROSE}")
    assert (record["author"], record["published"], record["modified"]) == (None, None, None)


@given(st.dates(date(1971, 1, 1), date(2099, 1, 1)))
def test_date_formats_are_parsed(day):
    chinese = f"{day.year}年{day.month}月{day.day}日"
    forms = (chinese, "%Y/%m/%d", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y", "%Y%m%d")
    assert {parse_date(day.strftime(form)) for form in forms} == {day.isoformat()}
    assert parse_date(f"{day:%m/%d/%Y}", "en-US") == parse_date(f"{day:%d/%m/%Y}", "fr") == str(day)


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        (f"<html lang=fr-CA>{PROSE}", "fr-CA"),
        (PROSE, "en"),
        (f"{CHINESE_PROSE}<pre>{'import numpy as np; ' * 20}</pre>", "zh"),
        ("<p>このお茶は日本で作られていて、とても香りが良いです。", "ja"),
        ("<p>Die Blätter werden in der Sonne getrocknet und danach sehr sorgfältig gerollt.", "de"),
        ("<p>404", None),
    ],
)
def test_language_is_detected_unless_declared(markup, language):
    assert read_html(markup)["language"] == language
