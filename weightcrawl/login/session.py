"""Detect that a site's session has expired, and renew it where that is possible."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import formatdate
from itertools import count

from weightcrawl.download.cookies import Cookie, CookieJar
from weightcrawl.login.client import LoginClient, LoginError, SessionResponse
from weightcrawl.login.form_login import FormLogin
from weightcrawl.login.indicators import looks_like_login
from weightcrawl.store.database import Database
from weightcrawl.urls.canonical import get_hostname, get_site

_SUSPECT_STATUSES = (302, 303, 307, 401, 403, 404)  # some sites hide private pages behind a 404
_MAX_UNCONFIRMED_LOGINS = 3  # that unlock no page; after that, login pages are not an expiry


class Session:
    """A login that is assumed to work until the site shows otherwise.

    One response proves little: the page may be forbidden to this user, or missing. So when a
    response looks logged out, `_check_url` is fetched again. That page is known to differ between
    logged-in and anonymous visitors.
    """

    advice = "Give a current Cookie or Authorization header, or use -a login=."
    login_page: SessionResponse | None = None

    def __init__(self, client: LoginClient, seed: str) -> None:
        self.generation = 1  # incremented by each renewal
        self._client = client
        self._check_url = seed
        self._had_logout_link = False  # this flag and the next two describe `_check_url`
        self._was_behind_login = False
        self._had_no_login_link = False
        self._lock = asyncio.Lock()
        self._clock = count()  # orders responses and checks
        self._confirmed_tick = -1
        self._failure = ""

    @property
    def is_established(self) -> bool:
        """Whether a response has shown that the user is logged in."""
        return self._had_logout_link or self._was_behind_login

    async def wait_until_ready(self) -> None:
        """Wait for the first login or check. Raise LoginError if it failed."""
        async with self._acquire_lock():
            await self._ensure_started()

    def is_suspect(self, fetched: SessionResponse) -> bool:
        """Return whether `fetched` may be the response to an anonymous visitor."""
        if fetched.indicators.is_logged_in:
            self._record_logged_in_page(fetched)
            return False
        return (
            fetched.response.status in _SUSPECT_STATUSES
            or fetched.is_login_wall(self.login_page)
            or (
                (self._had_logout_link or self._had_no_login_link)
                and fetched.indicators.is_logged_out
            )
        )

    def record_unlocked_url(self, url: str) -> None:
        """Record that `url`, which gave a login page before, was served after a new login."""
        if not self.is_established:
            self._check_url, self._was_behind_login = url, True

    async def validate_generation(self, generation: int, fetched: SessionResponse) -> bool:
        """Return whether the login `generation` was valid when `fetched` arrived.

        If it was not, the session has been renewed. Raises LoginError if it cannot be.
        """
        response_tick = next(self._clock)
        async with self._acquire_lock():
            if generation != self.generation:
                return False
            problem = None
            if self._confirmed_tick < response_tick:  # a check covers all earlier responses
                check_tick = next(self._clock)
                if not (problem := await self._check_session()):
                    self._confirmed_tick = check_tick
            url = fetched.requested_url
            is_unexplained = not self.is_established and not looks_like_login(url)
            if not problem and is_unexplained and fetched.is_login_wall(self.login_page):
                problem = f"{url} asks for a login" if self._treats_wall_as_expiry() else None
            if problem:
                await self._renew_session(problem)
                self.generation += 1
            return not problem

    @asynccontextmanager
    async def _acquire_lock(self) -> AsyncIterator[None]:
        """Serialize checks and renewals, and repeat a failure, so a wrong password is sent once."""
        async with self._lock:
            if self._failure:
                raise LoginError(self._failure)
            try:
                yield
            except LoginError as error:
                self._failure = str(error)
                raise

    async def _check_session(self, *, may_offer_login: bool = True) -> str | None:
        """Fetch `_check_url`. Return a description of the problem, or None if logged in."""
        fetched = await self._client.fetch_page(self._check_url)
        if fetched.indicators.is_logged_in:
            self._record_logged_in_page(fetched)
            return None
        if fetched.is_login_wall(self.login_page):
            return f"{self._check_url} asks for a login"
        if self._had_logout_link or (self._was_behind_login and fetched.response.status >= 400):
            return f"{self._check_url} no longer shows a logged-in visitor"
        if fetched.indicators.is_logged_out and (self._had_no_login_link or not may_offer_login):
            return f"{self._check_url} offers to log in, and not to log out"
        self._had_no_login_link |= (
            fetched.response.status == 200 and not fetched.indicators.offers_login
        )
        return None

    def _record_logged_in_page(self, fetched: SessionResponse) -> None:
        if not self._had_logout_link and fetched.response.status == 200:
            # Without any key that a middleware has added, since it is shown and stored.
            self._check_url, self._had_logout_link = fetched.requested_url, True

    async def _ensure_started(self) -> None:
        pass

    def _treats_wall_as_expiry(self) -> bool:
        """Return whether a login page means expiry while the session is not established."""
        return False

    async def _renew_session(self, problem: str) -> None:
        raise LoginError(f"The login has expired, or is wrong: {problem}. {self.advice}")


class HeaderSession(Session):
    """A Cookie header may be a login or only a consent, so only an earlier run can tell.

    Without the stored check URL, a refresh with an expired cookie would delete the private pages.
    """

    def __init__(self, client: LoginClient, seed: str, db: Database, *, force: bool) -> None:
        super().__init__(client, seed)
        self._db = db
        stored_url: str | None = db.fetch_scalar("SELECT member_page FROM crawl")
        self._unchecked = (
            stored_url if stored_url and get_site(stored_url) == get_site(seed) else None
        )
        if force and self._unchecked:
            self._unchecked = None
            self._store_check_url(None)

    async def _ensure_started(self) -> None:
        if self._unchecked:
            fetched = await self._client.fetch_page(self._unchecked)
            if fetched.indicators.is_logged_out or fetched.is_login_wall():
                raise LoginError(
                    f"The login has expired, or is wrong: {self._unchecked} no longer shows a "
                    f"logged-in visitor. {self.advice} To go on as a guest, pass -a force=true."
                )
            self._unchecked = None
            if fetched.indicators.is_logged_in:  # the pages themselves may all give 304
                self._record_logged_in_page(fetched)

    def _record_logged_in_page(self, fetched: SessionResponse) -> None:
        had_logout_link = self._had_logout_link
        super()._record_logged_in_page(fetched)
        if self._had_logout_link and not had_logout_link:
            self._store_check_url(self._check_url)

    def _store_check_url(self, url: str | None) -> None:
        self._db.run_transaction(lambda: self._db.query("UPDATE crawl SET member_page = ?", url))


class ListedSession(Session):
    """The session of one site in a list, for which the credentials may not be meant."""

    async def _check_session(self, *, may_offer_login: bool = True) -> str | None:
        return await super()._check_session() if self.is_established else None


class CookieFileSession(Session):
    """A browser's cookies, which are checked before the first page and cannot be renewed."""

    advice = (
        "Log in with your browser, and export its cookies again. Cookies that are no login go in "
        "a Cookie header."
    )

    def __init__(self, client: LoginClient, seed: str, cookies: list[Cookie]) -> None:
        super().__init__(client, seed)
        self._unchecked: list[Cookie] | None = cookies

    async def _ensure_started(self) -> None:
        if self._unchecked is None:
            return
        host = get_hostname(self._check_url).removeprefix("www.")
        domains = {c.domain.removeprefix("www.") for c in self._unchecked}
        site_domains = {domain for domain in domains if f".{host}".endswith(f".{domain}")}
        expiry_times = [
            c.expires for c in self._unchecked if c.domain.removeprefix("www.") in site_domains
        ]
        if expiry_times and max(expiry_times) < time.time():
            await self._renew_session(
                f"its cookies ended on {formatdate(max(expiry_times), usegmt=True)}"
            )
        if problem := await self._check_session(may_offer_login=False):
            await self._renew_session(
                problem if expiry_times else f"the file has no cookies for {host}"
            )
        self._unchecked = None

    def _treats_wall_as_expiry(self) -> bool:
        return True


class FormSession(Session):
    """Logs in through the site's form, at first and whenever the session has ended."""

    def __init__(self, client: LoginClient, seed: str, jar: CookieJar, form: FormLogin) -> None:
        super().__init__(client, seed)
        self._jar = jar
        self._form = form
        self._is_started = False
        self._unconfirmed_login_count = 0

    async def _ensure_started(self) -> None:
        if not self._is_started:
            await self._renew_session("")
            self._is_started = True

    def _treats_wall_as_expiry(self) -> bool:
        self._unconfirmed_login_count += 1
        return self._unconfirmed_login_count <= _MAX_UNCONFIRMED_LOGINS

    async def _renew_session(self, problem: str) -> None:
        while True:
            attempt = await self._form.attempt_login(self._check_url)
            self._jar.replace_login_cookies(attempt.cookies)
            if attempt.login_page is None:  # another worker's cookies, which may be old as well
                if not await self._check_session(may_offer_login=False):
                    return
                continue
            self.login_page = attempt.login_page
            self._had_logout_link = self._had_no_login_link = False
            check_problem = await self._check_session(may_offer_login=attempt.has_logout_link)
            if not (check_problem or self.is_established or attempt.has_side_effect):
                check_problem = "the response shows no sign of it"
            if check_problem:
                raise self._form.build_error(check_problem)
            return
