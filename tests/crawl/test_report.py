"""`report`: every URL that has no record, or failed this time, with the pages that link to it."""

import pytest

from tests.support.project import get_url_path, index_by_path
from tests.support.site import MockResponse, make_links, make_redirect


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_report_lists_referrers_and_kept_pages(site, project, kind, request):
    db = "site.db" if kind == "sqlite" else request.getfixturevalue(kind).new_database()
    others = [f"/{n}" for n in range(12)]
    site.pages |= {path: f"Page {path}" + make_links("/lost") for path in others}
    site.pages |= {
        "/": make_links(*others, "/failing", "/linker"),
        "/failing": "It works today" + make_links("/lost"),
        "/linker": make_links("/moved", "http://127.0.0.2:9/"),
        "/moved": make_redirect("/behind"),
    }
    project.crawl(site, db=db)
    site.pages |= {"/failing": MockResponse(status=403), "/0": "The link is fixed"}
    assert "/failing" in project.crawl(site, db=db)

    rows = index_by_path(project.read_problems("--db", db))
    assert {path: (row["reason"], row["is_kept"]) for path, row in rows.items()} == {
        "/failing": ("http_403", True),
        "/lost": ("http_404", False),
        "/behind": ("http_404", False),
        "/": ("offsite", False),
    }
    assert set(map(get_url_path, rows["/lost"]["referrers"])) == {*others[1:], "/failing"}
    linker = f"{site.url}linker"
    assert rows["/"]["referrers"] == rows["/behind"]["referrers"] == [linker]
    assert rows["/behind"]["linked_as"] == {linker: [f"{site.url}moved"]}

    printed = project.run("report", "--db", db)
    assert f"http_403  {site.url}failing  (its record is kept)" in printed
    assert f"from {linker}, as {site.url}moved" in printed
    assert "and from 9 more" in printed
