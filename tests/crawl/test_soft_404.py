"""A page is a soft 404 only if a probe gives the same page and a control does not."""

import random
import re
from collections import defaultdict
from urllib.parse import urlsplit

import pytest

from tests.support.articles import generate_prose
from tests.support.endless_sites import parse_query, render_html, render_links
from tests.support.project import get_url_path
from tests.support.site import MockResponse, make_links, make_redirect
from weightcrawl.urls.canonical import get_origin

NOT_FOUND = MockResponse(
    render_html("Not Found", "<p>The requested URL was not found."), status=404
)
API_PAGE = render_html("remove", "<p>Returns false if the key does not exist.")
# A real page whose wording alone cannot be told from a notice.
ERROR_CODE_PAGE = render_html("E17", "<p>The key does not exist.")
TITLED_PAGE = render_html("Page Not Found", "<p>A novel by Ada Lovelace.")
NOTICE = render_html("Tea shop", "<p>Sorry, this product is no longer available.")
CHINESE_NOTICE = render_html("提示信息", "<p>对不起，您访问的文章不存在或已被删除！")


def build_router(*routes, default=NOT_FOUND):
    """Return a handler for (path regex, response) pairs. The first full match wins."""

    def handle_request(hit):
        response = next((r for regex, r in routes if re.fullmatch(regex, hit.path)), default)
        return response(hit) if callable(response) else response

    return handle_request


def render_article(hit):
    return render_html("Article", f"<p>{generate_prose(hit.path)}")


def render_translation(hit):
    is_german = parse_query(hit).get("lang") == "de"
    return render_html("E17", "<p>Unbekannter Schlüssel.") if is_german else ERROR_CODE_PAGE


def render_volatile_notice(hit):
    rng = random.Random(hit.at)
    suggestions = render_links((f"/#{n}", generate_prose(n)[:30]) for n in rng.sample(range(99), 2))
    quote = generate_prose(rng.random())
    return render_html(
        "Page not found", f"<p>{quote}<p>Request {rng.getrandbits(64):x}{suggestions}"
    )


def render_own_fact(hit):
    fact = "<p>It was replaced by model 7." if hit.path == "/shop/old" else ""
    return render_html("No longer available", f"<p>This product is no longer available.{fact}")


# name: (handler, paths of real pages, paths of soft 404s)
CASES = {
    "ignored query": (
        build_router((r"/api/remove\b.*", API_PAGE), (r"/e17\b.*", ERROR_CODE_PAGE)),
        ["/api/remove?lang=en", "/e17?DbPAR=WRITER", "/e17?DbPAR=CALC", "/e17?id=5&lang=en"],
        [],
    ),
    "title on a site with proper 404s": (
        build_router(
            (r"/novel\b.*", TITLED_PAGE), ("/album", render_html("404", "<p>Our second album."))
        ),
        ["/novel", "/novel?ref=5", "/album"],
        [],
    ),
    "default language": (
        build_router((r"/e17.*", render_translation)),
        ["/e17?lang=en", "/e17?lang=de"],
        [],
    ),
    "page number clamped to the last page": (
        build_router(
            (r"/thread\?page=1", render_article),
            (
                r"/thread\?.*",
                render_html("Thread", f"<p>This post has been deleted.<p>{generate_prose(1) * 3}"),
            ),
        ),
        ["/thread?page=1", "/thread?page=2"],
        [],
    ),
    "ignored slug": (
        build_router(
            (r"/item/\w+/reviews", render_article),
            (r"/item/5/.*", TITLED_PAGE),
            (r"/item/abc/.*", ERROR_CODE_PAGE),
        ),
        ["/item/5/page-not-found", "/item/5/reviews", "/item/abc/e17", "/item/abc/reviews"],
        [],
    ),
    "required but ignored slug": (
        build_router((r"/item/5/.+", TITLED_PAGE), (r"/item/6/.+", render_article)),
        ["/item/5/novel", "/item/6/poems"],
        [],
    ),
    "redirect to the canonical slug": (
        build_router(("/t/abc/novel", TITLED_PAGE), ("/t/abc/.*", make_redirect("/t/abc/novel"))),
        ["/t/abc/novel"],
        [],
    ),
    "redirect to a real page": (
        build_router(("/e17", ERROR_CODE_PAGE), default=make_redirect("/e17")),
        ["/e17"],
        [],
    ),
    "fallback to an index": (
        build_router(("/app/about", render_article), ("/app/.*", ERROR_CODE_PAGE)),
        ["/app/", "/app/index.html", "/app/about"],
        [],
    ),
    "rate-limited probe": (
        build_router(("/novel", TITLED_PAGE), default=MockResponse(TITLED_PAGE, 429)),
        ["/novel"],
        [],
    ),
    "failed probe": (
        build_router(("/novel", TITLED_PAGE), default=MockResponse(status=0)),
        ["/novel"],
        [],
    ),
    "notice with a fact": (
        build_router(("/shop/", render_article), default=render_own_fact),
        ["/shop/old"],
        ["/shop/older"],
    ),
    "script": (
        build_router(
            (r"/show\.php\?id=[12](&lang=en)?", render_article), (r"/show\.php.*", NOTICE)
        ),
        ["/show.php?id=1", "/show.php?id=2&lang=en"],
        ["/show.php?id=8", "/show.php?id=9&lang=en"],
    ),
    "Chinese script": (
        build_router(
            (r"/i\.php\?m=news&id=1", render_article), (r"/i\.php\?m=news.*", CHINESE_NOTICE)
        ),
        ["/i.php?m=news&id=1"],
        [f"/i.php?m=news&id={n}" for n in range(2, 12)],
    ),
    "directory": (
        build_router((r"/news/(1\.html|tea)", render_article), ("/news/.*", CHINESE_NOTICE)),
        ["/news/1.html", "/news/tea"],
        ["/news/2.html", "/news/coffee"],
    ),
    "id before a slug": (
        build_router(("/item/1/.*", render_article), (r"/item/\d+/.*", NOTICE)),
        ["/item/1/tea"],
        ["/item/2/coffee"],
    ),
    "redirect to a notice": (
        build_router(("/404", NOTICE), default=make_redirect("/404", 302)),
        [],
        ["/404"],
    ),
    "error page with status 200": (build_router(("/old", NOT_FOUND.body)), [], ["/old"]),
    "volatile notice": (render_volatile_notice, [], ["/old", "/older"]),
}


def test_soft_404s_are_removed_and_real_pages_are_kept(new_site, project):
    sites = {name: new_site() for name in CASES}
    for name, (handler, real_paths, missing_paths) in CASES.items():
        sites[name].pages |= {
            "/": render_html("Home", make_links(*missing_paths, *real_paths)),
            "*": handler,
        }
    single_page = new_site()
    single_page["*"] = render_html("Ada", "<p>My old page no longer exists. Write to me instead.")
    seeds = [site.url for site in sites.values()] + [f"{single_page.url}index.html"]
    project.run(*project.build_command(seed=" ".join(seeds)))
    assert "Traceback" not in project.log, project.log

    stored, removed = defaultdict(set), defaultdict(set)
    for record in project.read_records():
        stored[get_origin(record["url"])].add(get_url_path(record["url"]))
    for problem in project.read_problems():
        if problem["reason"] == "soft_404":
            removed[get_origin(problem["url"])].add(get_url_path(problem["url"]))
    actual = {name: (stored[s.origin] - {"/"}, removed[s.origin]) for name, s in sites.items()}
    assert actual == {name: (set(real), set(missing)) for name, (_, real, missing) in CASES.items()}
    assert stored[single_page.origin] == {"/index.html"}


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_stored_page_that_becomes_a_soft_404_stays_gone(site, project, request, backend):
    db = request.getfixturevalue("postgres").new_database() if backend == "postgres" else "c.db"
    paths = [f"/show?id={n}" for n in range(12)] + ["/tea"]
    site.pages |= {path: render_html(f"Tea {path}", f"<p>{generate_prose(path)}") for path in paths}
    site.pages |= {"/": make_links(*paths, "/novel"), "/novel": TITLED_PAGE}
    site["*"] = lambda hit: NOTICE if urlsplit(hit.path).path == "/show" else NOT_FOUND
    expected = set(project.crawl(site, db=db)) - {"/tea", "/show?id=3"}
    assert "/novel" in expected

    site["/show?id=3"], site["/tea"] = NOTICE, render_html("Page not found", "<p>Sorry.")
    site["/novel"] = TITLED_PAGE.replace("A novel", "A short novel")
    for _ in range(2):
        assert set(project.crawl(site, db=db)) == expected
        problems = project.read_problems("--db", db)
        assert [(row["outcome"], row["reason"]) for row in problems] == [("gone", "soft_404")] * 2


def test_rate_limited_probe_is_repeated_for_the_next_page(site, project):
    site["/"] = render_html("Home", make_links("/first", "/next"))
    site["/next"] = MockResponse(render_html("Next", make_links("/second")), delay=1)
    responses = [MockResponse(status=429)]
    site["/no-such-page-weightcrawl"] = lambda hit: responses.pop() if responses else NOTICE
    site["*"] = NOTICE
    project.crawl(site)
    assert project.read_reasons()["/second"] == "soft_404"


def test_replay_without_archived_probes_keeps_the_page(site, project):
    site["/"], site["/novel"] = make_links("/novel"), TITLED_PAGE
    project.crawl(site, warc="site.warc.gz", deny="no-such-page")
    site.requests.clear()
    assert set(project.crawl(site, replay="site.warc.gz", db="replay.db")) == {"/", "/novel"}
    assert site.requests == []
