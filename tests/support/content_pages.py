"""Markup for the tests of main content, listing and metadata extraction."""

import json

from weightcrawl import read_page
from weightcrawl.parsers.page import Page

URL = "http://site.test/a/b.html"
SENTENCES = [
    "Green tea is picked in spring, and heated at once so that its leaves keep their colour.",
    "Black tea is left to darken for some hours, which gives it a stronger, maltier taste.",
    "Oolong lies between the two, and its makers judge by smell when to stop the change.",
    "White tea is only withered and dried, so it depends most of all on the weather.",
]
PARAGRAPHS = "".join(f"<p>{sentence}</p>" for sentence in SENTENCES)
ARTICLE = f"<h1>Kinds of tea</h1>{PARAGRAPHS}"
ARTICLE_MARKDOWN = "\n\n".join(["# Kinds of tea", *SENTENCES])
MENU = "".join(f"<li><a href=/{name}>{name}</a>" for name in "Home Shop About News Contact".split())
CHINESE = [
    "三月五日，全县春茶开采仪式在高山村举行，来自各乡镇的三百多名茶农参加了活动。",
    "据介绍，今年气温回升较快，春茶比往年提前一周上市，预计产量将增长一成左右。",
    "县农业局负责人表示，将继续组织技术人员下乡，帮助茶农提高采摘和加工的水平。",
]
PROSE = "<p>" + "The leaves of this tea are dried in the sun, and rolled with care. " * 4
CHINESE_PROSE = "<p>" + "龙井茶产于杭州西湖一带，已有一千二百余年的历史，以色绿香郁著称。" * 4


def read_html(markup, markdown=True, **options):
    """Return the record of `markup` at `URL`; `markdown` and `options` go to `read_page`."""
    return read_page(markup.encode(), URL, "text/html; charset=utf-8", markdown=markdown, **options)


def repeat_template(template, count):
    """Return `template` formatted `count` times, with an index `n` and a sentence `text`."""
    return "".join(template.format(n=n, text=SENTENCES[n % len(SENTENCES)]) for n in range(count))


def make_json_ld(value):
    """Return a JSON-LD script element that contains `value`."""
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def parse_html(markup):
    """Return the parsed HTML of `markup` at `URL`."""
    return Page(URL, markup.encode(), "text/html; charset=utf-8").html
