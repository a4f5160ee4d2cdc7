"""One browser tab, reused for many pages."""

import asyncio
import html
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Self

from playwright import async_api as playwright

from weightcrawl.parsers.page import Page
from weightcrawl.render.resources import FETCHED_RESOURCE_TYPES, ResourceFetcher, ResourceRequest
from weightcrawl.scrapy_utils.exceptions import RenderError
from weightcrawl.urls.canonical import has_hash_route
from weightcrawl.urls.policy import Provenance

_SETTLE_SCRIPT = files(__package__).joinpath("settle.js").read_text()
_MAX_REQUESTS_PER_PAGE = 300  # bounds a page's subrequests, and separately its recorded navigations
_NAVIGATION_TIMEOUT_MS = 5000  # for the previous page to unload and the next one to commit
_IDLE_WAIT_FRACTION = 0.6  # of the render timeout; after it, a busy page is serialized as is
_POLL_INTERVAL_SECONDS = 0.01  # between checks for pending subrequests


class TabError(Exception):
    """The tab failed, not necessarily because of the current page."""


@dataclass
class _PageLoad:
    """The state of the page that is being rendered."""

    page: Page
    provenance: Provenance
    is_served: bool = False
    request_count: int = 0
    pending_request_count: int = 0
    navigation_urls: list[str] = field(default_factory=list)


class BrowserTab:
    """Wraps `tab`, which has its own browser context and loads subresources via `fetcher`."""

    def __init__(self, tab: playwright.Page, fetcher: ResourceFetcher) -> None:
        self._tab = tab
        self._fetcher = fetcher
        self._load: _PageLoad | None = None
        self.page_count = 0

    @classmethod
    async def open_in(
        cls, browser: playwright.Browser, fetcher: ResourceFetcher, user_agent: str
    ) -> Self:
        """Open a tab in `browser` that sends `user_agent` and routes requests to `fetcher`."""
        context = await browser.new_context(
            user_agent=user_agent, service_workers="block", accept_downloads=False
        )
        await context.add_init_script(_SETTLE_SCRIPT)
        tab = cls(await context.new_page(), fetcher)
        await context.route("**/*", tab._handle_route)
        context.on("page", lambda popup: popup.close())
        return tab

    async def close(self) -> None:
        """Close the tab's browser context, ignoring errors from a crashed browser."""
        with suppress(playwright.Error):
            await self._tab.context.close()

    async def render_page(
        self, page: Page, provenance: Provenance, timeout: float, max_size: int
    ) -> str:
        """Return the rendered HTML of `page`, with a link appended for each attempted navigation.

        Subrequests carry `provenance`. Raise RenderError after `timeout` seconds or above
        `max_size` characters, and TabError if the tab fails.
        """
        self._load = load = _PageLoad(page, provenance)
        self.page_count += 1
        try:
            try:
                # Navigating between hash routes would keep the previous document.
                for url in ("about:blank", page.url) if has_hash_route(page.url) else (page.url,):
                    await self._tab.goto(url, wait_until="commit", timeout=_NAVIGATION_TIMEOUT_MS)
            except playwright.Error as error:
                raise TabError(_get_first_line(error)) from None
            async with asyncio.timeout(timeout):
                await self._wait_until_idle(load, timeout * _IDLE_WAIT_FRACTION)
                markup = await self._tab.evaluate(
                    "limit => weightcrawl.serializeDocument(limit)", max_size
                )
        except TimeoutError:
            raise RenderError(
                f"scripts did not finish within WEIGHTCRAWL_RENDER_TIMEOUT={timeout:g} s"
            ) from None
        except playwright.Error as error:
            raise TabError(_get_first_line(error)) from None
        finally:
            self._load = None
        if not isinstance(markup, str):
            raise RenderError(
                f"the rendered HTML exceeds {max_size:,} characters (DOWNLOAD_MAXSIZE)"
            )
        return markup + "".join(
            f'<a href="{html.escape(url)}"></a>' for url in load.navigation_urls
        )

    async def _wait_until_idle(self, load: _PageLoad, timeout: float) -> None:
        now = asyncio.get_running_loop().time
        deadline = now() + timeout
        while now() < deadline:
            await self._tab.evaluate(
                "ms => weightcrawl.waitUntilIdle(ms)", (deadline - now()) * 1000
            )
            # Pending module imports are invisible to settle.js, but are counted here.
            if not load.pending_request_count:
                return
            while load.pending_request_count and now() < deadline:
                await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def _handle_route(self, route: playwright.Route) -> None:
        with suppress(playwright.Error):  # the page may have been closed or replaced
            if self._load is None:
                await route.abort("aborted")
            elif route.request.is_navigation_request():
                await self._handle_navigation(route, self._load)
            else:
                await self._handle_subresource(route, self._load)

    async def _handle_navigation(self, route: playwright.Route, load: _PageLoad) -> None:
        """Serve the first navigation from the downloaded page; record and abort all others."""
        page = load.page
        if not load.is_served and route.request.frame is self._tab.main_frame:
            load.is_served = True
            charset = page.charset.name if page.charset else "utf-8"
            await route.fulfill(
                body=page.body, content_type=f"{page.media_type}; charset={charset}"
            )
        else:
            if len(load.navigation_urls) < _MAX_REQUESTS_PER_PAGE:
                load.navigation_urls.append(route.request.url)
            await route.abort("aborted")

    async def _handle_subresource(self, route: playwright.Route, load: _PageLoad) -> None:
        intercepted = route.request
        request = ResourceRequest(
            intercepted.resource_type,
            intercepted.url,
            intercepted.method,
            intercepted.headers,
            intercepted.post_data_buffer,
        )
        if request.resource_type in FETCHED_RESOURCE_TYPES:
            load.request_count += 1
        load.pending_request_count += 1
        try:
            if load.request_count <= _MAX_REQUESTS_PER_PAGE and (
                response := await self._fetcher.fetch_resource(
                    request, load.page.url, load.provenance
                )
            ):
                await route.fulfill(
                    status=response.status, headers=response.headers, body=response.body
                )
            elif request.resource_type == "stylesheet":  # apps wait for styles before rendering
                await route.fulfill(content_type="text/css", body="")
            else:
                await route.abort()
        finally:
            load.pending_request_count -= 1


def _get_first_line(error: playwright.Error) -> str:
    return error.message.partition("\n")[0]
