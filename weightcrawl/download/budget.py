"""Bound the total memory of large response bodies.

Scrapy's RESPONSE_MAX_ACTIVE_SIZE only blocks new requests, so hundreds of requests in progress
could each load a large body. Such bodies stay in temporary files until the budget has capacity.
"""

import asyncio
import weakref
from contextlib import suppress

from scrapy import Request

SMALL_BODY_BYTES = 512 * 1024  # a body up to this size is not counted, and never waits

# User code may keep references to requests, whose bytes would then never be released.
_RELEASE_TIMEOUT_SECONDS = 5


class BodyBudget:
    """A budget of `max_bytes` (0 is unlimited) for the bodies that are in memory.

    A body is counted from when it is loaded until its request is garbage collected.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes or float("inf")
        self._reserved_bytes = 0
        self._reserving_requests: weakref.WeakSet[Request] = weakref.WeakSet()
        self._waiter_lock = asyncio.Lock()  # admits waiters in order of arrival
        self._bytes_released = asyncio.Event()

    async def wait_for_capacity(self, request: Request) -> None:
        """Wait until the budget is not exhausted, or until releases have stalled.

        Call `reserve_bytes` for `request` next, with no `await` in between.
        """
        if request in self._reserving_requests:  # these could deadlock if they waited again
            return
        async with self._waiter_lock:
            with suppress(TimeoutError):
                while self._reserved_bytes >= self._max_bytes:
                    self._bytes_released.clear()
                    await asyncio.wait_for(self._bytes_released.wait(), _RELEASE_TIMEOUT_SECONDS)

    def reserve_bytes(self, request: Request, size: int) -> None:
        """Count `size` bytes against the budget until `request` is garbage collected."""
        self._reserved_bytes += size
        self._reserving_requests.add(request)
        weakref.finalize(request, self._schedule_release, asyncio.get_running_loop(), size)

    def _schedule_release(self, loop: asyncio.AbstractEventLoop, size: int) -> None:
        if not loop.is_closed():  # the garbage collector calls this, in any thread and at any time
            loop.call_soon_threadsafe(self._release_bytes, size)

    def _release_bytes(self, size: int) -> None:
        self._reserved_bytes -= size
        self._bytes_released.set()
