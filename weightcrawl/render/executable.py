"""Locate the browser executable, before the crawl starts."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from weightcrawl.exceptions import UserError

_EXECUTABLE_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
)


def find_browser(configured_path: str | None) -> str:
    """Return the executable at `configured_path`, else one on PATH, else Playwright's own.

    Raise UserError if Playwright or the browser is missing.
    """
    if find_spec("playwright") is None:
        raise UserError("-a render needs Playwright. Install weightcrawl's `render` extra.")
    if configured_path:
        if path := shutil.which(Path(configured_path).expanduser()):
            return str(path)
        raise UserError(
            f"WEIGHTCRAWL_BROWSER={configured_path} is not executable. Set it to Chromium's path."
        )
    if path := next(filter(None, map(shutil.which, _EXECUTABLE_NAMES)), None):
        return path
    with ThreadPoolExecutor(1) as executor:  # the sync API rejects a running event loop
        bundled_path = executor.submit(_get_bundled_browser_path).result()
    if not Path(bundled_path).exists():
        raise UserError(
            "-a render needs a browser. Install Chromium, run `playwright install chromium`, "
            "or pass -s WEIGHTCRAWL_BROWSER=PATH."
        )
    return bundled_path


def _get_bundled_browser_path() -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return playwright.chromium.executable_path
