"""Which edits of a page are changes, for pages stored in each database format."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.articles import generate_prose
from weightcrawl.extract.directives import Directives
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.frontier.change_detection import DETAILS_NOTE, PreviousPage, has_changed
from weightcrawl.frontier.results import Validators
from weightcrawl.parsers.page import Page
from weightcrawl.parsers.record_builder import RecordBuilder
from weightcrawl.store.connection import open_database
from weightcrawl.store.serialization import compress_bytes, deserialize_json, to_json
from weightcrawl.worker.page_result import PageResultBuilder

FIRST_FETCH = datetime(2026, 3, 1, 12, tzinfo=UTC)
SECOND_FETCH = FIRST_FETCH + timedelta(days=3, hours=2)
TEMPLATE = """<html lang="en"><title>Longjing</title>{head}
<header><a href="/">Shop</a> {header}</header>
<nav><a href="/green">Green</a> <a href="/black">Black</a> {menu}</nav>
<main><h1>Longjing</h1><p>{first} {text}</p>
<h2 id="{anchor}">Brewing</h2><p>{second}</p>{main}</main>
<aside>{aside}</aside><footer>Copyright Shop. {footer}</footer>"""
MODIFIED = '<meta property="article:modified_time" content="{}">'
TOKENS = "3f9a1c77d02b4e58a6c1", "b81e44c09a7d35f2e0c9"

# The slot of TEMPLATE, its markup, and the values before and after the edit.
CHANGES = [
    ("head", '<meta name="description" content="{}">', "Green tea", "Fine green tea"),
    ("head", '<meta name="keywords" content="{}">', "tea", "tea, green"),
    ("head", '<meta name="author" content="{}">', "Ada Lovelace", "Grace Hopper"),
    ("head", '<meta property="article:published_time" content="{}">', "2024-01-01", "2024-01-02"),
    ("head", MODIFIED, "2025-01-01T10:00:00Z", SECOND_FETCH.isoformat()),
    ("head", MODIFIED, "2025-01-01", "2025-01-04"),
    ("head", "{}", "", MODIFIED.format("2025-01-01")),
    ("text", "It keeps for {} months.", "six", "nine"),
    ("main", "{}", f"<p>{generate_prose('storage')}</p>", ""),
    ("text", 'See <a href="{}">the guide</a>.', "/guide-1", "/guide-2"),
    ("text", 'See <a href="{}">the guide</a>.', "/guide", "/black"),
    ("text", 'See <a href="/watch?v={}">the video</a>.', "dQw4w9WgXcQ", "9bZkp7q19f0"),
    ("text", 'See <a href="/commit?id={}">the commit</a>.', *TOKENS),
    ("text", 'See <a href="/story?sid={}">the story</a>.', "17", "18"),
    ("text", "See {}.", "the guide", '<a href="/guide">the guide</a>'),
    ("text", "See {}.", '<a href="/guide">the guide</a>', "the guide"),
    ("aside", "Price: ${}", "100", "10"),
    ("aside", "<p><span>€</span><span>{}</span></p>", "9,50", "9,90"),
    ("aside", '<p>{} EUR</p><a href="/cart?add=1">Add to cart</a>', "12", "13"),
    ("aside", '<p>Brand: <a href="/acme">Acme</a></p><p>£{}</p>', "5", "6"),
    ("aside", '<form class="add-to-cart"><p>{}</p></form>', "In stock", "Out of stock"),
    ("aside", "<p>Only {} left in stock</p>", "3", "2"),
    ("aside", "<p>$10</p>{}", "<p>Sold out</p>", ""),
    ("aside", "<p>价格：{}元</p>", "88", "99"),
    ("aside", "<p>库存：{}</p>", "8", "7"),
    ("aside", '<p>${}</p><h3>Related</h3><a href="/b">Biluochun</a> $7', "10", "12"),
    ("main", "<aside><dl><dt>Harvest</dt><dd>{}</dd></dl></aside>", "March", "April"),
]
NON_CHANGES = [
    ("menu", '<a href="/{0}">{0}</a>', "white", "oolong"),
    ("menu", '<a href="/{}">Longjing</a>', "old", "new"),
    ("header", '<a href="/cart">${}</a>', "0.00", "25.00"),
    ("footer", "Generated at {}", "12:00:01", "14:00:07"),
    ("footer", "Visitors: {}", "1041", "1042"),
    ("aside", "Visitors: {}", "1041", "1042"),
    ("aside", '<h3>Recent posts</h3><ul><li><a href="/{0}">{0}</a></ul>', "spring", "autumn"),
    ("aside", "Cart: 2 items, ${}", "20", "30"),
    ("aside", "<h3>Your basket</h3><p>${}</p>", "20", "30"),
    ("aside", '<div class="mini-cart"><p>${}</p></div>', "20", "30"),
    ("aside", "<p>购物车：{}元</p>", "20", "30"),
    ("aside", '<ul><li><a href="/b">Biluochun</a> ${}<li><a href="/c">Puer</a> $3</ul>', "7", "8"),
    ("aside", '<div><h4><a href="/b">Biluochun</a></h4><p>${}</p></div>', "7", "8"),
    ("aside", "{}", *(f'<p>Puer ${price} <a href="/p">View</a></p>' * 5 for price in (7, 8))),
    ("aside", "<h3>Products you recently viewed</h3><p>Puer ${}</p>", "7", "8"),
    ("head", MODIFIED, FIRST_FETCH.isoformat(), SECOND_FETCH.isoformat()),
    ("head", MODIFIED, "2026-03-01T20:00:00", "2026-03-04T22:00:00"),
    ("head", MODIFIED, "2026-03-01", "2026-03-04"),
    ("head", '<meta name="csrf-token" content="{}">', *TOKENS),
    ("anchor", "{}", "brewing", "how-to-brew"),
    ("text", 'See <a href="/guide?sid={}&p=2">the guide</a>.', *TOKENS),
    ("text", 'See <a href="/guide?p=2&k={}">the guide</a>.', *TOKENS),
    ("text", 'See <a href="/guide;jsessionid={}">the guide</a>.', "A1", "B2"),
    ("text", 'See <a href="/guide?_wpnonce={}">the guide</a>.', "a1b2c3", "d4e5f6"),
    ("text", 'See <a href="/guide?t={}">the guide</a>.', "1772366400", "1772632800"),
    ("text", 'Write to <a href="/cdn-cgi/l/email-protection#{}">us</a>.', *TOKENS),
]


def make_outcome(slot, markup, **options):
    slots = dict.fromkeys(("head", "header", "menu", "text", "main", "aside", "footer"), "")
    slots |= {
        "first": generate_prose("longjing"),
        "second": generate_prose("brewing"),
        "anchor": "a",
        slot: markup,
    }
    body = TEMPLATE.format(**slots).encode()
    page = Page("http://a.test/longjing", body, "text/html", options=ExtractOptions(**options))
    builder = PageResultBuilder(
        page, 200, Validators(), Directives(), "", parse_result=RecordBuilder().build_record(page)
    )
    builder.add_record(dict(builder.parse_result.item))
    return builder.build_outcome()


@pytest.fixture(scope="module")
def shared_db(tmp_path_factory):
    with closing(open_database(str(tmp_path_factory.mktemp("db") / "c.db"), create=True)) as db:
        yield db


def is_change(db, old, new, database_format=3):
    """Store `old` as `database_format` did, and compare `new` with it."""
    notes = deserialize_json(old.contents.notes)
    if database_format < 3:
        del notes[DETAILS_NOTE]
    db.query(
        "INSERT OR REPLACE INTO contents (id, outlinks, record, notes) VALUES (1, '', ?, ?)",
        old.contents.record,
        compress_bytes(to_json(notes)),
    )
    previous = PreviousPage(
        id=1,
        digest=old.page.digest if database_format == 3 else b"",
        content_digest=old.page.content_digest if database_format > 1 else None,
        fingerprint=old.page.fingerprint,
        fetched_at=FIRST_FETCH.isoformat(),
    )
    return has_changed(db, previous, new, SECOND_FETCH.isoformat())


@pytest.mark.parametrize("database_format", [1, 2, 3])
@pytest.mark.parametrize("edit", CHANGES + NON_CHANGES, ids=str)
def test_edit_is_a_change_only_if_it_concerns_the_page_itself(shared_db, edit, database_format):
    slot, markup, *values = edit
    old, new = (make_outcome(slot, markup.format(value)) for value in values)
    assert is_change(shared_db, old, new, database_format) == (edit in CHANGES)
    assert not is_change(shared_db, old, old, database_format)


@pytest.mark.parametrize("database_format", [1, 2, 3])
def test_whatever_changes_chunks_is_a_change(shared_db, database_format):
    old, new = (make_outcome("anchor", anchor, markdown="on") for anchor in "ab")
    assert is_change(shared_db, old, new, database_format)
    assert is_change(shared_db, make_outcome("anchor", "a"), old, database_format)


@pytest.mark.parametrize("markdown", ["on", "nolinks"])
def test_link_target_is_a_change_with_markdown(shared_db, markdown):
    old, new = (make_outcome("text", f'<a href="/{n}">See</a>', markdown=markdown) for n in "12")
    assert is_change(shared_db, old, new)
