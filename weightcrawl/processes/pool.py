"""A pool of RPC server processes, in which a call that kills its process fails alone."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from weightcrawl.processes.monitoring import (
    CHECK_INTERVAL_SECONDS,
    FailureCause,
    MonitoredProcess,
    ResourceLimits,
)
from weightcrawl.processes.rpc_client import ProcessDiedError, RpcClient, spawn_rpc_server
from weightcrawl.processes.spawning import ChildProcess

logger = logging.getLogger(__name__)

# Attempts per call. Memory may be left over from earlier calls, and a process may be killed from
# outside, so only exceeding the CPU time is final at once.
_MAX_ATTEMPTS = {FailureCause.TIME: 1, FailureCause.MEMORY: 2, FailureCause.CRASH: 3}
_MAX_FAILED_STARTS = 5  # consecutive; the pool then raises SpawnUnavailableError
_GROW_AFTER_SECONDS = 0.25  # of continuous work; longer than a process takes to start
_HIGH_PARENT_LOAD = 0.55  # of a core; above it, one core is reserved for the parent process
_SLOW_CALL_SECONDS = 0.5  # a call that runs this long delays those behind it
_EXTRA_ADDRESS_SPACE_BYTES = 1 << 30  # libraries and threads reserve memory that they never use


class CallFailedError(Exception):
    """The call exceeded a resource limit, or crashed each process that attempted it."""

    def __init__(self, cause: FailureCause) -> None:
        self.cause = cause


class PoolClosedError(Exception):
    """The pool was closed before the call finished."""


class SpawnUnavailableError(Exception):
    """No child process can be started, so the caller must do the work itself."""


class ProcessPool:
    """Processes that each serve an instance of `class_path`, constructed with `arguments`.

    The pool starts with one process, and grows to `size` while none is idle. Each call is subject
    to `limits`. A process is sent further calls while it has less than `window_bytes` of pending
    arguments, so that it need not wait for the parent. When a process dies, only its current call
    counts as failed; the others are sent to another process.
    """

    def __init__(
        self,
        class_path: str,
        *arguments: Any,
        size: int,
        limits: ResourceLimits,
        window_bytes: int = 0,
    ) -> None:
        self._class_path = class_path
        self._arguments = arguments
        self._max_processes = size
        self._limits = limits
        self._window_bytes = window_bytes
        self._processes: list[MonitoredProcess] = []
        self._queue: deque[tuple[asyncio.Future[MonitoredProcess], int]] = deque()
        self._preloaded_process: ChildProcess | None = None
        self._failed_starts = 0
        self._parent_load = 1.0  # a moving average of this process's CPU usage, in cores
        self._shutdown_error: type[PoolClosedError | SpawnUnavailableError] | None = None
        self._supervisor_task: asyncio.Task[None] | None = None

    def preload_process(self) -> None:
        """Spawn the first process now. This needs no event loop."""
        with suppress(OSError):  # the supervisor retries, and reports the error
            self._preloaded_process = self._spawn_process()

    def start_supervisor(self) -> None:
        """Start the supervisor task, so that the first process is ready before the first call."""
        if self._supervisor_task is None:
            self._supervisor_task = asyncio.create_task(self._run_supervisor())

    async def call_method(
        self, method: str, *arguments: Any, size: int, on_sent: Callable[[], object] | None = None
    ) -> Any:
        """Return the result of `method` for `arguments`, which have `size` bytes, from a process.

        `on_sent` is called once, when the arguments are first sent. Raise CallFailedError,
        PoolClosedError, SpawnUnavailableError, or the UserError that `method` raised.
        """
        failure_counts = Counter[FailureCause]()
        while True:
            process = self._assign_process(size) or await self._wait_for_capacity(size)
            try:
                if on_sent:
                    on_sent()
                    on_sent = None
                return await process.client.call_method(method, *arguments)
            except ProcessDiedError as error:
                if error.was_running and not self._shutdown_error:
                    cause = process.failure_cause
                    failure_counts[cause] += 1
                    if failure_counts[cause] == _MAX_ATTEMPTS[cause]:
                        raise CallFailedError(cause) from None
            finally:
                process.remove_call(size)
                self._dispatch_queued_calls()

    def abort_calls(self) -> None:
        """Kill the processes, and make pending and later calls raise PoolClosedError."""
        self._reject_calls(PoolClosedError)
        self._kill_processes()

    def _kill_processes(self) -> None:
        for process in self._processes:
            process.client.process.kill()

    async def close(self) -> None:
        """Abort all calls, and wait until every process has exited."""
        self.abort_calls()
        if self._supervisor_task:
            self._supervisor_task.cancel()
            await asyncio.wait([self._supervisor_task])
        await asyncio.gather(*(process.client.kill_server() for process in self._processes))

    def _assign_process(self, size: int) -> MonitoredProcess | None:
        """Reserve `size` bytes in the least loaded process with capacity, preferring ready ones."""
        if self._shutdown_error:
            raise self._shutdown_error
        chosen = min(
            filter(self._has_capacity, self._processes),
            key=lambda process: (not process.client.reply_count, process.pending_bytes),
            default=None,
        )
        if chosen:
            chosen.add_call(size)
        return chosen

    def _has_capacity(self, process: MonitoredProcess) -> bool:
        is_pipelining = process.pending_bytes < self._window_bytes and not process.call_seconds
        return process.client.is_alive and (is_pipelining or not process.pending_calls)

    async def _wait_for_capacity(self, size: int) -> MonitoredProcess:
        self.start_supervisor()
        waiter: asyncio.Future[MonitoredProcess] = asyncio.get_running_loop().create_future()
        self._queue.append((waiter, size))
        return await waiter

    def _dispatch_queued_calls(self) -> None:
        while self._queue:
            waiter, size = self._queue[0]
            if not waiter.cancelled():
                if (process := self._assign_process(size)) is None:
                    return
                waiter.set_result(process)
            self._queue.popleft()

    def _reject_calls(self, error_class: type[PoolClosedError | SpawnUnavailableError]) -> None:
        self._shutdown_error = error_class
        while self._queue:
            if not (waiter := self._queue.popleft()[0]).cancelled():
                waiter.set_exception(error_class)

    async def _run_supervisor(self) -> None:
        try:
            await self._maintain_processes()
        except Exception:
            # Without supervision, queued calls would never be dispatched.
            logger.exception(
                "The process pool failed, so pages are parsed in the crawl process,"
                " without CPU time and memory limits."
            )
            self._reject_calls(self._shutdown_error or SpawnUnavailableError)
            self._kill_processes()

    async def _maintain_processes(self) -> None:
        while not self._shutdown_error:
            for process in list(self._processes):
                if process.client.is_alive:
                    process.enforce_limits()
                else:
                    await self._reap_process(process)
            for _ in range(self._count_missing_processes()):
                await self._add_process()
            self._dispatch_queued_calls()
            start_time = time.monotonic()
            start_cpu_time = time.process_time()
            await asyncio.sleep(CHECK_INTERVAL_SECONDS)
            load = (time.process_time() - start_cpu_time) / (time.monotonic() - start_time)
            self._parent_load = (self._parent_load + load) / 2

    def _count_missing_processes(self) -> int:
        """Return how many processes to add. The count can double, to use many cores quickly."""
        process_count = len(self._processes)
        if not process_count:
            return 0 if self._shutdown_error else 1
        if any(process.busy_seconds < _GROW_AFTER_SECONDS for process in self._processes):
            return 0
        max_count = self._max_processes
        if all(process.call_seconds >= _SLOW_CALL_SECONDS for process in self._processes):
            max_count += 1  # lets fast calls overtake the slow ones
        if self._parent_load > _HIGH_PARENT_LOAD:
            max_count -= 1
        backlog = len(self._queue) + sum(process.pending_calls - 1 for process in self._processes)
        return min(process_count, backlog, max_count - process_count)

    def _spawn_process(self) -> ChildProcess:
        memory_bytes = self._limits.memory_bytes + _EXTRA_ADDRESS_SPACE_BYTES
        return spawn_rpc_server(self._class_path, *self._arguments, memory_bytes=memory_bytes)

    async def _add_process(self) -> None:
        process = self._preloaded_process
        self._preloaded_process = None
        try:
            client = await RpcClient.from_process(process or self._spawn_process())
        except (OSError, NotImplementedError) as error:  # some event loops do not support pipes
            self._record_failed_start(repr(error))
        else:
            self._processes.append(MonitoredProcess(client, self._limits))

    async def _reap_process(self, process: MonitoredProcess) -> None:
        exit_status = await process.client.kill_server()
        self._processes.remove(process)
        if process.client.reply_count:
            self._failed_starts = 0
        else:
            self._record_failed_start(f"exit status {exit_status}")

    def _record_failed_start(self, cause: str) -> None:
        self._failed_starts += 1
        if self._failed_starts >= _MAX_FAILED_STARTS and not (
            self._processes or self._shutdown_error
        ):
            logger.warning(
                "No parser process can start (%s), so pages are parsed in the crawl process,"
                " without CPU time and memory limits.",
                cause,
            )
            self._reject_calls(SpawnUnavailableError)
