"""The search page and its report, in a browser."""

import re
import shutil
from contextlib import closing, suppress

import pytest
from playwright.sync_api import Error, expect

from tests.support.project import Project, wait_until
from tests.support.site import MockResponse, MockSite, make_links, make_redirect
from tests.support.web import start_server

XSS_PAYLOAD = "<img src=x onerror=alert(1)>"
CUP_PATHS = [f"/cup{n}" for n in range(31)]


@pytest.fixture(scope="module")
def sample_site():
    with closing(MockSite()) as site:
        site.pages |= {
            "/tea": "<title>Green tea</title><h1>Brewing</h1><p>🍵 Steep the leaves briefly."
            + "".join(f"<p>Sentence {n} says little of note." for n in range(300))
            + "<p>The last leaves.",
            "/hostile": f"<title>{XSS_PAYLOAD}</title><p>leaves {XSS_PAYLOAD.replace('<', '&lt;')}",
            "/long": f"<title>{'longwinded' * 300}</title><p>verbose 茶",
            "/anticipate": "<p>We anticipate",
            "/linker": make_links("/moved"),
            "/moved": make_redirect("/behind"),
        }
        site.pages |= {
            path: f"<title>Cup {path}</title><p>A cup, {path}. {make_links('/lost')}"
            for path in CUP_PATHS
        }
        missing = [f"/missing{n}" for n in range(258)]
        site["/"] = make_links(*(path for path in site.pages if path != "/moved"), *missing)
        yield site


@pytest.fixture(scope="module")
def server_url(sample_site, tmp_path_factory):
    with closing(Project(tmp_path_factory.mktemp("page"))) as project:
        project.crawl(sample_site)
        yield start_server(project)


def locate_titles(tab):
    return tab.locator("#results h2")


def submit_query(tab, query):
    tab.fill("input", query)
    tab.press("input", "Enter")


def test_result_details_show_score_reasons_and_full_text(server_url, tab):
    requested_urls = []
    tab.on("request", lambda request: requested_urls.append(request.url))
    tab.goto(f"{server_url}?q=brewing+leaves")
    expect(locate_titles(tab).first).to_contain_text("Green tea")
    for key in ("ArrowDown", "Tab", "Enter"):
        tab.keyboard.press(key)
    first = tab.locator("#results > li").first
    expect(first.locator(".reasons")).to_contain_text("A heading has “brewing”")
    assert len(set(first.locator("progress").evaluate_all("all => all.map(p => p.value)"))) > 2
    expect(first.locator("dd").last).to_contain_text("The last leaves.")
    expect(first.locator("dd mark")).to_have_text(["Brewing", "leaves", "leaves"])
    assert all(url.startswith(server_url) for url in requested_urls)


def test_crawled_text_is_escaped_and_fits_narrow_viewport(server_url, tab):
    tab.goto(f"{server_url}?q=onerror")
    expect(locate_titles(tab)).to_have_text([XSS_PAYLOAD])
    assert tab.locator("main img").count() == 0
    submit_query(tab, "verbose")
    expect(locate_titles(tab)).to_contain_text(["longwinded"])
    assert tab.locator("#results > li").bounding_box()["height"] < 250
    assert tab.locator("header").bounding_box()["height"] < 80
    assert tab.evaluate("() => document.documentElement.scrollWidth") == 320


def test_url_state_survives_reload_and_back(server_url, tab):
    tab.goto(server_url)
    submit_query(tab, "cup")
    tab.click("#more")
    expect(locate_titles(tab)).to_have_count(20)
    tab.reload()
    expect(locate_titles(tab)).to_have_count(20)
    submit_query(tab, "brewing")
    expect(locate_titles(tab)).to_have_count(1)
    tab.go_back()
    expect(tab.locator("input")).to_have_value("cup")
    expect(locate_titles(tab)).to_have_count(20)


def test_back_forward_cache_restores_query_and_results(server_url, sample_site, tab):
    tab.goto(f"{server_url}?q=brewing")
    tab.evaluate("() => addEventListener('pageshow', (e) => (window.wasCached = e.persisted))")
    locate_titles(tab).locator("a").click()
    tab.wait_for_url(f"{sample_site.url}tea")
    # Playwright does not track a page restored from the back/forward cache, so use CDP directly.
    session = tab.context.new_cdp_session(tab)
    tab.evaluate("() => history.back()")
    state = "[window.wasCached, query.value, results.children.length].join()"
    wait_until(lambda: evaluate_via_cdp(session, state) == "true,brewing,1", seconds=15)


def evaluate_via_cdp(session, expression):
    with suppress(Error):
        return session.send("Runtime.evaluate", {"expression": expression})["result"].get("value")
    return None


def test_enter_disables_prefix_completion(server_url, tab):
    tab.goto(server_url)
    tab.keyboard.type("ant")
    expect(tab.locator("#status")).to_have_text("1 page for anticipate")
    tab.keyboard.press("Enter")
    expect(tab.locator("#status")).to_have_text("No page matches")


def test_arrow_keys_move_from_focused_element(server_url, tab):
    tab.goto(f"{server_url}?q=cup")
    tab.locator("summary").nth(2).press("ArrowDown")
    expect(locate_titles(tab).nth(3).locator("a")).to_be_focused()
    tab.locator("#more").press("ArrowDown")
    expect(tab.locator("#more")).to_be_focused()


def test_long_chinese_query_survives_reload(server_url, tab):
    tab.goto(server_url)
    submit_query(tab, "茶" + "".join(map(chr, range(0x4E00, 0x4E00 + 999))))
    expect(locate_titles(tab)).to_contain_text(["longwinded"])
    tab.reload()
    expect(locate_titles(tab)).to_have_count(1)


def test_report_pagination_lists_every_broken_link(server_url, sample_site, tab):
    tab.goto(f"{server_url}#report")
    rows, seen = tab.locator("#failures > li"), set()
    for start in range(1, 260, 50):
        expect(tab.locator("#range")).to_have_text(f"{start} to {min(start + 49, 260)} of 260")
        seen.update(rows.locator("> a").all_inner_texts())
        if start < 250:
            tab.click("#next")
    assert len(seen) == 260
    lost = rows.filter(has_text="/lost")
    lost.get_by_text("Linked from 31 pages").click()
    expect(lost.locator("li")).to_have_count(31)
    behind = rows.filter(has_text="/behind").locator("li")
    expect(behind).to_have_text(f"{sample_site.url}linker links to {sample_site.url}moved")
    assert tab.evaluate("() => document.documentElement.scrollWidth") == 320


def test_page_updates_on_crawl_progress_replacement_and_server_exit(site, project, tab):
    site.pages |= {
        "/": "apple" + make_links("slow"),
        "/slow": MockResponse(make_links("missing"), delay=60),
    }
    crawl = project.start(*project.build_command(seed=site.url))
    wait_until(lambda: "/slow" in site.fetched_paths)
    tab.goto(f"{start_server(project)}#report")
    expect(tab.locator("#crawl")).to_contain_text("has not finished")
    site.cancel_delays()
    project.finish(crawl)
    expect(tab.locator("#failures")).to_contain_text(f"{site.url}missing")

    shutil.rmtree(project.directory / "crawls")
    expect(tab.locator("#crawl")).to_contain_text("There is no crawl")
    site["/"] = "cherry"
    project.crawl(site)
    expect(tab.locator("#crawl")).to_have_text(re.compile("^1 page in"))
    tab.click("text=Search")
    wait_until(lambda: submit_query(tab, "cherry") or locate_titles(tab).count())
    submit_query(tab, "apple")
    expect(tab.locator("#status")).to_have_text("No page matches")

    submit_query(tab, "cherry")
    expect(locate_titles(tab)).to_have_count(1)
    project.server.kill()
    submit_query(tab, "cherries")
    expect(tab.locator("#status")).to_contain_text("does not answer")
    expect(locate_titles(tab)).to_have_count(0)
