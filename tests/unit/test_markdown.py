"""Conversion of HTML to Markdown."""

import pytest

from weightcrawl import read_page

CODE = "```python\ndef main():\n    pass\n```"
SOURCE = "def main():\n    pass\n"


def read_markdown(markup, mode=True):
    url = "http://site.test/a/b.html"
    return read_page(markup.encode(), url, "text/html", markdown=mode, content="body")["markdown"]


@pytest.mark.parametrize(
    "markup",
    [
        f"<pre><code class='hljs language-python'>{SOURCE}</code></pre>",
        f"<div class='highlight-python notranslate'><div class=highlight><pre>{SOURCE}</pre>",
        f"<pre class='brush: python; gutter: true'>{SOURCE}</pre>",
        f"<pre data-lang=Python>{SOURCE}</pre>",
        "<div class=language-python><table class=highlighttable><tr>"
        "<td class=linenos><pre>1\n2</pre>"
        f"<td class=code><div><pre><code>{SOURCE}</code></pre></div></table></div>",
        "<pre class=lang-python><span class=linenos>1</span>def main():\n"
        "<span class=linenos>2</span>    pass</pre>",
        "<div class='language-python line-numbers-mode'><button>Copy</button>"
        f"<span class=lang>python</span><pre><code>{SOURCE}</code></pre>"
        "<div class=line-numbers-wrapper>1<br>2</div></div>",
        "<table data-lang=python><tr><td class=line-number>1<td><code>def main():</code>"
        "<tr><td class=line-number>2<td><code>    pass</code></table>",
    ],
    ids=lambda markup: markup[:40],
)
def test_code_is_fenced_with_its_language_and_without_line_numbers(markup):
    assert read_markdown(markup) == CODE


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<div class=highlight-python3><pre>42</pre></div>", "```python3\n42\n```"),
        ("<pre class=line-numbers><code>42</code></pre>", "```\n42\n```"),
        ("<pre>&lt;em&gt; &amp;#160; \\\n\\\nx</pre>", "```\n<em> &#160; \\\n\\\nx\n```"),
        ("<code>&lt;strong&gt;</code> &lt;em&gt;", "`<strong>` \\<em>"),
        ("<code><a href=x>f()</a></code>", "[`f()`](http://site.test/a/x)"),
        (
            "<div><div class=tabs><input type=radio><label>npm</label><input type=radio><label>yarn"
            "</label></div><div class=blocks><pre>npm i</pre><pre>yarn add</pre></div></div>",
            "npm\n\n```\nnpm i\n```\n\nyarn\n\n```\nyarn add\n```",
        ),
        ("<label>npm</label><label>yarn</label>", "npm\n\nyarn"),
        ("10<sup>6</sup>&nbsp;m", "10^6 m"),
        ("<p>&nbsp;<p>&nbsp;a<br><br>b<h2> </h2><ul><li></ul>", "a\n\nb"),
        ("<p>\u3000\u3000<b>注意：</b>水温", "注意：水温"),
        ("a<img alt=x><img src='data:image/gif;base64,R0'><img src=t.gif width=1>", "a"),
        ("<img src=wait.gif data-src=/tea.jpg alt=Tea>", "![Tea](http://site.test/tea.jpg)"),
        ("<a href='javascript:go()'>a</a> <a href=x title=t></a><a href=#ref>↩</a>", "a"),
        ("<a href=x><h2>T</h2><p>b</p></a>", "## [T](http://site.test/a/x)\n\nb"),
        ("<center>a</center><center>b</center>", "a\n\nb"),
    ],
    ids=lambda value: value[:30],
)
def test_markdown_has_no_raw_html_or_empty_markup(markup, markdown):
    assert read_markdown(markup) == markdown


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        (
            "<table><caption>Teas</caption><tr><th colspan=2>Name<tr><td rowspan=2>green<td>a|b"
            "<tr><td><p>c<p>d<tr><td>black</table>",
            "Teas\n\n| Name |  |\n| --- | --- |\n| green | a\\|b |\n| green | c d |\n| black |  |",
        ),
        (
            "<table><tr><th>Call<th>Use<tr><td>f<td><pre>f(1)\nf(2)</pre></table>",
            "| Call | Use |\n| --- | --- |\n| f | `f(1)`<br>`f(2)` |",
        ),
        (
            "<table><tr><td><table><tr><td><h2>Tea</h2><tr><td>•<td>green</table><td>black</table>",
            "## Tea\n\n• green\n\nblack",
        ),
    ],
    ids=["spans", "code", "layout"],
)
def test_data_tables_stay_tables_and_layout_tables_are_flattened(markup, markdown):
    assert read_markdown(markup) == markdown


def test_nolinks_omits_urls_and_images():
    assert read_markdown("See <a href=x>this</a>.<img src=y alt=z>", "nolinks") == "See this."


def test_large_spans_keep_output_size_bounded():
    table = "<table><tr>" + "<th colspan=999 rowspan=999>a" * 300 + "<tr><td>b" * 900
    assert len(read_markdown(table)) < 10 * len(table)
