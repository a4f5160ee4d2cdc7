"""Keep a session for each seed's site, and retry the requests under which it expired."""

from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from weightcrawl.core.config import CrawlConfig
from weightcrawl.download.network import get_network
from weightcrawl.exceptions import UserError
from weightcrawl.login.client import LoginClient, LoginError, SessionResponse
from weightcrawl.login.cookie_file import read_cookie_file
from weightcrawl.login.form_login import FormLogin
from weightcrawl.login.session import (
    CookieFileSession,
    FormSession,
    HeaderSession,
    ListedSession,
    Session,
)
from weightcrawl.scrapy_utils.exceptions import RequestPostponed, RequestRefused
from weightcrawl.scrapy_utils.meta_keys import (
    LOGIN_GENERATION,
    LOGIN_RETRY_COUNT,
    MAX_BODY_BYTES,
    WAS_LOGIN_WALL,
)
from weightcrawl.scrapy_utils.original_url import get_original_url
from weightcrawl.scrapy_utils.shutdown import fail_crawl
from weightcrawl.store.database import Database
from weightcrawl.urls.canonical import get_hostname, get_site
from weightcrawl.urls.policy import Provenance, get_domain

_MAX_LOGIN_RETRIES = 8  # for one URL; after that, the page itself must be ending the session
_MAX_SESSIONS = 10_000  # sites, which bounds memory on a long list


class SessionManager:
    """Delays requests until their session is ready, and retries those that met an expired one."""

    def __init__(
        self, crawler: Crawler, config: CrawlConfig, db: Database, *, is_secondary_worker: bool
    ) -> None:
        self._crawler = crawler
        arguments = config.arguments
        if (arguments.login or arguments.cookies) and not crawler.settings.getbool(
            "COOKIES_ENABLED"
        ):
            raise UserError("-a login and -a cookies need cookies. Drop -s COOKIES_ENABLED.")
        self._db = db
        self._is_forced = arguments.force
        self._is_list = bool(arguments.seeds)
        self._has_one_seed = len(arguments.seed) == 1
        self._sessions: LRUCache[str, Session] = LRUCache(_MAX_SESSIONS)
        self._jar = get_network(crawler).cookie_jars[None]
        self._file_cookies = read_cookie_file(arguments.cookies) if arguments.cookies else []
        self._jar.add_cookies(self._file_cookies)
        self._form: FormLogin | None = None
        self._form_session: FormSession | None = None
        if arguments.login:
            is_shared = is_secondary_worker or arguments.workers > 1
            is_shared = is_shared or config.database.startswith("postgres")
            self._form = FormLogin(crawler, arguments.login, db if is_shared else None)
            if self._form.session_store and not is_secondary_worker:
                crawler.signals.connect(
                    self._form.session_store.clear_session, signals.spider_closed
                )

    async def prepare_request(self, request: Request, provenance: Provenance) -> None:
        """Wait for the session of `request` and `provenance`, and record its generation."""
        request.meta.pop(LOGIN_GENERATION, None)
        if MAX_BODY_BYTES not in request.meta and (
            session := self._get_session(request, provenance)
        ):
            with self._fail_crawl_on_login_error():
                await session.wait_until_ready()
            request.meta[LOGIN_GENERATION] = session.generation

    async def check_response(
        self, request: Request, response: Response, provenance: Provenance
    ) -> Request | Response:
        """Return `response`, or a retry of `request` if the session of `provenance` had expired.

        Raises RequestRefused if the page demands a login although the session is valid.
        """
        if (session := self._get_session(request, provenance)) is None:
            return response
        fetched = SessionResponse(response, get_original_url(request))
        retries = request.meta.get(LOGIN_RETRY_COUNT, 0)
        if not session.is_suspect(fetched):
            if retries and response.status == 200 and request.meta.get(WAS_LOGIN_WALL):
                session.record_unlocked_url(fetched.requested_url)
            return response
        is_login_wall = fetched.is_login_wall(session.login_page)
        with self._fail_crawl_on_login_error():
            is_valid = await session.validate_generation(request.meta[LOGIN_GENERATION], fetched)
        if is_valid and not (is_login_wall and response.status != 401):
            return response
        if is_valid or retries >= _MAX_LOGIN_RETRIES:
            raise RequestRefused(
                "login_required", "the site asks for a login instead of serving this page"
            )
        self._crawler.stats.inc_value("login/retried_pages")
        meta = {k: v for k, v in request.meta.items() if not k.startswith("redirect_")}
        meta |= {LOGIN_RETRY_COUNT: retries + 1, WAS_LOGIN_WALL: is_login_wall, "dont_cache": True}
        url = request.meta.get("redirect_urls", [request.url])[0]
        return request.replace(url=url, meta=meta, dont_filter=True)

    def _get_session(self, request: Request, provenance: Provenance) -> Session | None:
        site = get_site(provenance.seed)
        if not site or get_site(request.url) not in (site, get_site(provenance.seed_origin)):
            return None
        if (session := self._sessions.get(site)) is None:
            self._sessions[site] = session = self._create_session(provenance)
        return session

    def _create_session(self, provenance: Provenance) -> Session:
        client, seed = LoginClient(self._crawler, provenance), provenance.seed
        if self._form and (self._has_one_seed or _is_same_domain(seed, self._form.url)):
            self._form_session = self._form_session or FormSession(
                client, seed, self._jar, self._form
            )
            return self._form_session
        if self._is_list:
            return ListedSession(client, seed)
        if self._file_cookies:
            return CookieFileSession(client, seed, self._file_cookies)
        return HeaderSession(client, seed, self._db, force=self._is_forced)

    @contextmanager
    def _fail_crawl_on_login_error(self) -> Iterator[None]:
        """Fail the crawl on a LoginError, and leave the URL in the queue."""
        try:
            yield
        except LoginError as error:
            fail_crawl(self._crawler, str(error))
            raise RequestPostponed(0) from None


def _is_same_domain(url: str, other: str) -> bool:
    return get_domain(get_hostname(url)) == get_domain(get_hostname(other))
