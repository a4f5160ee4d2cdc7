"""tests/data has dumps of crawl databases in each released format, as that release wrote them."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.support.project import ROOT, get_depths, index_by_path, parse_json_lines
from weightcrawl.store.schema import FORMAT

DATA = ROOT / "tests/data"


def restore_dump(dump, location):
    if "://" in location:
        with psycopg.connect(location) as connection:
            connection.execute(dump)
    else:
        with closing(sqlite3.connect(location)) as connection:
            connection.executescript(dump)


@pytest.mark.parametrize("format_number", range(1, FORMAT))
def test_database_of_each_released_format_keeps_all_records(site, project, format_number):
    restore_dump(
        (DATA / f"format-{format_number}.sql").read_text("utf-8"), f"{project.directory}/old.db"
    )
    expected_records = parse_json_lines((DATA / f"format-{format_number}.jsonl").read_text("utf-8"))
    project.run("export", "--db", "old.db", "-O", "pages.jsonl")
    for record, original in zip(project.read_records(), expected_records, strict=True):
        assert record == {"changed_at": original["fetched_at"]} | original
    assert project.run("search", "--db", "old.db", "龙井").startswith("西湖龙井")
    site["/"] = "page"
    assert len(project.crawl(site, db="old.db")) == 1
    project.run("export", "--db", "old.db", "-O", "pages.jsonl")
    assert len(project.read_records()) == len(expected_records) + 1


@pytest.mark.parametrize("dump", ["format-1-unfinished.sql", "format-1-unfinished.postgres.sql"])
def test_killed_format_1_crawl_resumes_and_refreshes(site, project, request, dump):
    db = f"{project.directory}/old.db"
    if "postgres" in dump:
        db = request.getfixturevalue("postgres").new_database()
    restore_dump((DATA / dump).read_text().replace("http://127.0.0.1:8000", site.origin), db)
    site.add_page_tree(10)
    resumed = project.crawl(site, db=db)
    assert "Resuming" in project.log
    assert sorted(site.fetched_paths) == ["/2", "/8", "/9"]
    assert get_depths(resumed) == get_depths(project.crawl(site, db="new.db"))

    site["/9"] = "<title>Oolong</title>"
    refreshed = project.crawl(site, db=db)
    assert "0 new, 1 changed, 9 unchanged" in project.log
    assert all(record["kind"] for record in refreshed.values())
    assert project.run("search", "--db", db, "oolong").startswith("Oolong")
    project.run("export", "--db", db, "-O", "all.jsonl")
    assert index_by_path(project.read_records("all.jsonl")) == refreshed


@pytest.mark.parametrize("dump", ["format-2-unfinished.sql", "format-2-unfinished.postgres.sql"])
@pytest.mark.parametrize("depth", ["any", 1])
def test_killed_format_2_crawl_resumes_only_with_same_arguments(
    site, project, request, dump, depth
):
    """The dumps are of `-a seeds=list.txt -a depth=any -a markdown=true`."""
    db = f"{project.directory}/old.db"
    if "postgres" in dump:
        db = request.getfixturevalue("postgres").new_database()
    restore_dump((DATA / dump).read_text().replace("http://127.0.0.1:8000", site.origin), db)
    site.add_page_tree(10)
    project.write("list.txt", site.url)
    project.run(*project.build_command(seeds="list.txt", depth=depth, db=db))
    records = index_by_path(project.read_records())
    assert all("markdown" in record for record in records.values())
    if depth == "any":
        assert ("Resuming" in project.log, len(records)) == (True, 10)
        assert site.fetched_paths == ["/2"]
    else:
        assert ("Resuming" in project.log, sorted(records)) == (False, ["/", "/1", "/2", "/3"])
