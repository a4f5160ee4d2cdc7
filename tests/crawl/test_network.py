"""Cookies, resource limits, proxies, sitemap discovery and the HTTP cache, in real crawls."""

import gzip
import resource
import ssl
from contextlib import closing

import pytest
import trustme

from tests.support.project import index_by_path
from tests.support.raw_site import (
    CONTENT_LENGTH,
    MockProxy,
    RawSite,
    build_index_response,
    build_response,
)
from tests.support.site import MockResponse, make_links


def test_cookie_bytes_are_preserved_and_fit_the_server_header_limit(project):
    cookie = "name=张三".encode("gbk")
    zero_length = b"Content-Length: 0"

    def serve_home(head):
        if cookie not in head:
            redirect_status = b"HTTP/1.1 302 Found"
            return build_response(
                b"Set-Cookie: %b; HttpOnly" % cookie,
                b"Location: /",
                zero_length,
                status=redirect_status,
            )
        return build_index_response(range(200))

    def serve_page(head):
        if len(head) > 8190 or cookie not in head:
            return build_response(zero_length, body=b"", status=b"HTTP/1.1 400 Bad Request")
        return build_response(
            b"Set-Cookie: seen%b=%b" % (head.split()[1][1:], b"x" * 80), CONTENT_LENGTH
        )

    with closing(RawSite({f"/{n}": serve_page for n in range(200)} | {"/": serve_home})) as site:
        assert len(project.crawl(site)) == 201


def test_host_count_may_exceed_the_open_file_limit(project):
    sites = [
        RawSite(
            {"/": build_response(CONTENT_LENGTH), "/robots.txt": build_response(CONTENT_LENGTH)}
        )
        for _ in range(120)
    ]
    project.write("hosts.txt", "\n".join(site.url for site in sites))
    try:
        project.run(
            *project.build_command(seeds="hosts.txt"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (90, 90)),
        )
    finally:
        for site in sites:
            site.close()
    assert len(project.read_records()) == 120


def test_large_bodies_are_downloaded_within_a_small_body_budget(site, project):
    body = b"<p>large<!--" + b" " * 10**6 + b"-->end"
    site.pages |= {"/": make_links(*range(12)), "*": MockResponse(body)}
    site["/0"] = MockResponse(gzip.compress(body), headers={"Content-Encoding": "gzip"})
    records = project.crawl(site, settings={"RESPONSE_MAX_ACTIVE_SIZE": 2 * 10**6})
    assert [records[f"/{n}"]["text"] for n in range(12)] == ["largeend"] * 12


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_proxy_relays_http_and_https_requests(new_site, project, scheme):
    authority = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    plain, secure = new_site(), new_site(tls=tls)
    plain["/plain"] = secure["/secure"] = "page"
    project.write("authority.pem", authority.cert_pem.bytes())
    project.write("seeds.txt", f"{plain.url}plain\n{secure.url}secure")
    with closing(MockProxy()) as proxy:
        proxy_url = f"{scheme}://me:pw@127.0.0.1:{proxy.port}"
        project.environment |= {"http_proxy": proxy_url, "https_proxy": proxy_url, "no_proxy": ""}
        project.environment["SSL_CERT_FILE"] = "authority.pem"
        project.run(*project.build_command(seeds="seeds.txt", settings={"ROBOTSTXT_OBEY": False}))
    assert set(index_by_path(project.read_records())) == {"/plain", "/secure"}
    assert sorted(proxy.target_ports) == sorted([plain.port, secure.port])
    assert not any(request.headers["Proxy-Authorization"] for request in secure.requests)


def build_urlset(*entries):
    namespaces = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    return f"<urlset {namespaces}>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"


def test_redirected_robots_txt_supplies_rules_and_sitemaps(site, project):
    site["/robots.txt"] = MockResponse(status=301, headers={"Location": "/rules.php"})
    site["/rules.php"] = MockResponse(
        "User-agent: mybot\nDisallow: /2\nSitemap: /map", type="text/plain"
    )
    site["/map"] = MockResponse(build_urlset("<loc>/1</loc>", "<loc>/2</loc>"), type="text/xml")
    site.pages |= {"/": "home", "/1": "one", "/2": "two"}
    assert set(project.crawl(site, sitemap=True, settings={"USER_AGENT": "mybot/1"})) == {"/", "/1"}


def test_default_sitemap_is_fetched_if_robots_txt_redirects_to_html(site, project):
    site["/robots.txt"] = MockResponse(status=302, headers={"Location": "/"})
    site["/sitemap.xml"] = MockResponse(build_urlset("<loc>/1</loc>"), type="text/xml")
    site.pages |= {"/": "<html>home", "/1": "one"}
    assert set(project.crawl(site, sitemap=True)) == {"/", "/1"}
    assert project.read_reasons() == {}


def test_http_cache_skips_incomplete_bodies_and_varies_on_language(site, project):
    site["/"] = lambda request: f"{request.headers['Accept-Language']} " + make_links("data")
    site["/data"] = MockResponse('{"a": 1}', type="application/x-mine")
    settings = {"HTTPCACHE_ENABLED": True}
    assert set(project.crawl(site, settings=settings)) == {"/"}
    project.write(
        "mine.py",
        "from weightcrawl import Parsed, Parser\n"
        "class Mine(Parser):\n"
        "    urls, media_types = 'data', ('application/x-mine',)\n"
        "    def parse(self, page): return Parsed(data=page.body.decode())\n",
    )
    assert project.crawl(site, parsers="mine.py", settings=settings)["/data"]["data"] == '{"a": 1}'
    assert site.fetched_paths.count("/") == 1
    settings["DEFAULT_REQUEST_HEADERS"] = '{"Accept-Language": "zh"}'
    assert project.crawl(site, parsers="mine.py", settings=settings)["/"]["text"].startswith("zh")
