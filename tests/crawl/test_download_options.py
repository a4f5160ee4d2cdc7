"""Scrapy's download settings and Request.meta keys, in real crawls."""

import gzip
import ssl
from contextlib import closing

import trustme

from tests.support.project import index_by_path
from tests.support.raw_site import CONTENT_LENGTH, MockProxy, RawSite, build_response
from tests.support.site import MockResponse, make_links

META_MIDDLEWARE = """
from urllib.parse import urlsplit

META = {META}

class SetMeta:
    def process_request(self, request):
        request.meta.update(META.get(urlsplit(request.url).path, ()))

    def process_response(self, request, response):
        print(request.url, "has certificate:", bool(response.certificate))
        return response
"""


def install_meta_middleware(project, meta_by_path):
    project.write("meta.py", META_MIDDLEWARE.format(META=meta_by_path))
    return {"DOWNLOADER_MIDDLEWARES": '{"meta.SetMeta": 50}', "ROBOTSTXT_OBEY": False}


def test_tls_and_proxy_settings_are_applied(new_site, project):
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    direct, tunnelled = new_site(tls=context), new_site(tls=context)
    direct["/direct"] = tunnelled["/tunnelled"] = "page"
    project.write("authority.pem", authority.cert_pem.bytes())
    project.write("seeds.txt", f"{direct.url}direct\n{tunnelled.url}tunnelled")
    proxy_headers = {"Proxy-Authorization": "Basic bWU6cHc="}
    settings = install_meta_middleware(project, {"/tunnelled": {"proxy_headers": proxy_headers}})
    settings |= {
        "DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2",
        "DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING": True,
    }
    with closing(MockProxy()) as proxy:
        project.environment |= {
            "https_proxy": f"127.0.0.1:{proxy.port}",
            "no_proxy": f"127.0.0.1:{direct.port}",
            "SSL_CERT_FILE": "authority.pem",
        }
        output = project.run(
            *project.build_command(seeds="seeds.txt", settings=settings), "-L", "DEBUG"
        )
    assert set(index_by_path(project.read_records())) == {"/direct", "/tunnelled"}
    assert proxy.target_ports == [tunnelled.port]
    assert tunnelled.requests[0].headers["Proxy-Authorization"] is None
    assert project.log.count("protocol TLSv1.2") == output.count("has certificate: True") == 2


def test_request_meta_and_default_headers_are_applied(site, project):
    compressed_twice = gzip.compress(gzip.compress(b"<p>page"))
    site["/"] = make_links("slow", "large", "twice", "proxied", "unbindable")
    site["/slow"] = MockResponse("page", delay=3)
    site["/large"] = "page " * 300
    site["/twice"] = MockResponse(compressed_twice, headers={"Content-Encoding": "gzip, gzip"})
    site["/unbindable"] = "page"
    with closing(RawSite({f"{site.url}proxied": build_response(CONTENT_LENGTH)})) as proxy:
        meta_by_path = {
            "/slow": {"download_timeout": 60},
            "/proxied": {"proxy": proxy.url, "proxy_headers": {"X-Zone": "eu"}},
            "/unbindable": {"bindaddress": ("::1", 0)},  # the server's address is IPv4
        }
        settings = install_meta_middleware(project, meta_by_path) | {
            "DEFAULT_REQUEST_HEADERS": '{"User-Agent": "mybot", "Accept-Encoding": "gzip"}',
            "WEIGHTCRAWL_STALL_TIMEOUT": 2,
            "RETRY_ENABLED": False,
            "COMPRESSION_MAX_ENCODINGS": 1,
            "DOWNLOAD_WARNSIZE": 1000,
            "METAREFRESH_ENABLED": False,
        }
        assert set(project.crawl(site, settings=settings)) == {"/", "/slow", "/large", "/proxied"}
    assert "/large> has 1500 bytes; the download warn size is 1000" in project.log
    assert "METAREFRESH_ENABLED does not apply" in project.log
    assert b"X-Zone: eu" in proxy.request_heads[0]
    assert {
        (request.headers["User-Agent"], request.headers["Accept-Encoding"])
        for request in site.requests
    } == {("mybot", "gzip")}
    assert project.read_reasons() == {"/twice": "bad_compression", "/unbindable": "cannot_connect"}


def test_custom_robots_parser_is_refused(site, project):
    settings = {"ROBOTSTXT_PARSER": "scrapy.robotstxt.PythonRobotParser"}
    message = project.run_failing(*project.build_command(seed=site.url, settings=settings))
    assert "RobotsTxtMiddleware" in message


def test_robots_txt_and_directives_use_one_product_token(site, project):
    rules = "User-agent: scrapy\nDisallow: /\n\nUser-agent: mybot\nDisallow: /forbidden"
    site["/robots.txt"] = MockResponse(rules, type="text/plain")
    site["/"] = make_links("forbidden", "meta", "header", "other")
    site["/meta"] = '<meta name="MyBot" content="noindex">page'
    site["/header"] = MockResponse("page", headers={"X-Robots-Tag": "mybot: noindex"})
    site["/other"] = '<meta name="scrapy" content="noindex">page'
    records = project.crawl(site, settings={"USER_AGENT": "mybot/1.0 Scrapy/2.20"})
    assert set(records) == {"/", "/other"}
    assert project.read_reasons() == {
        "/forbidden": "robots",
        "/meta": "noindex",
        "/header": "noindex",
    }
