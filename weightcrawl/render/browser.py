"""A bounded pool of browser tabs. Playwright is not imported until a page needs rendering."""

import asyncio
import sys
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from weightcrawl.parsers.page import Page
from weightcrawl.render.executable import find_browser
from weightcrawl.render.resources import ResourceFetcher
from weightcrawl.scrapy_utils.exceptions import RenderError, RequestPostponed
from weightcrawl.scrapy_utils.shutdown import postpone_on_user_error
from weightcrawl.urls.policy import LinkPolicy, Provenance

if TYPE_CHECKING:
    from weightcrawl.render.chromium import ChromiumProcess
    from weightcrawl.render.tab import BrowserTab

_MAX_PAGES_PER_TAB = 200  # bounds memory: Playwright retains requests until the context closes
_MAX_ATTEMPTS = 3  # per page; each retry uses a new tab
_UNLIMITED_SIZE = sys.maxsize >> 16  # characters; small enough for an exact JavaScript number


class Browser:
    """Renders pages for `crawler`. `policy` restricts the URLs that their scripts may fetch."""

    def __init__(self, crawler: Crawler, policy: LinkPolicy) -> None:
        self._crawler = crawler
        settings = crawler.settings
        self._executable = find_browser(settings["WEIGHTCRAWL_BROWSER"])
        self._timeout = settings.getfloat("WEIGHTCRAWL_RENDER_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE") or _UNLIMITED_SIZE
        self._tab_semaphore = asyncio.Semaphore(max(settings.getint("WEIGHTCRAWL_RENDER_TABS"), 1))
        self._fetcher = ResourceFetcher(crawler, policy)
        self._chromium: ChromiumProcess | None = None
        self._idle_tabs: list[BrowserTab] = []
        crawler.signals.connect(self._close_chromium, signals.spider_closed)

    async def render_page(self, page: Page, provenance: Provenance) -> str:
        """Return the HTML of `page` after its scripts have run. Subrequests carry `provenance`.

        Raise RenderError if rendering fails, and RequestPostponed if the engine is stopping.
        """
        from playwright.async_api import Error

        from weightcrawl.render.tab import TabError

        async with self._tab_semaphore:
            for attempt in range(_MAX_ATTEMPTS):
                try:
                    return await self._render_in_tab(page, provenance, reuse_tab=attempt == 0)
                except (TabError, Error) as error:
                    error_message = str(error)
        raise RenderError(error_message)

    async def _render_in_tab(self, page: Page, provenance: Provenance, *, reuse_tab: bool) -> str:
        self._check_engine_running()
        tab = self._idle_tabs.pop() if self._idle_tabs and reuse_tab else await self._open_tab()
        try:
            markup = await tab.render_page(page, provenance, self._timeout, self._max_size)
        except BaseException:
            await tab.close()
            raise
        if tab.page_count < _MAX_PAGES_PER_TAB:
            self._idle_tabs.append(tab)
        else:
            await tab.close()
        self._check_engine_running()  # a stopping engine may have dropped subrequests
        self._crawler.stats.inc_value("render/pages")
        return markup

    def _check_engine_running(self) -> None:
        if not self._crawler.engine.running:
            raise RequestPostponed(0)

    async def _open_tab(self) -> BrowserTab:
        from weightcrawl.render.chromium import ChromiumProcess
        from weightcrawl.render.tab import BrowserTab

        if self._idle_tabs:  # close an idle tab, so that the pool does not grow
            await self._idle_tabs.pop().close()
        self._chromium = self._chromium or ChromiumProcess(self._executable)
        with postpone_on_user_error(self._crawler):
            browser = await self._chromium.ensure_started()
        return await BrowserTab.open_in(
            browser, self._fetcher, self._crawler.settings["USER_AGENT"]
        )

    async def _close_chromium(self) -> None:
        if self._chromium:
            await self._chromium.close()
