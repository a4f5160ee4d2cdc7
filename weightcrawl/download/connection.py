"""A client connection that buffers received bytes and parses response heads."""

import asyncio
from ipaddress import ip_address
from typing import cast

from weightcrawl.download.ip_filter import IpAddress
from weightcrawl.utils.http_parser import (
    END_OF_HEAD,
    MAX_HEAD_BYTES,
    HttpProtocolError,
    ResponseHead,
    parse_head,
)

_MAX_BUFFER_BYTES = 256 * 1024  # reading pauses above this size, to bound a connection's memory
# After a slow callback has blocked the event loop, timers run before pending bytes are read. A
# timeout is therefore confirmed by a second wait of this length.
_GRACE_PERIOD_SECONDS = 0.05


class Connection(asyncio.Protocol):
    """Appends received bytes to `buffer`, and pauses reading while the buffer is full."""

    transport: asyncio.Transport
    peer_address: IpAddress | None = None
    certificate: bytes | None = None  # the server's, in DER

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.is_closed = False
        self.was_reset = False  # whether it was closed by an error
        self.is_reused = False  # whether it has served an earlier request
        self._is_paused = False
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Store `transport` and the IP address of its peer."""
        self.transport = cast(asyncio.Transport, transport)
        if peer := transport.get_extra_info("peername"):
            self.peer_address = ip_address(peer[0])

    def data_received(self, data: bytes) -> None:
        """Append `data` to the buffer, and wake `wait_for_data`."""
        self.buffer += data
        if len(self.buffer) > _MAX_BUFFER_BYTES and not self._is_paused:
            self._is_paused = True
            self.transport.pause_reading()
        _wake_waiter(self._waiter)

    def connection_lost(self, exc: Exception | None) -> None:
        """Mark the connection as closed, and as reset if `exc` is an error."""
        self.is_closed = True
        self.was_reset = exc is not None
        _wake_waiter(self._waiter)

    @property
    def is_reusable(self) -> bool:
        """Whether it is open and has no unread bytes, which would corrupt the next response."""
        return not (self.is_closed or self.buffer)

    def close(self) -> None:
        """Abort the connection, and discard unsent data."""
        self.is_closed = True
        self.transport.abort()

    async def wait_for_data(self, timeout: float) -> None:
        """Wait until bytes arrive or the connection closes, or raise TimeoutError.

        `timeout` is in seconds.
        """
        if self._is_paused:
            self._is_paused = False
            self.transport.resume_reading()
        initial_size = len(self.buffer)
        for wait_seconds in (timeout, _GRACE_PERIOD_SECONDS):
            self._waiter = waiter = self._loop.create_future()
            timer = self._loop.call_later(wait_seconds, _wake_waiter, waiter)
            try:
                await waiter
            finally:
                timer.cancel()
            if self.is_closed or len(self.buffer) > initial_size:
                return
        raise TimeoutError

    async def read_head(self, method: str, timeout: float) -> ResponseHead:
        """Consume and return the head of the response to a `method` request. Skip 1xx responses.

        Raise TimeoutError after `timeout` seconds, and HttpProtocolError if the head is invalid or
        missing.
        """
        deadline = self._loop.time() + timeout
        while True:
            if head_end := END_OF_HEAD.search(self.buffer, 0, MAX_HEAD_BYTES):
                raw_head = bytes(self.buffer[: head_end.end()])
                del self.buffer[: head_end.end()]
                if raw_head.strip() and (head := parse_head(raw_head, method)).status >= 200:
                    return head
            elif len(self.buffer) >= MAX_HEAD_BYTES:
                raise HttpProtocolError(f"the response headers exceed {MAX_HEAD_BYTES:,} bytes")
            elif self.is_closed:
                raise HttpProtocolError("the server closed the connection without an HTTP response")
            elif (remaining_seconds := deadline - self._loop.time()) > 0:
                await self.wait_for_data(remaining_seconds)
            else:
                raise TimeoutError


def _wake_waiter(waiter: asyncio.Future[None] | None) -> None:
    if waiter and not waiter.done():
        waiter.set_result(None)
