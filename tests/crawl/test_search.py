"""Ranking, query handling and index updates, through `Searcher` and the `search` command."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import Project, get_url_path, parse_json_lines, wait_until
from tests.support.site import MockResponse, MockSite, make_links
from weightcrawl import Searcher, UserError
from weightcrawl.search.background_updater import BackgroundIndexUpdater
from weightcrawl.search.documents import MAX_DOCUMENT_LENGTH
from weightcrawl.search.request import SearchRequest
from weightcrawl.search.snapshot import IndexSnapshot

FILLER = "<p>Some ordinary sentences fill the page and say little."
PAGES = {
    "/title": "<title>A kettle</title><p>Zero",
    "/bold": "<title>Four</title><p>A <b>big kettle</b>",
    "/heading": "<title>One</title><h2>A kettle</h2>",
    "/content": "<title>Two</title><p>A kettle",
    "/menu": "<title>Three</title><nav>A kettle</nav><footer>all rights reserved</footer>",
    "/simplified": "<p>这里介绍搜索引擎的软件",
    "/traditional": "<p>臺灣的烏龍茶很有名",
    "/japanese": "<p>東京のｶﾞｲﾄﾞブックです",
    "/korean": "<p>아파치 가상호스트를 설정합니다",
    "/accents": "<p>A Café in ＴＯＫＹＯ, running daily",
    "/python": "<p>Call os.path.join to build names",
    "/setting": "<p>Raise max_wal_size first",
    "/parts": "<p>The max size of a wal, the path to join the os, and plain C",
    "/cpp": "<p>Written in C++ long ago",
    "/phrase": "<p>the <b>quick</b> brown fox",
    "/scrambled": "<p>brown and quick, the fox",
    "/unnamed": "<p>Nothing here says what it is",
    "/docs/guide": "<html lang=en><title>Guide</title><h1>Guide</h1><p>Begin here."
    "<h2 id=setup>Setup</h2><p>Unpack the archive. <h2 id='升 级'>Upgrades</h2>"
    "<p>Try the migrations on a backup, with its configuration.",
    "/docs/zh/guide": "<html lang=zh-TW><title>指南</title><p>backup 如何備份",
    "/docs-old/guide": "<html lang=de><title>Anleitung</title><p>backup, form",
    "/howto": "<p>How do I do it? How do I? I do not know how, from here.",
    "/post": "<title>Autumn</title><p>The harvest of persimmons began early.",
    "/news": "<title>News</title><body class=archive>"
    + "".join(
        f'<article><h2><a href="/post?{n}">Autumn {n}</a></h2>'
        "<p>The harvest of persimmons began early. The harvest of persimmons…</article>"
        for n in range(3)
    ),
    "/controls": "<title>escape\x1b[2J</title>",
}


@pytest.fixture(scope="module")
def crawled_project(tmp_path_factory):
    site, project = MockSite(), Project(tmp_path_factory.mktemp("search"))
    site.pages |= {path: page + FILLER for path, page in PAGES.items()}
    site["/"] = '<a href="/moved">samovar</a> ' + make_links(*PAGES) + FILLER * 20
    site["/moved"] = MockResponse(status=301, headers={"Location": "/unnamed"})
    project.crawl(site, db="crawls/site.db")
    site.close()
    return project


@pytest.fixture(scope="module")
def searcher(crawled_project):
    with Searcher(crawled_project.directory / "crawls/site.db") as searcher:
        yield searcher


def search_paths(searcher, query, **options):
    return [get_url_path(hit.url) for hit in searcher.search(query, **options)]


def test_match_in_higher_weight_bucket_ranks_higher(searcher):
    assert search_paths(searcher, "kettle") == ["/title", "/heading", "/bold", "/content", "/menu"]


def test_weight_overrides_apply_without_recrawl(searcher):
    assert search_paths(searcher, "kettle", weights={"title": 1, "heading": 9})[0] == "/heading"
    assert "/menu" not in search_paths(searcher, "kettle", weights={"boilerplate": 0})
    with pytest.raises(UserError, match="no weight named 'tilte'"):
        searcher.search("kettle", weights={"tilte": 1})


@pytest.mark.parametrize(
    ("query", "path", "highlighted"),
    [
        ("搜索", "/simplified", ["搜索"]),
        ("搜索引擎的軟件", "/simplified", ["搜索引擎的软件"]),
        ("乌龙茶", "/traditional", ["烏龍茶"]),
        ("茶", "/traditional", ["茶"]),
        ("ブック", "/japanese", ["ブック"]),
        ("호스트", "/korean", ["호스트"]),
        ("cafe tokyo", "/accents", ["Café", "ＴＯＫＹＯ"]),
        ("RUNS", "/accents", ["running"]),
        ("os.path.join", "/python", ["os", "path", "join"]),
        ("max_wal_size", "/setting", ["max", "wal", "size"]),
        ("c++", "/cpp", ["C++"]),
        ("samovar", "/unnamed", []),
    ],
)
def test_query_matches_across_scripts_identifiers_and_anchor_text(
    searcher, query, path, highlighted
):
    hit = searcher.search(query)[0]
    assert get_url_path(hit.url) == path
    assert [hit.snippet[start:end] for start, end in hit.highlights] == highlighted


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ('"quick brown" fox', ["/phrase"]),
        ("“rights reserved”", ["/menu"]),
        ('"引擎搜索"', []),
        ('"ガイド"', ["/japanese"]),
        ('"unheard of" kettle', []),
    ],
)
def test_quoted_phrases_are_required(searcher, query, paths):
    assert search_paths(searcher, query) == paths


def test_complete_expands_last_word_as_prefix(searcher):
    assert search_paths(searcher, "max_w", complete=True)[0] == "/setting"
    assert search_paths(searcher, "ordin") == []


@pytest.mark.parametrize(
    ("query", "corrected"),
    [
        ("migartions", "migrations"),
        ("ketle AND bakup", "kettle AND backup"),
        ("confgiuratoin", "configuration"),
        ("max_wal_sise", "max_wal_size"),
        ("brownfox", "brown fox"),
        ("form", None),  # indexed, so not corrected to "from"
        ("kettles", None),
        ('"ketle"', None),
        ("zzzzzzzz", None),
    ],
)
def test_misspellings_are_corrected_to_indexed_terms(searcher, query, corrected):
    results = searcher.search(query)
    assert results.corrected == corrected
    if corrected:
        assert search_paths(searcher, query) == search_paths(searcher, corrected) != []


@pytest.mark.parametrize(
    ("query", "anchor"),
    [("unpack", "#setup"), ("migration", "#%E5%8D%87%20%E7%BA%A7"), ("begin here", "")],
)
def test_hit_links_to_best_section_anchor(searcher, query, anchor):
    hit = searcher.search(query, under="/docs")[0]
    assert hit.link == hit.url + anchor and hit.highlights


def test_question_ranks_like_its_keywords(searcher):
    assert search_paths(searcher, "How do I try migrations?") == search_paths(
        searcher, "try migrations"
    )
    assert search_paths(searcher, "请问乌龙茶在哪里？") == search_paths(searcher, "乌龙茶")
    assert search_paths(searcher, '"how do I"') == ["/howto"]


def test_under_and_language_filter_results(searcher):
    expected = {"/docs/guide", "/docs/zh/guide"}
    origin = searcher.search("backup")[0].url.split("/docs")[0]
    for under in ("/docs", "/docs/", "docs", f"{origin}/docs/"):
        assert set(search_paths(searcher, "backup", under=under)) == expected
    assert search_paths(searcher, "backup", under="http://127.0.0.2/docs") == []
    assert search_paths(searcher, "backup", language="zh") == ["/docs/zh/guide"]
    assert search_paths(searcher, "backup", language="de", under="/docs") == []


@pytest.mark.parametrize("size", [1, 7, 31])
def test_pagination_has_no_overlaps_or_gaps(searcher, size):
    all_hits = searcher.search("ordinary sentences", 100)
    pages = [searcher.search("ordinary sentences", size, offset=n) for n in range(0, 40, size)]
    assert [hit for page in pages for hit in page] == all_hits
    assert {page.total for page in pages} == {len(all_hits)}


def test_listing_ranks_below_excerpted_page(searcher):
    assert search_paths(searcher, "harvest persimmons") == ["/post", "/news"]


def test_oversized_text_is_split_into_documents_with_one_hit(site, project):
    site["/"] = "<meta charset=utf-8><p>开头" + "绿茶红" * (MAX_DOCUMENT_LENGTH // 2) + "结尾"
    project.crawl(site, db="site.db")
    with Searcher(project.directory / "site.db") as searcher:
        for query in ("开头", "绿茶", "结尾"):
            results = searcher.search(query)
            assert results.total == len(results) == 1 and query in results[0].snippet


def test_explanation_sums_to_score(searcher):
    for hit in searcher.search("quick kettles harvest of persimmons 搜索", explain=True):
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.02)


@given(st.text() | st.text('"*:()^-+~\\ ak茶_#\0'))
def test_no_query_is_a_syntax_error(searcher, query):
    scores = [hit.score for hit in searcher.search(query, complete=True, explain=True)]
    assert scores == sorted(scores, reverse=True)


def test_search_command_prints_json_and_text(crawled_project):
    first, second = parse_json_lines(
        crawled_project.run("search", "-", "--json", "--limit", 1, stdin="茶\nzzz\n")
    )
    assert first["results"][0].keys() >= {"url", "title", "score", "snippet"}
    assert first["query"] == "茶"
    assert second == {"query": "zzz", "corrected": None, "total": 0, "results": []}
    assert "kettle in title" in crawled_project.run("search", "kettle", "--explain")
    assert "escape [2J" in crawled_project.run("search", "escape")


def test_index_updates_incrementally_after_refresh(site, project):
    site.pages |= {
        "/": make_links(*"abcd"),
        "/a": "apple",
        "/b": "berry",
        "/c": "cherry",
        "/d": "cherry",
    }
    project.crawl(site, db="site.db")
    with Searcher(project.directory / "site.db") as searcher:
        assert (searcher.update(), searcher.update()) == (4, 0)
        assert search_paths(searcher, "cherry") == ["/c"]
        site.pages |= {"/a": "apricot" + '<a href="c">sour</a>', "/b": None}
        project.crawl(site, db="site.db")
        assert searcher.update() == 1
        assert search_paths(searcher, "apple berry") == []
        assert "/c" in search_paths(searcher, "sour")
    shutil.rmtree(project.directory / "site.db.index/pages")
    assert "/c" in project.run("search", "cherry", "--db", "site.db")


def test_snapshot_without_an_overridden_weight_is_rejected(crawled_project, tmp_path):
    searcher = Searcher(
        crawled_project.directory / "crawls/site.db", weights={"title": 1, "heading": 9}
    )
    BackgroundIndexUpdater(searcher, is_public=True, allows_private=False).build_initial_index()
    with pytest.raises(UserError, match="no weight named 'title'"):
        searcher.replace_snapshot(IndexSnapshot(tmp_path, {"content": 1}))
    hits = searcher.execute_request(SearchRequest("kettle"))  # the connection is closed by now
    assert get_url_path(hits[0].url) == "/heading"


def test_killed_indexing_is_repeated_by_next_search(site, project):
    site.add_page_tree(300)
    project.crawl(site, db="site.db")
    process = project.start("search", "page", "--db", "site.db")
    wait_until((project.directory / "site.db.index/sections/meta.json").exists)
    process.kill()
    command = ("search", "page", "--db", "site.db", "--json", "--limit", 999)
    for concurrent_process in [project.start(*command) for _ in range(2)]:
        assert len(parse_json_lines(project.finish(concurrent_process))[0]["results"]) == 300
