"""Pages are parsed in parser processes, so that a failure affects only its own page."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.documents import (
    build_locked_pdf,
    build_pdf,
    build_pdf_bomb,
    draw_text,
    read_office_file,
)
from tests.support.project import index_by_path, is_alive, wait_until
from tests.support.site import MockResponse, make_links

ONE_CORE = {"WEIGHTCRAWL_SECOND_CORE": False}
COMPONENTS = """
import asyncio, sys, weightcrawl

class ProcessReporter(weightcrawl.Parser):
    urls = "."
    exclude = "nav"
    def parse(self, page):
        return weightcrawl.Parsed(
            "crawl process" if "weightcrawl.extract.html" in sys.modules else "parser process"
        )

class TitlePipeline:
    def process_item(self, item): return item | {"title": "Mine"}

class BlockingPipeline:
    async def process_item(self, item):
        await asyncio.sleep(0 if item["depth"] == 0 or item["title"] == "quick" else 600)
        return item
"""


def omit_fields(records, *names):
    return {
        path: {key: record[key] for key in record if key not in names}
        for path, record in records.items()
    }


@pytest.mark.parametrize("buckets", ["default", "tags"])
def test_records_are_the_same_on_one_core_and_on_two(site, project, buckets):
    project.write("components.py", COMPONENTS)
    page = (
        '<title>茶</title><meta name=keywords content="绿茶"><base href="/tea/"><nav>目录</nav>'
        '<h1>龙井</h1><p>un<b>believ</b>able <img alt="叶"><a href="x.zip?q=茶">下载</a>'
    )
    site["/"] = make_links(*range(20))
    for n in range(20):  # together more than a parser process's `window_bytes`
        site[f"/{n}"] = f"{page}<p>{n}<!--{' ' * 200_000}-->".encode("gbk")
    options = {"buckets": buckets, "markdown": True, "parsers": "components.py"}
    two_core_records = project.crawl(site, **options)
    one_core_records = project.crawl(site, db="one.db", settings=ONE_CORE, **options)
    assert {record["data"] for record in one_core_records.values()} == {"crawl process"}
    assert {record["data"] for record in two_core_records.values()} == {"parser process"}
    volatile_fields = ("data", "fetched_at", "changed_at")
    assert omit_fields(two_core_records, *volatile_fields) == omit_fields(
        one_core_records, *volatile_fields
    )


def test_buckets_reflect_changes_by_an_earlier_pipeline(site, project):
    project.write("components.py", COMPONENTS)
    site["/"] = "<title>Theirs</title><h1>Heading</h1>"
    records = project.crawl(site, settings={"ITEM_PIPELINES": '{"components.TitlePipeline": 50}'})
    assert records["/"]["buckets"].items() >= {"title": "Mine", "heading": "Heading"}.items()


def make_binary_response(body):
    return MockResponse(body, type="application/octet-stream")


@pytest.mark.parametrize("settings", [{}, ONE_CORE])
def test_invalid_document_does_not_affect_other_pages(site, project, settings):
    invalid_documents = {
        "/bomb": build_pdf_bomb(),
        "/locked": build_locked_pdf(),
        "/scan": build_pdf(""),
        "/cut": b"%PDF-1.4",
    }
    valid_documents = {
        f"/down.jsp?id={n}": build_pdf(draw_text(700, f"Report {n}")) for n in range(10)
    }
    valid_documents |= {
        "/talk.pptx": read_office_file("talk.pptx"),
        "/page": b"<html><title>Page</title>",
    }
    site["/"] = make_links(*invalid_documents, *valid_documents, "/down.jsp?id=notes")
    for path, body in (invalid_documents | valid_documents).items():
        site[path] = make_binary_response(body)
    disposition_header = {"Content-Disposition": 'attachment; filename="notes.md"'}
    site["/down.jsp?id=notes"] = MockResponse(
        "# Notes", type="application/x-download", headers=disposition_header
    )
    records = project.crawl(site, settings=settings | {"WEIGHTCRAWL_READ_MEMORY_MB": 200})
    titles = [*(f"Report {n}" for n in range(10)), "茶的历史", "Page"]
    assert [records[path]["title"] for path in valid_documents] == titles
    assert records["/down.jsp?id=notes"]["headline"] == "Notes"
    assert project.read_reasons() == {
        "/bomb": "too_big_to_read",
        "/locked": "locked_document",
        "/scan": "no_text",
        "/cut": "broken_document",
    }
    assert site.fetched_paths.count("/bomb") == 1


def test_read_timeout_applies_to_html(site, project):
    site["/"] = make_links("/huge", *range(20))
    site["/huge"] = "<p><i>a" * 3_000_000
    site["*"] = lambda request: f"<title>{request.path}</title>"
    records = project.crawl(site, settings={"WEIGHTCRAWL_READ_TIMEOUT": 0.2})
    assert len(records) == 21
    assert project.read_reasons() == {"/huge": "too_slow_to_read"}


def test_a_site_parser_may_read_what_the_built_in_reader_cannot(site, project):
    project.write("scans.py", SCAN_PARSER)
    site["/"] = make_binary_response(build_pdf("0 0 9 9 re f"))
    no_limits = {"WEIGHTCRAWL_READ_TIMEOUT": 0, "WEIGHTCRAWL_READ_MEMORY_MB": 0}
    assert project.crawl(site, parsers="scans.py", settings=no_limits)["/"]["text"] == "recognised"


SCAN_PARSER = """
import weightcrawl
class Scans(weightcrawl.Parser):
    urls, media_types = ".", ("application/pdf",)
    def parse(self, page): return weightcrawl.Parsed(text="recognised")
"""


def start_parsing_pdf_bomb(site, project):
    """Start a crawl, and return its process and the parser process that is reading the bomb."""
    site["/"] = make_links("/bomb")
    site["/bomb"] = make_binary_response(build_pdf_bomb())
    settings = ONE_CORE | {"WEIGHTCRAWL_READ_MEMORY_MB": 8000, "WEIGHTCRAWL_READ_TIMEOUT": 600}
    process = project.start(*project.build_command(seed=site.url, settings=settings))
    (parser_process,) = wait_until(psutil.Process(process.pid).children)
    wait_until(lambda: parser_process.memory_info().rss > 150 << 20)
    return process, parser_process


def test_ctrl_c_does_not_wait_for_a_document_and_leaves_it_queued(site, project):
    process, parser_process = start_parsing_pdf_bomb(site, project)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert not is_alive(parser_process)
    assert project.read_reasons() == {"/bomb": "unfinished"}
    site["/bomb"] = make_binary_response(build_pdf(draw_text(700, "Corrected")))
    assert project.crawl(site)["/bomb"]["text"] == "Corrected"


def test_killed_crawl_leaves_no_parser_process(site, project):
    process, parser_process = start_parsing_pdf_bomb(site, project)
    parser_process.suspend()
    process.kill()
    wait_until(lambda: not is_alive(parser_process), 15)
    assert "Traceback" not in process.communicate()[1]


@pytest.mark.parametrize("is_killed", [False, True])
def test_stopped_or_killed_parser_process_loses_no_page(site, project, is_killed):
    site.add_page_tree(200, delay=0.02)
    process = project.start(*project.build_command(seed=site.url))
    wait_until(lambda: len(site.fetched_paths) > 20)
    parser_process = psutil.Process(process.pid).children()[0]
    parser_process.suspend()
    if is_killed:
        time.sleep(0.3)  # so that pages are waiting for it
        parser_process.kill()
    project.finish(process)
    titles = {record["title"] for record in index_by_path(project.read_records()).values()}
    assert titles == {f"Page {n}" for n in range(200)}
    assert len(site.fetched_paths) == 200
    assert "Traceback" not in project.log


UNGUARDED_SCRIPT = """
import sys
from scrapy.crawler import CrawlerProcess
print("started")
feeds = {"pages.jsonl": {"format": "jsonl"}}
process = CrawlerProcess({"ADDONS": {"weightcrawl.Addon": 0}, "FEEDS": feeds})
import weightcrawl
process.crawl(weightcrawl.WeightedSpider, seed=sys.argv[1], parsers="components.py")
process.start()
"""


def test_a_script_on_the_twisted_reactor_needs_no_main_guard(site, project):
    project.write("components.py", COMPONENTS)
    project.write("script.py", UNGUARDED_SCRIPT)
    site["/"] = "<title>Tea</title>"
    process_options = {"cwd": project.directory, "env": project.environment}
    assert (
        subprocess.check_output([sys.executable, "script.py", site.url], **process_options)
        == b"started\n"
    )
    assert [record["data"] for record in project.read_records()] == ["parser process"]


def test_blocked_pipeline_applies_backpressure_within_host_concurrency(site, project):
    project.write("components.py", COMPONENTS)
    site["/"] = make_links(*range(500))
    site["*"] = lambda request: MockResponse(
        "<title>quick</title>" if int(request.path[1:]) < 20 else "stuck", delay=0.02
    )
    settings = {
        "ITEM_PIPELINES": '{"components.BlockingPipeline": 300}',
        "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    }
    project.start(*project.build_command(seed=site.url, settings=settings))
    wait_until(lambda: len(site.fetched_paths) >= 64)
    time.sleep(1)
    assert len(site.fetched_paths) <= 21 + 64 + 4
    assert site.max_concurrency <= 4
