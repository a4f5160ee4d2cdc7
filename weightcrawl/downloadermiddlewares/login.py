"""Keep a crawl logged in, and refuse requests that could log out or modify the site."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.download.network import get_network
from weightcrawl.login.unsafe_links import is_unsafe_body
from weightcrawl.scrapy_utils.exceptions import RequestRefused
from weightcrawl.scrapy_utils.meta_keys import LOGIN_GENERATION, LOGIN_REQUEST
from weightcrawl.worker.context import CrawlContext, get_context

if TYPE_CHECKING:
    from weightcrawl.login.session_manager import SessionManager


class LoginMiddleware:
    """Passes the requests and responses of a logged-in crawl to the `SessionManager`.

    It sees a response after charset detection, and before the mirror and the spider do.
    """

    def __init__(self, crawler: Crawler, context: CrawlContext) -> None:
        self._crawler = crawler
        self._context = context
        self._network = get_network(crawler)
        self._link_guard = context.link_guard
        if context.config.auth.has_login:
            # Create it now, so that an invalid cookie file or a missing password fails at start-up.
            _ = self._session_manager

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise NotConfigured if it can have no login."""
        context = get_context(crawler)
        if context is None or context.config.arguments.replay:
            raise NotConfigured
        # The seeds of a list, or of a spider's own start(), are read lazily, and may have logins.
        knows_all_seeds = bool(context.config.arguments.seed)
        if knows_all_seeds and not (context.config.auth.has_login or context.seeds.logins):
            raise NotConfigured
        return cls(crawler, context)

    @cached_property
    def _session_manager(self) -> SessionManager:
        from weightcrawl.login.session_manager import SessionManager  # rarely needed

        context = self._context
        return SessionManager(
            self._crawler,
            context.config,
            context.db,
            is_secondary_worker=context.is_secondary_worker,
        )

    async def process_request(self, request: Request) -> None:
        """Prepare the session for `request`, or raise RequestRefused if `request` is unsafe."""
        if LOGIN_REQUEST in request.meta or not request.url.startswith("http"):
            return
        provenance = self._network.get_provenance(request)
        if not self._link_guard.acts_as_user(provenance):
            return
        # The scripts of a rendered page use POST for reads too, so a POST is judged by its body.
        is_write = request.method in ("PUT", "PATCH", "DELETE") or is_unsafe_body(request.body)
        if is_write or self._link_guard.is_forbidden(request.url, provenance):
            raise RequestRefused("unsafe", "the request could log out or change the site")
        await self._session_manager.prepare_request(request, provenance)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        """Return `response`, or a retry of `request` if the session had expired."""
        if LOGIN_GENERATION not in request.meta:
            return response
        return await self._session_manager.check_response(
            request, response, self._network.get_provenance(request)
        )
