"""Enforce robots.txt by RFC 9309, and its Crawl-delay."""

import asyncio
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.settings import default_settings

from weightcrawl.download import robots
from weightcrawl.download.network import get_network
from weightcrawl.download.redirects import fetch_with_redirects
from weightcrawl.download.user_agent import ProductTokens
from weightcrawl.exceptions import UserError
from weightcrawl.scrapy_utils.exceptions import (
    RequestPostponed,
    RequestRefused,
    RobotsUnavailableError,
    WaitTooLongError,
)
from weightcrawl.scrapy_utils.headers import get_retry_after
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES, PROVENANCE
from weightcrawl.urls.canonical import get_origin
from weightcrawl.worker.context import get_context
from weightcrawl.worker.visit import get_visit

# The keys of Request.meta that select how a host is reached, and so apply to its robots.txt too
_CONNECTION_META = ("proxy", "proxy_headers", "bindaddress", "download_handler")


class RobotsMiddleware:
    """Fetches and caches robots.txt for each origin and product token, and applies its rules."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        settings = crawler.settings
        self._product_tokens = ProductTokens(settings)
        self._max_wait = settings.getfloat("WEIGHTCRAWL_MAX_WAIT")
        self._rules_cache = robots.RobotsRulesCache()
        self._pending_loads: dict[str, asyncio.Task[None]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise UserError for a custom ROBOTSTXT_PARSER.

        Raise NotConfigured in a replay, and without ROBOTSTXT_OBEY.
        """
        context = get_context(crawler)
        is_replay = context and context.config.arguments.replay  # a replay contacts no server
        if is_replay or not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        if (parser := crawler.settings["ROBOTSTXT_PARSER"]) != default_settings.ROBOTSTXT_PARSER:
            raise UserError(
                f"ROBOTSTXT_PARSER={parser} is not supported by weightcrawl's robots.txt "
                "middleware. Remove the setting, or add "
                "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware to "
                "DOWNLOADER_MIDDLEWARES with priority 100."
            )
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        """Raise RequestRefused if robots.txt disallows `request`.

        Raise RequestPostponed if the frontier has yet to apply the Crawl-delay, and
        WaitTooLongError if that delay exceeds WEIGHTCRAWL_MAX_WAIT.
        """
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            return
        tokens = self._product_tokens.get_tokens(request.headers)
        key = f"{get_origin(request.url)} {tokens[0]}"
        was_fetched = False
        while (rules := self._rules_cache.get_rules(key)) is None:
            if key not in self._pending_loads:
                self._pending_loads[key] = asyncio.create_task(
                    self._load_rules(key, tokens, request)
                )
            await self._pending_loads[key]
            was_fetched = True
        is_allowed = rules.is_allowed(request.url)
        delay = rules.crawl_delay
        del rules  # a traceback would keep them in memory
        if not is_allowed:
            raise RequestRefused("robots", "robots.txt disallows this URL")
        if delay and (visit := get_visit(request)):
            if delay > self._max_wait:
                raise WaitTooLongError("Crawl-delay", delay)
            # The frontier enforces the delay for all workers; robots.txt counts as a request.
            if was_fetched or delay > visit.lease.host_delay:
                raise RequestPostponed(delay)

    async def _load_rules(self, key: str, tokens: tuple[str, ...], request: Request) -> None:
        try:
            body = await self._fetch_robots_txt(get_origin(request.url), request)
            self._rules_cache.store_rules(key, robots.select_rules(body, tokens))
        finally:
            del self._pending_loads[key]

    async def _fetch_robots_txt(self, origin: str, request: Request) -> bytes:
        """Return the robots.txt of `origin`, over the same proxy as `request`; b"" if it has none.

        Raise RobotsUnavailableError for status 429 or 5xx.
        """
        provenance = get_network(self._crawler).get_provenance(request)
        meta = {
            PROVENANCE: provenance,
            MAX_BODY_BYTES: robots.MAX_BYTES,
            "is_robotstxt_request": True,
        }
        meta |= {key: request.meta[key] for key in _CONNECTION_META if key in request.meta}
        try:
            response = await fetch_with_redirects(self._crawler, f"{origin}/robots.txt", meta)
        except RequestPostponed:
            raise
        except IgnoreRequest:  # it redirects to a refused URL, so treat it as missing
            return b""
        if response.status >= 500 or response.status == 429:
            raise RobotsUnavailableError(
                response.status, min(get_retry_after(response), self._max_wait)
            )
        return response.body if 200 <= response.status < 300 else b""
