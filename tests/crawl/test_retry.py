"""Rate limits and outages lose no pages, and slow pages do not delay fast ones."""

import time

import pytest

from tests.support import articles
from tests.support.site import MockResponse, make_links

PAGE_COUNT = 60


def test_rate_limit_loses_no_pages(site, project):
    pages = articles.build_article_site(PAGE_COUNT)
    served_times = []

    def respond_within_quota(hit):
        if sum(served_at > hit.at - 3 for served_at in served_times) >= 25:
            return MockResponse(status=429)
        served_times.append(hit.at)
        return pages[hit.path]

    site["*"] = respond_within_quota
    assert len(project.crawl(site)) == PAGE_COUNT


@pytest.mark.parametrize("status", [503, 403, 0])
def test_outage_during_crawl_loses_no_pages(site, project, status):
    pages = articles.build_article_site(PAGE_COUNT)
    outage_ends = []

    def respond_with_outage(hit):
        if len(site.fetched_paths) > 15 and not outage_ends:
            outage_ends.append(time.monotonic() + 5)
        return (
            MockResponse(status=status)
            if outage_ends and hit.at < outage_ends[0]
            else pages[hit.path]
        )

    site["*"] = respond_with_outage
    assert len(project.crawl(site)) == PAGE_COUNT
    assert len(site.fetched_paths) < PAGE_COUNT + 60


def test_abandoned_host_is_logged_and_next_run_fetches_missing_pages_first(site, project):
    pages = articles.build_article_site(PAGE_COUNT)
    short_outage_timeout = {"WEIGHTCRAWL_PATIENCE": 1}
    site["*"] = lambda hit: (
        pages[hit.path] if len(site.fetched_paths) <= 25 else MockResponse(status=403)
    )
    record_counts = []
    while PAGE_COUNT not in record_counts:
        site.requests.clear()
        record_counts.append(len(project.crawl(site, settings=short_outage_timeout)))
        assert len(record_counts) <= 4, record_counts
        if len(record_counts) == 1:
            assert f"Gave up on {site.origin} (http_403" in project.log
            assert len(site.fetched_paths) < 25 + 30


def test_slow_pages_do_not_starve_fast_pages(site, project):
    slow_paths = [f"/slow{n}" for n in range(20)]
    fast_paths = [f"/quick{n}" for n in range(100)]
    site["/"] = make_links(*slow_paths[:10], *fast_paths[:50], *slow_paths[10:], *fast_paths[50:])
    site.pages |= {
        path: MockResponse(articles.generate_prose(path), delay=1.5) for path in slow_paths
    }
    site.pages |= {path: articles.generate_prose(path) for path in fast_paths}
    assert len(project.crawl(site, settings={"WEIGHTCRAWL_STALL_TIMEOUT": 1})) == 121
    last_attempt_index = {path: index for index, path in enumerate(site.fetched_paths)}
    assert max(map(site.fetched_paths.index, fast_paths)) < min(
        last_attempt_index[path] for path in slow_paths
    )
