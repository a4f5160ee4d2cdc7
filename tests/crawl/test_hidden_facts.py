"""Facts that resemble counters, render times or navigation stay in search and in chunks."""

from datetime import UTC, datetime

from tests.support.project import get_url_path
from tests.support.site import make_links
from weightcrawl import Crawl

PROSE = {
    "en": "<p>Every booking is confirmed by mail, and our team answers questions within a day."
    "<p>The terms are the same in each of our branches, and they are reviewed every spring.",
    "zh": "<p>每一次预订都会通过邮件确认，我们的团队会在一天之内回答问题。"
    "<p>各个分店的条款完全相同，并且每年春天都会重新审核一次。",
}
ASIDE_TABLE = "<aside><table><tr><th>Bedrooms<td>{}<tr><th>Bathrooms<td>{}</table></aside>"
# Each section has a language, and the markup by which each of its pages differs.
SECTIONS = {
    "passes": ("en", [f"<p>The pass includes {count} visits." for count in (10, 20)]),
    "batters": ("en", [f"<ul><li>Team: Owls<li>Hits: {count}</ul>" for count in (143, 151)]),
    "libraries": ("zh", [f"<p>套餐每月可以阅读{count}本图书。" for count in (15, 30)]),
    "editions": ("en", [f"<table><tr><th>Edition<td>{v}</table>" for v in ("Web", "Print")]),
    "devices": ("zh", [f"<dl><dt>适用设备<dd>{name}</dl>" for name in ("平板", "手机")]),
    "events": ("en", [f"<aside><p>Starts 2019-03-0{day} 19:00:00</aside>" for day in (1, 2)]),
    "flats": ("en", [ASIDE_TABLE.format(*counts) for counts in ((2, 3), (3, 2), (2, 2))]),
    "trains": ("en", [f"<p>Departure: {time}" for time in ("09:15", "09:45")]),
}
# Each listing has a language, a template for its entries, and a fact for each entry.
LISTINGS = {
    "kettles": ("en", "<a href={url}>Kettles {fact}</a>", [f"${n}5" for n in range(11, 17)]),
    "minutes": ("en", "<a href={url}>{fact}</a>", [f"2019-04-1{n}" for n in range(6)]),
    "jobs": ("en", "<a href={url}>{fact}</a>", ["Oslo", "Lima", "Pune", "Cork", "Graz", "Kobe"]),
    "branches": (
        "zh",
        "<a href={url}>门店的详细介绍</a> {fact}",
        ["天门", "通条", "春分", "新会", "同安", "全店"],
    ),
}


def render_page(language, heading, content):
    return (
        f"<html lang={language}><meta charset=utf-8><title>{heading}</title>"
        "<nav><a href=/>Home</a> <a href=/>Contact</a></nav>"
        f"<main><h1>{heading}</h1>{content}</main><footer>© Example</footer>"
    )


def build_pages():
    pages = {}
    for name, (language, variants) in SECTIONS.items():
        for index, variant in enumerate(variants):
            pages[f"/{name}/{index}"] = render_page(language, name, PROSE[language] + variant)
    for name, (language, entry, facts) in LISTINGS.items():
        entries = ""
        for letter, fact in zip("abcdef", facts, strict=True):
            url = f"/{name}/{letter}"
            pages[url] = render_page(language, f"门店的详细介绍 {name} {letter}", PROSE[language])
            entries += f"<li>{entry.format(url=url, fact=fact)}"
        pages[f"/{name}/"] = render_page(language, name, f"<ul>{entries}</ul>")
    for index in range(2):
        counter = f"<p>{index + 7} views<p>Posted {index + 2} minutes ago"
        counter += f"<aside>{datetime.now(UTC):%F} 10:00:0{index}<p>Hits: {index}</aside>"
        pages[f"/copies/{index}"] = render_page("en", "copies", PROSE["en"] + counter)
    return pages | {"/": make_links(*pages)}


def test_pages_and_listings_keep_their_own_facts(site, project, postgres):
    site.pages = build_pages()
    database_url = postgres.new_database()
    records = project.crawl(site, db=database_url, markdown="true")
    with Crawl(database_url) as crawl:
        chunk_texts = dict.fromkeys(records, "")
        for chunk in crawl.chunks():
            chunk_texts[get_url_path(chunk["url"])] += chunk["markdown"].replace("\\", "")
    duplicates = [path for path, record in records.items() if record["duplicate_of"]]
    missing_facts = [
        fact
        for name, (_, _, facts) in LISTINGS.items()
        for fact in facts
        if fact not in chunk_texts[f"/{name}/"]
    ]
    assert {records[f"/{name}/"]["kind"] for name in LISTINGS} == {"listing"}
    assert (duplicates, missing_facts) == (["/copies/1"], [])
