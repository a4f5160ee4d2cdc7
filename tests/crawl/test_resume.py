"""An interrupted crawl resumes without loss, and the database is protected from misuse."""

import json
import random
import resource
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import psutil
import pytest

from tests.support.project import get_depths, index_by_path, wait_until
from tests.support.site import MockResponse, make_links


@pytest.mark.parametrize(("seed", "workers"), [(1, 1), (2, 1), (3, 2)])
def test_crawl_killed_at_random_times_loses_no_page(site, project, seed, workers):
    site.add_page_tree(300, delay=0.03)
    expected_depths = get_depths(project.crawl(site, db="undisturbed.db"))
    flag = "-O" if seed % 2 else "-o"
    feeds = (flag, "pages.json", flag, "added.jsonl", flag, "pages.sqlite")
    command, rng = (
        project.build_command(*feeds, seed=site.url, workers=workers),
        random.Random(seed),
    )
    site.requests.clear()
    for request_count in sorted(rng.sample(range(250), 3)):
        process = project.start(*command)
        time.sleep(rng.uniform(0, 0.4))
        wait_until(lambda request_count=request_count: len(site.fetched_paths) >= request_count)
        process.kill()
        process.communicate()
    project.run(*command)
    assert get_depths(index_by_path(json.loads(project.read("pages.json")))) == expected_depths
    assert get_depths(index_by_path(project.read_records("added.jsonl"))) == expected_depths
    with closing(sqlite3.connect(project.directory / "pages.sqlite")) as feed:
        assert feed.execute("SELECT count(*), count(DISTINCT url) FROM pages").fetchone() == (
            300,
            300,
        )
    assert len(site.fetched_paths) <= 300 + 3 * 32
    assert not list(project.directory.glob(".*.part"))


@pytest.mark.parametrize("workers", [1, 2])
def test_sigint_keeps_previous_feed_and_crawl_resumes(site, project, workers):
    site.add_page_tree(200, delay=0.1)
    project.write("pages.jsonl", "previous")
    process = project.start(*project.build_command(seed=site.url, workers=workers))
    wait_until(lambda: len(site.fetched_paths) > 40)
    child_processes = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    project.finish(process, 130)
    assert "Run the same command again" in project.log
    assert project.read("pages.jsonl") == "previous"
    assert (len(child_processes), psutil.wait_procs(child_processes, 10)[1]) == (workers, [])
    assert len(project.crawl(site, workers=workers)) == 200
    assert "Resuming" in project.log


def test_sigint_does_not_wait_for_stalled_download(site, project):
    site.pages |= {"/": make_links("hanging"), "/hanging": MockResponse(delay=600)}
    long_timeouts = {"WEIGHTCRAWL_STALL_TIMEOUT": 600, "DOWNLOAD_TIMEOUT": 600}
    process = project.start(*project.build_command(seed=site.url, settings=long_timeouts))
    wait_until(lambda: "/hanging" in site.fetched_paths)
    process.send_signal(signal.SIGINT)
    project.finish(process, 130)
    assert project.read_reasons() == {"/hanging": "unfinished"}


def test_full_disk_stops_crawl_without_data_loss(site, project):
    site.add_page_tree(300)
    project.write("pages.jsonl", "previous")
    project.run(
        *project.build_command(seed=site.url),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
    )
    assert "disk's space" in project.log
    assert "Traceback" not in project.log
    assert project.read("pages.jsonl") == "previous"
    assert len(project.crawl(site)) == 300


def test_second_process_joins_only_with_same_arguments(site, project):
    site.add_page_tree(200, delay=0.02)
    site.pages["/1"].delay = 60
    first = project.start(*project.build_command("-O", "first.jsonl", seed=site.url))
    wait_until(lambda: "/1" in site.fetched_paths)
    assert "in use" in project.run_failing(*project.build_command(seed=site.url, depth=1))
    second = project.start(*project.build_command("-O", "second.jsonl", seed=site.url))
    assert "Joining" in second.stderr.readline()
    site.cancel_delays()
    for process, feed in ((first, "first.jsonl"), (second, "second.jsonl")):
        project.finish(process)
        assert len(index_by_path(project.read_records(feed))) == 200
    assert set(Counter(site.fetched_paths).values()) == {1}


@pytest.mark.parametrize("kind", ["text", "sqlite", "newer"])
def test_foreign_or_newer_database_is_rejected_unmodified(site, project, kind):
    site["/"], path = "page", project.directory / "existing.db"
    if kind == "text":
        path.write_text("my notes " * 100)
    else:
        if kind == "newer":
            project.crawl(site, db=path)
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute("UPDATE crawl SET format = 99" if kind == "newer" else "CREATE TABLE t (a)")
    before = path.read_bytes()
    message = project.run_failing(*project.build_command(seed=site.url, db=path))
    assert ("Upgrade" if kind == "newer" else "not a weightcrawl database") in message
    assert path.read_bytes() == before


def test_url_that_crashes_process_fails_after_max_crashes(site, project):
    project.write(
        "fatal.py",
        "import os, weightcrawl\n"
        "class Fatal(weightcrawl.Parser):\n"
        "    urls = 'fatal'\n"
        "    def parse(self, page): os._exit(9)",
    )
    site.pages |= {"/": make_links("a", "fatal", "b"), "*": MockResponse("page")}
    command = project.build_command(seed=site.url, parsers="fatal.py")
    assert [project.start(*command).wait() for _ in range(6)] == [9] * 5 + [0]
    assert project.read_reasons() == {"/fatal": "crashed"}
    assert len(project.read_records()) == 3
