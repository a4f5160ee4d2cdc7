"""An HTTP download handler that connects only to allowed IP addresses, and detects stalls.

Scrapy's handlers resolve host names internally, with no hook to check the resolved addresses.
"""

import re
import sys
import time
from tempfile import SpooledTemporaryFile
from typing import IO

from scrapy import Request, exceptions, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from weightcrawl.download import responses
from weightcrawl.download.budget import SMALL_BODY_BYTES
from weightcrawl.download.connection import Connection
from weightcrawl.download.connector import ConnectionKey, get_endpoint, resolve_bind_address
from weightcrawl.download.network import RawHead, get_network
from weightcrawl.scrapy_utils.exceptions import BodyTooLargeError, BodyTooSlowError
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES, RAW_HEAD, STALL_TIMEOUT
from weightcrawl.store.database import format_timestamp
from weightcrawl.utils.http_parser import (
    BodyReader,
    HttpProtocolError,
    ResponseHead,
    escape_target,
    join_head_lines,
)

_MIN_BYTES_PER_SECOND = 500  # a slower body fails, so that it does not occupy a connection
# The minimum rate applies after this many reads, and after the stall timeout divided by this.
_RATE_GRACE_READ_COUNT = 2
_RATE_GRACE_DIVISOR = 3
_ESTIMATED_COMPRESSION_RATIO = 8  # reserves memory for a body that is yet to be decompressed
_DISABLED_STALL_TIMEOUT_SECONDS = 24 * 3600  # stands for WEIGHTCRAWL_STALL_TIMEOUT=0
_ORIGIN_AND_TARGET = re.compile(r"([^/]*//[^/?#]*)([^#]*)")
# These are never copied from `Request.headers` into the request head.
_HANDLER_HEADERS = (b"content-length", b"transfer-encoding", b"proxy-authorization")


class GuardedDownloadHandler(BaseDownloadHandler):
    """Downloads over HTTP/1.1 with the connection pool of `crawler`, within its limits."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._network = get_network(crawler)
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._warn_size = settings.getint("DOWNLOAD_WARNSIZE")
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._stall_timeout = (
            settings.getfloat("WEIGHTCRAWL_STALL_TIMEOUT") or _DISABLED_STALL_TIMEOUT_SECONDS
        )
        self._fail_on_dataloss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")

    async def download_request(self, request: Request) -> Response:
        """Return the response to `request`, with its body still in its Content-Encoding.

        Raise RequestRefused for a private IP address, and one of Scrapy's download errors or a
        subclass for a network failure or an exceeded limit.
        """
        timeout = request.meta.get("download_timeout", self._timeout) or float("inf")
        # As in Scrapy, a request's own timeout is also how long it waits for the response head.
        stall_timeout = request.meta.get("download_timeout") or request.meta.get(
            STALL_TIMEOUT, self._stall_timeout
        )
        stall_timeout = min(stall_timeout, timeout)
        try:
            with SpooledTemporaryFile(SMALL_BODY_BYTES) as body_file:
                return await self._download_response(request, body_file, stall_timeout, timeout)
        except TimeoutError:
            setting_name = (
                "WEIGHTCRAWL_STALL_TIMEOUT" if stall_timeout < timeout else "DOWNLOAD_TIMEOUT"
            )
            raise exceptions.DownloadTimeoutError(
                f"no response for {stall_timeout:g} s; -s {setting_name}= raises the timeout"
            ) from None
        except HttpProtocolError as error:
            raise exceptions.DownloadFailedError(str(error)) from None

    async def _download_response(
        self, request: Request, body_file: IO[bytes], stall_timeout: float, timeout: float
    ) -> Response:
        """Send `request`, spool the body into `body_file`, and load it when the budget allows."""
        parts = _ORIGIN_AND_TARGET.match(request.url)
        assert parts is not None
        origin, target = parts.groups()
        key = await self._build_connection_key(request, origin)
        connection, head = await self._send_request(request, key, target, stall_timeout)
        reader = BodyReader(head)
        flags: list[str] = []
        try:
            headers = responses.make_headers(head.fields)
            stop = responses.send_download_signal(
                self.crawler,
                signals.headers_received,
                request,
                headers=headers,
                body_length=head.body_length,
            )
            try:
                stop = stop or await self._read_body(
                    connection, head, reader, request, body_file, stall_timeout, timeout
                )
            except HttpProtocolError as error:
                if request.meta.get("download_fail_on_dataloss", self._fail_on_dataloss):
                    raise exceptions.ResponseDataLossError(str(error)) from None
                flags.append(responses.DATALOSS_FLAG)
        finally:
            reusable = head.keeps_alive and reader.is_done
            self._network.connection_pool.release_connection(key, connection, reusable=reusable)
        if (size := body_file.tell()) >= request.meta.get(MAX_BODY_BYTES, sys.maxsize):
            flags.append(responses.FIRST_PART_FLAG)
        elif size > SMALL_BODY_BYTES:
            await self._network.body_budget.wait_for_capacity(request)
            expansion_ratio = _ESTIMATED_COMPRESSION_RATIO if b"Content-Encoding" in headers else 1
            self._network.body_budget.reserve_bytes(request, size * expansion_ratio)
        responses.warn_if_large(request, size, self._warn_size)
        body_file.seek(0)
        response = responses.make_response(
            request.url,
            headers,
            body_file.read(),
            status=head.status,
            flags=flags,
            ip_address=None if key.proxy else connection.peer_address,
            certificate=connection.certificate,
            protocol=head.protocol,
        )
        return responses.apply_stop_download(response, stop)

    async def _build_connection_key(self, request: Request, origin: str) -> ConnectionKey:
        """Apply the IP address filter to `request`, and return the connection key for `origin`."""
        server = get_endpoint(origin)
        ip_filter = self._network.ip_filter
        provenance = self._network.get_provenance(request)
        value = request.meta.get("bindaddress")
        bind_addresses = resolve_bind_address(value, "meta['bindaddress']") if value else ()
        if not (proxy := request.meta.get("proxy")):
            addresses = tuple(await ip_filter.get_allowed_addresses(request.url, provenance))
            return ConnectionKey(server, addresses, bind_addresses=bind_addresses)
        await ip_filter.check_all_addresses(request.url, provenance, has_proxy=True)
        headers = Headers(request.meta.get("proxy_headers"))
        if authorization := request.headers.get(b"Proxy-Authorization"):
            headers.setdefault(b"Proxy-Authorization", authorization)
        lines = tuple(b"%b: %b" % field for field in responses.list_fields(headers))
        return ConnectionKey(server, (), get_endpoint(proxy), authorization, lines, bind_addresses)

    async def _send_request(
        self, request: Request, key: ConnectionKey, target: str, stall_timeout: float
    ) -> tuple[Connection, ResponseHead]:
        """Send `request` for `target`. Return the response head, and the connection to release."""
        message = _serialize_request(request, key, target)
        pool = self._network.connection_pool
        # A server may close an idle connection at any time. Only a request that is safe to repeat
        # reuses one, and is then sent again on a new connection.
        reuse = request.method in ("GET", "HEAD")
        while True:
            connection = await pool.acquire_connection(key, stall_timeout, reuse=reuse)
            start_time = time.monotonic()
            try:
                if not connection.is_closed:
                    connection.transport.write(message)
                head = await connection.read_head(request.method, stall_timeout)
            except BaseException as error:
                pool.release_connection(key, connection, reusable=False)
                if not (connection.is_reused and isinstance(error, HttpProtocolError)):
                    raise
                reuse = False
            else:
                request.meta["download_latency"] = latency = time.monotonic() - start_time
                if RAW_HEAD in request.meta:
                    request.meta[RAW_HEAD] = RawHead(
                        head.raw, format_timestamp(time.time() - latency)
                    )
                return connection, head

    async def _read_body(
        self,
        connection: Connection,
        head: ResponseHead,
        reader: BodyReader,
        request: Request,
        body_file: IO[bytes],
        stall_timeout: float,
        timeout: float,
    ) -> exceptions.StopDownload | None:
        """Copy the body from `connection` to `body_file`, and raise if a limit is exceeded.

        Return the StopDownload of a `bytes_received` receiver, if one raises it.
        """
        prefix_size = request.meta.get(MAX_BODY_BYTES, sys.maxsize)
        max_size = request.meta.get("download_maxsize", self._max_size) or sys.maxsize
        if min(head.body_length or 0, prefix_size) > max_size:
            raise BodyTooLargeError(max_size)
        start_time = time.monotonic()
        size = 0
        read_count = 0
        while True:
            if data := reader.consume_buffer(connection.buffer):
                size += body_file.write(data)
                read_count += 1
                if size > max_size:
                    raise BodyTooLargeError(max_size)
                signal = signals.bytes_received
                if stop := responses.send_download_signal(self.crawler, signal, request, data=data):
                    return stop
            if reader.is_done or size >= prefix_size:
                return None
            if connection.is_closed:
                if reader.is_complete and not (reader.ends_at_close and connection.was_reset):
                    return None
                raise HttpProtocolError("the connection closed before the end of the body")
            elapsed_seconds = time.monotonic() - start_time
            grace_seconds = stall_timeout / _RATE_GRACE_DIVISOR
            min_size = (elapsed_seconds - grace_seconds) * _MIN_BYTES_PER_SECOND
            if read_count > _RATE_GRACE_READ_COUNT and size < min_size:
                raise BodyTooSlowError(f"{size} bytes in {elapsed_seconds:.0f} s")
            if elapsed_seconds > timeout:
                raise exceptions.DownloadTimeoutError(
                    f"the body is incomplete after {timeout:g} s; "
                    "-s DOWNLOAD_TIMEOUT= raises the timeout"
                )
            await connection.wait_for_data(stall_timeout)

    async def close(self) -> None:
        """Close the idle connections."""
        self._network.connection_pool.close_idle_connections()


def _serialize_request(request: Request, key: ConnectionKey, target: str) -> bytes:
    """Return the head and body of `request`. `target` is the path and query of its URL."""
    target = escape_target(target)
    target = target if target.startswith("/") else f"/{target}"
    host = key.server.authority.encode()
    fields = []
    for name, values in request.headers.items():
        if (lowercase_name := name.lower()) == b"host" and values:
            host = values[-1]
        elif lowercase_name not in _HANDLER_HEADERS:
            fields += [b"%b: %b" % (name, value) for value in values]
    if key.is_forwarded:
        target = f"http://{key.server.authority}{target}"
        fields += key.proxy_header_lines
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        fields.append(b"Content-Length: %d" % len(request.body))
    lines = [f"{request.method} {target} HTTP/1.1".encode(), b"Host: " + host, *fields]
    return join_head_lines(lines) + request.body
