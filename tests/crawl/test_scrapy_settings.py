"""Scrapy's standard settings and extension points apply to a weighted crawl."""

from tests.support.site import MockResponse, make_links

COMPONENTS = """
from scrapy import Request
from scrapy.exceptions import DropItem

class WordCounter:
    def process_item(self, item):
        if item["title"] == "drop":
            raise DropItem("excluded")
        return item | {"words": len(item["buckets"]["content"].split())}

class HeaderSigner:
    def process_request(self, request):
        request.headers["X-Signed"] = "yes"

class RequestFilter:
    async def process_spider_output(self, response, result):
        async for output in result:
            if not (isinstance(output, Request) and "pruned" in output.url):
                yield output
"""


def test_user_pipeline_and_middlewares_are_applied(site, project):
    project.write("mine.py", COMPONENTS)
    site.pages |= {"/": "two words " + make_links("drop", "pruned"), "/drop": "<title>drop</title>"}
    settings = {
        "ITEM_PIPELINES": '{"mine.WordCounter": 300}',
        "DOWNLOADER_MIDDLEWARES": '{"mine.HeaderSigner": 400}',
        "SPIDER_MIDDLEWARES": '{"mine.RequestFilter": 500}',
    }
    records = project.crawl(site, settings=settings)
    assert {path: record["words"] for path, record in records.items()} == {"/": 2}
    assert site.fetched_paths == ["/", "/drop"]
    assert {hit.headers["X-Signed"] for hit in site.requests} == {"yes"}
    assert project.read_reasons() == {"/drop": "dropped"}


def test_cookies_are_sent_on_later_requests(site, project):
    site["/"] = MockResponse(make_links("next"), headers={"Set-Cookie": "id=7"})
    site["/next"] = lambda hit: hit.headers["Cookie"]
    assert project.crawl(site)["/next"]["text"] == "id=7"


def test_disabling_scrapy_middleware_disables_its_replacement(site, project):
    site["/"] = MockResponse(make_links("next"), headers={"Set-Cookie": "id=7"})
    site["/next"] = lambda hit: str(hit.headers["Cookie"])
    disabled = '{"scrapy.downloadermiddlewares.cookies.CookiesMiddleware": null}'
    assert (
        project.crawl(site, settings={"DOWNLOADER_MIDDLEWARES": disabled})["/next"]["text"]
        == "None"
    )


def test_default_crawl_imports_no_optional_libraries(site, project):
    site["/"] = MockResponse("page", headers={"Set-Cookie": "id=7"})
    project.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    project.crawl(site)
    imported = {line.rpartition(" ")[2] for line in project.log.splitlines()}
    assert "scrapy" in imported
    assert not imported & {"cryptography.fernet", "python_socks", "warcio"}


def test_http_proxy_variable_is_applied(site, new_site, project):
    proxy = new_site()
    proxy[site.url] = "by proxy"
    project.environment |= {"http_proxy": proxy.origin, "no_proxy": "", "NO_PROXY": ""}
    assert project.crawl(site)["/"]["text"] == "by proxy"
    assert site.requests == []


def test_http_cache_serves_second_crawl(site, project):
    site.add_page_tree(10)
    for name in ("first.db", "second.db"):
        assert len(project.crawl(site, db=name, settings={"HTTPCACHE_ENABLED": True})) == 10
    assert len(site.fetched_paths) == 10


def test_feed_export_fields_selects_fields(site, project):
    site["/"] = "<title>T</title>"
    records = project.crawl(site, settings={"FEED_EXPORT_FIELDS": "url,title"})
    assert records["/"] == {"url": site.url, "title": "T"}
