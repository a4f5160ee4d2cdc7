"""The ADDONS setting enables weightcrawl in a project created by `scrapy startproject`."""

import subprocess
import sys

import pytest

from tests.support.project import index_by_path
from tests.support.site import MockResponse, make_links, respond_in_sequence

CHINESE_TEXT = "西湖龙井是中国十大名茶之一，产于浙江省杭州市西湖周围的群山之中。" * 3
ORDINARY_SPIDER = """
import scrapy

class Ordinary(scrapy.Spider):
    name = "ordinary"
    allowed_domains = ["127.0.0.1"]
    custom_settings = {"DEPTH_LIMIT": 1}

    async def start(self):
        yield scrapy.Request(self.home)

    def parse(self, response):
        yield {"url": response.url, "text": response.css("p::text").get()}
        yield from response.follow_all(css="a")
"""
SCRIPT = """
import sys
from scrapy.crawler import CrawlerProcess
from scrapy.utils.project import get_project_settings

settings = get_project_settings()
settings["FEEDS"] = {"pages.jsonl": {"format": "jsonl"}}
process = CrawlerProcess(settings)
process.crawl("weighted", seed=sys.argv[1])
process.start()
"""
FAILED_START_SCRIPT = """
import asyncio, gc, glob, sys
from scrapy.crawler import AsyncCrawlerRunner
from weightcrawl import UserError, WeightedSpider

async def start_crawl():
    crawler = AsyncCrawlerRunner({"TWISTED_REACTOR_ENABLED": False}).create_crawler(WeightedSpider)
    try:
        await crawler.crawl_async(seed=sys.argv[1], cookies="missing.txt")
    except UserError:
        pass

asyncio.run(start_crawl())
gc.collect()
print("file extensions:", [path.rpartition(".")[2] for path in glob.glob("crawls/*.db*")])
"""


def run_python(project, *arguments, status=0):
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=project.directory,
        env=project.environment,
        capture_output=True,
        encoding="utf-8",
        timeout=150,
    )
    assert (process.returncode, "Traceback" in process.stderr) == (status, False), process.stderr
    return process.stdout + process.stderr


def run_scrapy(project, *arguments, **expectations):
    return run_python(project, "-m", "scrapy", *arguments, **expectations)


@pytest.fixture
def addon_project(project):
    run_scrapy(project, "startproject", "shop", ".")
    added = 'ADDONS = {"weightcrawl.Addon": 0}\nDOWNLOAD_DELAY = 0\n'
    project.write("shop/settings.py", project.read("shop/settings.py") + added)
    project.write("shop/spiders/ordinary.py", ORDINARY_SPIDER)
    return project


@pytest.mark.parametrize("has_reactor", [True, False])
def test_addon_provides_spider_and_commands(site, addon_project, has_reactor):
    site.add_page_tree(20)
    site["/1"] = MockResponse(f"<meta charset=big5><title>龙井</title>{CHINESE_TEXT}".encode("gbk"))
    crawl = "crawl", "weighted", f"-aseed={site.url}", f"-sTWISTED_REACTOR_ENABLED={has_reactor}"
    run_scrapy(addon_project, *crawl, "-O", "pages.jsonl", "-O", "pages.sqlite")
    assert index_by_path(addon_project.read_records())["/1"]["text"] == CHINESE_TEXT
    run_scrapy(addon_project, "export", "-O", "again.jsonl")
    assert addon_project.read_records("again.jsonl") == addon_project.read_records()
    assert run_scrapy(addon_project, "search", "龙井").startswith("龙井")
    assert "Write: scrapy report" in run_scrapy(addon_project, "report", "extra", status=2)
    assert "Did you mean depth?" in run_scrapy(addon_project, *crawl, "-adept=1", status=2)
    assert "龙井" in run_scrapy(
        addon_project, "shell", f"{site.url}1", "-c", "record(response)['title']"
    )


@pytest.mark.parametrize("project_type", ["addon", "standalone"])
def test_ordinary_spider_is_unchanged_except_for_charset_detection(
    site, new_site, project, request, project_type
):
    other = new_site("127.0.0.2")
    site["/"] = f"<p>home</p>{make_links('flaky', 'moving', other.url)}"
    mislabeled = MockResponse(
        f"<meta charset=big5><p>{CHINESE_TEXT}</p>{make_links('deep')}".encode("gbk")
    )
    site["/flaky"] = respond_in_sequence(MockResponse(status=503), mislabeled)
    site["/moving"] = '<meta http-equiv="refresh" content="0; url=/moved">'
    site["*"] = "<p>page</p>"
    command = "crawl", "ordinary", f"-ahome={site.url}", "-O", "pages.jsonl"
    if project_type == "addon":
        run_scrapy(request.getfixturevalue("addon_project"), *command)
    else:
        project.write("ordinary.py", ORDINARY_SPIDER)
        project.run(*command, "-sSPIDER_MODULES=ordinary")
    texts = {path: row["text"] for path, row in index_by_path(project.read_records()).items()}
    assert texts == {"/": "home", "/flaky": CHINESE_TEXT, "/moved": "page"}
    assert (other.requests, list(project.directory.glob("crawls"))) == ([], [])


@pytest.mark.parametrize("spider", ["ordinary", "weighted"])
def test_secrets_are_redacted_in_the_projects_own_log_format(site, addon_project, spider):
    site["*"] = "<p>page</p>"
    settings = {
        "LOG_FORMAT": "<%(levelname)s> %(message)s",
        "HTTPAUTH_USER": "me",
        "HTTPAUTH_PASS": "s3cr",
        "HTTPAUTH_DOMAIN": "127.0.0.1",
        "MAIL_PASS": "s3cr " * 30,
        "FILES_STORE": "ftp://me:s3cr@127.0.0.1/files",
    }
    argument = "home" if spider == "ordinary" else "seed"
    options = [f"-s{name}={value}" for name, value in settings.items()]
    log = run_scrapy(addon_project, "crawl", spider, f"-a{argument}={site.url}?key=s3cr", *options)
    assert "<INFO> Overridden settings:" in log
    assert "'HTTPAUTH_PASS': '***'" in log
    assert "<DEBUG> Crawled (200)" in log
    assert "s3cr" not in log


def test_weighted_spider_runs_under_crawler_process(site, project):
    site.add_page_tree(10)
    project.environment |= {"SCRAPY_SETTINGS_MODULE": "weightcrawl.settings"}
    run_python(project, "-c", SCRIPT, site.url)
    assert len(project.read_records()) == 10


def test_failed_start_releases_database_connections(site, project):
    # SQLite removes the -wal and -shm files when the last connection closes.
    assert "file extensions: ['db']" in run_python(project, "-c", FAILED_START_SCRIPT, site.url)
