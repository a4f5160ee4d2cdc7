"""Crawls of traps terminate with all real pages, and crawls of large finite sites are complete.

Every limit is a multiple of WEIGHTCRAWL_TRAP_PAGES, so a small value keeps these crawls short.
"""

import random
import shlex
import subprocess
from collections import defaultdict
from contextlib import suppress
from datetime import date

import psutil
import pytest

from tests.support import endless_sites as sites
from tests.support.articles import generate_prose
from tests.support.endless_sites import render_html, render_links
from tests.support.project import get_url_path, wait_until
from tests.support.site import MockResponse, make_links, make_redirect
from weightcrawl.urls.canonical import get_origin

LOW_THRESHOLD = {"WEIGHTCRAWL_TRAP_PAGES": 50}

LOOPBACK_RESOLVER = """import socket
getaddrinfo = socket.getaddrinfo
socket.getaddrinfo = lambda host, *args, **kwargs: getaddrinfo("127.0.0.1", *args, **kwargs)
"""


@pytest.fixture
def serve_handler(new_site):
    def start_site(handler):
        site = new_site()
        site["*"] = handler
        return site

    return start_site


def crawl_all(project, *mock_sites, **arguments):
    """Crawl `mock_sites` together, and return the paths of each one's records."""
    project.run(*project.build_command(seed=" ".join(site.url for site in mock_sites), **arguments))
    assert "Traceback" not in project.log, project.log
    paths = defaultdict(set)
    for record in project.read_records():
        paths[get_origin(record["url"])].add(get_url_path(record["url"]))
    return [paths[site.origin] for site in mock_sites]


def test_calendar_crawl_terminates_with_all_events(serve_handler, project):
    events = {date(2027, 1, 9), date(2026, 11, 30), date(2027, 4, 2)}
    grid, quoting = (
        serve_handler(sites.build_month_grid(events)),
        serve_handler(sites.build_calendar_with_quote()),
    )
    days, months = crawl_all(project, grid, quoting, settings=LOW_THRESHOLD)
    assert {f"/day/{day.year}/{day.month}/{day.day}" for day in events} <= days
    assert len(days) < 700
    assert 50 < len(months) < 150
    assert (
        crawl_all(project, grid, quoting, settings=LOW_THRESHOLD)[0] == days
    )  # a refresh adds no trap pages


def test_faceted_navigation_terminates_with_all_products(serve_handler, project):
    paged, unpaged = (
        serve_handler(sites.build_faceted_shop(150)),
        serve_handler(sites.build_faceted_shop(40, has_pagination=False)),
    )
    crawled = crawl_all(project, paged, unpaged, settings={"WEIGHTCRAWL_TRAP_PAGES": 200})
    assert [sum("/product/" in path for path in paths) for paths in crawled] == [150, 40]
    assert len(paged.fetched_paths) + len(unpaged.fetched_paths) < 1200


def test_parameter_order_is_normalized(serve_handler, project):
    def handle_request(request):
        if request.path == "/":
            return make_links(*(f"/?x=tea{n}" for n in range(100)))
        query = sites.parse_query(request)
        both_orders = f"/?x={query['x']}&y=up", f"/?y=up&x={query['x']}"
        links = "" if "y" in query else make_links(*both_orders)
        return render_html("Teas", f"<p>{generate_prose(str(sorted(query.items())))}</p>") + links

    site = serve_handler(handle_request)
    (paths,) = crawl_all(project, site)
    assert {f"/?x=tea{n}&y=up" for n in range(100)} <= paths
    assert sum(path.startswith("/?y") for path in paths) < 80


def test_session_tokens_and_nested_urls_terminate(serve_handler, project):
    tokens, logins = (
        serve_handler(sites.build_token_site()),
        serve_handler(sites.serve_nested_logins),
    )
    pages, forms = crawl_all(project, tokens, logins)
    assert pages == {"/", *(f"/{name}" for name in sites.FILTERS[:9])}
    assert len(tokens.fetched_paths) < 120
    assert len(forms) < 100
    tokens.requests.clear()
    assert crawl_all(project, tokens, logins)[0] == pages
    assert len(tokens.fetched_paths) < 30  # the refresh knows the parameter


def test_required_token_is_kept(serve_handler, project):
    rng = random.Random(3)

    def handle_request(request):
        path, _, query = request.path.partition("?")
        if path != "/" and not query:
            return MockResponse(status=400)
        number = int(path[1:] or 0)
        neighbors = [n for n in range(number - 3, number + 3) if 0 < n < 25]
        links = render_links((f"/{n}?s={rng.getrandbits(48):012x}", "go") for n in neighbors)
        return render_html(path, f"<p>{generate_prose(path)}</p>{links}")

    (paths,) = crawl_all(project, serve_handler(handle_request), settings=LOW_THRESHOLD)
    assert {path.partition("?")[0] for path in paths} == {"/", *(f"/{n}" for n in range(1, 25))}


def test_wildcard_subdomains_are_blocked(site, project):
    site["*"] = sites.serve_wildcard_hosts
    project.write("sitecustomize.py", LOOPBACK_RESOLVER)
    seed = f"http://www.tea.test:{site.port}/"
    settings = LOW_THRESHOLD | {"WEIGHTCRAWL_ALLOWED_NETWORKS": "127.0.0.0/8"}
    project.run(*project.build_command(seed=seed, scope="domain", settings=settings))
    assert 25 < len(project.read_records()) < 400
    assert {problem["detail"] for problem in project.read_problems()} == {"*.tea.test"}


def test_large_finite_sites_are_crawled_completely(serve_handler, project):
    finite_sites = [
        serve_handler(sites.build_catalogue(600, page_size=10)),
        serve_handler(sites.build_data_chain(100)),
        serve_handler(sites.build_data_chain(100, "/log/2020-01/{}.html")),
        serve_handler(sites.build_numbered_chain(150)),
    ]
    crawled = crawl_all(project, *finite_sites, settings={"WEIGHTCRAWL_TRAP_PAGES": 20})
    assert [len(paths - {"/list?page=0"}) for paths in crawled] == [660, 100, 100, 150]
    assert project.read_problems() == []


def test_blocked_url_pattern_reopens_on_new_content(site, project):
    forms = [f"/form?for=thing{n}" for n in range(60)]
    site["/"] = make_links(*forms)
    site["*"] = '<meta name=robots content="noindex">Please log in'
    project.crawl(site, settings=LOW_THRESHOLD)
    assert len(site.fetched_paths) < 40
    for path in forms[30:]:
        site[path] = render_html(path, generate_prose(path))
    assert set(forms[30:]) <= set(project.crawl(site, settings=LOW_THRESHOLD))


def test_report_lists_blocked_patterns_with_their_override(site, project):
    site["/"] = render_html("Home", make_links(*(f"/reply?to=post{n}" for n in range(80))))
    site["*"] = '<meta name=robots content="noindex">Reply'
    project.crawl(site, settings=LOW_THRESHOLD)
    final_log = project.log
    name = f"{site.origin}/reply?to"
    blocked = [problem for problem in project.read_problems() if problem["reason"] == "trap"]
    pattern = blocked[0]["family"]
    assert (pattern["name"], pattern["count"], pattern["example"]) == (
        name,
        len(blocked),
        blocked[0]["url"],
    )
    for output in (final_log, project.run("report")):
        assert all(
            str(pattern[part]) in output for part in ("name", "count", "example", "overrule")
        )
    site.requests.clear()
    project.run(
        *project.build_command(seed=site.url, settings=LOW_THRESHOLD),
        *shlex.split(pattern["overrule"]),
    )
    assert len(site.fetched_paths) == 81
    site.requests.clear()
    project.crawl(site, settings={"WEIGHTCRAWL_TRAP_PAGES": 0})
    assert len(site.fetched_paths) == 81


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_trap_statistics_survive_a_kill_and_are_shared_by_workers(
    serve_handler, project, request, backend
):
    db = request.getfixturevalue("postgres").new_database() if backend == "postgres" else "c.db"
    counter = serve_handler(
        lambda http_request: make_links(
            f"/count?n={int(sites.parse_query(http_request).get('n', 0)) + 1}"
        )
    )
    tokens = serve_handler(sites.build_token_site())
    tokens["/size"] = render_html(
        "/size", make_links(*(f"/{n}.zip" for n in range(9)))
    )  # a page that `s` seems to change
    arguments = {"db": db, "settings": {"WEIGHTCRAWL_TRAP_PAGES": 80}}
    crawl = project.start(*project.build_command(seed=f"{counter.url} {tokens.url}", **arguments))
    wait_until(lambda: len(counter.fetched_paths) > 50)
    crawl.kill()
    crawl.wait()
    counted, _ = crawl_all(project, counter, tokens, workers=2, **arguments)
    assert 80 < len(counted) < 200


def test_ignore_params_spares_seeds_and_redirect_targets(site, project):
    site["*"] = make_links("/a?id=1&ref=x", "/a?ref=y&id=1", "/a?id=2", "/b?ref=z&v=3", "/moved")
    site["/moved"] = make_redirect("/c?ref=kept")
    records = project.crawl(f"{site.url}?ref=seed", ignore_params="ref,v")
    assert set(records) == {"/?ref=seed", "/a?id=1", "/a?id=2", "/b", "/c?ref=kept"}


def test_parameters_that_resemble_trackers_are_kept(site, project):
    paths = [f"/shop?sid={n:024x}" for n in range(1, 40)] + ["/map?utm_zone=32", "/map?utm_zone=33"]
    site["/"] = make_links(*paths)
    site["*"] = lambda request: generate_prose(request.path)
    assert set(project.crawl(site)) == {"/", *paths}


def test_pages_with_binary_extensions_are_fetched(site, project):
    pages = [f"/wiki/File:Tea{n}.jpg" for n in range(20)] + ["/api/java.lang.Class", "/notion.so"]
    images = [f"/wiki/images/{n % 7}/{n}.jpg" for n in range(50)]
    site["/"] = make_links(*images, *pages)
    site["*"] = lambda request: generate_prose(request.path)
    site.pages |= dict.fromkeys(images, MockResponse(b"\xff\xd8\xff", type="image/jpeg"))
    assert set(project.crawl(site, mirror="copy")) == {"/", *pages}
    assert sum(path in images for path in site.fetched_paths) == 3
    assert sorted(project.read_reasons().values()) == ["binary"] * 47 + ["unused_type"] * 3
    assert not list((project.directory / "copy").rglob("images"))
    site.requests.clear()
    assert set(project.crawl(site)) == {"/", *pages}
    assert sum(path in images for path in site.fetched_paths) <= 4


def test_url_heuristics_lose_no_real_page(serve_handler, project):
    raw_files = [f"/ada/tea/raw/main/{n}.png" for n in range(9)] + [f"/m/{n}.png" for n in range(9)]
    file_pages = [f"/ada/tea/blob/main/{n}.png" for n in range(9)] + ["/m/1.png?action=info"]
    repository = serve_handler(lambda request: generate_prose(request.path))
    repository["/"] = make_links(*raw_files, *file_pages)
    repository.pages |= dict.fromkeys(raw_files, MockResponse(b"\x89PNG", type="image/png"))

    nested_path = "/" + "".join(f"node_modules/{name}/" for name in "abcdefgh")
    packages = serve_handler(
        lambda request: render_html(
            "Package", f"<p>{generate_prose(request.path)}</p>{make_links(nested_path)}"
        )
    )

    shop = serve_handler('<meta name=robots content="noindex">Sold out')
    shop["/"] = render_html("Shop", make_links(*(f"/item?id={n}" for n in range(80))))
    shop["/item?id=77"] = render_html("Teapot", generate_prose("teapot"))

    assert crawl_all(project, repository, packages, shop, settings=LOW_THRESHOLD) == [
        {"/", *file_pages},
        {"/", nested_path},
        {"/", "/item?id=77"},
    ]


def test_catalogue_behind_two_parameters_is_complete(serve_handler, project):
    skus = [f"{a}{b}-{n}" for a in "abcde" for b in "xyz" for n in range(10)]

    def handle_request(request):
        if (sku := sites.parse_query(request).get("sku")) is None:
            listed = render_links((f"/shop?cat=bolts&sku={sku}", sku) for sku in skus)
            return render_html(
                "Bolts", listed if "?" in request.path else make_links("/shop?cat=bolts")
            )
        specifications = "".join(f"<p>Dimension {n} is {n * 3} mm</p>" for n in range(8))
        return render_html("Bolt", f"{specifications}<p>Price: {1000 + skus.index(sku)} cents</p>")

    (paths,) = crawl_all(project, serve_handler(handle_request), settings=LOW_THRESHOLD)
    assert sum("sku=" in path for path in paths) == len(skus)


def test_large_pages_of_numbers_take_little_memory(serve_handler, project):
    def handle_request(request):
        number = int(request.path[1:] or 0)
        rows = (f"{number * 10**6 + n} {n * 7}" for n in range(40_000))
        return (
            MockResponse("\n".join(rows), type="text/plain")
            if number
            else make_links(*range(1, 31))
        )

    crawl = project.start(
        *project.build_command("-L", "ERROR", seed=serve_handler(handle_request).url)
    )
    process = psutil.Process(crawl.pid)
    peak_rss = 0
    while crawl.poll() is None:
        peak_rss = max(peak_rss, process.memory_info().rss)
        with suppress(subprocess.TimeoutExpired):
            crawl.wait(0.05)
    assert peak_rss < 300 << 20
