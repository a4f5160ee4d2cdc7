"""The search box on other sites' pages, in a browser."""

import shutil
import socket
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.project import ROOT, Project, wait_until
from tests.support.services import find_free_port, find_program
from tests.support.site import MockSite, make_links
from tests.support.web import http_get, start_server

XSS_PAYLOAD = "<img src=x onerror=alert(1)>"
CONFLICTING_STYLES = (
    "<style>html { font-size: 40px } * { color: red !important; letter-spacing: 9px }</style>"
)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_nginx_example_corrects_query_and_opens_section(project, tab):
    shutil.copytree(ROOT / "examples", project.directory / "examples")
    proxy_port = find_free_port()
    server_port = find_free_port()
    config = "examples/nginx.conf"
    text = (
        project.read(config).replace(":8000", f":{proxy_port}").replace(":8080", f":{server_port}")
    )
    project.write(config, text)
    command = [find_program("nginx"), "-p", ".", "-c", config]
    with subprocess.Popen(command, cwd=project.directory, stderr=subprocess.DEVNULL) as nginx:
        try:
            wait_until(lambda: is_listening(proxy_port))
            site = f"http://127.0.0.1:{proxy_port}/"
            requested_urls = []
            project.crawl(site)
            start_server(project, "--public", "--port", server_port)
            tab.set_viewport_size({"width": 320, "height": 240})
            tab.on("request", lambda request: requested_urls.append(request.url))
            tab.goto(site)
            tab.get_by_role("combobox").press_sequentially("airtihgt canister")
            expect(tab.get_by_role("status")).to_have_text("1 page for “airtight canister”")
            tab.keyboard.press("ArrowDown")
            tab.keyboard.press("Enter")
            tab.wait_for_url(f"{site}oolong.html#storage")
            expect(tab.get_by_role("heading", name="Storage")).to_be_in_viewport()
            expect(tab.get_by_role("heading", name="Oolong")).not_to_be_in_viewport()

            tab.goto(f"{site}search?q=oolong")
            expect(tab.locator("#results h2").first).to_have_text("Oolong")
            assert all(url.startswith(site) for url in requested_urls)
            assert http_get(f"{site}search/api/report")[0] == 404
        finally:
            nginx.terminate()


@pytest.fixture(scope="module")
def sample_site(tmp_path_factory):
    """A site whose search server has another origin."""
    with (
        closing(MockSite()) as site,
        closing(Project(tmp_path_factory.mktemp("widget"))) as project,
    ):
        site.pages |= {f"/cups/{n}": f"<title>Cup {n}</title><p>A cup, no. {n}" for n in range(12)}
        site["/zh"] = "<title>龙井茶</title><p>龙井是绿茶"
        site["/hostile"] = f"<title>{XSS_PAYLOAD}</title><p>cup {XSS_PAYLOAD.replace('<', '&lt;')}"
        site["/"] = make_links(*site.pages)
        project.crawl(site)
        site.search_url = start_server(project, "--public", "--allow-origin", site.origin)
        yield site


def open_box(tab, sample_site, before="", attributes=""):
    sample_site["/box"] = (
        f"<!doctype html>{before}"
        f'<script src="{sample_site.search_url}widget.js" {attributes}></script>'
    )
    tab.goto(f"{sample_site.url}box")
    box = tab.get_by_role("combobox")
    box.click()
    return box


def test_keyboard_navigation_updates_aria_state(sample_site, tab):
    shortcut = "<script>onkeydown = () => (document.title = 'shortcut')</script><body>"
    box = open_box(tab, sample_site, shortcut, 'data-under="/cups"')
    options = tab.get_by_role("option")
    expect(box).to_have_accessible_name("Search")
    box.press_sequentially("cup")
    expect(tab.get_by_role("status")).to_have_text("12 pages")
    expect(box).to_have_attribute("aria-expanded", "true")
    for _ in range(9):
        box.press("ArrowDown")
    expect(tab.get_by_role("option", selected=True)).to_have_text("More results")
    box.press("Enter")
    expect(options).to_have_count(12)
    expect(box).to_have_attribute("aria-activedescendant", options.nth(8).get_attribute("id"))
    box.press("Escape")
    expect(box).to_have_attribute("aria-expanded", "false")
    expect(box).to_be_focused()
    assert tab.title() == ""


def test_no_request_is_sent_during_ime_composition(sample_site, tab):
    box = open_box(tab, sample_site, '<html lang="zh-CN">')
    requested_urls = []
    tab.on("request", lambda request: requested_urls.append(request.url))
    cdp_session = tab.context.new_cdp_session(tab)
    cdp_session.send(
        "Input.imeSetComposition", {"text": "long", "selectionStart": 4, "selectionEnd": 4}
    )
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.wait_for_timeout(300)
    assert requested_urls == []
    cdp_session.send("Input.insertText", {"text": "龙井"})
    expect(tab.get_by_role("status")).to_have_text("1 个页面")
    expect(tab.locator("mark")).to_have_text(["龙井"])


def test_text_is_escaped_and_styles_are_isolated(sample_site, tab):
    clipping_container = (
        f'{CONFLICTING_STYLES}<div style="overflow: hidden; height: 50px; transform: scale(1)">'
    )
    box = open_box(tab, sample_site, clipping_container)
    option = tab.get_by_role("option")
    box.fill("onerror")
    expect(option.locator("strong")).to_have_text(XSS_PAYLOAD)
    assert tab.locator("img").count() == 0
    expect(option).to_be_in_viewport(ratio=1)
    expect(box).to_have_css("font-size", "16px")
    expect(option).to_have_css("letter-spacing", "normal")
    expect(box).to_have_css("color", "rgb(28, 25, 23)")
    tab.emulate_media(color_scheme="dark")
    expect(box).to_have_css("color", "rgb(238, 236, 235)")
