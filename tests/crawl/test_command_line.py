import os
import pty
from contextlib import suppress

import pytest

from tests.support.services import find_free_port
from tests.support.site import MockResponse, make_links

SEED = "seed=http://127.0.0.1:1/"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "Pass -a seed="),
        ([SEED, "dept=1"], "Did you mean depth?"),
        ([SEED, "depth=-1"], "an integer"),
        ([SEED, "scope=site"], "one of host, domain, path, any"),
        ([SEED, "deny=("], "a regular expression"),
        ([SEED, "buckets=none.toml"], "Use default, classic, tags"),
        (["seed=ftp://127.0.0.1/"], "an http or https URL"),
        (["seeds=none.txt"], "Cannot read none.txt"),
    ],
)
def test_invalid_argument_gives_one_line_error(project, arguments, advice):
    message = project.run_failing("crawl", "weighted", *(f"-a{pair}" for pair in arguments))
    assert advice in message
    assert message.count("\n") == 1
    assert not list(project.directory.iterdir())


def test_unreachable_seed_exits_with_1(project):
    command = project.build_command(
        seed=f"127.0.0.1:{find_free_port()}", settings={"RETRY_TIMES": 0}
    )
    assert "No seed could be fetched" in project.run_failing(*command, status=1)


def test_command_requires_db_unless_exactly_one_exists(site, project):
    assert "Run a crawl first" in project.run_failing("report")
    site["/"] = "page"
    for name in "ab":
        project.crawl(site, db=f"crawls/{name}.db")
    assert "--db crawls/a.db or --db crawls/b.db" in project.run_failing("search", "page")


def test_report_lists_referrer_of_broken_link(site, project):
    site["/"] = make_links("missing")
    project.crawl(site)
    assert f"http_404  {site.url}missing\n      from {site.url}" in project.run("report")


def test_terminal_shows_live_line_and_summary(site, project):
    site["/"] = MockResponse("page", delay=1)
    master_fd, terminal_fd = pty.openpty()
    process = project.start(*project.build_command(seed=site.url), stderr=terminal_fd)
    os.close(terminal_fd)
    output = b""
    with suppress(OSError), os.fdopen(master_fd, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            output += chunk
    project.finish(process)
    assert "\r\x1b[K0 pages · 1 queued" in output.decode()
    assert b"pages.jsonl" in output.rpartition(b"Results: crawls/")[2]
