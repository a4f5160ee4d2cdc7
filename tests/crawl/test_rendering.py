"""Crawls with `-a render`, in a real Chromium."""

import psutil
import pytest

from tests.support.project import is_alive, wait_until
from tests.support.site import MockResponse, make_links, respond_in_sequence

pytestmark = pytest.mark.usefixtures("chromium")

ARTICLE = "<p>" + "An ordinary page with plenty of its own text. " * 5


def make_app_shell(script):
    return (
        f'<div id="app"></div><noscript>{ARTICLE}</noscript><script type="module">{script}</script>'
    )


def make_script_response(source, delay=0):
    return MockResponse(source, type="text/javascript", delay=delay)


def test_script_generated_content_is_extracted(site, project):
    site["/"] = make_app_shell(
        """const data = await (await fetch("/data", {method: "POST", body: "1"})).text();
        await new Promise((go) => setTimeout(go, 700));
        const { word } = await import("/late.js");
        app.innerHTML = `<h1>${data} ${word}</h1><a href="/next">on</a><img src="/i.png">
            <video src="/v.mp4"></video><style>@font-face{font-family:f;src:url(/f.woff)}
            *{font-family:f}</style>`;"""
    )
    site["/data"] = MockResponse("茶叶", type="text/plain; charset=utf-8", delay=0.3)
    site["/late.js"] = make_script_response("export const word = 'late'", delay=0.8)
    site["/next"] = make_app_shell("location.href = '/moved'")
    site["/moved"] = make_app_shell("app.attachShadow({mode: 'open'}).innerHTML = 'shaded'")
    records = project.crawl(site, render="auto")
    assert records["/"]["buckets"]["heading"] == "茶叶 late"
    assert records["/moved"]["text"] == "shaded"
    assert site.fetched_paths == ["/", "/data", "/late.js", "/next", "/moved"]


def test_rendered_page_keeps_corrected_charset(site, project):
    body = "<meta charset=gbk><body><script>document.write('旧站目录')</script>".encode("gbk")
    site["/"] = MockResponse(body, type="text/html; charset=utf-8")
    assert project.crawl(site, render="always")["/"]["text"] == "旧站目录"


def test_app_shells_are_reported_and_static_pages_start_no_browser(site, project):
    site.pages |= {
        "/": ARTICLE + "<script></script>" + make_links("app"),
        "/app": make_app_shell(""),
    }
    project.crawl(site)
    assert "1 page looks like an empty JavaScript shell. Pass -a render=auto" in project.log
    broken_browser = {"WEIGHTCRAWL_BROWSER": "false"}
    assert project.crawl(site, render="auto", deny="app", db="other.db", settings=broken_browser)
    command = project.build_command(seed=site.url, render="auto", settings=broken_browser)
    assert "Cannot start" in project.run_failing(*command, status=1)


def test_missing_browser_fails_before_first_request(site, project):
    command = project.build_command(
        seed=site.url, render="auto", settings={"WEIGHTCRAWL_BROWSER": "nil"}
    )
    assert project.run_failing(*command).count("\n") == 1
    assert site.requests == []


def test_failing_pages_do_not_affect_other_renders(site, project):
    valid_paths = [f"good{n}" for n in range(5)]
    site["/endless"] = "<script>while (true);</script>"
    site.pages |= {f"/drop{n}": MockResponse(status=0) for n in range(3)}
    site["*"] = make_app_shell("app.append('drawn'); onpagehide = () => alert(1); open('/popup')")
    project.write(
        "list.txt",
        "\n".join(site.url + p for p in ["drop0", "drop1", "drop2", "endless", *valid_paths]),
    )
    settings = {"WEIGHTCRAWL_RENDER_TABS": 2, "WEIGHTCRAWL_RENDER_TIMEOUT": 6, "RETRY_TIMES": 0}
    project.run(*project.build_command(seeds="list.txt", render="always", settings=settings))
    assert [record["text"] for record in project.read_records()] == ["drawn"] * 5
    assert sorted(project.read_reasons().values()) == ["connection_lost"] * 3 + ["render_failed"]


def test_subrequests_obey_robots_size_limit_and_ip_filter(site, new_site, project):
    private_site = new_site("127.0.0.2")
    site["/robots.txt"] = MockResponse("User-agent: *\nDisallow: /no", type="text/plain")
    site["/large"] = "x" * 20_000
    site["/"] = (
        f'<script src="{private_site.url}s.js"></script>'
        f'<link rel=prefetch href="{private_site.url}">'
        + make_app_shell(
            f"""new WebSocket("ws://127.0.0.2:{private_site.port}/");
        new Worker(URL.createObjectURL(new Blob(['fetch("{private_site.url}worker")'])));
        navigator.sendBeacon("{private_site.url}beacon");
        const urls = ["/no", "/large", "{private_site.url}"];
        const tries = await Promise.allSettled(urls.map((url) => fetch(url)));
        app.append(tries.map((outcome) => outcome.status).join());"""
        )
    )
    records = project.crawl(site, render="always", scope="any", settings={"DOWNLOAD_MAXSIZE": 9000})
    assert records["/"]["text"] == "rejected,rejected,rejected"
    assert (private_site.requests, site.fetched_paths) == ([], ["/", "/large"])


def test_crashed_browser_restarts_and_leaves_no_orphans(site, project):
    site["/"] = make_app_shell("app.append(await (await fetch('/data')).text())")
    site["/data"] = respond_in_sequence(MockResponse(delay=60), "drawn")
    process = project.start(*project.build_command(seed=site.url, render="always"))
    wait_until(lambda: "/data" in site.fetched_paths)
    (driver,) = filter(psutil.Process.children, psutil.Process(process.pid).children())
    driver.children()[0].kill()
    wait_until(lambda: site.fetched_paths.count("/data") == 2)
    started = driver.children(recursive=True)
    site.cancel_delays()
    project.finish(process)
    assert project.read_records()[0]["text"] == "drawn"
    wait_until(lambda: not any(is_alive(child) for child in [driver, *started]))


@pytest.mark.parametrize("route_prefix", ["#", "#!"])
def test_hash_routes_are_separate_pages(site, project, route_prefix):
    site["/"] = make_app_shell(
        f"""const route = location.hash.replace("{route_prefix}", "") || "/";
        const section = route + (route.includes("?") ? "&" : "?") + "id=top";
        app.innerHTML = `<h1 id=top><a href="{route_prefix}${{section}}">At ${{route}}</a></h1>
            <a href="{route_prefix}/"></a><a href="#top"></a>
            <a href="{route_prefix}/install?id=linux"></a>
            <a href="{route_prefix}/tea?n=2"></a>`;"""
    )
    project.run(*project.build_command(seed=site.url, render="auto", max_pages=9))
    texts = {
        record["url"].removeprefix(site.url): record["text"] for record in project.read_records()
    }
    assert texts == {
        "": "At /",
        f"{route_prefix}/install": "At /install",
        f"{route_prefix}/tea?n=2": "At /tea?n=2",
    }
