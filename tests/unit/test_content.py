"""Main content extraction, through `read_page`."""

import pytest

from tests.support.content_pages import (
    ARTICLE,
    ARTICLE_MARKDOWN,
    CHINESE,
    MENU,
    PARAGRAPHS,
    SENTENCES,
    parse_html,
    read_html,
    repeat_template,
)
from weightcrawl import Parsed, Parser, UserError

CHINESE_MENU = "".join(
    f"<li><a href=/{n}/>{name}</a>"
    for n, name in enumerate("首页 政务公开 新闻中心 办事服务 互动交流".split())
)


@pytest.mark.parametrize(
    "layout",
    [
        "<ul class=dh>{menu}</ul><div>{trail}</div><div>{article}<div>{share}</div></div>"
        "<p>{legal}",
        "<ul class=dh>{menu}</ul><p>{trail}</p>{article}<p>{share}</p><center>{legal}</center>",
        "<table><tr><td><ul>{menu}</ul><tr><td><table><tr><td>{trail}<tr><td>{article}"
        "<tr><td>{share}</table><tr><td>{legal}</table>",
    ],
    ids=["divs", "flat", "tables"],
)
def test_legacy_chinese_layout_yields_only_the_article(layout):
    page = "<title>春茶开采_县政府</title>" + layout.format(
        menu=CHINESE_MENU,
        trail="当前位置：<a href=/>首页</a> &gt; <a href=/xw/>新闻中心</a> &gt; 正文",
        article="<h1>春茶开采</h1>" + "".join(f"<p>\u3000\u3000{line}</p>" for line in CHINESE),
        share="分享到：<a href=#>微信</a> <a href=#>微博</a>",
        legal="版权所有：某某县人民政府 地址：人民路1号 浙ICP备00000000号",
    )
    record = read_html(page)
    assert record["markdown"] == "\n\n".join(["# 春茶开采", *CHINESE])
    for word in ("政务公开", "当前位置", "分享到", "版权所有"):
        assert word in record["buckets"]["boilerplate"]
        assert word in record["text"]
    assert parse_html(page).main_text == "\n".join(["春茶开采", *CHINESE])


@pytest.mark.parametrize("lines", [1, 3])
def test_short_article_without_semantic_markup_is_preferred_to_sidebar(lines):
    news = repeat_template(
        "<tr><td><a href=/{n}.asp>关于开展第{n}次安全生产大检查工作的通知</a>", 10
    )
    record = read_html(
        f"<title>春茶开采-县政府</title><table><tr><td><table>{news}</table><td><table>"
        f"<tr><td><b>春茶开采</b><tr><td>2009-03-05<tr><td><tr><td>{'<p>'.join(CHINESE[:lines])}"
        "<tr><td>上一篇：<a href=a>全县农村工作会议召开</a></table></table>"
    )
    assert record["markdown"] == "\n\n".join(["**春茶开采**", "2009-03-05", *CHINESE[:lines]])
    assert record["kind"] == "page"


@pytest.mark.parametrize(
    "page",
    [
        "<div class=navheader><table><tr><th colspan=3>Tea manual<tr><td><a href=p>Prev</a>"
        f"<td><a href=u>Up</a><td><a href=n>Next</a></table></div><div class=sect1>{ARTICLE}</div>",
        f"<header><a href=/><img src=logo.png alt=Logo></a><ul>{MENU}</ul></header>{ARTICLE}",
        f"<div><a href=/><img src=logo.png></a></div><div>{ARTICLE}</div>",
        f"<article>{ARTICLE}</article><div id=respond><h3>Leave a Reply</h3><form><p>Your email"
        " address will not be published.</p><label>Name</label><input><button>Post</button></form>",
        f"<div><a class=mw-jump-link href=#nav>Jump to navigation</a>{ARTICLE}</div>",
        "<h1>Kinds of tea<span class=mw-editsection>[<a href=?action=edit>edit</a>]</span></h1>"
        + PARAGRAPHS,
        f"<h1>Kinds of tea<a class=headerlink href=#kinds>¶</a></h1>{PARAGRAPHS}",
        f"<noscript>Please enable JavaScript to use this site.</noscript><div>{ARTICLE}</div>",
        f"<main><p>Menu</main><div>{ARTICLE}</div>".replace("<p>Menu", f"<ul>{MENU}</ul>"),
        f"<title>Tea</title><main><aside class=sidebar><h1><a href=/tea/>Tea</a></h1>"
        f"<ul>{MENU}</ul></aside><section><article>{ARTICLE}",
        f"<div id=app></div><noscript>{ARTICLE}</noscript>",
        f"<nav><ul>{MENU}</ul></nav><aside>{ARTICLE}</aside>",
        f"<div role=banner>{ARTICLE}</div><footer>© 2020 Tea Ltd</footer>",
        f"<div class=content-sidebar-wrap><div>{ARTICLE}</div><div class=sidebar><ul>{MENU}",
        f"<table><tr><td><table><tr><td><ul>{MENU}</ul><td>{ARTICLE}</table></table>",
    ],
    ids=lambda page: page[:30],
)
def test_only_the_article_is_extracted_from_each_layout(page):
    assert read_html(page)["markdown"] == ARTICLE_MARKDOWN


def test_footnotes_are_content():
    note = "<aside class='footnote brackets' role=note><span>[1]</span><p>See <a href=x>Lu Yu</a>."
    record = read_html(
        f"<div role=main>{ARTICLE}<aside class=footnote-list>{note}</aside></aside></div>"
    )
    assert record["markdown"].endswith("See [Lu Yu](http://site.test/a/x).")
    assert record["buckets"]["boilerplate"] == ""


def test_section_id_does_not_mark_boilerplate():
    sections = "".join(
        f"<section id={name}><h2>{name}</h2><p>{sentence}</p></section>"
        for name, sentence in zip(("menus", "cookies", "comments", "login"), SENTENCES, strict=True)
    )
    assert read_html(f"<main>{ARTICLE}{sections}</main>")["buckets"]["boilerplate"] == ""


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>a</p><p style='display: none'>Wrong password</p>", "a"),
        ("<p>a</p><dialog>Subscribe</dialog><div class=modal role=dialog>Sign in</div>", "a"),
        ("<dialog open>a</dialog>", "a"),
        ("<details><summary>a</summary>b</details><p hidden=until-found>c", "a\nb\nc"),
        ("<button aria-controls=x>a</button><div id=x hidden>b</div>", "a\nb"),
        ("<p>a<div role=tabpanel style=display:none>b</div>", "a\nb"),
        ("<p>a<div hidden id=S:0>b</div>", "a\nb"),
        ("<div><template shadowrootmode=open><p>hello</template></div>", "hello"),
        ("<x-y><template shadowrootmode=open>a <slot></slot> c</template>b</x-y>", "a b c"),
        ("10<sup>6</sup> on the 1<sup>st</sup>", "10^6 on the 1st"),
        ("tea<sup><a href=#n>1</a></sup>", "tea 1"),
        ("<ruby>漢<rp>(<rt>かん<rp>)</ruby><ruby>字<rt>じ</ruby>を", "漢字を"),
    ],
)
def test_text_contains_only_visible_content(markup, text):
    assert read_html(markup)["text"] == text


def test_selectors_override_the_classifier():
    page = f"<nav>Tea <b class=x>menu</b></nav>loose<div>{ARTICLE}<p class=ad>Buy now</div>"
    assert read_html(page, content="nav")["markdown"] == "Tea **menu**"
    assert "loose" in read_html(page, content="nav")["buckets"]["boilerplate"]
    assert read_html(page, content="div", exclude=".ad")["markdown"] == ARTICLE_MARKDOWN
    assert read_html(page, content="#absent")["markdown"] == read_html(page)["markdown"]
    with pytest.raises(UserError, match="not a CSS selector"):
        read_html(page, exclude="p[")


def test_site_parser_selector_overrides_the_classifier():
    class NavigationParser(Parser):
        content = "nav"

        def parse(self, page):
            return Parsed()

    assert read_html(f"<nav>Menu</nav>{ARTICLE}", parsers=NavigationParser)["markdown"] == "Menu"


@pytest.mark.parametrize("table", ["classic", "tags"])
def test_classic_and_tags_tables_have_no_boilerplate_bucket(table):
    record = read_html(f"<div class=footer>© Tea</div>版权所有<div>{ARTICLE}</div>", buckets=table)
    assert record["markdown"] == ARTICLE_MARKDOWN
    if table == "tags":
        assert (record["buckets"]["div"], record["buckets"]["body"]) == ("© Tea", "版权所有")
    else:
        assert record["buckets"]["content"].startswith("© Tea\n版权所有\n")


def test_each_heading_has_its_anchor():
    page = (
        f"<nav><h2>Menu</h2></nav><section id=top>{ARTICLE}<h2 id=own>A</h2><p>a"
        "<h2><a name=in></a>B</h2><p>b</p><a name=before></a><h2>C</h2><p>c<h2>D</h2><p>d</section>"
    )
    assert parse_html(page).anchors == [
        ("Kinds of tea", "top"),
        *[("A", "own"), ("B", "in"), ("C", "before"), ("D", None)],
    ]


@pytest.mark.parametrize(
    ("before", "after", "fact"),
    [
        ("<p class=eyebrow>SKU: TP-17</p>", "", "TP-17"),
        ("<div class=meta>Lisbon</div>", "", "Lisbon"),
        ("", "<aside><p>$24.50</p></aside>", "$24.50"),
        ("", "<div class=sidebar><p>工作地点：成都</p></div>", "成都"),
    ],
)
def test_key_fact_near_the_headline_is_main_content(before, after, fact):
    page = f"<title>Teapot</title><article>{before}<h1>Teapot</h1><div>{ARTICLE}</div>{after}"
    assert fact in read_html(f"<nav><ul>{MENU}</ul></nav>{page}</article>")["markdown"]
