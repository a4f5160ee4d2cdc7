"""After a refresh, each record's `file` has the content that the record was made from."""

from tests.support import articles
from tests.support.project import index_by_path, wait_until
from tests.support.site import MockResponse

PAGE_COUNT = 12


def read_mirror(project):
    paths = (path for path in (project.directory / "saved").rglob("*") if path.is_file())
    return {str(path.relative_to(project.directory / "saved")): path.read_text() for path in paths}


def test_held_back_pages_keep_their_files_across_a_kill_with_two_workers(site, project):
    site.pages = articles.build_article_site(PAGE_COUNT)
    command = project.build_command(
        seed=site.url, mirror="saved", workers=2, settings={"CONCURRENT_REQUESTS": 2}
    )
    project.run(*command)
    records = index_by_path(project.read_records())
    expected = read_mirror(project)
    notice = MockResponse("Down for maintenance", delay=0.2)
    edited = articles.build_article_response(1, PAGE_COUNT, revision=1)
    site.pages |= {
        "/1": edited,
        "/2": notice,
        "/7": notice,
        "/11": MockResponse("Back soon", delay=60),
    }
    site.requests.clear()
    process = project.start(*command)
    wait_until(lambda: {"/1", "/2", "/7", "/11"} <= set(site.fetched_paths))
    process.kill()
    process.communicate()
    assert read_mirror(project).items() >= expected.items()

    site["/11"] = notice
    project.run(*command, status=1)
    assert read_mirror(project) == expected | {records["/1"]["file"]: edited.body}


def test_control_request_is_not_mirrored(site, project):
    site.pages = articles.build_article_site(1)
    command = project.build_command(seed=site.url, mirror="saved")
    project.run(*command)
    expected = read_mirror(project)
    site.pages = {"*": "<p>Palvelussa on katko, palaamme pian."}
    project.run(*command, status=1)
    assert any("control" in path for path in site.fetched_paths)
    assert read_mirror(project) == expected

    [record] = project.crawl(site, mirror="saved", force="true").values()
    assert read_mirror(project) == {record["file"]: site.pages["*"]}
