"""Crawls with `replay=`, from the WARC files of weightcrawl and of wget."""

import gzip
import subprocess

import pytest

from tests.support.project import index_by_path
from tests.support.services import find_program
from tests.support.site import MockResponse, make_links, make_redirect
from tests.support.warc_records import build_warc_record


@pytest.fixture
def live_site(site):
    site["/"] = make_links("old", "gbk", "compressed", "missing", "中文")
    site["/old"] = make_redirect("/new")
    site["/new"] = MockResponse(
        [b"6\r\n<p>new\r\n0\r\n\r\n"], headers={"Transfer-Encoding": "chunked"}
    )
    site["/gbk"] = MockResponse("<p>旧站目录".encode("gbk"), type="text/html; charset=gbk")
    site["/compressed"] = MockResponse(
        gzip.compress(b"<p>compressed"), headers={"Content-Encoding": "gzip"}
    )
    site["/%E4%B8%AD%E6%96%87"] = "<p>named in Chinese"
    return site


def clear_changed_at(records):
    return {path: record | {"changed_at": 0} for path, record in records.items()}


def test_replay_reproduces_live_records_without_requests(live_site, project):
    live = project.crawl(live_site, warc="warc", markdown=True)
    live_site.requests.clear()
    settings = {"DOWNLOAD_DELAY": 200}
    replayed = project.crawl(live_site, replay="warc", db="r.db", markdown=True, settings=settings)
    assert clear_changed_at(replayed) == clear_changed_at(live)
    assert live_site.requests == []


def test_replay_reads_every_page_of_a_wget_archive(live_site, project):
    command = [find_program("wget"), "-q", "-r", "--no-proxy", "--warc-file=site", live_site.url]
    subprocess.run(command, cwd=project.directory, check=False)  # the missing page makes it fail
    live_site.requests.clear()
    project.run(*project.build_command(replay="site.warc.gz"))
    texts = {path: record["text"] for path, record in index_by_path(project.read_records()).items()}
    assert texts.keys() == {"/", "/new", "/gbk", "/compressed", "/%E4%B8%AD%E6%96%87"}
    assert (texts["/new"], texts["/gbk"], texts["/compressed"]) == ("new", "旧站目录", "compressed")
    assert live_site.requests == []


def test_absent_or_corrupt_record_is_reported_as_not_archived(project):
    project.write(
        "a.warc",
        build_warc_record("/", make_links("/absent", "/bad").encode())
        + build_warc_record("/bad", b"x"),
    )
    project.write("a.warc", (project.directory / "a.warc").read_bytes().replace(b"\nx\r", b"\ny\r"))
    records = project.crawl("http://a.test/", replay="a.warc")
    assert records["/"]["fetched_at"] == "2020-01-01T00:00:00Z"
    assert project.read_reasons() == {"/absent": "not_archived", "/bad": "not_archived"}
