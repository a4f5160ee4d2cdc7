"""Private IP addresses, secrets and certificate verification, in real crawls."""

import re
import ssl
from base64 import b64encode

import psutil
import pytest
import trustme

from tests.support.project import read_all_output, wait_until
from tests.support.services import find_free_port
from tests.support.site import MockResponse, make_links, make_redirect


def test_links_and_redirects_do_not_reach_another_private_host(site, new_site, project):
    other_site = new_site("127.0.0.2")
    site.pages |= {
        "/": make_links(other_site.url + "a", "out", "file"),
        "/out": make_redirect(other_site.url + "b"),
    }
    site["/file"] = make_redirect(f"file://{project.directory}/none")
    project.crawl(site, scope="any")
    assert other_site.requests == []
    reasons = {"/a": "private_address", "/b": "private_address", "/file": "bad_redirect"}
    assert project.read_reasons() == reasons


def test_secret_headers_are_sent_only_to_the_seed_site(site, new_site, project):
    other_site = new_site()
    site.pages |= {
        "/": make_links("a", "out", other_site.url),
        "/a": "page",
        "/out": make_redirect(other_site.url + "b"),
    }
    other_site["*"] = "page"
    command = project.build_command(
        *("-O", "pages.jsonl", "-L", "DEBUG"),
        seed=site.url.replace("//", "//me:hunter2@"),
        scope="any",
        warc="warc",
        settings={"DEFAULT_REQUEST_HEADERS": '{"Cookie": "id=hunter2", "X-Key": "hunter2"}'},
    )
    project.run(*command)
    login = b64encode(b"me:hunter2").decode()

    def get_secret_headers(server):
        names = ("Authorization", "Cookie", "X-Key")
        return {tuple(request.headers[name] for name in names) for request in server.requests}

    assert get_secret_headers(site) == {(f"Basic {login}", "id=hunter2", "hunter2")}
    assert get_secret_headers(other_site) == {(None, None, None)}
    assert not re.findall(f"hunter2|{login}", read_all_output(project))


USER_COMPONENTS = """
import os
from scrapy import Request
from scrapy.pipelines.files import FilesPipeline

class AddKey:
    def process_request(self, request):
        if "key=" not in request.url:
            return request.replace(url=request.url + "?key=" + os.environ["KEY"])

class Attachments(FilesPipeline):
    def get_media_requests(self, item, info):
        return [Request(link["url"]) for link in item["links"]]

    def item_completed(self, results, item, info):
        return item
"""


def test_key_added_by_middleware_is_not_stored_or_logged(site, project):
    site["*"] = lambda request: make_links("/a") if request.path.endswith("?key=hunter2") else None
    project.write("own.py", USER_COMPONENTS)
    project.environment["KEY"] = "hunter2"
    settings = {"DOWNLOADER_MIDDLEWARES": '{"own.AddKey": 543}', "HTTPCACHE_ENABLED": True}
    settings |= {"HTTPAUTH_USER": "me", "HTTPAUTH_PASS": "hunter2", "HTTPAUTH_DOMAIN": "127.0.0.1"}
    records = project.crawl(site, warc="w", mirror="m", settings=settings | {"LOG_LEVEL": "DEBUG"})
    assert set(records) == {"/", "/a"}
    assert site.fetched_paths.count("/a?key=hunter2") == 1
    assert "hunter2" not in read_all_output(project)


def test_added_key_in_a_redirect_is_not_archived_or_cached(site, project):
    def redirect_with_query(request):
        target = f"/new?{request.path.partition('?')[2]}"
        return MockResponse(make_links(target), status=301, headers={"Location": target})

    site.pages |= {"/?key=hunter2": redirect_with_query, "*": "page"}
    project.write("own.py", USER_COMPONENTS)
    project.environment["KEY"] = "hunter2"
    settings = {"DOWNLOADER_MIDDLEWARES": '{"own.AddKey": 543}', "HTTPCACHE_ENABLED": True}
    assert set(project.crawl(site, warc="w", settings=settings)) == {"/new"}
    assert "hunter2" not in read_all_output(project)
    assert set(project.crawl(site, replay="w", db="replayed.db")) == {"/new"}


def test_url_policy_applies_to_redirects_after_a_cookie_redirect(site, new_site, project):
    other_site = new_site()

    def build_cookie_redirect(target):
        def serve_page(request):
            cookie_redirect_headers = {
                "Set-Cookie": f"seen=1; Path={request.path}",
                "Location": request.path,
            }
            return MockResponse(
                status=302,
                headers={"Location": target}
                if request.headers["Cookie"]
                else cookie_redirect_headers,
            )

        return serve_page

    site.pages |= {
        "/": make_links("a", "b"),
        "/a": build_cookie_redirect(other_site.url),
        "/b": build_cookie_redirect("/denied"),
    }
    project.crawl(site, deny="denied")
    assert other_site.requests == [] and "/denied" not in site.fetched_paths
    assert project.read_reasons() == {"/": "offsite", "/denied": "denied"}


def test_pipeline_request_is_not_treated_as_a_seed(site, new_site, project):
    private, public = new_site("127.0.0.2"), new_site("127.0.0.3")
    site["/"] = make_links(f"{private.url}a.pdf", f"{public.url}a.pdf", "/own.txt")
    site["/own.txt"] = private["*"] = public["*"] = "file"
    project.write("own.py", USER_COMPONENTS)
    settings = {
        "ITEM_PIPELINES": '{"own.Attachments": 300}',
        "FILES_STORE": "files",
        "DEFAULT_REQUEST_HEADERS": '{"Cookie": "id=hunter2"}',
        "WEIGHTCRAWL_ALLOWED_NETWORKS": "127.0.0.3",
    }
    project.run(*project.build_command(seed=site.url, depth=0, settings=settings))
    assert private.requests == []
    assert public.fetched_paths == ["/a.pdf"]
    assert {request.headers["Cookie"] for request in public.requests} == {None}
    assert (site.requests[-1].path, site.requests[-1].headers["Cookie"]) == (
        "/own.txt",
        "id=hunter2",
    )


def test_ip_filter_applies_with_another_download_handler(site, new_site, project):
    other_site = new_site("127.0.0.2")
    site["/"] = make_links(other_site.url + "a")
    handlers = '{"http": "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"}'
    settings = {"DOWNLOAD_HANDLERS": handlers, "TWISTED_REACTOR_ENABLED": True}
    assert set(project.crawl(site, scope="any", settings=settings)) == {"/"}
    assert other_site.requests == []
    assert project.read_reasons() == {"/a": "private_address"}


@pytest.mark.parametrize("option", ["db", "seeds", "-O"])
def test_unescaped_database_password_is_not_logged(site, project, option):
    database_url = f"postgresql://me:hun/ter%2@127.0.0.1:{find_free_port()}/name"
    command = {
        "db": project.build_command(seed=site.url, db=database_url),
        "seeds": project.build_command(seeds=database_url, query="SELECT 1"),
        "-O": project.build_command("-O", database_url, seed=site.url),
    }[option]
    assert "127.0.0.1" in project.run_failing(
        *command, "-L", "DEBUG", status=1 if option == "-O" else 2
    )
    assert not re.findall("hun(?:/|%2F)|ter%2", read_all_output(project))


def test_unescaped_password_in_seed_list_is_sent_but_not_stored(site, project):
    site["/"] = "page"
    project.write("list.txt", site.url.replace("//", "//me:hun/ter%@"))
    project.run(*project.build_command(seeds="list.txt"), "-L", "DEBUG")
    project.write("list.txt", "")
    assert (
        site.requests[-1].headers["Authorization"] == f"Basic {b64encode(b'me:hun/ter%').decode()}"
    )
    assert not re.findall("hun(?:/|%2F)|ter%", read_all_output(project))


def test_invalid_allowed_network_is_refused_at_startup(site, project):
    command = project.build_command(
        seed=site.url, settings={"WEIGHTCRAWL_ALLOWED_NETWORKS": "10.*"}
    )
    assert "10.0.0.0/8" in project.run_failing(*command)


def test_missing_intermediate_certificate_error_suggests_ssl_cert_file(new_site, project):
    root = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer = root.create_child_ca()
    leaf = issuer.issue_cert("127.0.0.1")
    project.write("leaf.pem", leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    tls.load_cert_chain(project.directory / "leaf.pem")
    site = new_site(tls=tls)
    site["/"] = "page"
    project.write("bundle.pem", root.cert_pem.bytes())
    project.environment["SSL_CERT_FILE"] = "bundle.pem"
    message = project.run_failing(*project.build_command(seed=site.url), status=1)
    assert "intermediate certificate" in message and "SSL_CERT_FILE" in message
    project.write("bundle.pem", root.cert_pem.bytes() + issuer.cert_pem.bytes())
    assert project.crawl(site)


def test_certificate_error_names_the_setting_that_disables_verification(new_site, project):
    authority = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    site = new_site(tls=tls)
    site["/"] = "page"
    message = project.run_failing(*project.build_command(seed=site.url), status=1)
    assert "-s DOWNLOAD_VERIFY_CERTIFICATES=False" in message
    assert project.crawl(site, settings={"DOWNLOAD_VERIFY_CERTIFICATES": False})


def test_crawl_opens_no_listening_socket(site, project):
    site["/"] = MockResponse(delay=60)
    process = project.start(*project.build_command(seed=site.url))
    wait_until(lambda: site.fetched_paths)
    states = {socket.status for socket in psutil.Process(process.pid).net_connections()}
    assert states == {psutil.CONN_ESTABLISHED}
