"""The `/api/search` and `/api/page` endpoints."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web

from weightcrawl.search.background_updater import BackgroundIndexUpdater
from weightcrawl.search.request import SearchRequest
from weightcrawl.search.searcher import Searcher
from weightcrawl.web.limits import RateLimiter, check_public_limits
from weightcrawl.web.parameters import parse_parameters
from weightcrawl.web.responses import build_error_response, build_json_response

_SEARCH_DEFAULTS = {
    "q": "",
    "limit": 10,
    "offset": 0,
    "under": "",
    "language": "",
    "explain": False,
    "complete": False,
}
_MAX_PENDING_SEARCHES = 200  # bounds queueing delay on a public server, which then responds 503


class SearchEndpoints:
    """Serves `searcher`, whose index `updater` maintains. A public server passes a `limiter`.

    Searches run serially on one thread, so the event loop stays free to reject excess requests.
    """

    def __init__(
        self, searcher: Searcher, updater: BackgroundIndexUpdater, limiter: RateLimiter | None
    ) -> None:
        self._searcher = searcher
        self._updater = updater
        self._limiter = limiter
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._pending_count = 0

    async def handle_search(self, request: web.Request) -> web.Response:
        """Respond to `request` with the results, or on a public server with status 429 or 503."""
        options = parse_parameters(request, _SEARCH_DEFAULTS)
        search_request = SearchRequest(options.pop("q"), **options)
        if self._limiter is None:
            response, _ = await self._run_search(search_request)
            return response
        check_public_limits(search_request)
        forwarded_for = request.headers.getall("X-Forwarded-For", [])
        client = self._limiter.identify_client(request.remote or "", forwarded_for)
        if wait_seconds := self._limiter.acquire_token(client):
            message = f"Too many searches. Try again in {wait_seconds} s."
            return build_error_response(429, message, retry_after=wait_seconds)
        if self._pending_count >= _MAX_PENDING_SEARCHES:
            message = "The search server is overloaded. Try again in 1 s."
            return build_error_response(503, message, retry_after=1)
        response, cpu_seconds = await self._run_search(search_request)
        self._limiter.charge_cpu_time(client, cpu_seconds)
        return response

    async def handle_page(self, request: web.Request) -> web.Response:
        """Respond to `request` with the record for `url` and the highlights of `q`, or with 404."""
        parameters = parse_parameters(request, {"url": "", "q": ""})
        await self._updater.wait_for_index()
        page = await asyncio.wrap_future(
            self._executor.submit(self._searcher.highlight_page, parameters["url"], parameters["q"])
        )
        if page is None:
            return build_error_response(404, "The crawl has no page with this `url`.")
        return build_json_response(page)

    async def _run_search(self, request: SearchRequest) -> tuple[web.Response, float]:
        """Return the response to `request`, and the CPU seconds that the search took."""
        await self._updater.wait_for_index()

        def execute_timed() -> tuple[dict[str, Any], float]:
            start_time = time.thread_time()
            results = self._searcher.execute_request(request).as_dict()
            return results, time.thread_time() - start_time

        self._pending_count += 1
        try:
            results, cpu_seconds = await asyncio.wrap_future(self._executor.submit(execute_timed))
        finally:
            self._pending_count -= 1
        return build_json_response(results), cpu_seconds
