"""Traps, and bodies that are too slow, too large or unused, in real crawls."""

import gzip
import random
import time
from itertools import count

from tests.support.site import MockResponse, make_links


def test_crawl_of_path_and_calendar_traps_terminates(site, project):
    def serve_trap(request):
        if request.path.startswith("/t/"):
            return make_links("x/y/")
        year = int(request.path.partition("=")[2])
        return f"Calendar for {year}" + make_links(f"/cal?y={year + 1}")

    site.pages |= {"/": make_links("/t/", "/cal?y=1", "/about"), "/about": "page", "*": serve_trap}
    records = project.crawl(site)
    assert "/about" in records
    assert len(records) < 600
    assert list(project.read_reasons().values()) == ["trap", "trap"]


def test_long_pagination_with_unique_content_is_crawled_completely(site, project):
    rng = random.Random(1)
    for page in range(1, 301):
        words = " ".join("".join(rng.choices("abcdefgh", k=7)) for _ in range(12))
        site[f"/list?page={page}"] = words + make_links(f"/list?page={min(page + 1, 300)}")
    records = project.crawl(f"{site.url}list?page=1", settings={"WEIGHTCRAWL_TRAP_PAGES": 20})
    assert len(records) == 300


def test_slow_oversized_and_truncated_bodies_fail(site, project):
    def generate_slow_body():
        while True:
            yield b" "
            time.sleep(1)

    site["/"] = make_links("slow", "bomb", "endless", "cut", "long?" + "x" * 3000)
    site["/slow"] = lambda request: MockResponse(generate_slow_body())
    site["/bomb"] = MockResponse(gzip.compress(b" " * 10**8), headers={"Content-Encoding": "gzip"})
    site["/endless"] = lambda request: MockResponse(b" " * 10**6 for _ in count())
    site["/cut"] = MockResponse([b"half"], headers={"Content-Length": 100})
    assert list(project.crawl(site)) == ["/"]
    assert {path[:8]: reason for path, reason in project.read_reasons().items()} == {
        "/slow": "too_slow",
        "/bomb": "too_large",
        "/endless": "too_large",
        "/cut": "connection_lost",
        "/long?xx": "url_too_long",
    }


def test_body_of_unused_media_type_is_not_downloaded(site, project):
    chunk_counter = count()
    site["/"] = make_links("video")
    site["/video"] = MockResponse((b" " * 10**5 for _ in chunk_counter), type="video/mp4")
    project.crawl(site)
    assert project.read_reasons() == {"/video": "unused_type"}
    assert next(chunk_counter) < 200  # the chunks that fit in the socket buffers
