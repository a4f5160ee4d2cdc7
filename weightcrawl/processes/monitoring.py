"""Enforce CPU time and memory limits on each call that a child process executes."""

from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from weightcrawl.processes.rpc_client import RpcClient

# Durations are counted in checks, not by the clock, so that they do not advance while this process
# is suspended or its event loop is blocked, when a reply may be waiting unread.
CHECK_INTERVAL_SECONDS = 0.1

# Bounds the CPU time that one late check can charge to a call.
_MAX_CPU_SECONDS_PER_CHECK = 2 * CHECK_INTERVAL_SECONDS
# A process may use no CPU for this long, however low `ResourceLimits.cpu_seconds` is.
_MIN_STALL_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class ResourceLimits:
    """The CPU time of one call, and the resident memory of its process, that are allowed."""

    cpu_seconds: float  # not wall time, so that calls do not fail on a busy machine
    memory_bytes: int


class FailureCause(Enum):
    """Why a process died during a call."""

    TIME = auto()
    MEMORY = auto()
    CRASH = auto()


class MonitoredProcess:
    """The pool process behind `client`, with its pending calls and its usage of `limits`."""

    def __init__(self, client: RpcClient, limits: ResourceLimits) -> None:
        self.client = client
        self._limits = limits
        self.pending_calls = 0  # sent, and not yet replied to
        self.pending_bytes = 0  # the size of their arguments
        self.busy_seconds = 0.0  # since the process was last idle
        self.call_seconds = 0.0  # since the current call began
        self._last_reply_count = -1  # as of the last check; it identifies the current call
        self._last_cpu_seconds: float | None = None
        self._call_cpu_seconds = 0.0
        self._stalled_seconds = 0.0
        self._kill_cause = FailureCause.CRASH

    def add_call(self, size: int) -> None:
        """Count a call with `size` bytes of arguments as pending."""
        self.pending_calls += 1
        self.pending_bytes += size

    def remove_call(self, size: int) -> None:
        """Count a call with `size` bytes of arguments as finished."""
        self.pending_calls -= 1
        self.pending_bytes -= size
        self.call_seconds = 0
        if not self.pending_calls:
            self.busy_seconds = 0

    @property
    def failure_cause(self) -> FailureCause:
        """Why the process died. CRASH if the call that exceeded a limit replied before the kill."""
        is_same_call = self._last_reply_count == self.client.reply_count
        return self._kill_cause if is_same_call else FailureCause.CRASH

    def enforce_limits(self) -> None:
        """Kill the process if its call exceeds a limit. Call every `CHECK_INTERVAL_SECONDS`."""
        if not self.pending_calls or self._kill_cause is not FailureCause.CRASH:
            return
        is_ready = self.client.reply_count > 0
        elapsed_seconds = CHECK_INTERVAL_SECONDS if is_ready else 0  # start-up is not counted
        self.busy_seconds += elapsed_seconds
        if self._last_reply_count != self.client.reply_count:  # another call has begun
            self._last_reply_count = self.client.reply_count
            self._last_cpu_seconds = None
            self._call_cpu_seconds = 0
            self._stalled_seconds = 0
            return
        self.call_seconds += elapsed_seconds
        if cause := self._find_exceeded_limit(is_ready):
            self._kill_cause = cause
            self.client.process.kill()

    def _find_exceeded_limit(self, is_ready: bool) -> FailureCause | None:
        """Sample the process's usage. Unless `is_ready`, only a stall counts as a failure."""
        import psutil  # most calls finish before their second check

        with suppress(psutil.Error):  # the process has just died
            process = psutil.Process(self.client.process.pid)
            cpu_times = process.cpu_times()
            cpu_seconds = cpu_times.user + cpu_times.system
            resident_bytes = process.memory_info().rss
            delta = 0 if self._last_cpu_seconds is None else cpu_seconds - self._last_cpu_seconds
            self._last_cpu_seconds = cpu_seconds
            self._call_cpu_seconds += min(delta, _MAX_CPU_SECONDS_PER_CHECK)
            self._stalled_seconds = 0 if delta else self._stalled_seconds + CHECK_INTERVAL_SECONDS
            if is_ready and resident_bytes > self._limits.memory_bytes:
                return FailureCause.MEMORY
            if is_ready and self._call_cpu_seconds > self._limits.cpu_seconds:
                return FailureCause.TIME
            if self._stalled_seconds > max(self._limits.cpu_seconds, _MIN_STALL_TIMEOUT_SECONDS):
                return FailureCause.CRASH  # deadlocked or frozen
        return None
