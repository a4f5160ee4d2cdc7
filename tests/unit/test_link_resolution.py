"""Resolution of links and seeds to canonical URLs, and scope membership."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import get_url_path
from tests.support.site import make_links
from weightcrawl import read_page
from weightcrawl.urls.canonical import BaseUrl, parse_seed
from weightcrawl.urls.policy import LinkPolicy, Scope

PAGE_URL = "http://site.test/a/b.html"
INVALID_HREFS = ("http://[bad", "javascript:void(0)", "mailto:a@site.test", "http://", "file:///x")


@pytest.mark.parametrize(
    ("markup", "paths"),
    [
        ('<base href="/v2/"><a href="p.html">', ["/v2/p.html"]),
        (make_links("\n c.html\n", r"..\doc\c.html"), ["/a/c.html", "/doc/c.html"]),
        (make_links(*INVALID_HREFS, "ok.html") + "<a>none</a>", ["/a/ok.html"]),
        (make_links("p?utm_source=x", "p;jsessionid=1", "p#top", "p"), ["/a/p"]),
        (make_links("p?sid=17&b=2&a=1"), ["/a/p?sid=17&b=2&a=1"]),
        ("</html>" + make_links("late"), ["/a/late"]),
    ],
)
def test_links_resolve_as_in_a_browser(markup, paths):
    record = read_page(markup.encode(), PAGE_URL, "text/html")
    assert [get_url_path(link["url"]) for link in record["links"]] == paths


@pytest.mark.parametrize(
    ("scope", "url", "expected"),
    [
        ("host", "https://www.tea.com.cn/x", True),
        ("host", "http://shop.tea.com.cn/", False),
        ("domain", "http://shop.tea.com.cn/", True),
        ("domain", "http://coffee.com.cn/", False),
        ("path", "http://tea.com.cn/docs/deep/x", True),
        ("path", "http://tea.com.cn/docs-old/", False),
        ("any", "http://coffee.test/", True),
    ],
)
def test_scope_includes_expected_urls(scope, url, expected):
    assert (
        LinkPolicy(Scope(scope)).is_in_scope(url, "http://tea.com.cn/docs/index.html") is expected
    )


@pytest.mark.parametrize(
    ("seed", "url"),
    [
        ("Example.org", "http://example.org/"),
        ("example.org:8080/a", "http://example.org:8080/a"),
        ("例子.中国", "http://xn--fsqu00a.xn--fiqs8s/"),
    ],
)
def test_seed_without_scheme_defaults_to_http(seed, url):
    assert parse_seed(seed) == (url, None)


@given(st.text("ab/.?&=#%;: \\茶7E"), st.sampled_from(["utf-8", "gbk"]))
def test_url_resolution_is_idempotent(href, charset):
    url = BaseUrl(PAGE_URL, charset).resolve_href(href)
    assert url is None or (
        BaseUrl(PAGE_URL).resolve_href(url) == url and url.isascii() and " " not in url
    )
