"""Send a login's own requests, and interpret their responses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError
from scrapy.http import HtmlResponse, Response

from weightcrawl.download.redirects import fetch_with_redirects, get_redirect_target
from weightcrawl.login.indicators import LoginIndicators, extract_indicators, looks_like_login
from weightcrawl.login.unsafe_links import is_admin_link, is_unsafe_link
from weightcrawl.scrapy_utils.meta_keys import LOGIN_REQUEST, PROVENANCE
from weightcrawl.urls.policy import Provenance


class LoginError(Exception):
    """The login failed or expired, so the crawl cannot continue as the user."""


@dataclass
class SessionResponse:
    """A response, with what it shows about the state of the session."""

    response: Response
    requested_url: str  # without parameters that a middleware added

    @cached_property
    def indicators(self) -> LoginIndicators:
        """The page's login indicators. A redirect or a non-HTML response has none."""
        response = self.response
        is_page = isinstance(response, HtmlResponse) and not self.redirect_target
        return extract_indicators(response.text, response.url) if is_page else LoginIndicators()

    @cached_property
    def redirect_target(self) -> str | None:
        """The URL that the response redirects to, if any."""
        return get_redirect_target(self.response)

    def is_login_wall(self, login_page: SessionResponse | None = None) -> bool:
        """Return whether the site demands a login instead of serving the requested page.

        `login_page` is the site's own login page, if it is known.
        """
        if self.redirect_target:
            known = login_page.response.url if login_page else ""
            is_dedicated = login_page is not None and login_page.indicators.is_login_page()
            is_known = is_dedicated and self.redirect_target.partition("?")[0] == known
            return is_known or looks_like_login(self.redirect_target)
        login_text_length = login_page.indicators.text_length if login_page else 0
        # A home page with a login box does not show the text length of a login page.
        is_home = login_page is not None and not looks_like_login(login_page.response.url)
        return self.response.status == 401 or self.indicators.is_login_page(
            0 if is_home else login_text_length
        )


class LoginClient:
    """Fetches pages for a seed, with the crawl's cookies or with the cookie jar `jar`."""

    def __init__(self, crawler: Crawler, provenance: Provenance, jar: object = None) -> None:
        self._crawler, self._seed = crawler, provenance.seed
        self._meta = {PROVENANCE: provenance, LOGIN_REQUEST: True, "dont_cache": True}
        self._meta["cookiejar"] = jar

    async def fetch_page(
        self, url: str, *, follows_login: bool = False, **request_kwargs: Any
    ) -> SessionResponse:
        """Fetch `url`, following redirects except to a logout, an action or an admin page.

        A redirect to a login page is followed only with `follows_login`. `request_kwargs` apply to
        the first request. Raises DownloadFailedError for the status 429 or 5xx.
        """

        def may_follow(target: str) -> bool:
            if looks_like_login(target):
                return follows_login
            # The steps of a login carry tokens, as links that change a site do.
            return not (is_admin_link if follows_login else is_unsafe_link)(target, seed=self._seed)

        requested_urls = [url]

        def record_if_followed(target: str) -> bool:
            if is_followed := may_follow(target):
                requested_urls.append(target)
            return is_followed

        response = await fetch_with_redirects(
            self._crawler, url, self._meta, record_if_followed, **request_kwargs
        )
        if response.status >= 500 or response.status == 429:
            raise DownloadFailedError(f"{requested_urls[-1]} responded with {response.status}")
        return SessionResponse(response, requested_urls[-1])
