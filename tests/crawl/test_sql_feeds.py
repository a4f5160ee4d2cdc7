"""Feeds in SQLite, PostgreSQL and MariaDB."""

import json
import shutil
import uuid
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.project import ROOT, Project, get_url_path, wait_until
from tests.support.services import PASSWORD, run_sql
from tests.support.site import MockResponse, MockSite, make_links
from weightcrawl import UserError
from weightcrawl.feeds.sql.options import SqlFeedConfig
from weightcrawl.feeds.sql.writer import SqlWriter
from weightcrawl.rows import RowQuery
from weightcrawl.store.connection import open_database
from weightcrawl.store.serialization import compress_bytes, to_json

REVIEWS_PARSER = """
from weightcrawl import Parsed, Parser

class Reviews(Parser):
    urls = "/$"
    def parse(self, page):
        return Parsed(data={"price": 3}, items=[{"stars": 5, "order": "好"}, {"stars": 4.5}])
"""


@pytest.fixture
def database_urls(tmp_path, postgres, mariadb):
    """Return an empty database of each backend, so that one crawl can test all."""
    return [f"sqlite:///{tmp_path}/user.sqlite", postgres.new_database(), mariadb.new_database()]


def build_feed_options(flag, database_urls):
    return [argument for database in database_urls for argument in (flag, f"{database}?table=docs")]


def fetch_common_rows(database_urls, columns, table="docs"):
    """Return the sorted rows of `table`, and assert that they are equal in every database."""
    first, *others = (
        sorted(run_sql(url, f"SELECT {columns} FROM {table}")) for url in database_urls
    )
    assert others == [first] * len(others)
    return first


def test_refresh_updates_tables_and_site_outage_leaves_them_unchanged(site, project, database_urls):
    names = ["Case", "case", *"abcd"]
    site["/"] = make_links(*names)
    site.pages |= {
        f"/{name}": MockResponse(f"page {name}", headers={"ETag": name}) for name in names
    }
    command = project.build_command(
        *build_feed_options("-o", database_urls), "-o", "pages.jsonl", seed=site.url
    )
    project.run(*command)
    for database in database_urls:
        run_sql(database, "INSERT INTO docs (url, text) VALUES ('http://other.test/', 'mine')")
    site.pages |= {
        "/case": "edited 🍵",
        "/a": MockResponse(status=404),
        "/b": MockResponse(status=403),
    }
    project.run(*command)
    texts = [text for (text,) in fetch_common_rows(database_urls, "text") if "link" not in text]
    assert texts == ["edited 🍵", "mine", "page Case", "page b", "page c", "page d"]
    assert PASSWORD not in project.log

    before = (
        fetch_common_rows(database_urls, "url, text, fetched_at, changed_at"),
        project.read_records(),
    )
    site.pages |= dict.fromkeys(site.pages, "<title>Maintenance</title>We are back soon.")
    assert "force=true" in project.run_failing(*command, status=1)
    assert (
        fetch_common_rows(database_urls, "url, text, fetched_at, changed_at"),
        project.read_records(),
    ) == before


def test_tables_fill_during_crawl_and_are_complete_after_resume(site, project, database_urls):
    site.add_page_tree(40)
    last = site.pages["/39"]
    site["/39"] = MockResponse(last.body, delay=600)
    for database in database_urls:
        run_sql(database, "CREATE TABLE docs (url VARCHAR(99), depth INTEGER)")
        run_sql(database, "INSERT INTO docs VALUES ('stale', 0)")
    command = project.build_command(
        *build_feed_options("-O", database_urls), seed=site.url, workers=2
    )
    process = project.start(*command)
    wait_until(lambda: all(len(run_sql(url, "SELECT * FROM docs")) > 10 for url in database_urls))
    process.kill()
    process.communicate()
    site.cancel_delays()
    project.run(*command)
    assert [get_url_path(url) for (url,) in fetch_common_rows(database_urls, "url")] == sorted(
        site.pages
    )


@pytest.fixture(scope="module")
def crawl_db_path(tmp_path_factory):
    """Return the path of a finished crawl's database."""
    directory = tmp_path_factory.mktemp("stored")
    with closing(MockSite()) as site, closing(Project(directory)) as project:
        site["/"] = (
            "<title>🍵 茶 and a long title</title>" + make_links("nul") + "<p>" + "长" * 70_000
        )
        site["/nul"] = MockResponse("a\0b", type="text/plain")
        project.write("reviews.py", REVIEWS_PARSER)
        project.crawl(site, db="crawl.db", parsers="reviews.py", markdown=True)
    return str(directory / "crawl.db")


def export_feed(crawl_db_path, url, kind="pages"):
    """Export as `export -O` does, but in this process, and return the warnings."""
    feed = SqlFeedConfig(url, {"mode": "overwrite", "fields": None}, crawl_db_path, RowQuery(kind))
    _, warnings = SqlWriter(feed).finish_feed([], is_complete=True)
    return warnings


def test_items_and_chunks_get_tables_with_their_types(crawl_db_path, database_urls):
    for database in database_urls * 2:
        export_feed(crawl_db_path, database, "items")
        export_feed(crawl_db_path, database, "chunks")
    assert fetch_common_rows(database_urls, "stars", "items") == [(4.5,), (5,)]
    assert [run_sql(url, "SELECT * FROM items WHERE stars = 5")[0][2] for url in database_urls] == [
        "好"
    ] * 3
    chunks = fetch_common_rows(database_urls, "id, markdown, headings", "chunks")
    assert sum(text.count("长") for _, text, _ in chunks) == 70_000
    assert json.loads(chunks[0][2]) == []


def test_long_text_and_nul_do_not_fail_the_batch(crawl_db_path, database):
    run_sql(database, "CREATE TABLE narrow (url VARCHAR(200), title VARCHAR(8), text TEXT)")
    warnings = export_feed(crawl_db_path, f"{database}?table=narrow")
    assert database.startswith("sqlite") or "cut to fit" in warnings[0]
    titles = [title for (title,) in run_sql(database, "SELECT title FROM narrow ORDER BY url")]
    assert (titles[0][:7], titles[1]) == ("🍵 茶 and", "ab")


def test_rejected_page_does_not_affect_other_pages(crawl_db_path, database):
    run_sql(database, "CREATE TABLE pages (url VARCHAR(200), depth INTEGER, parent TEXT NOT NULL)")
    with pytest.raises(UserError, match="rejected rows of 1 pages"):
        export_feed(crawl_db_path, database)
    assert run_sql(database, "SELECT depth FROM pages") == [(1,)]


def test_field_path_gives_its_value_or_a_diagnostic(crawl_db_path, database):
    run_sql(database, "CREATE TABLE pages (url TEXT, price INTEGER, title TEXT)")
    [warning] = export_feed(
        crawl_db_path, f"{database}?columns=url,price:data.price,title:data.nothing"
    )
    assert "No row has data.nothing" in warning
    assert run_sql(database, "SELECT price FROM pages ORDER BY url") == [(3,), (None,)]
    with pytest.raises(UserError, match="asks for titel"):
        export_feed(crawl_db_path, f"{database}?columns=url,title:titel")


def test_latin1_column_error_names_the_fix_and_created_table_uses_utf8mb4(crawl_db_path, mariadb):
    database = mariadb.new_database()
    run_sql(
        database, "ALTER DATABASE CHARACTER SET latin1", "CREATE TABLE old (url TEXT, title TEXT)"
    )
    with pytest.raises(UserError, match="CONVERT TO CHARACTER SET utf8mb4"):
        export_feed(crawl_db_path, f"{database}?table=old")
    export_feed(crawl_db_path, database)
    assert run_sql(database, "SELECT title FROM pages WHERE depth = 0") == [
        ("🍵 茶 and a long title",)
    ]


def test_utf8mb3_column_replaces_only_emoji(crawl_db_path, mariadb):
    run_sql(
        database := mariadb.new_database(),
        "CREATE TABLE pages (url TEXT, title TEXT) CHARSET utf8mb3",
    )
    assert export_feed(crawl_db_path, database)
    assert ("\ufffd 茶 and a long title",) in run_sql(database, "SELECT title FROM pages")


def test_table_name_may_include_a_schema(crawl_db_path, postgres):
    run_sql(database := postgres.new_database(), "CREATE SCHEMA web")
    for _ in range(2):
        export_feed(crawl_db_path, f"{database}?table=web.docs")
    assert run_sql(database, "SELECT count(*) FROM web.docs") == [(2,)]


def test_non_utf8_postgresql_stores_the_text_or_names_the_fix(crawl_db_path, postgres):
    for encoding in ("sql_ascii", "latin1"):
        create = f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0"
        run_sql(postgres.url("postgres"), create)
    export_feed(crawl_db_path, postgres.url("sql_ascii"))
    titles = run_sql(postgres.url("sql_ascii"), "SELECT title FROM pages WHERE depth = 0")
    assert titles == [("🍵 茶 and a long title",)]
    with pytest.raises(UserError, match="ENCODING 'UTF8'"):
        export_feed(crawl_db_path, postgres.url("latin1"))


def test_crawl_database_is_rejected_as_feed(crawl_db_path):
    with pytest.raises(UserError, match="is a crawl database"):
        export_feed(crawl_db_path, f"sqlite:///{crawl_db_path}")


def test_unknown_column_fails_before_the_first_request(site, project, postgres):
    run_sql(database := postgres.new_database(), "CREATE TABLE mine (url TEXT)")
    command = project.build_command(
        "-o", f"{database}?table=mine&columns=url,titel:title", seed=site.url
    )
    assert "no column titel" in project.run_failing(*command, status=1)
    assert site.fetched_paths == []


def test_example_parser_items_are_replaced_on_each_run(site, project):
    def render_reviews(*texts):
        return "".join(f'<p class="review"><span>{text}</span>' for text in texts)

    site["/reviews/1"] = render_reviews("a", "b") + '<a rel="next" href="2">Next</a>'
    site["/reviews/2"] = render_reviews("c")
    arguments = {"seed": f"{site.url}reviews/1", "parsers": ROOT / "examples/reviews.py"}
    command = project.build_command("-o", "r.sqlite", "-o", "r.jsonl", rows="items", **arguments)
    for expected in ("abc", "abde", "ab"):
        project.run(*command)
        assert "".join(item["review"] for item in project.read_records("r.jsonl")) == expected
        rows = fetch_common_rows(
            [f"sqlite:///{project.directory}/r.sqlite"], "url, review", "items"
        )
        assert rows == [(item["url"], item["review"]) for item in project.read_records("r.jsonl")]
        site["/reviews/2"] = render_reviews("d", "e") if expected == "abc" else "No reviews"


@pytest.fixture
def export_items(crawl_db_path, tmp_path):
    """Return a function that stores `items` for the start page, and exports them to `url`."""
    path = shutil.copy(crawl_db_path, tmp_path / "items.db")

    def store_and_export(url, items):
        with closing(open_database(str(path))) as db:
            compressed = compress_bytes(to_json([[None, item] for item in items]))
            db.query("UPDATE contents SET items = ? WHERE items IS NOT NULL", compressed)
        return export_feed(str(path), url, "items")

    return store_and_export


FIELD_NAMES = [
    *"xmin xmin_ xmax cmin cmax ctid tableoid oid rowid _rowid_".split(),
    *"DB_ROW_ID db_trx_id fts_doc_id".split(),
    *"select order offset returning nothing rownum user Price price PRICE".split(),
    *("", "_", " ", "a b", "a_b", "a.b", "trailing ", "line\nbreak", "nul\0", "labels.x", "1"),
    *("100%", "%s", "%%", "%(url)s", ":name", "?", 'a"b', "a`b", "a'b", "a\\"),
    "__[POSTCOMPILE_x]",
    *("e", "é", "É", "\u03c3", "ς", "\u0131", "i", "İ", "🍵", "🍰"),
    *("x" * 70 + "1", "x" * 70 + "2", "长" * 30 + "1", "长" * 30 + "2"),
]


def test_every_field_name_gets_a_column(export_items, database):
    item = {name: f"value {index}" for index, name in enumerate(FIELD_NAMES)}
    export_items(database, [{"first": None}])
    for url in (database, database, f"{database}?table=created", f"{database}?table=created"):
        export_items(url, [item])
    for table in ("items", "created"):
        [row] = run_sql(database, f"SELECT * FROM {table}")
        assert sorted(filter(None, row[1:])) == sorted(item.values())


def test_labels_named_like_system_columns_are_written(site, project, database_urls):
    site["/"] = "<title>Tea</title>"
    project.write("list.csv", f"url,xmin,ctid,100%\n{site.url},a,b,c\n{site.url}missing,d,e,f\n")
    urls = [f"{url}?table=order&failures=failures" for url in database_urls]
    selected = f"{database_urls[1]}?table=selected&columns=url,xmin"
    options = [argument for url in (*urls, selected) for argument in ("-o", url)]
    project.run(*project.build_command(*options, seeds="list.csv"))
    for url, table in zip(database_urls, ('"order"', '"order"', "`order`"), strict=True):
        assert [row[-3:] for row in run_sql(url, f"SELECT * FROM {table}")] == [("a", "b", "c")]
        assert [row[:3] for row in run_sql(url, "SELECT * FROM failures")] == [("d", "e", "f")]
    assert run_sql(database_urls[1], "SELECT xmin_ FROM selected") == [("a",)]


def test_long_table_names_get_distinct_indexes(export_items, database):
    for table in ("t" * 61 + "1", "t" * 61 + "2"):
        export_items(f"{database}?table={table}", [{"a": 1}])
        export_items(f"{database}?table={table}", [{"a": 1, "b": 2}])
        assert run_sql(database, f"SELECT b FROM {table}") == [(2,)]


def is_same_value(actual, expected):
    """A text column holds other values as JSON, and a numeric one may return a Decimal."""
    if isinstance(actual, str) and not isinstance(expected, str):
        return json.loads(actual) == expected
    return actual == (Decimal(expected) if isinstance(actual, Decimal) else expected)


scalars = (
    st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(scalars | st.lists(st.integers(0, 9), max_size=2), min_size=1, max_size=3))
@example([2**53 + 1, 0.5])
@example([1, 0.5, 2**53 + 1])
@example([2**64 - 1, -1])
@example([1, True, "a", [1]])
def test_mixed_values_read_back_exactly(export_items, database, values):
    """The first table gets all values at once, and the second one more in each export."""
    items = [{"n": index, "v": value} for index, value in enumerate(values)]
    for counts in ([len(items)], range(1, len(items) + 1)):
        table = f"t{uuid.uuid4().hex}"
        for count in counts:
            export_items(f"{database}?table={table}", items[:count])
        rows = run_sql(database, f"SELECT v FROM {table} ORDER BY n")
        assert all(is_same_value(v, expected) for (v,), expected in zip(rows, values, strict=True))


def test_a_removed_nul_is_reported(export_items, database):
    warnings = export_items(database, [{"v": "a\0b\ud800"}])
    assert (run_sql(database, "SELECT v FROM items"), len(warnings)) == ([("ab\ufffd",)], 1)


def test_mariadb_takes_values_up_to_max_allowed_packet(export_items, mariadb):
    database = mariadb.new_database()
    assert run_sql(database, "SELECT @@max_allowed_packet") == [(16 << 20,)]
    small = {"text": "长" * 970_000, "nested": {"content": "长" * 970_000}}
    large = {"text": "'" * 15_000_000, "nested": {"content": "🍵" * 3_000_000}}
    for item in (small, large):
        assert export_items(database, [item]) == []
        [(text,)], [(nested,)] = (run_sql(database, f"SELECT {name} FROM items") for name in item)
        assert {"text": text, "nested": json.loads(nested)} == item
    with pytest.raises(UserError, match="SET GLOBAL max_allowed_packet = 33554432"):
        export_items(database, [{"text": "x" * 17_000_000}])
    assert run_sql(database, "SELECT length(text) FROM items") == [(15_000_000,)]


@pytest.mark.parametrize("columns", ["url TEXT, buckets VARCHAR(20)", "url VARCHAR(10)"])
def test_json_and_urls_are_never_truncated(crawl_db_path, postgres, mariadb, columns):
    for database in (postgres.new_database(), mariadb.new_database()):
        run_sql(database, f"CREATE TABLE pages ({columns})")
        with pytest.raises(UserError, match="change its type to TEXT"):
            export_feed(crawl_db_path, database)
        assert run_sql(database, "SELECT * FROM pages") == []
