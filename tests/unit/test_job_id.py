"""A job's ID is stored data. The format-2 IDs below were written by release 0.2.0."""

import pytest
from scrapy.settings import Settings

from weightcrawl.core import defaults, job
from weightcrawl.core.arguments import Arguments
from weightcrawl.core.auth import AuthConfig
from weightcrawl.core.components import install_crawl
from weightcrawl.core.config import make_config

USER_MODULE = """import weightcrawl
class Reviews(weightcrawl.Parser):
    urls = "reviews"
class Stamp:
    def process_item(self, item): return item
"""
LINK_PIPELINE = "weightcrawl.pipelines.links.LinkPipeline"
STOCK_COOKIES = "scrapy.downloadermiddlewares.cookies.CookiesMiddleware"

# The arguments, the settings, the ID in format 2, and the ID since.
JOBS = [
    ({}, {}, "2e91b6bb70a0900f", "edfbeb9c19857e3b"),
    (
        {"depth": 2, "max_pages": 9, "scope": "path", "sitemap": True},
        {},
        "a7cb6798ffd1c6e6",
        "3b5c0c80b89d9262",
    ),
    (
        {"deny": "a'b", "keep": "茶", "ignore_params": "b,a"},
        {},
        "029d3e6b3671ad6c",
        "5fdd7e6d9e57329d",
    ),
    (
        {"markdown": "nolinks", "content": "#main", "buckets": "tags"},
        {},
        "882eb01f736d7228",
        "9edd8a7fbe1c6ae8",
    ),
    (
        {"rows": "chunks", "buckets": "own.toml", "warc": "warc"},
        {},
        "5922880e1f891ca3",
        "a6db991e6e28147d",
    ),
    (
        {"seed": "", "seeds": "list.txt", "render": "auto"},
        {},
        "0f7812c2e5e6a499",
        "396b059fbbaf9661",
    ),
    (
        {"parsers": "own_code"},
        {"ITEM_PIPELINES": {"own_code.Stamp": 150}},
        "6ea1367e8be148b9",
        "d5b1fc18035ba419",
    ),
    (
        {},
        {"USER_AGENT": "mybot/1.0", "ROBOTSTXT_OBEY": "False"},
        "145313d2c11ff483",
        "cec96f4e68ebe2a4",
    ),
    (
        {},
        {"DEFAULT_REQUEST_HEADERS": {"Accept-Language": "zh", "X-Key": "k"}},
        "b58d38411626e9ad",
        "83cfbf00cdfd0e3f",
    ),
    ({}, {"ITEM_PIPELINES": {LINK_PIPELINE: None}}, "8b5f11560d68bc17", "66cdf30da16e2284"),
    ({}, {"DOWNLOADER_MIDDLEWARES": {STOCK_COOKIES: 700}}, "4cff92b65a4ac58a", "f77dda9398b6f6d9"),
]


def make_crawl_config(arguments, overrides, *, is_on_scrapyd=False):
    settings = Settings(overrides)
    install_crawl(settings)
    arguments = Arguments.parse({"seed": "http://127.0.0.1:9/"} | arguments)
    auth = AuthConfig.from_settings(arguments, settings, has_seed_login=False)
    spider = job.SpiderTraits("weighted", auth, is_on_scrapyd=is_on_scrapyd)
    return make_config(arguments, settings, spider)


@pytest.fixture(autouse=True)
def user_files(tmp_path, monkeypatch):
    (tmp_path / "own_code.py").write_text(USER_MODULE)
    (tmp_path / "own.toml").write_text('[lead]\nweight = 2.5\nselect = ["h1", ".lead"]')
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize(("arguments", "settings", "format_2_id", "job_id"), JOBS)
def test_stored_job_ids_are_reproduced(arguments, settings, format_2_id, job_id):
    frontier = make_crawl_config(arguments, settings).frontier
    assert (frontier.format_2_job_id, frontier.job_id) == (format_2_id, job_id)


def test_new_release_changes_extraction_hash_but_not_job_id(monkeypatch):
    before = make_crawl_config({}, {}).frontier
    monkeypatch.setattr(job, "__version__", "9.0")
    monkeypatch.setattr(defaults, "USER_AGENT", "weightcrawl/9.0")
    after = make_crawl_config({}, {}).frontier
    assert after.job_id == before.job_id
    assert after.extraction_hash != before.extraction_hash


def test_scrapyd_database_keeps_its_name():
    database = make_crawl_config({"depth": 2}, {}, is_on_scrapyd=True).database
    assert database == "crawls/127.0.0.1_9-e7673fc2.db"
