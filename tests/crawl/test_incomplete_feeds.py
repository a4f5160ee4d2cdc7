"""An incomplete run never replaces a complete feed, and a failing feed affects no other."""

import json
import signal

import pytest

import weightcrawl
from tests.support.project import wait_until
from tests.support.services import run_sql
from tests.support.site import MockResponse, _SiteHandler

PAGE_COUNT = 12
EXTENSIONS = "jsonl json.gz csv xml parquet".split()
SEQUENTIAL = {"CONCURRENT_REQUESTS": 1}
STOP_AFTER_THREE_PAGES = SEQUENTIAL | {"CLOSESPIDER_PAGECOUNT": 3}
COMPONENTS = """
from scrapy import signals
from scrapy.exceptions import CloseSpider

class CloseAsFinished:
    async def process_spider_output(self, response, result):
        if response.url.endswith("/3"):
            raise CloseSpider("finished")
        async for output in result:
            yield output

def fail_on_third_page(item):
    if item["url"].endswith("/3"):
        raise RuntimeError("processor failed")
    return [item]
"""


@pytest.fixture(autouse=True)
def add_pages(site, project):
    site.add_page_tree(PAGE_COUNT)
    project.write("components.py", COMPONENTS)


def read_feeds(project):
    """Return the bytes of each file feed, and the rows of each table."""
    return {
        path.name: (
            sorted(run_sql(f"sqlite:///{path}", "SELECT * FROM pages"), key=str)
            if path.suffix == ".sqlite"
            else path.read_bytes()
        )
        for path in project.directory.glob("feed*")
    }


def test_a_stopped_run_keeps_complete_feeds(site, project):
    feeds = {f"feed.{extension}": {"mode": "overwrite"} for extension in [*EXTENSIONS, "sqlite"]}
    feeds |= {f"feed-append.{extension}": {"mode": "append"} for extension in ("jsonl", "sqlite")}
    feeds["feed-%(batch_id)d.jsonl"] = {"mode": "overwrite", "batch_item_count": 2}
    options = "-s", f"FEEDS={json.dumps(feeds)}"
    project.run(*project.build_command(*options, seed=site.url, db="old.db"))
    expected = read_feeds(project)
    closing_middleware = {"SPIDER_MIDDLEWARES": '{"components.CloseAsFinished": 500}'}
    for settings, arguments in (
        ({"CLOSESPIDER_TIMEOUT": 0.001}, {"db": "old.db"}),  # during the SQL feeds' start-up
        (STOP_AFTER_THREE_PAGES, {"db": "old.db", "fresh": True}),
        (STOP_AFTER_THREE_PAGES, {"db": "new.db"}),
        (SEQUENTIAL | closing_middleware, {"db": "new.db", "fresh": True}),
        ({"MEMUSAGE_ENABLED": True, "MEMUSAGE_LIMIT_MB": 1}, {"db": "memory.db"}),
    ):
        command = project.build_command(*options, settings=settings, seed=site.url, **arguments)
        project.run(*command, status=1)
        assert read_feeds(project) == expected, settings
        assert project.log.count("The crawl is incomplete, so the feed") == len(feeds)
        assert f"export --db {arguments['db']} -O partial.jsonl" in project.log
        assert "Traceback" not in project.log

    project.run("export", "--db", "new.db", *options, "-O", "feed.csv", "-O", "new.jsonl", status=1)
    assert read_feeds(project) == expected
    assert 0 < len(project.read_records("new.jsonl")) < PAGE_COUNT
    project.run("export", "--db", "old.db", "-O", "new.jsonl")  # its refresh is unfinished
    assert len(project.read_records("new.jsonl")) == PAGE_COUNT


def test_a_first_crawl_writes_a_partial_feed_and_resuming_extends_it(site, project):
    options, row_counts = ("-O", "feed.jsonl", "-O", "feed.sqlite"), [0]
    for settings in (STOP_AFTER_THREE_PAGES, STOP_AFTER_THREE_PAGES, {}):
        project.run(*project.build_command(*options, seed=site.url, settings=settings))
        assert ("feed.jsonl (partial)" in project.log) == bool(settings)
        row_count = len(project.read_records("feed.jsonl"))
        assert row_counts[-1] < row_count == len(read_feeds(project)["feed.sqlite"])
        row_counts.append(row_count)
    assert row_counts[-1] == PAGE_COUNT


def test_sigterm_keeps_complete_feeds(site, project):
    options = "-O", "feed.jsonl", "-O", "feed.sqlite"
    project.run(*project.build_command(*options, seed=site.url))
    expected = read_feeds(project)
    site["/5"] = MockResponse(delay=600)
    site.requests.clear()
    process = project.start(*project.build_command(*options, seed=site.url, db="new.db"))
    wait_until(lambda: "/5" in site.fetched_paths)
    process.send_signal(signal.SIGTERM)
    project.finish(process, status=130)
    assert read_feeds(project) == expected


def test_the_api_raises_if_a_feed_is_not_written(site, project):
    project.write("feed.jsonl", "previous")
    feeds = {str(project.directory / "feed.jsonl"): {"mode": "overwrite"}}
    with pytest.raises(weightcrawl.CrawlError, match="keeps its earlier content"):
        weightcrawl.crawl(
            site.url,
            db=project.directory / "c.db",
            settings=STOP_AFTER_THREE_PAGES | {"FEEDS": feeds},
        )
    assert project.read("feed.jsonl") == "previous"


def test_a_stopped_run_uploads_only_a_new_s3_object(site, new_site, project, monkeypatch):
    monkeypatch.setattr(_SiteHandler, "do_HEAD", _SiteHandler.do_GET, raising=False)
    bucket = new_site()
    bucket["/teas/old.jsonl"] = MockResponse(headers={"ETag": '"old"'})
    bucket["/teas/new.jsonl"] = lambda request: MockResponse(status=200 if request.body else 404)
    settings = STOP_AFTER_THREE_PAGES | dict.fromkeys(
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test"
    )
    settings |= {"AWS_ENDPOINT_URL": bucket.origin, "AWS_REGION_NAME": "us-east-1"}
    options = "-O", "s3://teas/old.jsonl", "-O", "s3://teas/new.jsonl"
    project.run(*project.build_command(*options, seed=site.url, settings=settings), status=1)
    assert [request.path for request in bucket.requests if request.body] == ["/teas/new.jsonl"]


def test_a_failing_feed_affects_no_other_feed(site, project):
    failing = {"mode": "overwrite", "item_processor": "components.fail_on_third_page"}
    feeds = {"bad.jsonl": failing, "feed.jsonl": {}, "feed.sqlite": {}, "rejects.sqlite": {}}
    feeds["bad.parquet"] = {"item_export_kwargs": {"compression": "unknown"}}
    project.write("bad.jsonl", "previous")
    run_sql(
        f"sqlite:///{project.directory}/rejects.sqlite", "CREATE TABLE pages (url, parent NOT NULL)"
    )
    project.run(*project.build_command("-s", f"FEEDS={json.dumps(feeds)}", seed=site.url), status=1)
    assert project.log.count("Failed to write the feed") == 3
    assert project.read("bad.jsonl") == "previous"
    assert not list(project.directory.glob("*bad.parquet*"))
    assert len(project.read_records("feed.jsonl")) == PAGE_COUNT
    assert len(read_feeds(project)["feed.sqlite"]) == PAGE_COUNT
    [results] = [line for line in project.log.splitlines() if "Results:" in line]
    assert ("feed.jsonl" in results, "bad." in results) == (True, False)
