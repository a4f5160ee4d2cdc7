"""weightcrawl.crawl() and Crawl."""

import asyncio
import gc
import logging
import os
import signal
import subprocess
import sys

import psutil
import pytest

import weightcrawl
from tests.support import articles
from tests.support.project import index_by_path, is_alive, wait_until
from tests.support.site import MockResponse


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def get_process_state():
    handlers = list(logging.root.handlers), signal.getsignal(signal.SIGINT)
    reactor = "twisted.internet.reactor" in sys.modules
    return handlers, reactor, gc.get_threshold(), gc.get_freeze_count(), dict(os.environ)


def test_crawl_runs_twice_and_inside_an_event_loop(site, caplog):
    async def crawl_in_event_loop():
        return weightcrawl.crawl(site.url, depth=1, markdown=True)

    site.pages, before = articles.build_article_site(13), get_process_state()
    with caplog.at_level(logging.INFO, "weightcrawl"):
        full_crawl = weightcrawl.crawl([site.url], markdown=True, settings={"USER_AGENT": "mine/1"})
    assert "13 pages" in caplog.text
    assert site.requests[-1].headers["User-Agent"] == "mine/1"
    assert next(full_crawl.pages())["url"] == site.url
    assert len({chunk["url"] for chunk in full_crawl.chunks()}) == 13
    assert list(full_crawl.items()) == []
    narrow = asyncio.run(crawl_in_event_loop())
    assert set(index_by_path(list(narrow.pages()))) == {"/", "/1", "/2", "/3"}
    with weightcrawl.Crawl(narrow.db) as stored:
        assert len(list(stored.pages())) == 13
        assert stored.search("page 12")[0].url == f"{site.url}12"
    assert get_process_state() == before


def test_invalid_input_raises_user_error(site):
    with pytest.raises(weightcrawl.UserError, match="Did you mean depth"):
        weightcrawl.crawl(site.url, dept=1)
    with pytest.raises(weightcrawl.UserError, match="Cannot read none"):
        weightcrawl.crawl(seeds="none.txt")
    with pytest.raises(weightcrawl.UserError, match="There is no crawl"):
        weightcrawl.Crawl("none.db")
    with pytest.raises(weightcrawl.CrawlError, match="http_404"):
        weightcrawl.crawl(site.url)


def test_sigint_stops_crawl_and_next_call_resumes(site, project):
    site.add_page_tree(60, delay=0.2)
    site.pages["/1"] = MockResponse("slow", delay=60)
    # A shell starts a background job with SIGINT ignored, and its children inherit that.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    code += f"import weightcrawl; weightcrawl.crawl({site.url!r})"
    pipe = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], env=project.environment, **pipe) as caller:
        wait_until(lambda: len(site.fetched_paths) > 5)
        children = psutil.Process(caller.pid).children(recursive=True)
        caller.send_signal(signal.SIGINT)
        assert caller.communicate(timeout=60)[1].rstrip().endswith("KeyboardInterrupt")
    wait_until(lambda: not any(map(is_alive, children)), 15)
    site.cancel_delays()
    assert "/1" in index_by_path(list(weightcrawl.crawl(site.url).pages()))
    assert site.fetched_paths.count("/") == 1
