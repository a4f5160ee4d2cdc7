"""Record each HTTP exchange under `warc=DIR`, before its page is committed as done."""

from time import time
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from weightcrawl.archive.exchange import Exchange
from weightcrawl.core.auth import NON_SECRET_HEADERS
from weightcrawl.download import responses
from weightcrawl.download.network import RawHead
from weightcrawl.download.redirects import REDIRECT_STATUSES
from weightcrawl.processes.rpc_client import RpcClient
from weightcrawl.scrapy_utils.meta_keys import CAPTURED_AT, LOGIN_REQUEST, RAW_HEAD
from weightcrawl.scrapy_utils.original_url import get_original_url, remove_added_parameters
from weightcrawl.scrapy_utils.shutdown import fail_crawl_on_error, postpone_on_user_error
from weightcrawl.store.database import format_timestamp
from weightcrawl.utils.http_parser import serialize_head
from weightcrawl.utils.redact import is_secret_name
from weightcrawl.worker.context import get_context

_RECORDED_REQUEST_HEADERS = NON_SECRET_HEADERS | {b"referer", b"content-type"}
# By response flag; the values are those of WARC 1.1 §5.15.
_TRUNCATION_REASONS = {
    responses.FIRST_PART_FLAG: "length",
    responses.DATALOSS_FLAG: "disconnect",
    responses.STOPPED_FLAG: "unspecified",
}


class WarcMiddleware:
    """Sends each HTTP exchange of `crawler`, except a login's, to the WARC writer's process."""

    def __init__(self, crawler: Crawler, output_directory: str) -> None:
        self._crawler = crawler
        self._output_directory = output_directory
        self._writer: RpcClient | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`, or raise NotConfigured without `warc=`."""
        context = get_context(crawler)
        if not (context and context.config.arguments.warc):
            raise NotConfigured
        middleware = cls(crawler, context.config.arguments.warc)
        crawler.signals.connect(middleware._start_writer, signals.spider_opened)
        crawler.signals.connect(middleware._stop_writer, signals.spider_closed)
        return middleware

    async def _start_writer(self) -> None:
        with fail_crawl_on_error(self._crawler):
            self._writer = await RpcClient.start_server(
                "weightcrawl.archive.warc:WarcWriter", self._output_directory
            )

    async def _stop_writer(self) -> None:
        if self._writer:
            await self._writer.close()

    def process_request(self, request: Request) -> None:
        """Ask the download handler to store the raw response head in `request.meta`."""
        request.meta[RAW_HEAD] = None

    async def process_response(self, request: Request, response: Response) -> Response:
        """Write `request` and `response` to the WARC file, and then return `response`."""
        raw_head: RawHead | None = request.meta.pop(RAW_HEAD, None)
        if LOGIN_REQUEST in request.meta or not request.url.startswith(("http:", "https:")):
            return response
        # After a revalidation, the raw head is that of the 304 and not of the cached response.
        if raw_head is None or "cached" in response.flags:
            head = serialize_head(
                "HTTP/1.1", response.status, responses.list_fields(response.headers)
            )
            raw_head = RawHead(head, format_timestamp(time()))
        # The record gets the same time, so that a replay gives the same record.
        request.meta[CAPTURED_AT] = raw_head.date
        if self._writer:
            with postpone_on_user_error(self._crawler):
                await self._writer.call_method(
                    "write_exchange", _build_exchange(request, response, raw_head)
                )
        return response


def _build_exchange(request: Request, response: Response, raw_head: RawHead) -> Exchange:
    """Return `request` and `response` without secret request headers or added parameters."""
    head = remove_added_parameters(raw_head.data, request)
    body = response.body
    if response.status in REDIRECT_STATUSES:
        # A server's default redirect page repeats the Location. Padding keeps Content-Length true.
        body = remove_added_parameters(body, request).ljust(len(body))
    return Exchange(
        url=get_original_url(request),
        date=raw_head.date,
        method=request.method,
        request_fields=[
            (name, remove_added_parameters(value, request))
            for name, value in responses.list_fields(request.headers)
            if name.lower() in _RECORDED_REQUEST_HEADERS
        ],
        response_head=head,
        body=body,
        # A server may echo the header that carries an API key.
        secret_names=frozenset(
            name.lower() for name in request.headers if is_secret_name(name.decode("latin-1"))
        ),
        ip_address=str(response.ip_address) if response.ip_address else None,
        truncation_reason=next(filter(None, map(_TRUNCATION_REASONS.get, response.flags)), None),
    )
