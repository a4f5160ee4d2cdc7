import compileall
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from tests.support.project import ROOT, Project
from tests.support.services import MariaDbServer, PostgresServer, find_program
from tests.support.site import MockSite

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Under PYTHONDONTWRITEBYTECODE, each crawl's processes would compile the package again."""
    if not hasattr(session.config, "workerinput"):  # once, and not in each xdist worker
        compileall.compile_dir(ROOT / "weightcrawl", quiet=1)


def pytest_collection_modifyitems(items):
    """Mark the tests in tests/crawl, and keep their fixtures out of the unit tier."""
    for item in items:
        if item.path.parent.name == "crawl":
            item.add_marker(pytest.mark.crawl)
        elif slow_fixtures := {"project", "postgres", "mariadb", "browser"} & {*item.fixturenames}:
            raise pytest.UsageError(f"{item.nodeid} uses {slow_fixtures}. Move it to tests/crawl.")


@pytest.fixture
def new_site():
    with ExitStack() as stack:
        yield lambda *where, **how: stack.enter_context(closing(MockSite(*where, **how)))


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as project:
        yield project


@pytest.fixture(scope="session")
def postgres():
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with closing(MariaDbServer()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database(request, tmp_path):
    """The URL of an empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/user.sqlite"
    return request.getfixturevalue(request.param).new_database()


@pytest.fixture
def chromium():
    return find_program("chromium")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        # Playwright turns off the cache that people's Back button uses.
        yield playwright.chromium.launch(
            executable_path=find_program("chromium"),
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def tab(browser):
    """A test fails if a script of the page does."""
    with browser.new_context(viewport={"width": 320, "height": 600}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []
