"""Send the site's own login form, with the name and password from the environment."""

import os
from typing import NamedTuple

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse

from weightcrawl.download.cookies import Cookie
from weightcrawl.download.network import get_network
from weightcrawl.exceptions import UserError
from weightcrawl.login.client import LoginClient, LoginError, SessionResponse
from weightcrawl.login.form import fill_form, find_login_form
from weightcrawl.login.indicators import parse_html
from weightcrawl.login.session_store import EncryptedSessionStore
from weightcrawl.store.database import Database
from weightcrawl.urls.canonical import get_origin
from weightcrawl.urls.policy import Provenance

_USE_COOKIES = "Log in with a browser, and pass its cookies as -a cookies=cookies.txt."


class LoginAttempt(NamedTuple):
    """The cookies of one login, and the evidence that it succeeded."""

    cookies: list[Cookie]
    login_page: SessionResponse | None = None  # None if another worker logged in
    has_logout_link: bool = False  # in the response to the form
    has_side_effect: bool = False  # the response set a cookie or redirected


class FormLogin:
    """Logs in through the form at `url`, as WEIGHTCRAWL_USER with WEIGHTCRAWL_PASSWORD."""

    def __init__(self, crawler: Crawler, url: str, shared_db: Database | None) -> None:
        """With `shared_db`, workers share one session. Raise UserError if there is no password."""
        self.url = url
        self._crawler = crawler
        self._user = os.environ.get("WEIGHTCRAWL_USER", "")
        self._password = os.environ.get("WEIGHTCRAWL_PASSWORD", "")
        if not self._password:
            raise UserError(
                "-a login needs WEIGHTCRAWL_USER and WEIGHTCRAWL_PASSWORD in the environment."
            )
        self.session_store = (
            EncryptedSessionStore(shared_db, self._user, self._password) if shared_db else None
        )
        self._has_captcha = False

    def build_error(self, problem: str) -> LoginError:
        """Return a LoginError that states `problem` and the likely fix."""
        advice = (
            f"The form asks for a code from a picture. {_USE_COOKIES}"
            if self._has_captcha
            else "Check WEIGHTCRAWL_USER and WEIGHTCRAWL_PASSWORD. If the form needs JavaScript, "
            "use -a cookies=."
        )
        return LoginError(f"The login at {self.url} failed: {problem}. {advice}")

    async def attempt_login(self, seed: str) -> LoginAttempt:
        """Get new cookies for the site of `seed`. The caller must verify them."""
        attempts: list[LoginAttempt] = []

        async def log_in() -> list[Cookie]:
            attempts.append(await self._log_in_with_new_jar(seed))
            return attempts[0].cookies

        cookies = await (
            self.session_store.get_newer_cookies(log_in) if self.session_store else log_in()
        )
        return attempts[0] if attempts else LoginAttempt(cookies)

    async def _log_in_with_new_jar(self, seed: str) -> LoginAttempt:
        """Log in without the old session's cookies, which could make the site skip its form."""
        jars, key = get_network(self._crawler).cookie_jars, object()
        # The user named this URL, so it may resolve to a private address, as a seed may.
        client = LoginClient(self._crawler, Provenance(0, None, seed, get_origin(self.url)), key)
        try:
            page = await client.fetch_page(self.url, follows_login=True)
            initial_cookies = {cookie.name_value_pair for cookie in jars[key]}
            fetched = await self._submit_form(client, page)
            cookies = [cookie._replace(is_login=True) for cookie in jars[key]]
        finally:
            jars.pop(key, None)
        status, indicators = fetched.response.status, fetched.indicators
        if not indicators.is_logged_in:
            if fetched.is_login_wall(page):
                raise self.build_error("the site asks for the login again")
            if status >= 400 and fetched.response.request and fetched.response.request.body:
                raise self.build_error(f"the site responded with {status}")
        is_redirected = (
            not (fetched.response.request and fetched.response.request.body)
            or fetched.redirect_target
        )
        has_side_effect = is_redirected or any(
            cookie.name_value_pair not in initial_cookies for cookie in cookies
        )
        return LoginAttempt(cookies, page, indicators.is_logged_in, bool(has_side_effect))

    async def _submit_form(self, client: LoginClient, page: SessionResponse) -> SessionResponse:
        response = page.response
        form = (
            find_login_form(parse_html(response.text))
            if isinstance(response, HtmlResponse)
            else None
        )
        if form is None and response.status >= 400:
            raise LoginError(
                f"{page.requested_url} responded with {response.status}. Check -a login=."
            )
        submission = None
        if form is not None and isinstance(response, HtmlResponse):
            submission = fill_form(
                form, response.url, response.encoding, self._user, self._password
            )
        if submission is None:
            raise LoginError(
                f"{page.requested_url} has no login form that works without JavaScript. "
                "Give -a login= the page with the password field, or pass a browser's cookies "
                "as -a cookies=."
            )
        if self.url.startswith("https:") and not submission.url.startswith("https:"):
            raise LoginError(
                f"The form at {self.url} would send the password unencrypted, to {submission.url}. "
                "If that is meant, give -a login= an http:// URL."
            )
        self._has_captcha = submission.has_captcha
        # Always a POST: in a URL, the password would be written to server and proxy logs.
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Referer": response.url,
            "Origin": get_origin(response.url),
        }
        return await client.fetch_page(
            submission.url, follows_login=True, method="POST", body=submission.body, headers=headers
        )
