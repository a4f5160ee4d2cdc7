"""Schedule the transactions that commit results and lease URLs.

Batching results into one transaction saves CPU time, but leaves their hosts idle meanwhile. So
results are batched only while the process is CPU-bound.
"""

import asyncio
import time

# The polling interval for hosts whose delay has expired, and for URLs that other workers queued.
TICK_SECONDS = 0.05
# A tick this soon after a flush is ignored, because it would split a batch.
_MIN_TICK_GAP_SECONDS = TICK_SECONDS / 2
# The event loop is idle if it uses less than _IDLE_CPU_SECONDS within _IDLE_WINDOW_SECONDS.
_IDLE_WINDOW_SECONDS = 0.001
_IDLE_CPU_SECONDS = _IDLE_WINDOW_SECONDS / 4
# The process is CPU-bound if it uses over _CPU_BOUND_FRACTION of a core for _LOAD_WINDOW_SECONDS.
_LOAD_WINDOW_SECONDS = 0.2
_CPU_BOUND_FRACTION = 0.8


class FlushTimer:
    """Signals to the task that calls the frontier when its next transaction (flush) is due."""

    def __init__(self) -> None:
        self._flush_due = asyncio.Event()
        self._flushed_at = 0.0
        self._idle_check: asyncio.Handle | None = None
        self._is_cpu_bound = True
        self._window_started_at = time.monotonic()
        self._window_start_cpu_time = time.process_time()

    async def wait_until_due(self) -> None:
        """Wait until a flush is due, and reset the timer."""
        await self._flush_due.wait()
        self._flush_due.clear()
        self._replace_idle_check(None)
        self._flushed_at = time.monotonic()

    def flush_now(self) -> None:
        """Make a flush due immediately."""
        self._flush_due.set()

    def flush_soon(self, *, expects_more_results: bool) -> None:
        """Make a flush due; if CPU-bound and `expects_more_results`, only once the loop is idle."""
        if not (expects_more_results and self._is_cpu_bound):
            self.flush_now()
        elif self._idle_check is None:
            self._schedule_idle_check()

    def on_tick(self) -> None:
        """Sample the CPU load, and make the periodic flush due. Call every TICK_SECONDS."""
        now = time.monotonic()
        cpu_time = time.process_time()
        if (elapsed := now - self._window_started_at) > _LOAD_WINDOW_SECONDS:
            cpu_seconds = cpu_time - self._window_start_cpu_time
            self._is_cpu_bound = cpu_seconds > _CPU_BOUND_FRACTION * elapsed
            self._window_started_at = now
            self._window_start_cpu_time = cpu_time
        if now - self._flushed_at > _MIN_TICK_GAP_SECONDS:
            self.flush_now()

    def _schedule_idle_check(self) -> None:
        start_cpu_time = time.thread_time()

        def flush_if_idle() -> None:
            if time.thread_time() - start_cpu_time < _IDLE_CPU_SECONDS:
                self.flush_now()
            else:
                self._schedule_idle_check()

        loop = asyncio.get_running_loop()
        self._replace_idle_check(loop.call_later(_IDLE_WINDOW_SECONDS, flush_if_idle))

    def _replace_idle_check(self, handle: asyncio.Handle | None) -> None:
        if self._idle_check:
            self._idle_check.cancel()
        self._idle_check = handle
