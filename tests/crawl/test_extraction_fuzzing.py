"""Property-based tests of extraction, which are too slow for the unit tier."""

import random
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import build_pdf, draw_text, read_office_file
from tests.unit.test_documents import OFFICE_FILES, PROSE, read_record
from tests.unit.test_scripted_links import extract_links
from tests.unit.test_text import read_html_record
from weightcrawl.extract.charset import choose_charset
from weightcrawl.extract.documents import Unreadable

TAGS = "p b h1 a nav span font li td table pre div em x-y br button".split()
TAG_SOUP = st.lists(
    st.sampled_from([*(f"<{t}>" for t in TAGS), *(f"</{t}>" for t in TAGS), *["ab", "c", " "] * 9]),
    max_size=50,
).map("".join)


@given(TAG_SOUP, st.sampled_from(["default", "classic", "tags"]))
def test_each_word_of_the_text_is_in_exactly_one_bucket(markup, table):
    record = read_html_record(markup, buckets=table)
    assert record["text"] == read_html_record(markup)["text"]
    assert Counter(" ".join(record["buckets"].values()).split()) == Counter(record["text"].split())


@settings(max_examples=150)
@given(st.sampled_from([*OFFICE_FILES, "pdf"]), st.floats(0, 1), st.binary(min_size=1, max_size=40))
def test_corrupt_file_is_read_or_raises_known_reason(name, fraction, noise):
    body = (
        build_pdf(draw_text(700, *PROSE), Title="Tea") if name == "pdf" else read_office_file(name)
    )
    offset = 8 + int(fraction * (len(body) - 8))
    try:
        record = read_record(body[:offset] + noise + body[offset + len(noise) :], path=f"a.{name}")
    except Unreadable as error:
        assert error.reason in ("broken_document", "no_text", "locked_document", "too_big_to_read")
    else:
        assert record["text"]


def test_random_code_gives_only_ascii_urls():
    pieces = [
        *"""location.href= window.open( document.write( setTimeout( function f(u){ } ) ( ; , + u
        " ' ` \\ \\ud83d \\u0000 // /* */ a.htm /b http:// <a href= else if confirm(""".split(),
        *" \n",
    ]
    rng = random.Random(1)
    link_count = 0
    for _ in range(500):
        code = "".join(rng.choices(pieces, k=12)) + rng.choice(["", ";location='\\ud83d'"])
        handler = code.replace('"', "&quot;")
        for url in extract_links(f'<script>{code}</script><b onclick="{handler}">'):
            link_count += 1
            assert url.isascii()
    assert link_count


@given(st.binary(), st.sampled_from(["", "utf-8", "gbk", "utf-16", "latin1", "nonsense"]))
def test_arbitrary_bytes_decode_without_error(body, label):
    text = choose_charset(body, f"text/html; charset={label}").decode(body)
    assert len(text) <= len(body)


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cf"])))
def test_labelled_utf8_round_trips(text):
    assert choose_charset(text.encode(), "text/html; charset=utf-8").decode(text.encode()) == text
