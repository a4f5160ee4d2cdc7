import re
from contextlib import closing

import pytest

from tests.support.articles import generate_prose
from tests.support.django_admin import DjangoAdmin
from tests.support.members_site import HARMFUL, PAGES, PASSWORD, USER, MembersSite
from tests.support.project import read_all_output
from tests.support.site import MockResponse, make_links
from weightcrawl.store.connection import open_database

ALL = {"/", "/docs/delete-statement", *PAGES}


@pytest.fixture
def project(project):
    project.environment |= {"WEIGHTCRAWL_USER": USER, "WEIGHTCRAWL_PASSWORD": PASSWORD}
    return project


def assert_complete_crawl(records, site):
    assert set(records) == ALL
    assert all(f"Secret of {path}" in records[path]["text"] for path in PAGES)
    assert not set(site.fetched_paths) & set(HARMFUL)


def test_form_login_skips_unsafe_links_and_stores_no_secret(site, project):
    members = MembersSite(site)
    options = {"warc": "warc", "mirror": "mirror", "login": f"{site.url}login"}
    settings = {"HTTPCACHE_ENABLED": True, "LOG_LEVEL": "DEBUG", "COOKIES_DEBUG": True}
    assert_complete_crawl(project.crawl(site, settings=settings, **options), site)
    assert members.logins == 1
    written = read_all_output(project)
    assert "hunter2" not in written
    assert members.session not in written
    assert project.read_reasons() == dict.fromkeys(HARMFUL, "unsafe") | {
        "/forbidden": "login_required"
    }


@pytest.mark.parametrize("wall", ["redirect", "form", "script", "404"])
def test_expired_session_is_renewed(site, project, wall):
    members = MembersSite(site, wall, lifetime=9)
    settings = {"TWISTED_REACTOR_ENABLED": wall == "form"}
    assert_complete_crawl(project.crawl(site, login=f"{site.url}login", settings=settings), site)
    assert members.logins > 1


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_workers_share_one_session(site, project, store, request):
    members = MembersSite(site)
    db = request.getfixturevalue(store).new_database() if store == "postgres" else "c.db"
    slow = {"DOWNLOAD_DELAY": 0.15}  # so that the second worker starts in time to take part
    records = project.crawl(site, login=f"{site.url}login", workers=2, db=db, settings=slow)
    assert_complete_crawl(records, site)
    assert members.logins == 1
    assert members.session not in read_all_output(project)


def test_rendering_uses_session_and_blocks_unsafe_requests(site, project, chromium):
    MembersSite(site)
    site[
        "/app"
    ] = """<div id="a"></div><script>fetch("/logout"); fetch("/page/2", {method: "DELETE"});
        fetch("/page/1").then(r => r.text()).then(text => a.innerHTML = text)</script>"""
    records = project.crawl(f"{site.url}app", login=f"{site.url}login", render="always", depth=0)
    assert "Secret of /page/1" in records["/app"]["text"]
    assert not {"/logout", "/page/2"} & set(site.fetched_paths)


@pytest.mark.parametrize("wall", ["redirect", "404"])
def test_wrong_password_is_sent_once_and_fails_crawl(site, project, wall):
    members = MembersSite(site, wall)
    project.environment["WEIGHTCRAWL_PASSWORD"] = "hunter3"
    message = project.run_failing(
        *project.build_command(seed=site.url, login=f"{site.url}login"), status=1
    )
    assert "login" in message and "WEIGHTCRAWL_PASSWORD" in message
    assert "hunter3" not in message
    assert members.tries == 1


def test_expired_cookie_file_fails_crawl_and_keeps_records(site, project):
    members = MembersSite(site)
    project.write("cookies.txt", f"127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t{members.start_session()}\n")
    before = project.crawl(site, cookies="cookies.txt")
    assert_complete_crawl(before, site)
    members.lifetime = 0
    message = project.run_failing(
        *project.build_command(seed=site.url, cookies="cookies.txt"), status=1
    )
    assert "expired" in message
    project.run("export", "-O", "kept.jsonl")
    assert len(project.read_records("kept.jsonl")) == len(before)


def test_expiry_is_detected_without_a_logout_link(site, project):
    def page(hit):
        return '<a href="/login">Log in</a>' * ("/a" in site.fetched_paths) + make_links("a")

    site["*"] = page
    project.write("c.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t1\n")
    assert "expired" in project.run_failing(
        *project.build_command(seed=site.url, cookies="c.txt"), status=1
    )


def test_expired_cookie_header_fails_crawl_and_refresh(site, project):
    members = MembersSite(site, "404", lifetime=6)
    settings = {"DEFAULT_REQUEST_HEADERS": f'{{"Cookie": "id={members.start_session()}"}}'}
    message = project.run_failing(
        *project.build_command(seed=site.url, settings=settings), status=1
    )
    assert "expired" in message
    members.lifetime = 10**6
    assert_complete_crawl(project.crawl(site, settings=settings), site)
    members.lifetime = 0  # before a refresh, whose private pages would seem to be deleted
    site.requests.clear()
    message = project.run_failing(
        *project.build_command(seed=site.url, settings=settings), status=1
    )
    assert "expired" in message and "force=true" in message
    assert site.fetched_paths == ["/"]


def test_logout_url_stays_unsafe_as_icon_link_and_after_304(site, project):
    site["/"] = MockResponse(
        '<a href="/u/9">Sign out</a>' + make_links("a"), headers={"ETag": '"1"'}
    )
    site["/a"] = MockResponse('<a href="/u/9"><img></a>', headers={"ETag": '"2"'})
    for _ in range(2):
        project.crawl(site.url.replace("//", "//me:pw@"))
    assert "/u/9" not in site.fetched_paths


def test_listed_credentials_guard_only_their_own_site(site, new_site, project):
    other = new_site()
    site["/"] = other["/"] = make_links("logout")
    site["/logout"] = other["/logout"] = "page"
    rows = [other.url] * 1100 + [site.url.replace("//", "//me:pw@")]
    project.write("list.txt", "\n".join(rows))
    project.run(*project.build_command(seeds="list.txt", depth=1, db="c.db"))
    assert (site.fetched_paths, other.fetched_paths) == (["/"], ["/", "/logout"])
    with closing(open_database(str(project.directory / "c.db"))) as db:
        assert db.fetch_scalar("SELECT is_private FROM crawl")


def test_django_admin_is_crawled_without_changes(project):
    with closing(DjangoAdmin(USER, PASSWORD, sessions_end_after=8)) as admin:
        noindex_too = {"ROBOTSTXT_OBEY": False}
        records = project.crawl(admin, login=f"{admin.url}login/", depth=2, settings=noindex_too)
    assert "Tea tasters" in records["/admin/auth/group/"]["text"]
    assert USER in records["/admin/auth/user/"]["text"]
    assert not any("Log in" in record["title"] for record in records.values())
    assert [line for line in admin.requests if "POST" in line] == ["POST /admin/login/"] * 2
    assert not [line for line in admin.requests if re.search("/(logout|delete|add)/", line)]


def test_cookie_file_is_not_sent_to_other_sites(site, new_site, project):
    other = new_site("127.0.0.2")
    site["/"], other["/"] = make_links(other.url), "page"
    project.write("c.txt", "".join(f"127.0.0.{n}\tFALSE\t/\tFALSE\t0\tid\t{n}\n" for n in (1, 2)))
    allowed = {"WEIGHTCRAWL_ALLOWED_NETWORKS": "127.0.0.2"}
    project.run(
        *project.build_command(seed=site.url, cookies="c.txt", scope="any", settings=allowed)
    )
    assert {hit.headers["Cookie"] for hit in site.requests} == {"id=1"}
    assert {hit.headers["Cookie"] for hit in other.requests} == {None}


@pytest.mark.parametrize("cookie", ["cookie_consent=yes; lang=en", "lang=en; sid=1"])
def test_cookie_header_guards_links_only_if_it_may_be_a_session(site, project, cookie):
    content = ["/how-to/reset-password", "/news/2024/update", "/products/star?page=2"]
    actions = ["/logout", "/posts/5/delete"]
    site.pages |= {
        path: f"<title>{path}</title>{generate_prose(path)}" for path in content + actions
    }
    site["/"] = make_links(*content, *actions)
    settings = {"DEFAULT_REQUEST_HEADERS": f'{{"Cookie": "{cookie}"}}'}
    expected = {"/", *content, *([] if "sid" in cookie else actions)}
    assert set(project.crawl(site, settings=settings)) == expected == set(site.fetched_paths)
