"""Crawls of seed lists from files and databases."""

import json
from pathlib import Path

from tests.support.project import get_url_path, wait_until
from tests.support.services import PASSWORD, find_free_port, run_sql
from tests.support.site import MockResponse, make_redirect


def test_query_seeds_fill_user_table_and_failures_table(site, project, database):
    site["/tea"] = (
        "<title>茶</title><meta name=keywords content=k><meta name=description content=d>"
    )
    site["/old"] = make_redirect("/tea")
    site["/a.zip"] = MockResponse(b"PK\3\4", type="application/zip")
    schemeless_url, unreachable_url = (
        f"127.0.0.1:{site.port}/tea",
        f"http://127.0.0.2:{find_free_port()}/",
    )
    visits = [
        schemeless_url,
        f"{site.url}tea",
        f"{site.url}old",
        unreachable_url,
        unreachable_url,
        "",
        "http://[",
        f"{site.url}a.zip",
    ]
    run_sql(
        database,
        "CREATE TABLE behavior (userid INTEGER, U TEXT)",
        f"INSERT INTO behavior VALUES {', '.join(map(repr, enumerate(visits)))}",
        "CREATE TABLE content (userid INTEGER, webaddress VARCHAR(200), title TEXT, keywords TEXT,"
        " description TEXT)",
    )
    columns = "userid,webaddress:seed,title,keywords,description"
    command = project.build_command(
        *("-o", f"{database}?table=content&columns={columns}&failures=failures"),
        seeds=database,
        query="SELECT userid, U FROM behavior WHERE U NOT LIKE '%:none%'",
        settings={"RETRY_TIMES": 0},
    )
    project.run(*command)
    assert sorted(site.fetched_paths) == ["/a.zip", "/old", "/tea"]
    assert run_sql(database, "SELECT * FROM content ORDER BY userid") == [
        (user, visits[user], "茶", "k", "d") for user in range(3)
    ]
    failures = run_sql(database, "SELECT userid, reason FROM failures")
    assert {int(user): reason for user, reason in failures} == {
        3: "cannot_connect",
        4: "cannot_connect",
        5: "empty",
        6: "malformed",
        7: "unused_type",
    }
    assert PASSWORD not in project.log + json.dumps(project.read_problems())


def test_feeds_hold_current_seed_rows_with_their_label_types(site, project, database):
    site["*"] = lambda request: (
        MockResponse(status=404) if request.path == "/lost" else request.path
    )
    padded_url = f" {site.url}a?utm_source=x "
    visits = [(1, padded_url), (2, f"{site.url}a"), (77, f"{site.url}a"), (77, f"{site.url}b")]
    visits += [(user, f"{site.url}lost") for user in (1, 2)]
    run_sql(
        database,
        "CREATE TABLE visits (userid INTEGER, url TEXT)",
        f"INSERT INTO visits VALUES {', '.join(map(repr, visits))}",
    )

    def crawl_query(query, table):
        feed = f"{database}?table={table}&failures=failures"
        feeds = ("-o", feed, "-o", f"{table}.jsonl", "-o", "all.csv")
        project.run(*project.build_command(*feeds, seeds=database, query=query, db="crawl.db"))
        rows = sorted(run_sql(database, f"SELECT userid, seed FROM {table}"))
        records = project.read_records(f"{table}.jsonl")
        assert sorted((row["labels"]["userid"], row["seed"]) for row in records) == rows
        return rows

    select_all = "SELECT * FROM visits"
    assert crawl_query(select_all, "everyone") == visits[:4]
    assert len(run_sql(database, "SELECT 1 FROM everyone JOIN visits USING (userid)")) == 8
    assert crawl_query(f"{select_all} WHERE userid = 2", "one") == [visits[1]]
    assert run_sql(database, "SELECT userid, reason FROM failures") == [(2, "http_404")]
    assert project.read("all.csv").count('""userid""') == 4
    run_sql(database, "DELETE FROM visits WHERE userid = 77")
    assert crawl_query(select_all, "everyone") == visits[:2]
    assert project.read("all.csv").count('""userid""') == 2
    assert b'"userid":77' not in b"".join(map(Path.read_bytes, project.directory.glob("crawl.db*")))


def test_unresponsive_host_blocks_no_other_host_and_resume_loses_no_seed(site, new_site, project):
    unresponsive_site = new_site("127.0.0.2")
    unresponsive_site.pages |= dict.fromkeys(("/robots.txt", "*"), MockResponse(delay=600))
    site["*"] = MockResponse("page", delay=0.02)
    rows = (f"{server.url}{n},{n}" for server in (unresponsive_site, site) for n in range(300))
    project.write("list.csv", "\n".join(["url,n", *rows]))
    command = project.build_command(seeds="list.csv", settings={"WEIGHTCRAWL_STALL_TIMEOUT": 2})
    process = project.start(*command)
    wait_until(lambda: len(site.fetched_paths) > 100)
    process.kill()
    process.wait()
    project.run(*command)
    actual = [(get_url_path(record["url"]), record["labels"]) for record in project.read_records()]
    assert actual == [(f"/{n}", {"n": str(n)}) for n in range(300)]
    assert [problem["reason"] for problem in project.read_problems()] == ["timeout"] * 300
