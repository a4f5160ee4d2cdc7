"""Which links a crawl follows and exports."""

from tests.support.project import get_url_path
from tests.support.site import MockResponse, make_links


def test_each_link_type_is_followed_once(site, project):
    site["/a/b.html"] = (
        '<meta http-equiv=refresh content="5; URL=\'r.html\'"><iframe src="i.html"></iframe>'
        '<map><area href="m.html"></map>'
        + make_links("d/", "p?utm_source=x", "p;jsessionid=1", "p#t")
    )
    site["/a/i.html"] = '<frameset><frame src="f.html"></frameset>'
    site["*"] = MockResponse("page", headers={"Refresh": "0; url=/a/s.html"})
    project.crawl(f"{site.origin}/a/b.html")
    names = ["b.html", "d/", "f.html", "i.html", "m.html", "p", "r.html", "s.html"]
    assert sorted(site.fetched_paths) == [f"/a/{name}" for name in names]


def test_query_is_encoded_in_page_charset(site, project):
    site["/"] = MockResponse(
        make_links("/书/s.asp?q=茶").encode("gbk"), type="text/html; charset=gbk"
    )
    project.crawl(site)
    assert site.fetched_paths == ["/", "/%E4%B9%A6/s.asp?q=%B2%E8"]


def test_offsite_links_are_exported_but_not_fetched(site, new_site, project):
    other = new_site("127.0.0.2")
    site["/"] = make_links(other.url)
    assert len(project.crawl(site)["/"]["links"]) == 1
    assert (site.fetched_paths, other.requests) == (["/"], [])
    assert sorted(project.read_reasons().values()) == ["offsite"]


def test_link_filters_apply_to_followed_and_exported_links(site, project):
    project.write("mine.py", "def no_print(url): return 'print' not in url")
    site["/"] = make_links("/doc/a", "/doc/old", "/doc/print", "/shop")
    site["*"] = "page"
    settings = {"WEIGHTCRAWL_LINK_FILTERS": "mine.no_print"}
    records = project.crawl(site, allow="/doc/", deny="old", settings=settings)
    assert [get_url_path(link["url"]) for link in records["/"]["links"]] == ["/doc/a"]
    assert site.fetched_paths == ["/", "/doc/a"]
    reasons = {"/doc/old": "denied", "/doc/print": "filtered", "/shop": "not_allowed"}
    assert project.read_reasons() == reasons
