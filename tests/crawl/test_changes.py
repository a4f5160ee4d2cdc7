"""What a crawl's feeds select, and what has changed since a time."""

import time
from datetime import UTC, datetime

import pytest

from tests.support.articles import generate_prose
from tests.support.project import get_url_path, index_by_path
from tests.support.services import run_sql
from tests.support.site import MockResponse, make_links
from weightcrawl import Crawl, UserError

NAMES = "edited deleted copied pruned calm revived emptied quiet still".split()


def build_page(name, revision="", sidebar="Monday"):
    menu = make_links(*(f"/{name}" for name in NAMES))
    return f"""<title>{name}</title><nav>{menu}</nav><main><h1>{name}</h1><p>{generate_prose(name)}
        <h2 id="more">More</h2><p>{generate_prose(f"more {name}{revision}")}</main>
        <aside>Today is {sidebar}.</aside><footer>Made on {sidebar}</footer>"""


@pytest.fixture(autouse=True)
def populate_site(site):
    site.pages |= {f"/{name}": build_page(name) for name in ("", *NAMES)}


def wait_for_next_second():
    """Return the time at the start of the next second, which is the stored resolution."""
    time.sleep(1.01 - time.time() % 1)
    return datetime.now(UTC)


def get_changes(rows):
    return {get_url_path(row["url"]): "gone" if row.get("gone") else "changed" for row in rows}


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_since_returns_changes_and_removals_across_runs(site, project, backend, request):
    db = request.getfixturevalue(backend).new_database() if backend == "postgres" else "crawl.db"
    first = project.crawl(site, db=db, markdown=True)
    stored = Crawl(db if backend == "postgres" else project.directory / db)
    old_chunks = list(stored.chunks())
    start = wait_for_next_second()

    site.pages |= {f"/{name}": build_page(name, sidebar="Tuesday") for name in ("", *NAMES)}
    site["/edited"] = build_page("edited", revision="2")
    site["/deleted"] = site["/revived"] = MockResponse(status=404)
    second = project.crawl(site, db=db, markdown=True)
    assert "1 changed, 7 unchanged, 2 gone" in project.log
    assert "Tuesday" in second["/calm"]["text"]
    assert second["/calm"]["changed_at"] == first["/calm"]["changed_at"]
    middle = wait_for_next_second()

    site["/copied"] = site.pages["/calm"]
    site.pages |= {"/revived": build_page("revived"), "/emptied": "<title>emptied</title>"}
    project.crawl(site, db=db, markdown=True, deny="pruned", prune=True, force=True)
    recent_changes = {
        "/copied": "gone",
        "/pruned": "gone",
        "/revived": "changed",
        "/emptied": "changed",
    }
    assert get_changes(stored.pages(since=middle)) == recent_changes
    assert get_changes(stored.pages(since=start)) == recent_changes | {
        "/edited": "changed",
        "/deleted": "gone",
    }
    assert list(stored.pages(since=wait_for_next_second())) == []

    project.run("export", "--db", db, "--rows", "chunks", "--since", start, "-O", "news.jsonl")
    changes = project.read_records("news.jsonl")
    assert {"url": f"{site.url}emptied", "gone": True} in changes
    kept = [chunk for chunk in old_chunks if get_url_path(chunk["url"]) not in get_changes(changes)]
    applied = {chunk["id"] for chunk in kept + changes if "gone" not in chunk}
    assert applied == {chunk["id"] for chunk in stored.chunks()}
    [new] = (c for c in stored.chunks() if c["id"] not in {old["id"] for old in old_chunks})
    assert (new["link"], new["headings"]) == (f"{site.url}edited#more", ["edited", "More"])


def test_export_since_updates_a_file_and_a_table(site, project):
    def read_rows(feed):
        return sorted(
            run_sql(f"sqlite:///{project.directory}/{feed}", "SELECT url, text FROM pages")
        )

    project.run(*project.build_command("-O", "all.jsonl", "-O", "all.sqlite", seed=site.url))
    start = wait_for_next_second()
    site.pages |= {
        "/edited": build_page("edited", revision="2"),
        "/deleted": MockResponse(status=410),
    }
    now = project.crawl(site)
    project.run("export", "--since", start, "-o", "all.jsonl", "-o", "all.sqlite")
    assert read_rows("all.sqlite") == sorted((row["url"], row["text"]) for row in now.values())
    rows = index_by_path(project.read_records("all.jsonl"))
    assert rows.pop("/deleted") == {"url": f"{site.url}deleted", "gone": True}
    assert (rows.keys(), rows["/edited"]) == (now.keys(), now["/edited"])
    project.run("export", "--since", start, "-O", "news.sqlite")
    rows = run_sql(
        f"sqlite:///{project.directory}/news.sqlite", "SELECT url, gone FROM pages ORDER BY 1"
    )
    assert rows == [(f"{site.url}deleted", 1), (f"{site.url}edited", None)]


def test_narrower_crawl_filters_feeds_and_deletes_only_with_prune(site, project):
    def get_stored_paths():
        return set(index_by_path(list(Crawl(project.directory / "crawl.db").pages())))

    all_paths = set(project.crawl(site, db="crawl.db"))
    assert set(project.crawl(site, db="crawl.db", deny="calm")) == all_paths - {"/calm"}
    assert set(project.crawl(site, db="crawl.db", keep="calm")) == {"/calm"}
    assert len(project.crawl(site, db="crawl.db", max_pages=3)) == 3
    assert set(project.crawl(site, db="crawl.db", depth=0)) == {"/"}
    assert get_stored_paths() == all_paths
    assert project.crawl(site, db="crawl.db", depth=0, prune=True, rows="items") == {}
    assert "No page has items" in project.log
    assert get_stored_paths() == {"/"}
    with pytest.raises(UserError, match="markdown=true"):
        list(Crawl(project.directory / "crawl.db").chunks())
    with pytest.raises(UserError, match="is not a time"):
        list(Crawl(project.directory / "crawl.db").pages(since="yesterday"))


def test_since_follows_metadata_links_and_side_facts(site, project):
    def make_product(name, description="Tea", target="/", price=10, cart_total=0):
        return f"""<title>{name}</title><meta name="description" content="{description}">
            <main><h1>{name}</h1><p>{generate_prose(name)} See <a href="{target}">this</a>.</main>
            <aside><p>Price: ${price}</aside><aside>Cart total: ${cart_total}</aside>"""

    site.pages |= {f"/{name}": make_product(name) for name in NAMES}
    project.crawl(site, db="crawl.db")
    start = wait_for_next_second()
    edits = {"edited": {"description": "Rare"}, "calm": {"target": "/still"}, "quiet": {"price": 9}}
    for name in NAMES:
        site[f"/{name}"] = make_product(name, cart_total=25, **edits.get(name, {}))
    project.crawl(site, db="crawl.db")
    changes = get_changes(Crawl(project.directory / "crawl.db").pages(since=start))
    assert changes == {f"/{name}": "changed" for name in edits}
