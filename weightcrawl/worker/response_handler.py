"""Decide the outcome of each download, and pass documents to the spider's callbacks."""

from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from inspect import isawaitable
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response, TextResponse
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from weightcrawl.extract.documents import Unreadable
from weightcrawl.frontier.results import (
    Failed,
    HostFeedback,
    HostStatus,
    PageOutcome,
    Redirect,
    Unchanged,
)
from weightcrawl.parsers.page import Page
from weightcrawl.scrapy_utils.exceptions import RenderError, RequestPostponed
from weightcrawl.scrapy_utils.headers import get_validator
from weightcrawl.scrapy_utils.meta_keys import CAPTURED_AT, VISIT
from weightcrawl.store.serialization import deserialize_links
from weightcrawl.worker.callback_router import Callback, CallbackRouter, Route
from weightcrawl.worker.context import CrawlContext
from weightcrawl.worker.page_loader import PageLoader
from weightcrawl.worker.page_result import PageResultBuilder
from weightcrawl.worker.request_builder import restore_request
from weightcrawl.worker.request_codec import RequestCodec
from weightcrawl.worker.response_classifier import (
    FetchError,
    StatusRules,
    build_redirect,
    classify_error,
    classify_response,
)
from weightcrawl.worker.retry_policy import RetryPolicy
from weightcrawl.worker.sitemap_reader import resolve_sitemap_outcome
from weightcrawl.worker.trap_probe import TrapProbe
from weightcrawl.worker.visit import Visit, attach_to_source, get_visit

# A page with an HTML redirect and this many characters of text has content of its own.
_MIN_CONTENT_LENGTH = 200


class ResponseHandler:
    """The callback and errback of every leased request of `spider`; see also HttpErrorMiddleware.

    Only documents reach the spider's callbacks, through `callback_router`. Redirects, retries and
    unchanged pages become outcomes for the frontier.
    """

    def __init__(
        self,
        spider: Spider,
        context: CrawlContext,
        codec: RequestCodec,
        callback_router: CallbackRouter,
    ) -> None:
        crawler = spider.crawler
        config = context.config
        max_attempts = config.frontier.politeness.max_attempts
        self._crawler = crawler
        self._config = config
        self._codec = codec
        self._callback_router = callback_router
        self._status_rules = StatusRules.from_spider(spider, max_attempts)
        self._retry_policy = RetryPolicy(crawler, max_attempts)
        self._page_loader = PageLoader(crawler, config, context.parser_pool)
        self._trap_probe = TrapProbe(crawler, config, self._page_loader.parse_probe_response)

    async def handle_response(self, response: Response, **cb_kwargs: Any) -> Any:
        """Return the spider's output for `response`, whose callback receives `cb_kwargs`.

        VisitMiddleware finishes the visit after that output.
        """
        assert response.request is not None
        visit: Visit = response.meta[VISIT]
        lease = visit.lease
        route = restore_request(response.request)
        result = await self._evaluate_response(response, visit)
        is_seed = lease.url == lease.provenance.seed
        if is_seed and self._config.arguments.sitemap and not isinstance(result, Redirect):
            visit.add_sitemap(f"{lease.host}/robots.txt")
        if isinstance(result, PageResultBuilder):
            visit.begin_page(result)
            if result.is_rendered and isinstance(response, TextResponse):
                response = response.replace(body=result.page.text, encoding="utf-8")
            output = self._callback_router.invoke_callback(route, response, cb_kwargs)
            return await _resolve_output(output)
        if isinstance(result, Unchanged):
            return self._handle_unchanged(response, visit)
        if isinstance(result, Failed):
            return self._handle_failed_response(response, visit, route, result)
        if isinstance(result, Redirect):
            result = replace(result, request=self._codec.serialize_redirect(lease, result.target))
        visit.set_outcome(result)
        return ()

    async def handle_failure(self, failure: Any) -> AsyncIterator[Any]:
        """Finish the visit of the download error `failure`, and yield its errback's items.

        Scrapy bypasses the spider middlewares here, so requests are scheduled directly.
        """
        visit = get_visit(failure)
        assert visit is not None
        route = restore_request(failure.request)
        try:
            outcome = await self._evaluate_error(failure.value, visit, failure.request.meta)
            visit.set_outcome(outcome)
            if isinstance(outcome, Failed) and (
                errback := self._callback_router.get_errback(route)
            ):
                async for output in _iterate_errback_output(errback, failure):
                    if isinstance(output, Request):
                        attach_to_source(output, visit, failure.request)
                        self._crawler.engine.crawl(output)
                    else:
                        yield output
        finally:
            visit.finish()

    async def _evaluate_response(
        self, response: Response, visit: Visit
    ) -> PageResultBuilder | PageOutcome:
        """Return the result builder if `response` is a usable document, or else its outcome."""
        lease = visit.lease
        meta = response.meta
        visit.record_feedback(HostFeedback(HostStatus.OK, meta.get("download_latency", 0)))
        verdict = classify_response(response, lease, self._status_rules.apply_meta(meta))
        outcome = (
            await self._apply_retry_policy(verdict, visit)
            if isinstance(verdict, FetchError)
            else verdict
        )
        if CAPTURED_AT in meta:
            visit.record_capture_time(meta[CAPTURED_AT])
        if lease.provenance.is_sitemap:
            return await resolve_sitemap_outcome(self._crawler, lease, response.body, outcome)
        if outcome is not None:
            return outcome
        self._retry_policy.record_success(lease)
        return await self._load_document(response, visit)

    async def _evaluate_error(
        self, error: BaseException, visit: Visit, meta: Mapping[str, Any]
    ) -> PageOutcome:
        if isinstance(error, RequestPostponed):
            visit.record_feedback(HostFeedback(delay=error.seconds))
        verdict = classify_error(error, self._status_rules.apply_meta(meta))
        if isinstance(verdict, FetchError):
            return await self._apply_retry_policy(verdict, visit)
        return verdict

    async def _apply_retry_policy(self, error: FetchError, visit: Visit) -> PageOutcome:
        outcome, feedback = await self._retry_policy.decide_outcome(error, visit.lease)
        visit.record_feedback(feedback)
        return outcome

    async def _load_document(
        self, response: Response, visit: Visit
    ) -> PageResultBuilder | PageOutcome:
        """Parse `response`, and check it for an HTML redirect, a trap and a soft 404."""
        try:
            page_builder = await self._page_loader.load_page(response, visit)
        except Unreadable as error:
            return Failed(error.reason, error.detail)
        except (RenderError, RequestPostponed) as error:
            return await self._evaluate_error(error, visit, response.meta)
        if not isinstance(page_builder, PageResultBuilder):
            return page_builder
        lease = visit.lease
        if lease.url == lease.provenance.seed:
            # A seed that is only an HTML redirect moves the scope, as an HTTP redirect does.
            target = _get_stub_redirect(page_builder.page)
            if target and target != lease.url:
                return build_redirect(target, response, lease, is_permanent=True)
        novelty = await self._trap_probe.evaluate_page(page_builder, lease)
        visit.record_novelty(novelty)
        if await self._trap_probe.is_soft_404(page_builder, lease, novelty):
            return Failed("soft_404", removes_page=True)
        return page_builder

    def _handle_unchanged(self, response: Response, visit: Visit) -> Iterable[Request]:
        """Apply the headers of the 304 `response`, and return requests for the stored links."""
        assert visit.lease.stored_links is not None
        etag = get_validator(response, b"ETag")
        visit.confirm_unchanged(etag, self._page_loader.get_directives(response))
        new_urls = visit.filter_new_links(deserialize_links(visit.lease.stored_links))
        return self._callback_router.build_link_requests(new_urls)

    def _handle_failed_response(
        self, response: Response, visit: Visit, route: Route, outcome: Failed
    ) -> Any:
        """Fail `visit` with `outcome`, and return the output of the errback of `route`."""
        if outcome.reason.startswith("http_"):
            visit.record_novelty(self._trap_probe.evaluate_failure(visit.lease))
        visit.set_outcome(outcome)
        if (errback := self._callback_router.get_errback(route)) is None:
            return ()
        failure: Any = Failure(HttpError(response, outcome.reason))  # type: ignore[no-untyped-call]
        failure.request = response.request
        return _iterate_errback_output(errback, failure)


def _get_stub_redirect(page: Page) -> str | None:
    """Return the target of `page` if it consists of an HTML redirect and no other content."""
    if not page.is_html:
        return None
    html = page.html
    is_stub = len(html.links) == 1 and len(html.text) < _MIN_CONTENT_LENGTH
    return html.redirect if is_stub else None


async def _resolve_output(output: Any) -> Any:
    """Await a callback's `output`, unless it is a Request, which Scrapy makes awaitable too."""
    return await output if isawaitable(output) and not isinstance(output, Request) else output


async def _iterate_errback_output(errback: Callback, failure: Failure) -> AsyncIterator[Any]:
    """Call `errback`, which may be a function, coroutine or generator, and yield its output."""
    output = await _resolve_output(errback(failure))
    if isinstance(output, AsyncIterator):
        async for element in output:
            yield element
    elif not isinstance(output, Failure):
        for element in arg_to_iter(output):
            yield element
