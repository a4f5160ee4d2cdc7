"""Mirrors and WARC files, written by real crawls."""

import gzip
import subprocess
import sys
from contextlib import closing

from warcio import ArchiveIterator

from tests.support.project import get_url_path, wait_until
from tests.support.raw_site import (
    BODY,
    CONTENT_LENGTH,
    RawSite,
    build_index_response,
    build_response,
)
from tests.support.site import MockResponse, make_links, make_redirect


def test_mirror_saves_each_url_to_a_distinct_file(site, project):
    paths = [
        "/a",
        "/a/",
        "/a/b",
        "/A",
        "/a?x=1",
        "/a.html",
        "/con",
        "/..%2f..%2fx",
        "/" + "长" * 200,
    ]
    site.pages |= {"/": make_links(*paths, "/d.dat"), "*": lambda request: f"<p>{request.path}"}
    site["/d.dat"] = MockResponse(b"\xd0\xcf", type="application/x-unread")
    records = project.crawl(site, mirror="saved")
    saved = {
        path: (project.directory / "saved" / record["file"]).read_bytes()
        for path, record in records.items()
    }
    assert saved.pop("/d.dat") == b"\xd0\xcf"
    del saved["/"]
    assert saved == {path: f"<p>{path}".encode() for path in saved}
    assert len(saved) == len(paths)


def read_warc_records(directory):
    files = sorted(directory.glob("*.warc.gz"))
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", *files], check=True)
    for path in files:
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                if url := record.rec_headers["WARC-Target-URI"]:
                    yield record.rec_type, get_url_path(url), record.content_stream().read()


def test_warc_contains_requests_redirects_and_bodies(site, project):
    site["/"] = make_redirect("/page")
    site["/page"] = MockResponse(
        gzip.compress(b"<p>compressed"), headers={"Content-Encoding": "gzip"}
    )
    project.crawl(site, warc="warc")
    assert list(read_warc_records(project.directory / "warc"))[2:] == [
        ("response", "/", b""),
        ("request", "/", b""),
        ("response", "/page", b"<p>compressed"),
        ("request", "/page", b""),
    ]


def test_non_ascii_headers_are_archived_unchanged_and_replayed(project):
    chinese = "中文".encode("gbk")
    responses = {
        "/utf8": build_response(CONTENT_LENGTH, "Link: </café.css>".encode()),
        "/gbk": build_response(
            b"X-%b : %b" % (chinese, chinese), CONTENT_LENGTH, status=b"HTTP/1.1 200 " + chinese
        ),
        "/moved": build_response(
            CONTENT_LENGTH, b"Location: /" + chinese, status=b"HTTP/1.1 302 Found"
        ),
    }
    with closing(
        RawSite(
            responses
            | {
                "/": build_index_response(responses),
                "/%D6%D0%CE%C4": build_response(CONTENT_LENGTH),
            }
        )
    ) as site:
        live_records = project.crawl(site, warc="warc", mirror="mirror")
    assert set(live_records) == {"/", "/utf8", "/gbk", "/%D6%D0%CE%C4"}
    assert project.crawl(site, replay="warc", warc="copy", db="r.db").keys() == live_records.keys()
    for directory in (project.directory / "warc", project.directory / "copy"):
        assert ("response", "/gbk", BODY) in list(read_warc_records(directory))
        data = b"".join(gzip.decompress(path.read_bytes()) for path in directory.iterdir())
        assert [path for path, response in responses.items() if response not in data] == []


def test_warc_is_valid_after_a_kill(site, project):
    site.add_page_tree(200, delay=0.02)
    process = project.start(*project.build_command(seed=site.url, warc="warc"))
    wait_until(lambda: len(site.fetched_paths) > 60)
    process.kill()
    process.communicate()
    records = project.crawl(site, warc="warc")
    assert {path for _, path, _ in read_warc_records(project.directory / "warc")} > set(records)
