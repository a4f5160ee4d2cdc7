"""The Chromium process, which is started on first use and restarted after a crash."""

import asyncio
import logging
import os
from contextlib import suppress

from playwright import async_api as playwright

from weightcrawl.exceptions import UserError

logger = logging.getLogger(__name__)

_CHROMIUM_ARGUMENTS = (
    # Traffic that bypasses a tab's request interception, such as a WebSocket, fails to resolve.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
)


class ChromiumProcess:
    """Owns the Playwright driver and the browser launched from `executable`."""

    def __init__(self, executable: str) -> None:
        self._executable = executable
        self._driver: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._lifecycle_lock = asyncio.Lock()
        # Chromium does not support its sandbox when run as root.
        self._is_sandboxed = not (hasattr(os, "geteuid") and os.geteuid() == 0)

    async def ensure_started(self) -> playwright.Browser:
        """Return the connected browser, launching it if needed. Raise UserError if that fails."""
        async with self._lifecycle_lock:
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._launch_browser()
            return self._browser

    async def _launch_browser(self) -> playwright.Browser:
        self._driver = self._driver or await playwright.async_playwright().start()
        try:
            return await self._driver.chromium.launch(
                executable_path=self._executable,
                args=_CHROMIUM_ARGUMENTS,
                chromium_sandbox=self._is_sandboxed,
                handle_sigint=False,
            )
        except playwright.Error as error:
            if not (self._is_sandboxed and "sandbox" in error.message.lower()):
                raise UserError(
                    f"Cannot start {self._executable}: {error.message.splitlines()[0]}. "
                    "Select a working Chromium with -s WEIGHTCRAWL_BROWSER=PATH."
                ) from None
        logger.warning("Chromium's sandbox is unavailable on this system; starting without it")
        self._is_sandboxed = False
        return await self._launch_browser()

    async def close(self) -> None:
        """Stop the browser and the driver, if they were started."""
        async with self._lifecycle_lock:
            with suppress(playwright.Error):
                if self._browser:
                    await self._browser.close()
            if self._driver:
                await self._driver.stop()
