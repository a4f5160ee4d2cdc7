"""Soft 404s give no record, and duplicates are marked. Pages that resemble either are kept."""

import random

from tests.support import endless_sites as sites
from tests.support.articles import build_article_site, generate_prose
from tests.support.endless_sites import render_html
from tests.support.project import get_duplicate_marks
from tests.support.site import MockResponse, make_links, make_redirect


def build_article(key, title="Oolong", extra="", head=""):
    paragraphs = "".join(f"<p>{generate_prose(f'{key} {n}')}</p>" for n in range(6))
    return render_html(title, paragraphs + extra, head)


def test_catch_all_site_terminates(site, new_site, project):
    site["*"] = sites.build_catch_all_site("Sorry, {} was not found on this server.")
    assert set(project.crawl(site)) == {"/", "/colour/"}
    assert set(project.read_reasons().values()) == {"soft_404"}
    assert len(site.fetched_paths) < 20
    finnish = new_site()
    finnish["*"] = sites.build_catch_all_site("Sivua {} ei ole.")
    assert len(project.crawl(finnish)) < 5


def test_soft_404s_are_distinguished_from_pages_about_errors(site, project):
    real_pages = {
        "/status/404": render_html("404 Not Found", "<p>The server has nothing at that address."),
        "/help/7": render_html("File not found when saving", "<p>Check that the folder exists."),
        "/news.asp?id=1": render_html("新闻", "<p>今年的春茶已经上市。"),
        "/bolt/404": render_html("Bolt 404", "<p>Steel."),
        "/bolt/5": render_html("Bolt 5", "<p>404 in stock."),
        "/old": render_html(
            "Page not found | Tea", "<p>Try the search."
        ),  # no probe gives this page
    }
    notices = ["/news.asp?id=2", "/sorry"]
    site.pages |= real_pages | {"/": make_links(*real_pages, *notices)}
    site["/sorry"] = render_html("Tea", "<p>We could not find what you were looking for.")

    def handle_other_paths(request):
        if request.path.startswith("/news.asp"):
            return render_html("新闻", "<p>参数错误，您查看的记录不存在！")
        if request.path.startswith("/bolt/"):
            return render_html(f"Bolt {request.path[6:]}", "<p>Steel.")
        return make_redirect("/sorry", 302)

    site["*"] = handle_other_paths
    assert set(project.crawl(site)) == {"/", *real_pages}
    assert project.read_reasons() == dict.fromkeys(notices, "soft_404")


def test_one_new_soft_404_is_gone_but_a_site_wide_one_fails_the_refresh(site, project):
    notice = render_html("Page not found", "<p>Sorry.")
    site.pages |= build_article_site(20)
    project.crawl(site)
    site["/19"] = notice
    before = project.crawl(site)
    assert len(before) == 19
    assert [(row["outcome"], row["reason"]) for row in project.read_problems()] == [
        ("gone", "soft_404")
    ]
    site.pages = {"*": notice}
    project.run(*project.build_command(seed=site.url), status=1)
    assert "soft_404" in project.log
    project.run("export", "-O", "after.jsonl")
    assert len(project.read_records("after.jsonl")) == 19


def test_near_duplicates_are_marked_and_similar_pages_are_not(site, project):
    home = '<link rel=canonical href="/">'
    site.pages |= {
        "/oolong": build_article("oolong", extra="<p>Ada says: lovely, thank you.</p>"),
        "/2020/oolong": build_article("oolong", extra="<p>Bo says: too strong for me.</p>"),
        "/green": build_article("green", "Green", head=home),
        "/white": build_article("white", "White", head=home),
        "/print/white": build_article("white", "Print", head='<link rel=canonical href="/white">'),
        "/oolong-2": build_article("oolong, part two"),
        "/red-pot": build_article("pot", "Red pot"),
        "/blue-pot": build_article("pot", "Blue pot"),
    }
    site.pages |= {
        f"/bolt/{n}": build_article("bolt", "Bolt", f"<p>Part {n}</p>") for n in range(30)
    }
    visits = {
        f"/tea?s={n}a7c1": build_article("tea", "Tea", f"<p>Visitor {n}</p>") for n in range(10, 30)
    }
    site.pages |= visits
    site["/"] = make_links(*site.pages)
    first, *others = visits
    # Each of /oolong and /2020/oolong has a comment that the other lacks.
    expected = {"/print/white": "/white"} | dict.fromkeys(others, first)
    assert get_duplicate_marks(project.crawl(site)) == expected


def test_original_is_chosen_by_language_and_link_count_in_any_crawl_order(site, project):
    english = MockResponse(f"<html lang=en>{build_article('manual', 'Manual')}")
    site.pages |= dict.fromkeys(("/da/m", "/de/m", "/en/m"), english)
    site.pages |= dict.fromkeys(("/a", "/popular/a"), build_article("a", "A"))
    site["/fan"] = make_links("/popular/a", "/da/m")
    paths = list(site.pages)
    expected = {"/da/m": "/en/m", "/de/m": "/en/m", "/a": "/popular/a"}
    for seed in (1, 2):
        site["/"] = make_links(*random.Random(seed).sample(paths, len(paths)))
        assert get_duplicate_marks(project.crawl(site, db=f"{seed}.db")) == expected
    # A feed must not lose a page because the crawl's arguments exclude its original.
    assert get_duplicate_marks(project.crawl(site, db="2.db", deny="/en/|popular")) == {
        "/de/m": "/da/m"
    }
