"""Templated pages, the notices that can replace their content, and a refresh without a network."""

import random
from dataclasses import dataclass, replace

from tests.support.articles import WORDS
from weightcrawl import read_page
from weightcrawl.frontier.frontier import Frontier
from weightcrawl.frontier.results import (
    ContentsRow,
    Failed,
    FetchResult,
    HostFeedback,
    HostStatus,
    PageLinks,
    PageRow,
    Stored,
)
from weightcrawl.frontier.transaction import FrontierConfig
from weightcrawl.store.seeds import Seed
from weightcrawl.store.serialization import compute_digest, deserialize_json, serialize_record

NOT_FOUND = Failed("http_404", removes_page=True)
NOTICES = {
    "english": "<p>Down for maintenance</p>",
    "chinese": "<p>系统维护中，请稍后再试。</p>",
    "request id": "<p>Cannot serve {url} at 12:{number}:07. Request ID: a{number}f9c{number}</p>",
    "title echo": "<p>Sorry, {title} is having a rest.</p>",
    "database": "<p>Error establishing a database connection</p>",
    "login": "<form><p>Please log in</p><label>User</label><label>Password</label></form>",
    "parked": "<p>This domain is for sale!</p><p>Make an offer today.</p>",
    "finnish": "<p>Sivustoa huolletaan parhaillaan. Palaamme pian.</p>",
    "paragraphs": "".join(
        f"<p>Our engineers are moving the {part} to another building, which takes all night.</p>"
        for part in ("catalogue", "archive", "forum", "shop", "help desk")
    ),
    "empty": "",
    "shell": '<div id="app"></div><script src="/app.js"></script>',
}


def generate_sentence(rng, language="en"):
    if language == "zh":
        return (
            "".join(chr(rng.randrange(0x4E00, 0x5E00)) for _ in range(rng.randint(12, 30))) + "。"
        )
    words = ("".join(rng.choices(WORDS, k=2)) for _ in range(rng.randint(6, 14)))
    return f"The {' '.join(words)}."


def generate_body(rng, paragraph_count=3, language="en"):
    return "".join(f"<p>{generate_sentence(rng, language)}</p>" for _ in range(paragraph_count))


@dataclass(frozen=True)
class RefreshedPage:
    url: str
    title: str
    body: str
    sidebar: str = ""
    banner: str = ""
    footer: str = "Copyright 2026 Acme Limited. All rights reserved in every country."
    is_semantic: bool = True

    def render_html(self):
        tags = ("nav", "main", "aside", "footer") if self.is_semantic else ("div",) * 4
        parts = (
            f'<a href="/">Home</a> &gt; <a href="/docs">Docs</a> &gt; {self.title}',
            f"<h1>{self.title}</h1>{self.body}",
            self.sidebar,
            self.footer,
        )
        blocks = (f"<{tag}>{part}</{tag}>" for tag, part in zip(tags, parts, strict=True))
        return f"<title>{self.title} | Acme</title>{self.banner}{''.join(blocks)}"

    def with_notice(self, name):
        number = random.Random(self.url).randrange(10, 60)
        return replace(self, body=NOTICES[name].format(number=number, **vars(self)))


def generate_page(url, paragraph_count=3, language="en", **fields):
    rng = random.Random(url)
    titles = [" ".join(rng.sample(WORDS, 3)).title() for _ in range(4)]
    sidebar = "".join(f'<li><a href="/{title}">{title}</a></li>' for title in titles[1:])
    body = generate_body(rng, paragraph_count, language)
    return RefreshedPage(url, titles[0], body, f"<ul>{sidebar}</ul>", **fields)


def build_outcome(url, response):
    """`response` is a RefreshedPage, HTML, a record, or an outcome of the frontier."""
    if isinstance(response, RefreshedPage):
        response = response.render_html()
    if isinstance(response, str):
        response = read_page(response.encode(), url, "text/html; charset=utf-8")
    if not isinstance(response, dict):
        return response
    record = serialize_record(response)
    return Stored(PageRow(compute_digest(record), compute_digest(record)), ContentsRow(record))


def run_crawl(db, urls, respond, **options):
    """Crawl the seeds `urls` with `respond(url)`, and return the URLs in request order."""
    frontier = Frontier(db, FrontierConfig("job", **options))
    frontier.add_seeds([(Seed(url, url), b"") for url in urls])
    frontier.end_seeding()
    requested_urls, results, feedback = [], [], HostFeedback(HostStatus.OK)
    try:
        while (
            leases := frontier.commit_and_lease(results, capacity=64)
        ) or not frontier.try_finish_run():
            requested_urls += [lease.url for lease in leases]
            outcomes = [
                build_outcome(lease.url, respond(lease.url) or NOT_FOUND) for lease in leases
            ]
            pairs = zip(leases, outcomes, strict=True)
            results = [FetchResult(*pair, PageLinks(), feedback, "") for pair in pairs]
    finally:
        frontier.leave_run()
    return requested_urls


def read_records(db):
    rows = db.query("SELECT url, record FROM urls JOIN pages USING (id) JOIN contents USING (id)")
    return {url: deserialize_json(record) for url, record in rows}


def get_held_urls(db):
    return {url for (url,) in db.query("SELECT url FROM urls WHERE reason = 'held_back'")}


def refresh_pages(db, old, new):
    """Crawl the responses `old` and then `new`, both by URL. Return the URLs held back."""
    run_crawl(db, old, old.get)
    before = read_records(db)
    run_crawl(db, old | new, (old | new).get)
    held_urls, after = get_held_urls(db), read_records(db)
    assert {url: after.get(url) for url in held_urls} == {url: before.get(url) for url in held_urls}
    return held_urls
