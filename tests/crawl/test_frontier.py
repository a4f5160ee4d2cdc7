"""The frontier without Scrapy, on both database backends."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from weightcrawl.frontier.frontier import Frontier
from weightcrawl.frontier.politeness import PolitenessConfig
from weightcrawl.frontier.results import (
    ContentsRow,
    FetchResult,
    HostFeedback,
    HostStatus,
    PageLinks,
    PageRow,
    Stored,
)
from weightcrawl.frontier.transaction import FrontierConfig
from weightcrawl.store.connection import open_database
from weightcrawl.store.seeds import Seed
from weightcrawl.store.serialization import compute_digest, deserialize_json, serialize_record
from weightcrawl.urls.policy import LinkPolicy, Scope

SEED = "http://0.test/0"


@pytest.fixture(params=["sqlite", "postgres"])
def add_worker(request, tmp_path):
    """Return a function that adds a worker to one shared crawl."""
    is_sqlite = request.param == "sqlite"
    location = (
        f"{tmp_path}/c.db" if is_sqlite else request.getfixturevalue("postgres").new_database()
    )

    def create_frontier(**config_fields):
        db = stack.enter_context(closing(open_database(location, create=True)))
        frontier = Frontier(db, FrontierConfig("job", **config_fields))
        frontier.add_seeds([(Seed(SEED, SEED), b"")])
        frontier.end_seeding()
        return frontier

    with ExitStack() as stack:
        yield create_frontier


def build_result(lease, links=(), text=""):
    record = serialize_record({"text": text})
    stored = Stored(PageRow(compute_digest(record), compute_digest(record)), ContentsRow(record))
    page_links = PageLinks(new=dict.fromkeys(links, b""))
    return FetchResult(lease, stored, page_links, HostFeedback(HostStatus.OK), "")


def lease_urls(worker, capacity):
    return worker.commit_and_lease([], capacity=capacity)


def generate_link_graph(rng, host_count, size=80):
    urls = [f"http://{n % host_count}.test/{n}" for n in range(size)]
    return {url: rng.sample(urls, 3) for url in urls}


def compute_min_depths(graph, max_depth=None):
    depths_by_url = {SEED: 0}
    for url in (queue := [SEED]):
        for link in graph[url]:
            if link not in depths_by_url and depths_by_url[url] != max_depth:
                depths_by_url[link] = depths_by_url[url] + 1
                queue.append(link)
    return depths_by_url


def read_depths(worker):
    return dict(worker.db.query("SELECT url, pages.depth FROM urls JOIN pages USING (id)"))


def crawl_in_random_order(workers, graph, rng):
    leases_by_worker, fetched_urls = {worker: [] for worker in workers}, []
    while not all(worker.try_finish_run() for worker in workers):
        worker = rng.choice(workers)
        leases_by_worker[worker] += lease_urls(worker, rng.randint(1, 8))
        if leases_by_worker[worker]:
            lease = leases_by_worker[worker].pop(rng.randrange(len(leases_by_worker[worker])))
            fetched_urls.append(lease.url)
            downloaded = [other for other in leases_by_worker[worker] if rng.random() < 0.3]
            worker.commit_and_lease([build_result(lease, graph[lease.url])], downloaded)
    return fetched_urls


@pytest.mark.parametrize(
    ("seed", "host_count", "max_depth"), [(1, 1, None), (2, 1, 3), (3, 5, None), (4, 5, 4)]
)
def test_any_commit_order_gives_breadth_first_depths(add_worker, seed, host_count, max_depth):
    rng = random.Random(seed)
    graph = generate_link_graph(rng, host_count)
    expected = compute_min_depths(graph, max_depth)
    workers = [add_worker(policy=LinkPolicy(Scope.ANY, max_depth)) for _ in range(3)]
    assert sorted(crawl_in_random_order(workers, graph, rng)) == sorted(expected)
    assert read_depths(workers[0]) == expected


def test_concurrent_workers_fetch_each_page_once(add_worker, caplog):
    def run_worker(worker):
        fetched_urls, leases = [], []
        while leases or not (worker.may_be_finished() and worker.try_finish_run()):
            fetched_urls += [lease.url for lease in leases]
            leases = worker.commit_and_lease(
                [build_result(lease, graph[lease.url]) for lease in leases], capacity=16
            )
        return fetched_urls

    graph = generate_link_graph(random.Random(6), host_count=30, size=1000)
    workers = [add_worker(policy=LinkPolicy(Scope.ANY)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        fetched_urls = [url for worker_urls in pool.map(run_worker, workers) for url in worker_urls]
    assert sorted(fetched_urls) == sorted(compute_min_depths(graph))
    assert (read_depths(workers[0]), caplog.text) == (compute_min_depths(graph), "")


def test_max_pages_is_exact_across_workers(add_worker):
    rng = random.Random(5)
    workers = [add_worker(max_pages=17) for _ in range(3)]
    assert len(crawl_in_random_order(workers, generate_link_graph(rng, 1), rng)) == 17


def test_run_does_not_finish_while_a_lease_is_active(add_worker):
    busy, idle = add_worker(), add_worker()
    (lease,) = lease_urls(busy, 5)
    assert (lease_urls(idle, 5), idle.try_finish_run()) == ([], False)
    busy.commit_and_lease([build_result(lease)])
    assert idle.try_finish_run()


def test_downloaded_page_frees_host_slot_and_keeps_lease(add_worker):
    worker = add_worker(politeness=PolitenessConfig(max_slots=1))
    worker.commit_and_lease(
        [build_result(*lease_urls(worker, 1), [f"{SEED}/{n}" for n in range(3)])]
    )
    (first,) = lease_urls(worker, 5)
    assert lease_urls(worker, 5) == []
    worker.commit_and_lease([], [first])
    (second,) = lease_urls(worker, 5)
    assert second.url != first.url
    worker.leave_run()
    successor = add_worker(politeness=PolitenessConfig(max_slots=1))
    assert [lease.url for lease in lease_urls(successor, 5)] == [first.url]
    assert lease_urls(successor, 5) == []


def test_result_of_expired_lease_is_discarded(add_worker):
    stalled = add_worker(lease_seconds=0.2)
    (old,) = lease_urls(stalled, 1)
    time.sleep(0.3)
    successor = add_worker(lease_seconds=0.2)
    (new,) = lease_urls(successor, 1)
    successor.commit_and_lease([build_result(new, text="newer")])
    stalled.commit_and_lease([build_result(old, text="older")])
    assert deserialize_json(stalled.db.fetch_scalar("SELECT record FROM contents")) == {
        "text": "newer"
    }
