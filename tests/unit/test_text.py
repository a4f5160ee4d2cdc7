"""Text extraction and bucket assignment."""

import pytest

from tests.support.project import ROOT
from weightcrawl import UserError, read_page


def read_html_record(markup, **options):
    return read_page(markup.encode(), "http://site.test/a/b.html", "text/html", **options)


def test_title_keywords_and_description_are_fields():
    record = read_html_record(
        '<html lang=zh-CN><title> T\n</title><meta name="KEYWORDS" content="k1, k2">'
        '<meta name="Description" content="d">'
    )
    fields = [record[name] for name in ("title", "keywords", "description", "language")]
    assert fields == ["T", "k1, k2", "d", "zh-CN"]
    assert record["buckets"]["meta"] == "d\nk1, k2"


def test_tags_and_classic_tables_assign_by_parent_tag():
    page = '<title>T</title><meta name="x" content="M"><body>B<p>P</p><a href="1.html">L</a>'
    tags, classic = (
        read_html_record(page, buckets=table)["buckets"] for table in ("tags", "classic")
    )
    assert tags == {"title": "T", "meta": "M", "body": "B", "p": "P", "a": "L"}
    assert classic == {"title": "T", "meta": "M", "big": "L", "content": "B\nP"}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<div><p>red</p>green<h4>blue</h4></div>", "red\ngreen\nblue"),
        ("<table><td>a</td><td>b</td></table>x<br>y", "a\nb\nx\ny"),
        ("<p><b>W</b>eight 搜<font>索</font>引擎</p>", "Weight 搜索引擎"),
        ("<p>one<script>no()</script> two<style>p{}</style><!-- no --></p>", "one two"),
        ("<b>a<p>b</p>c<hr>d</b>", "a\nb\nc\nd"),
        ("<a href=1>Home</a><sup><a href=2>News</a></sup>", "Home News"),
        ("<ol><li>one<li>two</ol><pre>a\n b</pre>", "one\ntwo\na\nb"),
        ("<template>no</template><p hidden>no</p>soft&shy;ware&nbsp; too", "software too"),
        ("<div>" * 20_000 + "deep<h1>end</h1>", "deep\nend"),
    ],
    ids=lambda value: value[:30],
)
def test_word_boundaries_are_preserved(markup, text):
    assert read_html_record(markup)["text"] == text


@pytest.mark.parametrize(
    ("markup", "bucket", "text"),
    [
        ("<div><p>red</p>green<h4>blue</h4></div>", "heading", "blue"),
        ("<p><b>W</b>eight is", "emphasis", "Weight"),
        ('<h2><span><a href="x">Deep</a></span></h2>', "heading", "Deep"),
        ("<nav><h2>Menu</h2><img alt=Logo></nav>", "boilerplate", "Menu\nLogo"),
        ("<div role=navigation><b>Menu</b></div>", "boilerplate", "Menu"),
        ("<p>A <img alt='red cup'>", "content", "A\nred cup"),
        ("<table><caption>Teas</caption><th>Name<td>x</table>", "emphasis", "Teas\nName"),
    ],
)
def test_text_is_assigned_to_highest_weight_ancestor(markup, bucket, text):
    assert read_html_record(markup)["buckets"][bucket] == text


@pytest.mark.parametrize("title", ["", "Real"])
def test_svg_title_is_not_the_page_title(title):
    head = f"<title>{title}</title>" if title else ""
    assert read_html_record(f"{head}<body><svg><title>icon</title></svg>")["title"] == title


def test_xhtml_self_closing_tags_are_closed():
    page = b'<head><script src="a.js"/></head><body><a id="top"/>one<br/>two</body>'
    record = read_page(page, "http://site.test/", "application/xhtml+xml")
    assert record["buckets"]["content"] == "one\ntwo"


def test_unclosed_tags_keep_text_and_links():
    record = read_html_record("<font>" * 3000 + '<p>end</p><a href="z.html">z</a>')
    assert record["text"] == "end\nz"
    assert record["links"] == [{"url": "http://site.test/a/z.html", "text": "z"}]


def test_custom_bucket_table_accepts_selectors():
    page = "<title>T</title><p class=lead>Lead</p><div id=sidebar><h1>Side</h1></div>rest"
    assert read_html_record(page, buckets=ROOT / "examples/buckets.toml")["buckets"] == {
        "title": "T",
        "heading": "Lead",
        "menus": "Side",
        "meta": "",
        "content": "rest",
    }


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[a\n", "not UTF-8 TOML"),
        ('[a]\nselect = ["p"]', "needs a weight"),
        ('[a]\nweight = 1\nselect = ["p["]', "not a CSS selector"),
        ('[a]\nweight = 1\nselct = ["p"]', "unknown key 'selct'"),
    ],
)
def test_invalid_bucket_table_error_names_the_cause(tmp_path, toml, cause):
    (tmp_path / "table.toml").write_text(toml)
    with pytest.raises(UserError, match=cause):
        read_html_record("", buckets=tmp_path / "table.toml")


def test_markdown_has_the_main_content_with_absolute_links():
    page = (
        "<nav><a href=/>Home</a></nav><h1>Tea</h1><p>Read <a href=c.html#x>more</a> about its long"
        " history.</p><div class=footer>Copyright</div>"
    )
    assert read_html_record(page, markdown=True)["markdown"] == (
        "# Tea\n\nRead [more](http://site.test/a/c.html#x) about its long history."
    )
