"""A site fails at random while it is crawled and refreshed, and the crawler is killed at random."""

import random
import time

import pytest

from tests.support import articles
from tests.support.project import get_depths, index_by_path
from tests.support.site import MockResponse, make_redirect

PAGE_COUNT = 40
SHORT_RETRY_SETTINGS = {"WEIGHTCRAWL_PATIENCE": 1, "RETRY_TIMES": 1}


def make_truncated_response(page):
    return MockResponse([page.body[:80].encode()], headers={"Content-Length": len(page.body)})


# These may affect any page at any time.
FAULTS = [
    lambda page: MockResponse(status=500),
    lambda page: MockResponse(status=503),
    lambda page: MockResponse(status=429),
    lambda page: MockResponse(status=403),
    lambda page: MockResponse(status=0),
    lambda page: MockResponse("Checking your browser", status=202),
    make_truncated_response,
]
# These are valid responses, which only their frequency identifies as an outage.
SOFT_FAULTS = [
    lambda http_request: f"<title>Maintenance</title>Back soon. {http_request.path} {time.time()}",
    lambda http_request: "",
    lambda http_request: MockResponse(status=404),
    lambda http_request: (
        "Log in"
        if "login" in http_request.path
        else make_redirect(f"/login?next={http_request.path}")
    ),
]


class FaultInjector:
    """A request handler that injects the faults of one run."""

    def __init__(self, rng, healthy_pages, has_stored_pages):
        self._healthy_pages = healthy_pages
        self._request_count = 0
        self._faults = {
            path: rng.choice(FAULTS) for path in rng.sample(sorted(healthy_pages)[1:], 4)
        }
        self._outage_from = rng.choice([PAGE_COUNT * 9, rng.randrange(5, PAGE_COUNT // 2)])
        self._soft_fault = has_stored_pages and rng.choice([None, rng.choice(SOFT_FAULTS)])
        self._outage = rng.choice(FAULTS)

    def __call__(self, http_request):
        self._request_count += 1
        if self._request_count > self._outage_from and self._soft_fault:
            return self._soft_fault(http_request)
        page = self._healthy_pages.get(http_request.path, MockResponse(status=404))
        fault = (
            self._outage
            if self._request_count > self._outage_from
            else self._faults.get(http_request.path)
        )
        return fault(page) if fault and http_request.path in self._healthy_pages else page


@pytest.mark.parametrize(("seed", "backend"), [(1, "sqlite"), (2, "sqlite"), (3, "postgres")])
def test_random_faults_and_kills_lose_no_page_and_converge(site, project, request, seed, backend):
    rng, healthy_pages = random.Random(seed), articles.build_article_site(PAGE_COUNT)
    db = request.getfixturevalue(backend).new_database() if backend == "postgres" else "chaos.db"
    command = project.build_command(seed=site.url, db=db, settings=SHORT_RETRY_SETTINGS)
    project.write("pages.jsonl", "")
    valid_texts, stored_paths = (
        {articles.generate_prose(f"{n} 0") for n in range(PAGE_COUNT)},
        set(),
    )

    def check_feed():
        records = index_by_path(project.read_records())
        assert stored_paths <= set(records), project.log
        assert {record["text"].partition("\n")[0] for record in records.values()} <= valid_texts
        stored_paths.update(records)

    for run_index in range(6):
        edited = rng.randrange(PAGE_COUNT)
        healthy_pages[f"/{edited or ''}"] = articles.build_article_response(
            edited, PAGE_COUNT, revision=run_index
        )
        valid_texts.add(articles.generate_prose(f"{edited} {run_index}"))
        is_healthy = run_index == 2
        site.pages = (
            dict(healthy_pages)
            if is_healthy
            else {"*": FaultInjector(rng, healthy_pages, len(stored_paths) == PAGE_COUNT)}
        )
        site.requests.clear()
        process, kill_at = project.start(*command), rng.choice([None, rng.randrange(PAGE_COUNT)])
        while kill_at is not None and not is_healthy and process.poll() is None:
            if len(site.fetched_paths) > kill_at:
                process.kill()
            time.sleep(0.005)
        project.log = process.communicate(timeout=150)[1]
        assert "Traceback" not in project.log
        check_feed()

    site.pages = dict(healthy_pages)
    project.start(*command).communicate()  # finishes a run that an outage has affected
    check_feed()
    recovered, expected = project.crawl(site, db=db), project.crawl(site, db="undisturbed.db")
    assert get_depths(recovered) == get_depths(expected)
    assert all(recovered[path]["buckets"] == expected[path]["buckets"] for path in recovered)
