"""Track one leased URL through Scrapy, which has no signal for a finished page."""

import re
from collections.abc import Iterable
from time import time
from typing import Any, Final, Protocol

from scrapy import Request
from scrapy.exceptions import DropItem
from scrapy.http import Response
from w3lib.url import safe_url_string

from weightcrawl.extract.directives import Directives
from weightcrawl.frontier.results import (
    Failed,
    FetchResult,
    HostFeedback,
    Lease,
    PageLinks,
    PageOutcome,
    Retry,
    Skipped,
    Unchanged,
)
from weightcrawl.frontier.seen_links import SeenLinks
from weightcrawl.scrapy_utils.meta_keys import RETRY, SEED, SOURCE_VISIT, VISIT
from weightcrawl.store.database import format_timestamp
from weightcrawl.traps.results import Novelty, NoveltyResult
from weightcrawl.urls.policy import SkipReason
from weightcrawl.worker.page_result import ItemRole, PageResultBuilder

# Characters that a Request may percent-encode, although browsers send them unchanged.
_MAY_BE_ESCAPED = re.compile(r"[^\w/:.~?=&%+,;-]|%(?![0-9A-Fa-f]{2})", re.ASCII)
# A copy of a request is a retry if it has the same values for these attributes.
_REQUEST_IDENTITY = ("url", "method", "body", "callback", "cb_kwargs")


class VisitOwner(Protocol):
    """The interface of LeaseBuffer that a Visit uses."""

    seen_links: SeenLinks
    follows_links: bool

    def on_fetched(self, visit: Visit) -> None:
        """Release the host's slot of `visit`."""

    def on_finished(self, visit: Visit, result: FetchResult) -> None:
        """Commit the `result` of `visit`."""


class Visit:
    """Owns the state of one `lease`, and passes the result to `owner` exactly once.

    The methods follow the lifecycle:

    1. Response. ResponseHandler calls `record_feedback`, and then `begin_page` for a document,
       `confirm_unchanged` for a 304, or else `set_outcome`.
    2. Links. The link extractor calls `filter_new_links`, and RequestRouter calls `add_link` or
       `refuse_links` for each request that passes the spider middlewares.
    3. Items. VisitMiddleware calls `add_item` or `reject_item` as each leaves the pipelines.
    4. `finish`. An outcome that was set at any step takes precedence over the page.
    """

    __slots__ = (
        "_canonical_urls",
        "_feedback",
        "_fetched_at",
        "_is_finished",
        "_is_nofollow",
        "_links",
        "_novelty",
        "_outcome",
        "_owner",
        "_page_builder",
        "lease",
    )

    def __init__(self, lease: Lease, owner: VisitOwner) -> None:
        self.lease: Final = lease
        self._owner = owner
        self._feedback = HostFeedback()
        self._fetched_at = ""
        self._novelty = NoveltyResult()
        self._outcome: PageOutcome | None = None
        self._page_builder: PageResultBuilder | None = None
        self._links = PageLinks()
        self._canonical_urls: dict[str, str] = {}  # of the new links, keyed by `Request.url`
        self._is_nofollow = False
        self._is_finished = False

    @property
    def page_builder(self) -> PageResultBuilder | None:
        """The builder of the page's result between `begin_page` and `finish`; otherwise None."""
        return self._page_builder

    @property
    def fetched_at(self) -> str:
        """The timestamp of the response, or "" before it arrives."""
        return self._fetched_at

    @property
    def is_finished(self) -> bool:
        """Whether the result has been passed to the owner."""
        return self._is_finished

    @property
    def follows_links(self) -> bool:
        """Whether the crawl follows links, and the page has no nofollow directive."""
        return self._owner.follows_links and not self._is_nofollow

    @property
    def stores_items(self) -> bool:
        """Whether the database has, or is about to have, the items of this visit."""
        has_page = self._page_builder is not None or isinstance(self._outcome, Unchanged)
        return has_page and not self._is_finished

    # 1. Response

    def record_feedback(self, feedback: HostFeedback) -> None:
        """Store the `feedback` for the host, and the current time as `fetched_at`."""
        self._feedback = feedback
        self._fetched_at = format_timestamp(time())

    def record_capture_time(self, timestamp: str) -> None:
        """Replace `fetched_at` with the `timestamp` of an archived response."""
        self._fetched_at = timestamp

    def record_novelty(self, novelty: NoveltyResult) -> None:
        """Store the `novelty` of the response, for trap detection."""
        self._novelty = novelty

    def release_host(self) -> None:
        """Report that the download is complete, so that the host may get its next request."""
        self._owner.on_fetched(self)

    def begin_page(self, page_builder: PageResultBuilder) -> None:
        """Accept the response as a document, whose result `page_builder` accumulates."""
        self._page_builder = page_builder
        self._is_nofollow = page_builder.directives.nofollow

    def confirm_unchanged(self, etag: str | None, directives: Directives) -> None:
        """Accept a 304 response, whose headers may have a new `etag` and new `directives`."""
        self._novelty = NoveltyResult(Novelty.NOT_EVALUATED)
        self._is_nofollow = directives.nofollow
        if directives.noindex:
            self.set_outcome(Skipped("noindex", removes_page=True))
        else:
            self.set_outcome(Unchanged(etag))

    def set_outcome(self, outcome: PageOutcome) -> None:
        """Commit `outcome` instead of a new page, unless an outcome is already set."""
        self._outcome = self._outcome or outcome

    def request_retry(self) -> None:
        """Queue the URL again, and discard this attempt's outcome, items and links."""
        self._outcome = Retry(uses_attempt=True)

    # 2. Links

    def filter_new_links(self, urls: list[str]) -> list[str]:
        """Return those of the page's canonical `urls` that need a Request, and record the rest."""
        if self._is_nofollow:
            self.refuse_links(urls, SkipReason.NOFOLLOW)
        new_urls = self._filter_unseen(urls) if self.follows_links else []
        for url in new_urls:
            self._canonical_urls[safe_url_string(url) if _MAY_BE_ESCAPED.search(url) else url] = url
        return new_urls

    def get_canonical_url(self, request_url: str) -> str | None:
        """Return the URL from `filter_new_links` whose Request has `request_url`, or None."""
        return self._canonical_urls.get(request_url)

    def add_link(self, key: str, serialized_request: bytes, *, is_filtered: bool) -> bool:
        """Add a link to the frontier key `key`, to be fetched with `serialized_request`.

        `is_filtered` is True if `filter_new_links` returned it. Return False for a duplicate.
        """
        if key in self._links.new or not (is_filtered or self._filter_unseen([key])):
            return False
        self._links.new[key] = serialized_request
        return True

    def refuse_links(self, urls: Iterable[str], reason: SkipReason) -> None:
        """Report the page's links to `urls` as skipped for `reason`."""
        if self._owner.follows_links and (refused := dict.fromkeys(urls, reason)):
            self._links.refused |= refused
            self.discard_validators()  # refused links are not stored, so a 304 cannot report them

    def add_sitemap(self, url: str) -> None:
        """Queue `url` as a sitemap."""
        self._links.sitemaps.append(url)

    def discard_validators(self) -> None:
        """Make the next refresh fetch the page in full, without a conditional request."""
        if self._page_builder:
            self._page_builder.discard_validators()

    def _filter_unseen(self, urls: list[str]) -> list[str]:
        """Return the `urls` that this worker has not committed before. Add the others as known."""
        unseen = self._owner.seen_links.filter_unseen(
            urls, self.lease.provenance, self._novelty.is_low_novelty
        )
        unseen_set = set(unseen)
        self._links.known += [url for url in urls if url not in unseen_set] if unseen else urls
        return unseen

    # 3. Items

    def add_item(self, item: Any, role: ItemRole) -> None:
        """Store `item`, the pipelines' output for an item with `role`. Fail if it is not JSON."""
        if self._page_builder:
            try:
                self._page_builder.add_item(item, role)
            except TypeError as error:
                self.set_outcome(build_failure("bad_item", error))

    def reject_item(self, error: BaseException, role: ItemRole) -> None:
        """Record that a pipeline raised `error` for an item with `role`."""
        if (page_builder := self._page_builder) is None:
            return
        if isinstance(error, DropItem):
            if role is ItemRole.RECORD:
                page_builder.omit_record(Skipped("dropped", str(error), removes_page=True))
        # Scrapy has logged the error. An extra item of a parsed page is lost without failing the
        # page, as in any spider.
        elif role is not ItemRole.OTHER or page_builder.parse_result is None:
            self.set_outcome(build_failure("pipeline_error", error))

    # 4. Result

    def finish(self, outcome: PageOutcome | None = None) -> None:
        """Pass the result to the owner, after `set_outcome(outcome)`. Later calls do nothing."""
        if self._is_finished:
            return
        outcome = self._outcome or outcome
        if outcome is None:
            outcome = (
                self._page_builder.build_outcome() if self._page_builder else Skipped("dropped")
            )
        self._is_finished = True
        self._page_builder = None
        if isinstance(outcome, Retry):
            self._links = PageLinks()  # they are not committed, so they must not count as seen
        result = FetchResult(
            self.lease, outcome, self._links, self._feedback, self._fetched_at, self._novelty
        )
        self._owner.on_finished(self, result)


def build_failure(reason: str, error: BaseException) -> Failed:
    """Return a Failed outcome with `reason`, and the type and message of `error` as its detail."""
    return Failed(reason, f"{type(error).__name__}: {error}")


def attach_to_source(request: Request, source: Visit | None, fetched: Request | None) -> None:
    """Mark `request` as output of the visit `source`, and as a retry if it repeats `fetched`."""
    meta = request.meta
    is_copy = meta.pop(VISIT, None) is source
    meta.pop(SEED, None)
    if source is None:
        return
    meta[SOURCE_VISIT] = source
    if is_copy and fetched and (request.dont_filter or meta.get("skip_dupefilter_once")):
        meta[RETRY] = all(
            getattr(request, name) == getattr(fetched, name) for name in _REQUEST_IDENTITY
        )


def get_visit(message: Request | Response | Any) -> Visit | None:
    """Return the visit of `message`, a Request, Response or Failure, or None if it has none."""
    request = message if isinstance(message, Request) else getattr(message, "request", None)
    return None if request is None else request.meta.get(VISIT)


def are_items_stored(response: Any) -> bool:
    """Return True if the items of `response` reach the feeds through the database."""
    return (visit := get_visit(response)) is not None and visit.stores_items
