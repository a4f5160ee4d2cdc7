"""Record each request's URL before a user's middleware adds a secret, such as `?key=SECRET`."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.scrapy_utils.meta_keys import ORIGINAL_URL
from weightcrawl.utils.redact import redact_credentials
from weightcrawl.worker.context import get_context


class AddressMiddleware:
    """Sets meta[ORIGINAL_URL]. It runs first, for the middlewares that store or look up URLs."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware, or raise NotConfigured if no component of `crawler` needs it."""
        context = get_context(crawler)
        arguments = context and context.config.arguments
        uses_files = arguments and (arguments.mirror or arguments.warc or arguments.replay)
        has_login = context and (context.config.auth.has_login or context.seeds.logins)
        if not (uses_files or has_login or crawler.settings.getbool("HTTPCACHE_ENABLED")):
            raise NotConfigured
        return cls()

    def process_request(self, request: Request) -> None:
        """Record the URL of `request` without credentials, once for each redirect hop."""
        meta = request.meta
        redirect_count = meta.get("redirect_times", 0)
        if ORIGINAL_URL not in meta or meta[ORIGINAL_URL][1] != redirect_count:
            has_credentials = "@" in request.url.partition("//")[2].partition("/")[0]
            meta[ORIGINAL_URL] = (
                redact_credentials(request.url) if has_credentials else request.url,
                redirect_count,
            )

    def process_response(self, request: Request, response: Response) -> Response:
        """Remove the recorded URL from `request`, and return `response`."""
        request.meta.pop(ORIGINAL_URL, None)  # a callback may copy the meta to other requests
        return response
