"""Each of weightcrawl's Scrapy components has its effect, as do user components and subclasses."""

import json
from collections import Counter

import pytest

from tests.support.project import get_depths, get_url_path, index_by_path, wait_until
from tests.support.site import MockResponse, make_links, make_redirect

CHINESE_TEXT = "西湖龙井是中国十大名茶之一，产于浙江省杭州市西湖周围的群山之中。" * 3
COMPONENTS = {
    "charset": ("DOWNLOADER_MIDDLEWARES", "downloadermiddlewares.charset.CharsetMiddleware"),
    "buckets": ("ITEM_PIPELINES", "pipelines.buckets.BucketPipeline"),
    "links": ("ITEM_PIPELINES", "pipelines.links.LinkPipeline"),
}
IMPORTS = """
import asyncio, os, time
import scrapy, weightcrawl
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
"""


@pytest.fixture
def build_user_command(project):
    """Return a function that writes the user's module, and returns its crawl command."""

    def build_command(code, *options, settings=None, **arguments):
        project.write("mine.py", IMPORTS + code)
        settings = {"SPIDER_MODULES": "mine"} | (settings or {})
        command = project.build_command(*options, settings=settings, **arguments)
        return ["crawl", "own", *command[2:]] if "name = 'own'" in code else command

    return build_command


def test_disabling_each_component_removes_its_effect(site, project):
    page = f"<meta charset=big5><title>茶</title><p>{CHINESE_TEXT}</p>{make_links('a', 'ad')}"
    site.pages |= {"/": MockResponse(page.encode("gbk")), "/a": "page"}

    def crawl_record(disabled=None):
        settings = {}
        if disabled:
            setting, path = COMPONENTS[disabled]
            settings[setting] = json.dumps({f"weightcrawl.{path}": None})
        return project.crawl(site, deny="ad", settings=settings)["/"]

    record = crawl_record()
    assert (record["title"], record["buckets"]["title"], len(record["links"])) == ("茶", "茶", 1)
    assert crawl_record("charset")["title"] != "茶"
    assert "buckets" not in crawl_record("buckets")
    assert len(crawl_record("links")["links"]) == 2
    default_scheduler = {"SCHEDULER": "scrapy.core.scheduler.Scheduler"}
    assert "another SCHEDULER" in project.run_failing(
        *project.build_command(seed=site.url, settings=default_scheduler)
    )


def test_spider_without_rules_follows_no_links(site, project, build_user_command):
    site.pages |= {"/": make_links("a"), "/a": "page"}
    project.run(
        *build_user_command(
            "class Own(weightcrawl.WeightedSpider): name = 'own'; rules = ()", seed=site.url
        )
    )
    assert site.fetched_paths == ["/"]


NEWS_SPIDER = """
class Own(weightcrawl.WeightedSpider):
    name = 'own'
    allowed_domains = ["127.0.0.1", "127.0.0.2"]
    rules = [
        Rule(LinkExtractor(allow="/news/"), callback="parse_page", follow=True),
        Rule(LinkExtractor(allow="/list")),
        Rule(LinkExtractor(allow="/price"), callback="parse_price", cb_kwargs={"unit": "kg"}),
    ]

    async def start(self):
        yield scrapy.Request(self.home)

    def parse_price(self, response, unit):
        yield {"url": response.url, "price": response.text, "unit": unit}
"""


def test_subclass_rules_apply_within_crawl_limits(site, new_site, project, build_user_command):
    allowed, other = new_site("127.0.0.2"), new_site("127.0.0.3")
    offsite_urls = f"{allowed.url}news/far", f"{other.url}news/far"
    site["/"] = make_links("news/1", "about", "list", "price", *offsite_urls)
    site.pages |= {
        "/list": make_links("news/2", "news/1"),
        "/news/2": make_links("3"),
        "/price": "12",
    }
    site["*"] = allowed["*"] = other["*"] = "page"
    settings = {"WEIGHTCRAWL_ALLOWED_NETWORKS": "127.0.0.0/8"}
    for _ in range(2):
        site.requests.clear()
        project.run(*build_user_command(NEWS_SPIDER, home=site.url, depth=2, settings=settings))
        rows = index_by_path(project.read_records())
        assert set(rows) == {"/", "/news/1", "/news/2", "/news/far", "/price"}
        assert (rows["/price"]["price"], rows["/price"]["unit"]) == ("12", "kg")
        assert sorted(site.fetched_paths) == ["/", "/list", "/news/1", "/news/2", "/price"]
    assert other.requests == []


def test_custom_requests_and_relative_parser_links_yield_records(site, project, build_user_command):
    code = """
class Own(weightcrawl.WeightedSpider):
    name = 'own'
    async def parse_page(self, response):
        requests = [response.follow("/extra", self.parse_page)]
        requests += [scrapy.FormRequest(response.urljoin("/form"), formdata={"q": q}) for q in "ab"]
        output = await super().parse_page(response)
        return output + requests if response.meta["depth"] == 0 else output

class Relative(weightcrawl.Parser):
    urls = "/$"
    def parse(self, page):
        return weightcrawl.Parsed(links=[{"url": "relative", "text": ""}])
"""
    site.pages |= {"/form": lambda hit: hit.body.decode(), "*": "page"}
    project.run(*build_user_command(code, seed=site.url, parsers="mine"))
    actual = sorted(
        (get_url_path(r["url"]).partition("#")[0], r["text"]) for r in project.read_records()
    )
    pages = [(path, "page") for path in ("/", "/extra", "/relative")]
    assert actual == sorted([*pages, ("/form", "q=a"), ("/form", "q=b")])


EXTRA_OUTPUT_COMPONENTS = """
class ExtraOutput:
    async def process_spider_output(self, response, result):
        async for output in result:
            if isinstance(output, scrapy.Request):
                output.headers["X-From"] = response.url
            yield output
            if isinstance(output, dict):
                yield {"note": output["title"], "number": 1}
                yield {"note": output["title"], "number": 2}

class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.01 * ("title" in item))
        return item
"""


def test_extra_items_and_headers_persist_across_kill_workers_and_304(
    site, project, build_user_command
):
    site.add_page_tree(80, delay=0.03)
    for response in site.pages.values():
        response.headers = {"ETag": '"same"'}
    settings = {
        "SPIDER_MIDDLEWARES": '{"mine.ExtraOutput": 500}',
        "ITEM_PIPELINES": '{"mine.Slow": 9}',
    }
    command = build_user_command(
        EXTRA_OUTPUT_COMPONENTS, seed=site.url, workers=2, settings=settings
    )
    process = project.start(*command)
    wait_until(lambda: len(site.fetched_paths) > 30)
    process.kill()
    process.communicate()
    for _ in range(2):
        project.run(*command)
        rows = project.read_records()
        assert len(index_by_path([row for row in rows if "title" in row])) == 80
        notes = Counter((row["note"], row["number"]) for row in rows if "note" in row)
        assert notes == {(f"Page {n}", number): 1 for n in range(80) for number in (1, 2)}
    assert "80 unchanged" in project.log
    assert {hit.path for hit in site.requests if not hit.headers["X-From"]} == {"/", "/robots.txt"}


def test_middleware_can_replace_body_and_add_secret_parameter(site, project, build_user_command):
    code = """
class Rewriter:
    def process_request(self, request):
        if "key=" not in request.url and "robots" not in request.url:
            return request.replace(url=request.url + "?key=SECRET")
    def process_response(self, request, response):
        return response.replace(body=response.body.decode("gbk").encode())
"""
    site["/?key=SECRET"] = MockResponse(
        f"<meta charset=gbk>{CHINESE_TEXT}{make_links('a')}".encode("gbk")
    )
    site["/a?key=SECRET"] = MockResponse(CHINESE_TEXT.encode("gbk"), type="text/html; charset=gbk")
    for priority in (500, 587):  # after the charset middleware, and before it
        site.requests.clear()
        settings = {"DOWNLOADER_MIDDLEWARES": json.dumps({"mine.Rewriter": priority})}
        project.run(*build_user_command(code, seed=site.url, settings=settings))
        records = index_by_path(project.read_records())
        assert [records[path]["text"].startswith(CHINESE_TEXT) for path in ("/", "/a")] == [
            True
        ] * 2
        assert site.fetched_paths == ["/?key=SECRET", "/a?key=SECRET"]
    stored = b"".join(path.read_bytes() for path in project.directory.glob("crawls/*.db*"))
    assert b"SECRET" not in stored + project.read("pages.jsonl").encode()


def test_parser_blocking_past_lease_timeout_causes_no_refetch(site, project, build_user_command):
    code = """
class Slow(weightcrawl.Parser):
    urls = "/1$"
    def parse(self, page):
        time.sleep(2.5)
        return weightcrawl.Parsed()
"""
    site.add_page_tree(12)
    settings = {"WEIGHTCRAWL_LEASE_SECONDS": 1}
    project.run(
        *build_user_command(code, seed=site.url, parsers="mine", workers=2, settings=settings)
    )
    assert len(project.read_records()) == len(site.fetched_paths) == 12


def test_scrapy_referrer_redirect_and_status_settings_apply(site, project):
    site.pages |= {
        "/": make_links("moved", "teapot"),
        "/moved": make_redirect("/new"),
        "/new": "page",
    }
    site["/teapot"] = MockResponse("Short and stout", status=418)
    assert get_depths(project.crawl(site)) == {"/": 0, "/new": 1}
    assert site.requests[-1].headers["Referer"] == site.url
    site.requests.clear()
    settings = {"REFERER_ENABLED": 0, "REDIRECT_ENABLED": 0, "HTTPERROR_ALLOWED_CODES": 418}
    assert set(project.crawl(site, db="other.db", settings=settings)) == {"/", "/teapot"}
    assert not any(hit.headers["Referer"] for hit in site.requests)


def test_seed_argument_accepts_multiple_urls(site, project):
    site["*"] = lambda hit: hit.path
    seeds = [f"-aseed={site.url}a", f"-aseed={site.url}b {site.url}c"]
    project.run(*project.build_command("-O", "pages.jsonl", *seeds))
    assert get_depths(index_by_path(project.read_records())) == {"/a": 0, "/b": 0, "/c": 0}


def test_database_is_closed_after_other_engine_stopped_receivers(site, project, build_user_command):
    code = """
import atexit

class Own(weightcrawl.WeightedSpider):
    name = 'own'

    async def start(self):
        self.crawler.signals.connect(self.log_database_state, scrapy.signals.engine_stopped)
        atexit.register(self.log_database_state)  # it runs before the context's own exit handler
        yield scrapy.Request(self.home)

    def log_database_state(self):
        try:
            state = self.crawl_context.db.fetch_scalar("SELECT 'open'")
        except Exception:
            state = "closed"
        with open("states.txt", "a") as file:
            print(state, file=file)
"""
    site["/"] = "page"
    project.run(*build_user_command(code, home=site.url))
    assert project.read("states.txt").split() == ["open", "closed"]
