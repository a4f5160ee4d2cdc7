"""The server's endpoints: responses, access control, limits and index updates."""

import json
import socket
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.project import Project, get_url_path, wait_until
from tests.support.site import MockResponse, MockSite, make_links
from tests.support.web import http_get, start_server

ORIGIN = "https://example.org"


@pytest.fixture(scope="module")
def crawled_project(tmp_path_factory):
    """A project that has crawled a seed list with labels."""
    with closing(MockSite()) as site, closing(Project(tmp_path_factory.mktemp("web"))) as project:
        site["/en/tea"] = '<html lang="en"><title>Green tea</title><h1>Brewing</h1><p>Steep it.'
        site["/de/tee"] = '<html lang="de"><title>Tee</title><p>Brewing, auf Deutsch.'
        rows = "".join(f"{site.origin}{path},alice\n" for path in site.pages)
        project.write("list.csv", f"url,user\n{rows}")
        project.run(*project.build_command(seeds="list.csv"))
        yield project


@pytest.fixture(scope="module")
def local_url(crawled_project):
    return start_server(crawled_project)


@pytest.fixture(scope="module")
def public_url(crawled_project):
    return start_server(crawled_project, "--public", "--allow-origin", f"{ORIGIN}/", "--rate", 5)


def search_paths(server_url, **parameters):
    status, body, _ = http_get(f"{server_url}api/search", **parameters)
    return [get_url_path(hit["url"]) for hit in body["results"]] if status == 200 else status


def test_search_endpoint_matches_command_output(crawled_project, local_url):
    printed = crawled_project.run("search", "brewng", "--json", "--offset", 1, "--explain")
    assert http_get(f"{local_url}api/search", q="brewng", offset=1, explain=1)[1] == json.loads(
        printed
    )
    assert search_paths(local_url, q="brewing", under="/de") == ["/de/tee"]
    assert search_paths(local_url, q="brewing", language="en") == ["/en/tea"]
    assert search_paths(local_url, q="茶" * 2000) == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("lang=en", "There is no parameter 'lang'. Use q, limit"),
        ("limit=x", "whole number"),
        ("limit=0", "from 1 to"),
        ("offset=-1", "whole number"),
        ("q=a&q=b", "once"),
        ("explain=maybe", "true or false"),
        ("language=English%20please", "no language code"),
    ],
)
def test_invalid_parameter_returns_400(local_url, query, message):
    status, body, _ = http_get(f"{local_url}api/search?{query}")
    assert status == 400 and message in body["error"]


def test_local_server_rejects_foreign_host_and_proxied_requests(crawled_project, local_url):
    for headers in ({"Host": "rebound.test"}, {"X-Forwarded-For": "203.0.113.1"}):
        assert http_get(f"{local_url}api/report", headers)[0] == 403
    assert "--host needs --public" in crawled_project.run_failing("serve", "--host", "127.0.0.2")


def test_public_server_exposes_only_search_routes(public_url):
    for path in ("", "widget.js", "box.js", "api/search?q=tea"):
        status, body, _ = http_get(public_url + path, {"Host": "example.org"})
        assert status == 200 and "alice" not in str(body)
    for path in ("api/report", "api/page?url=x", "report.js", "local.html", "static/../app.py"):
        assert http_get(public_url + path)[0] == 404


def test_cors_allows_only_configured_origins(public_url):
    for origin, allowed in ((ORIGIN, ORIGIN), ("https://other.example", None)):
        headers = http_get(f"{public_url}api/search?q=tea", {"Origin": origin})[2]
        assert (headers["Access-Control-Allow-Origin"], headers["Vary"]) == (allowed, "Origin")


@pytest.mark.parametrize(
    "parameters",
    [{"q": "a" * 301}, {"q": '"a" ' * 5}, {"limit": 51}, {"offset": 500}, {"explain": 1}],
)
def test_public_server_rejects_expensive_queries(public_url, parameters):
    assert search_paths(public_url, **parameters) == 400


def test_oversized_request_is_rejected(public_url):
    assert http_get(f"{public_url}api/search", q="a" * 40_000)[0] == 400
    with socket.create_connection(("127.0.0.1", urlsplit(public_url).port)) as connection:
        connection.sendall(b"POST /api/search HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 405"


def test_rate_limit_applies_per_client(public_url):
    def search_as(client):
        return http_get(f"{public_url}api/search?q=tea", {"X-Forwarded-For": client})

    responses = (search_as(f"198.51.100.{n % 250}, 203.0.113.1") for n in range(2000))
    assert (
        int(next(headers for status, _, headers in responses if status == 429)["Retry-After"]) > 0
    )
    assert search_as("203.0.113.2")[0] == 200


def test_public_server_keeps_last_good_index(site, project):
    site.pages |= {"/": make_links("a", "slow"), "/a": "apple", "/slow": "slow"}
    project.crawl(site, db="crawls/site.db")
    server_url = start_server(project, "--public", "--rate", 1000)

    site.pages |= {"/a": "cherry", "/slow": MockResponse("slow", delay=60)}
    refresh = project.start(*project.build_command(seed=site.url, db="crawls/site.db"))
    wait_until(lambda: site.fetched_paths.count("/a") == site.fetched_paths.count("/slow") == 2)
    assert (search_paths(server_url, q="apple"), search_paths(server_url, q="cherry")) == (
        ["/a"],
        [],
    )
    site.cancel_delays()
    project.finish(refresh)
    wait_until(lambda: search_paths(server_url, q="cherry") == ["/a"])

    site["/a"] = "salaries"
    secret = {"DEFAULT_REQUEST_HEADERS": '{"X-Api-Key": "s3cret"}'}
    project.crawl(site, db="crawls/site.db", settings=secret)
    assert "secret header" in project.server.stderr.readline()
    assert "/a" in project.run("search", "salaries")  # the on-disk index has the private page
    assert (search_paths(server_url, q="cherry"), search_paths(server_url, q="salaries")) == (
        ["/a"],
        [],
    )
    assert "--allow-private" in project.run_failing("serve", "--public", "--port", 0)
    assert search_paths(start_server(project, "--public", "--allow-private"), q="salaries") == [
        "/a"
    ]

    with closing(sqlite3.connect(project.directory / "crawls/site.db")) as db, db:
        db.execute("UPDATE crawl SET is_private = NULL")  # the value after a migration
    assert "earlier release" in project.run_failing("serve", "--public", "--port", 0)
