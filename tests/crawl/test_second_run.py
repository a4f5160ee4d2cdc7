"""A later run keeps what an earlier one stored, and keeps reporting what it skips."""

from tests.support.site import MockResponse, make_links

PARSER = """
import weightcrawl

class Prices(weightcrawl.Parser):
    urls = "/tea"
    def parse(self, page):
        return weightcrawl.Parsed(items=[{"price": 3}])
"""
SPIDER = """
import weightcrawl

class Own(weightcrawl.WeightedSpider):
    name = "own"
    def parse_start_url(self, response):
        yield {"price": 3}
"""


def test_markdown_stays_until_it_is_turned_off(site, project):
    site["/"] = "<h1>Tea</h1><p>Steep the <a href=/>leaves</a> for two minutes."
    expected = project.crawl(site, markdown="nolinks")["/"]["markdown"]
    assert project.crawl(site)["/"]["markdown"] == expected
    assert "markdown" not in project.crawl(site, markdown="false")["/"]
    assert "markdown" not in project.crawl(site)["/"]


def test_erasing_parser_items_needs_force(site, new_site, project):
    site.pages |= {"/": make_links("tea"), "/tea": "Tea"}
    project.write("prices.py", PARSER)
    project.crawl(site, parsers="prices.py", db="shop.db")
    assert "force=true" in project.run_failing(*project.build_command(seed=site.url, db="shop.db"))
    other_site = new_site("127.0.0.2")
    other_site["/"] = "Coffee"
    project.crawl(other_site, db="shop.db")
    project.run("export", "--db", "shop.db", "--rows", "items", "-O", "items.jsonl")
    assert [item["price"] for item in project.read_records("items.jsonl")] == [3]
    assert "data" not in project.crawl(site, db="shop.db", force="true")["/tea"]
    assert len(project.crawl(site, db="shop.db")) == 2


def test_erasing_items_of_another_spider_needs_force(site, project):
    site["/"] = "Tea"
    project.write("own.py", SPIDER)
    project.run("crawl", "own", "-s", "SPIDER_MODULES=own", "-a", f"seed={site.url}")
    assert "another spider" in project.run_failing(*project.build_command(seed=site.url))


def test_deeper_run_follows_links_of_a_list_page_that_is_unchanged(site, project):
    site.pages |= {"/": MockResponse(make_links("tea"), headers={"ETag": '"1"'}), "/tea": "Tea"}
    project.write("list.txt", site.url)
    project.run(*project.build_command(seeds="list.txt"))
    project.run(*project.build_command(seeds="list.txt", depth=1))
    assert len(project.read_records()) == 2


def test_refresh_reports_unfollowed_links_again(site, project):
    nofollow = '<meta name=robots content="index, nofollow">'
    site["/"] = MockResponse(make_links("private", "deep"), headers={"ETag": '"1"'})
    site["/private"] = MockResponse(
        nofollow + make_links("a", "//127.0.0.2/b"), headers={"ETag": '"2"'}
    )
    site["/deep"] = "page"
    for _ in range(2):
        project.crawl(site)
        assert project.read_reasons() == {"/a": "nofollow", "/b": "offsite"}


def test_links_of_a_seed_at_depth_0_are_reported(site, project):
    site["/"] = make_links("private", "deep")
    project.crawl(site, depth=0)
    assert project.read_reasons() == {"/private": "too_deep", "/deep": "too_deep"}


def test_etag_of_a_304_replaces_the_stored_one(site, project):
    def respond(hit):
        headers = {"ETag": f'"{len(site.fetched_paths)}"'}
        return (
            MockResponse(b"", 304, headers=headers)
            if hit.headers["If-None-Match"]
            else MockResponse("Tea", headers=headers)
        )

    site["/"] = respond
    for _ in range(3):
        project.crawl(site)
    sent = [hit.headers["If-None-Match"] for hit in site.requests if hit.path == "/"]
    assert sent == [None, '"1"', '"2"']


def test_unchanged_page_counts_as_an_item_for_closespider(site, project):
    site.add_page_tree(40)
    for page in site.pages.values():
        page.headers["ETag"] = '"1"'
    project.crawl(site)
    project.crawl(site, settings={"CLOSESPIDER_PAGECOUNT_NO_ITEM": 5})
    assert "Finished" in project.log
    assert "40 unchanged" in project.log
