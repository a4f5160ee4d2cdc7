"""robots.txt, robots directives, per-host limits and sitemaps are obeyed."""

import gzip
from itertools import pairwise

import pytest

from tests.support.site import MockResponse, make_links, make_redirect, respond_in_sequence


def make_robots_txt(rules):
    return MockResponse(rules, type="text/plain")


def test_robots_txt_is_obeyed_through_a_redirect(site, project):
    site["/robots.txt"] = make_redirect("/rules")
    site["/rules"] = make_robots_txt(
        "User-agent: weightcrawl\nDisallow: /no\nAllow: /no/yes\n" + "#\n" * 10**6
    )
    site.pages |= {"/": make_links("no/way", "no/yes"), "*": "page"}
    assert list(project.crawl(site)) == ["/", "/no/yes"]
    assert project.read_reasons() == {"/no/way": "robots"}
    assert {hit.headers["User-Agent"].split("/")[0] for hit in site.requests} == {"weightcrawl"}


def test_unavailable_robots_txt_disallows_all_urls(site, project):
    site.pages |= {"/robots.txt": MockResponse(status=503), "/": "page"}
    assert "robots.txt answered 503" in project.run_failing(
        *project.build_command(seed=site.url), status=1
    )
    assert site.fetched_paths == []


@pytest.mark.parametrize("workers", [1, 2])
def test_crawl_delay_applies_across_workers(site, project, workers):
    site.pages |= {
        "/robots.txt": make_robots_txt("User-agent: *\nCrawl-delay: 1"),
        "/": make_links(1, 2, 3),
    }
    project.crawl(site, workers=workers)
    times = [hit.at for hit in site.requests if hit.path != "/robots.txt"]
    assert len(times) == 4
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.99


def test_retry_after_delays_only_its_host(site, new_site, project):
    other = new_site("127.0.0.2")
    site["/"] = respond_in_sequence(MockResponse(status=429, headers={"Retry-After": "2"}), "page")
    other.pages |= {"/": MockResponse(make_links("next"), delay=0.2), "/next": "page"}
    project.write("list.txt", f"{site.url}\n{other.url}")
    project.run(*project.build_command(seeds="list.txt", depth=1))
    refused, served = site.requests[1:]
    assert len(project.read_records()) == 3
    assert served.at - refused.at >= 2
    assert other.requests[-1].at < served.at


@pytest.mark.parametrize("in_header", [False, True])
def test_noindex_omits_record_and_nofollow_skips_links(site, project, in_header):
    for directive in ("noindex", "nofollow"):
        meta = "" if in_header else f'<meta name="ROBOTS" content="{directive.upper()}">'
        headers = {"X-Robots-Tag": directive if in_header else "otherbot: none"}
        site[f"/{directive}"] = MockResponse(
            meta + make_links(f"below-{directive}"), headers=headers
        )
    site.pages |= {"/": make_links("noindex", "nofollow"), "*": "page"}
    assert set(project.crawl(site)) == {"/", "/nofollow", "/below-noindex"}
    assert "nofollow: 1. If the site is yours, pass -s ROBOTSTXT_OBEY=False" in project.log
    assert project.read_reasons() == {"/noindex": "noindex", "/below-nofollow": "nofollow"}


@pytest.mark.parametrize("workers", [1, 3])
def test_per_host_concurrency_limit_applies_across_workers(site, project, workers):
    site.add_page_tree(150, delay=0.05)
    records = project.crawl(site, workers=workers, settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 4})
    assert len(records) == 150
    assert 1 < site.max_concurrency <= 4


def test_sitemaps_are_read_through_their_index_and_gzip(site, project):
    namespace = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    index = (
        f"<sitemapindex {namespace}><sitemap><loc>{site.url}1.xml.gz</loc></sitemap></sitemapindex>"
    )
    pages = f"<urlset {namespace}><url><loc> {site.url}orphan </loc></url></urlset>"
    site["/robots.txt"] = make_robots_txt(f"Sitemap: {site.url}index.xml")
    site["/index.xml"] = MockResponse(index, type="text/xml")
    site["/1.xml.gz"] = MockResponse(gzip.compress(pages.encode()), type="application/gzip")
    site.pages |= {"/": "home", "/orphan": "page"}
    assert set(project.crawl(site, sitemap="true")) == {"/", "/orphan"}
