"""`get_retry_request()`, meta keys and referrer settings apply to a subclass's requests."""

import json

import pytest

from tests.support.project import index_by_path
from tests.support.site import MockResponse, make_links, make_redirect, respond_in_sequence

RETRYING_SPIDER = """
import weightcrawl
from scrapy import Request
from scrapy.downloadermiddlewares.retry import get_retry_request

class Own(weightcrawl.WeightedSpider):
    name = "own"

    async def start(self):
        for path in ("busy", "always-busy", "missing"):
            yield Request(self.home + path, self.parse_or_retry, errback=self.retry_failure)

    async def parse_or_retry(self, response):
        if "busy" not in response.text:
            return await self.parse_page(response)
        if retry := get_retry_request(response.request, spider=self):
            retry.headers["X-Attempt"] = str(retry.meta["retry_times"])
        return retry

    def retry_failure(self, failure):
        return get_retry_request(failure.request, spider=self)
"""
META_SPIDER = """
import json
import weightcrawl
from scrapy import Request

class Own(weightcrawl.WeightedSpider):
    name = "own"

    async def start(self):
        for path, meta in json.loads(self.metas).items():
            yield Request(self.home + path, self.parse_page, meta=meta)
"""


def run_spider(project, site, source, *options):
    project.write("own.py", source)
    command = ["crawl", "own", "-s", "SPIDER_MODULES=own", "-a", f"home={site.url}", *options]
    project.run(*command, "-O", "pages.jsonl")
    return index_by_path(project.read_records())


def test_get_retry_request_retries_from_callback_and_errback(site, project):
    site["/busy"], site["/always-busy"] = respond_in_sequence("busy", "busy", "Tea"), "busy"
    site["/missing"] = respond_in_sequence(MockResponse(status=404), "Coffee")
    records = run_spider(project, site, RETRYING_SPIDER)
    assert {path: r["text"] for path, r in records.items()} == {
        "/busy": "Tea",
        "/missing": "Coffee",
    }
    attempts = [hit.headers["X-Attempt"] for hit in site.requests if hit.path == "/always-busy"]
    assert attempts == [None, "1", "2"]
    assert project.read_reasons() == {"/always-busy": "no_item"}


def test_meta_keys_override_retries_redirects_and_statuses(site, project):
    metas = {
        "ok": {},
        "no-retry": {"dont_retry": True},
        "one-retry": {"max_retry_times": 1},
        "no-redirect": {"dont_redirect": True},
        "any-status": {"handle_httpstatus_all": True},
    }
    site.pages |= {
        "/ok": "Tea",
        "/no-redirect": make_redirect("/ok"),
        "/any-status": MockResponse("Gone", 410),
    }
    site.pages |= dict.fromkeys(("/no-retry", "/one-retry"), MockResponse(status=500))
    records = run_spider(project, site, META_SPIDER, "-a", f"metas={json.dumps(metas)}")
    assert {path: r["status"] for path, r in records.items()} == {"/ok": 200, "/any-status": 410}
    assert (site.fetched_paths.count("/no-retry"), site.fetched_paths.count("/one-retry")) == (1, 2)
    assert project.read_reasons()["/no-redirect"] == "http_301"


@pytest.mark.parametrize(
    ("policy", "same_origin", "other_origin"),
    [
        ("scrapy.spidermiddlewares.referer.NoReferrerPolicy", None, None),
        ("origin-when-cross-origin", "/start?q=1", "/"),
    ],
)
def test_referrer_policy_is_honoured(site, new_site, project, policy, same_origin, other_origin):
    other_site = new_site("127.0.0.2")
    site.pages |= {"/start?q=1": make_links("next", other_site.url), "/next": "Tea"}
    other_site["/"] = "Coffee"
    settings = {"REFERRER_POLICY": policy, "WEIGHTCRAWL_ALLOWED_NETWORKS": "127.0.0.0/8"}
    project.crawl(f"{site.url}start?q=1", scope="any", settings=settings)
    sent = [server.requests[-1].headers["Referer"] for server in (site, other_site)]
    assert sent == [path and site.origin + path for path in (same_origin, other_origin)]


def test_unknown_referrer_policy_is_refused(site, project):
    command = project.build_command(seed=site.url, settings={"REFERRER_POLICY": "none"})
    assert "REFERRER_POLICY" in project.run_failing(*command)
