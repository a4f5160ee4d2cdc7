"""Page text stays text when its Markdown, or a chunk of it, is rendered."""

import re

import pytest

from weightcrawl import read_page
from weightcrawl.parsers.base import Parsed, Parser
from weightcrawl.rows.chunks import make_chunks

URL = "http://site.test/page"


def read_markdown(source, content_type):
    body = source.encode() if isinstance(source, str) else source
    return read_page(body, URL, content_type, markdown=True, content="body")["markdown"]


def get_chunk_texts(markdown, size):
    record = {"url": URL, "markdown": markdown, "changed_at": ""}
    return [chunk["markdown"] for chunk in make_chunks(record, [], size)]


@pytest.mark.parametrize(
    ("source", "content_type", "expected"),
    [
        ("a <img onerror=x>", "text/plain", "a \\<img onerror=x>"),
        ("2*3*4 &lt; [a](b)", "text/plain", "2\\*3\\*4 \\&lt; [a]\\(b)"),
        ("[1]: http://a.test/", "text/plain", "[1]\\: http://a.test/"),
        ("a <b> `<b>`", "text/markdown", "a \\<b> `<b>`"),
        ("[a](JavaScript&colon;b) [c](d)", "text/markdown", "[a]\\(JavaScript&colon;b) [c](d)"),
        ("<pre>`\xad``\n&lt;img></pre>", "text/html", "````\n```\n<img>\n````"),
        ("<code>a</code><i><code>&lt;b></code></i>c", "text/html", "`a` `<b>`c"),
        (
            "<table><tr><th>a<th>b<tr><td><a href='#x  y'>c</a></table>",
            "text/html",
            f"| a | b |\n| --- | --- |\n| [c]({URL}#x%20%20y) |  |",
        ),
        ("<ol reversed><li>a<li>b</ol>", "text/html", "- 2\\. a\n- 1\\. b"),
        ("<ol><li value=4>a<li>b</ol>", "text/html", "4. a\n5. b"),
    ],
)
def test_markup_in_text_is_escaped(source, content_type, expected):
    assert read_markdown(source, f"{content_type}; charset=utf-8") == expected


@pytest.mark.parametrize(
    ("source", "content_type"),
    [
        ("Tea\n===\n\n* a_b < c & d [1], C:\\tea, <http://a.test/> <me@a.test>", "text/plain"),
        ("Run `cat <file>`:\n\n    a = b[0] <c> \\*\n\n```\n<b>[a](/b)\n```", "text/plain"),
        ("[a](<b c.md>) `<b>`\n\n```html\n<b>\n```\n\n| a<br>b |\n| - |", "text/markdown"),
    ],
)
def test_safe_text_is_unchanged(source, content_type):
    assert read_markdown(source, content_type) == source


def test_long_inline_code_is_code_in_every_chunk():
    code = "<img src=x onerror=y>. " * 20
    chunks = get_chunk_texts(f"`{code}`", 100)
    assert all(re.fullmatch("`[^`]+`", chunk) for chunk in chunks)
    assert " ".join(chunks).replace("`", "") == code.strip()


def test_site_parser_markdown_is_sanitized():
    class MarkdownParser(Parser):
        def parse(self, page):
            return Parsed(markdown="# `<b>` <img onerror=x>\n\n[a](javascript:x) [b](/b)")

    record = read_page(b"<p>Tea", URL, "text/html", parsers=MarkdownParser, markdown=True)
    assert record["markdown"] == "# `<b>` \\<img onerror=x>\n\n[a]\\(javascript:x) [b](/b)"
