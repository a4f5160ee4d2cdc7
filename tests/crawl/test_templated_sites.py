"""No classifier hides a fact that only one page of a templated site has."""

from collections import defaultdict

import pytest

from tests.support.project import get_url_path
from tests.support.templated_sites import build_site, generate_pages
from weightcrawl import Crawl


def find_hidden_facts(database_path, pages):
    """Return the paths of the `pages` whose fact search misses, and of those that chunks miss."""
    with Crawl(database_path) as crawl:
        chunk_texts = defaultdict(str)
        for chunk in crawl.chunks():
            unescaped = chunk["markdown"].replace("\\", "")
            chunk_texts[get_url_path(chunk["url"])] += f"{chunk['title']}\n{unescaped}\n"
        not_found = [
            page.path
            for page in pages
            if page.path not in [get_url_path(hit.url) for hit in crawl.search(page.fact, 3)]
        ]
    return not_found, [page.path for page in pages if page.fact not in chunk_texts[page.path]]


@pytest.mark.parametrize("seed", [1, 2])
def test_every_fact_is_found_and_chunked_after_a_crawl_and_an_outage(seed, site, project):
    pages = generate_pages(seed)
    command = project.build_command(seed=site.url, db="crawl.db", markdown="true")
    site.pages = build_site(pages)
    project.run(*command)
    assert find_hidden_facts(project.directory / "crawl.db", pages) == ([], [])

    site.pages = build_site(pages, is_down=True)
    project.run(*command, status=1)
    assert find_hidden_facts(project.directory / "crawl.db", pages) == ([], [])
