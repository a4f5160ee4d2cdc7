"""The project as it is shipped: as an egg on scrapyd, as a wheel, and from Git."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.support.project import ROOT, get_depths, index_by_path, parse_json_lines, wait_until
from tests.support.services import find_free_port
from tests.support.site import MockResponse

CLEAN_ENVIRONMENT = {
    k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "SCRAPY"))
}


def run_command(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN_ENVIRONMENT, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    directory = tmp_path / "clone"
    shutil.copytree(ROOT / "weightcrawl", directory / "weightcrawl")
    for name in ("pyproject.toml", "scrapy.cfg", "README.md"):
        shutil.copy(ROOT / name, directory)
    return directory


@pytest.fixture
def python(tmp_path):
    """An environment with this one's libraries, but without its link to the checkout."""
    directory = tmp_path / "environment"
    venv.create(directory)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": directory}))
    libraries.joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return directory / "bin/python"


class Scrapyd:
    def __init__(self, python, directory, stack):
        directory.mkdir()
        self.directory, port = directory, find_free_port()
        self.url = f"http://127.0.0.1:{port}/"
        options = f"bind_address=127.0.0.1\nhttp_port={port}\npoll_interval=0.2\nitems_dir=items"
        (directory / "scrapyd.conf").write_text(f"[scrapyd]\n{options}\n")
        process = subprocess.Popen(
            [python, "-m", "scrapyd"],
            cwd=directory,
            env=CLEAN_ENVIRONMENT,
            stdout=subprocess.DEVNULL,
        )
        stack.callback(process.wait)
        stack.callback(process.terminate)
        wait_until(self._is_up)

    def _is_up(self):
        try:
            return self.fetch_text("daemonstatus.json")
        except OSError:
            return False

    def fetch_text(self, path):
        with urlopen(self.url + path.lstrip("/")) as response:
            return response.read().decode()

    def post_form(self, path, **fields):
        with urlopen(self.url + path, urlencode({"project": "weightcrawl"} | fields).encode()) as r:
            result = json.load(r)
        assert result["status"] == "ok", result
        return result

    def schedule_job(self, **arguments):
        return self.post_form("schedule.json", spider="weighted", **arguments)["jobid"]

    def wait_for_job(self, job):
        def find_job():
            jobs = json.loads(self.fetch_text("listjobs.json"))["finished"]
            return next((entry for entry in jobs if entry["id"] == job), None)

        return wait_until(find_job, 120)

    def read_items(self, job):
        return index_by_path(parse_json_lines(self.fetch_text(self.wait_for_job(job)["items_url"])))


@pytest.fixture
def new_scrapyd(python, clone, tmp_path):
    def start_server(name):
        server = Scrapyd(python, tmp_path / name, stack)
        config = clone / "scrapy.cfg"
        config.write_text(f"{config.read_text()}\n[deploy:{name}]\nurl={server.url}\n")
        run_command(python, "-m", "scrapyd_client.deploy", name, cwd=clone)
        return server

    with ExitStack() as stack:
        yield start_server


def test_cancelled_job_resumes_and_other_job_gets_own_database(site, new_scrapyd):
    site.add_page_tree(300, delay=0.1)
    server = new_scrapyd("only")
    cancelled = server.schedule_job(seed=site.url)
    wait_until(lambda: len(site.fetched_paths) > 50)
    server.post_form("cancel.json", job=cancelled)
    server.wait_for_job(cancelled)
    full_job, shallow = (
        server.schedule_job(seed=site.url, workers=2),
        server.schedule_job(seed=site.url, depth=1),
    )
    assert (len(server.read_items(full_job)), len(server.read_items(shallow))) == (300, 4)
    assert "Resuming" in server.fetch_text(server.wait_for_job(full_job)["log_url"])
    assert len(list(server.directory.glob("crawls/*.db"))) == 2


def test_site_parser_runs_from_deployed_egg(site, clone, new_scrapyd):
    shutil.copy(ROOT / "examples/reviews.py", clone / "weightcrawl/my_parsers.py")
    for page in ROOT.glob("examples/site/reviews/*"):
        site[f"/reviews/{page.name}"] = MockResponse(page.read_bytes())
    server = new_scrapyd("only")
    arguments = {"parsers": "weightcrawl.my_parsers", "rows": "items"}
    job = server.schedule_job(seed=f"{site.url}reviews/1.html", **arguments)
    items = parse_json_lines(server.fetch_text(server.wait_for_job(job)["items_url"]))
    assert len(items) > len({item["url"] for item in items}) == 2


def test_shared_crawl_completes_after_one_server_is_killed(site, project, new_scrapyd, postgres):
    site.add_page_tree(500, delay=0.02)
    expected = project.crawl(site)
    site.add_page_tree(500, delay=0.5)
    site.requests.clear()
    servers, db = [new_scrapyd("one"), new_scrapyd("two")], postgres.new_database()
    jobs = [server.schedule_job(seed=site.url, db=db) for server in servers]
    wait_until(lambda: [hit.path for hit in site.requests].count("/robots.txt") == 2)
    servers[0].post_form("cancel.json", job=jobs[0], signal="KILL")
    assert len(site.fetched_paths) < 500
    site.cancel_delays()
    records = servers[1].read_items(jobs[1])
    assert get_depths(records) == get_depths(expected)
    assert all(records[path]["buckets"] == expected[path]["buckets"] for path in records)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_works_outside_the_clone(site, clone, python, tmp_path, source):
    if source == "wheel":
        run_command(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=clone)
        (package,) = clone.glob("dist/*.whl")
    else:
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@site.test")
        for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run_command(*git, *words, cwd=clone)
        package = f"git+{clone.as_uri()}"
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run_command(python, "-m", "pip", "install", *offline, package, cwd=tmp_path)
    shutil.rmtree(clone)
    site["/"], command = "<title>Tea</title>", python.with_name("weightcrawl")
    clone.mkdir()
    run_command(command, "crawl", "weighted", "-a", f"seed={site.url}", cwd=clone)
    assert run_command(command, "search", "tea", cwd=clone).startswith("Tea")
    files = run_command(python, "-m", "pip", "show", "--files", "weightcrawl", cwd=clone)
    data = [path for path in ROOT.glob("weightcrawl/**/*.*") if path.suffix not in (".py", ".pyc")]
    assert {str(path.relative_to(ROOT)) for path in data} <= set(files.split())
