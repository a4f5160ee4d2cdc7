"""Site parsers and built-in document parsers in a crawl."""

import pytest

from tests.support.documents import build_pdf, draw_text
from tests.support.project import ROOT, get_depths
from tests.support.site import MockResponse, make_links

EXAMPLES = ROOT / "examples"


def serve_example(site, *paths, media_type="text/html"):
    for path in paths:
        site[path] = MockResponse((EXAMPLES / f"site{path}").read_bytes(), type=media_type)


def test_review_example_follows_only_next_link(site, project):
    serve_example(site, "/reviews/1.html", "/reviews/2.html")
    records = project.crawl(f"{site.url}reviews/1.html", parsers=EXAMPLES / "reviews.py")
    assert get_depths(records) == {"/reviews/1.html": 0, "/reviews/2.html": 1}
    assert site.fetched_paths == list(records)
    assert records["/reviews/2.html"]["title"] == "Reviews, page 2"


def test_api_example_parses_json(site, project):
    serve_example(site, "/api/teas-1.json", "/api/teas-2.json", media_type="application/json")
    records = project.crawl(f"{site.url}api/teas-1.json", parsers=EXAMPLES / "api.py")
    names = [tea["name"] for record in records.values() for tea in record["data"]]
    assert names == ["Longjing", "Tieguanyin"]


def test_parser_exception_fails_only_its_page(site, project):
    project.write(
        "broken.py",
        "from weightcrawl import Parser\n"
        "class Broken(Parser):\n"
        "    urls = 'bad'\n"
        "    def parse(self, page):\n"
        "        return 1 / 0\n",
    )
    site.pages |= {"/": make_links("bad", "good"), "*": "page"}
    assert set(project.crawl(site, parsers="broken")) == {"/", "/good"}
    (problem,) = project.read_problems()
    assert "broken.py, line 5: ZeroDivisionError" in problem["detail"]


@pytest.mark.parametrize(("source", "cause"), [("def (", "SyntaxError"), ("a = 1", "no subclass")])
def test_invalid_parser_file_error_names_the_cause(site, project, source, cause):
    project.write("mine.py", source)
    assert cause in project.run_failing(*project.build_command(seed=site.url, parsers="mine.py"))


def test_crawl_stores_plain_text_and_pdf_records(site, project):
    site["/"] = make_links("notes.txt", "prices.pdf", "damaged.pdf")
    site["/notes.txt"] = MockResponse(
        "茶叶的历史\n\n这是很长的故事。".encode("gbk"), type="text/plain"
    )
    site["/prices.pdf"] = MockResponse(
        build_pdf(draw_text(700, "Price list")), type="application/pdf"
    )
    site["/damaged.pdf"] = MockResponse(b"%PDF-", type="application/pdf")
    records = project.crawl(site)
    assert records["/notes.txt"]["text"] == "茶叶的历史\n这是很长的故事。"
    assert records["/prices.pdf"]["buckets"]["content"] == "Price list"
    assert project.read_reasons() == {"/damaged.pdf": "broken_document"}
