"""The Referer header of a request, by Scrapy's settings."""

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings, default_settings
from scrapy.spidermiddlewares.referer import RefererMiddleware

from weightcrawl.exceptions import UserError
from weightcrawl.urls.canonical import get_origin


class ReferrerPolicy:
    """Applies REFERRER_POLICY, or a request's `referrer_policy`, to a leased URL.

    Scrapy's middleware cannot, since a link waits in the database without its response. Where
    neither is set, the header is sent within one origin only, so that no URL leaks to another.
    """

    def __init__(self, settings: BaseSettings) -> None:
        """Raise UserError if `settings` name a policy that does not exist."""
        self._is_enabled = settings.getbool("REFERER_ENABLED")
        self._is_default = settings["REFERRER_POLICY"] == default_settings.REFERRER_POLICY
        try:
            self._middleware = RefererMiddleware(settings)
        except (RuntimeError, ImportError, NameError) as error:
            raise UserError(
                f"REFERRER_POLICY: {error}. Give a name such as same-origin, or a class's path."
            ) from None

    def set_header(self, request: Request, parent_url: str | None) -> None:
        """Add the header to `request`, found on the page `parent_url`, unless it has one."""
        if not (self._is_enabled and parent_url):
            return
        parent_url = parent_url.partition("#")[0]
        if not self._is_default or "referrer_policy" in request.meta:
            self._middleware.get_processed_request(request, Response(parent_url))
        elif get_origin(parent_url) == get_origin(request.url):
            request.headers.setdefault(b"Referer", parent_url)
