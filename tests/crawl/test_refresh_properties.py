"""On generated sites, a refresh holds back the notices and applies the real changes."""

import random
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.templated_pages import (
    NOTICES,
    generate_body,
    generate_page,
    generate_sentence,
    refresh_pages,
)
from weightcrawl.store.connection import open_database


def generate_site(rng, language):
    page_count, is_semantic = rng.randint(2, 14), rng.random() < 0.6
    pattern = rng.choice(["http://site.test/{}", "http://site.test/?id={}", "http://h{}.test/"])
    urls = [pattern.format(number) for number in rng.sample(range(10**6), page_count)]
    return {
        url: generate_page(url, rng.randint(2, 12), language, is_semantic=is_semantic)
        for url in urls
    }


def change_template(rng, pages, language):
    text = generate_sentence(rng, language)
    fields = rng.choice(
        [{}, {"banner": f"<div>{text}</div>"}, {"footer": text, "sidebar": "", "is_semantic": True}]
    )
    return {url: replace(page, **fields) for url, page in pages.items()}


def change_content(rng, page, language):
    bodies = [
        page.body,
        page.body + generate_body(rng, 1, language),
        page.body + "<p>Sold out</p>",
        page.body.partition("</p>")[0],
        generate_body(rng, rng.randint(1, 8), language),
    ]
    return replace(page, body=rng.choice(bodies))


@pytest.mark.parametrize("seed", range(60))
def test_only_notices_are_held_back(tmp_path, seed):
    rng = random.Random(seed)
    language = rng.choice(["en", "zh"])
    old = generate_site(rng, language)
    notice_urls = rng.sample(sorted(old), rng.choice([0, rng.randint(2, len(old))]))
    notice = rng.choice(sorted(NOTICES))
    new = {url: change_content(rng, page, language) for url, page in old.items()}
    if notice_urls:
        new |= {url: old[url].with_notice(notice) for url in notice_urls}
    else:
        new = change_template(rng, new, language)
    with closing(open_database(f"{tmp_path}/crawl.db", create=True)) as db:
        held_urls = refresh_pages(db, old, new)
    # During an outage of the host, a page that is rewritten at half its size is held back too.
    shortened_urls = {
        url
        for url, page in new.items()
        if 3 * len(notice_urls) >= len(old)
        and 2 * len(page.body) < 1.2 * len(old[url].body)
        and page.body not in old[url].body
    }
    assert set(notice_urls) <= held_urls <= {*notice_urls, *shortened_urls}, notice
