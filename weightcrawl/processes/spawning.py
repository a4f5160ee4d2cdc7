"""Run a function in a new Python process."""

import asyncio
import logging
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

logger = logging.getLogger(__name__)

_RESUME_INTERVAL_SECONDS = 2  # bounds how long a stopped child delays the crawl
_PIPE_BYTES = 1 << 20  # with the default 64 kB, each side would often block on the other
# `sys.path` is sent first, because on scrapyd this package is imported from an egg.
_BOOTSTRAP_CODE = (
    "import gc, pickle, sys; gc.disable(); sys.path[:] = pickle.load(sys.stdin.buffer);"
    "function, arguments = pickle.load(sys.stdin.buffer); gc.freeze(); gc.enable();"
    "function(*arguments)"
)
CHILD_COMMAND = (sys.executable, "-P", "-c", _BOOTSTRAP_CODE)


def build_startup_message(function: Callable[..., None], *arguments: Any) -> bytes:
    """Return the input that makes a `CHILD_COMMAND` process call `function` with `arguments`."""
    return pickle.dumps(sys.path) + pickle.dumps((function, arguments))


class ChildProcess:
    """A Python process that calls `function` with `arguments`.

    It starts at once and needs no event loop, so that it loads while its parent does. The arguments
    are sent by pipe, where other users cannot read passwords. The process has its own process
    group, so Ctrl-C reaches only the parent. `connect_pipes` requires `pipe_stdout`.
    """

    def __init__(
        self, function: Callable[..., None], *arguments: Any, pipe_stdout: bool = False
    ) -> None:
        self._unsent = build_startup_message(function, *arguments)
        popen_class = subprocess.Popen
        if sys.platform == "win32" and pipe_stdout:  # there, only an event loop can use its pipes
            from asyncio.windows_utils import Popen as popen_class
        self._process = popen_class(
            CHILD_COMMAND,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if pipe_stdout else None,
            process_group=0,  # in a session of its own, Linux would let it escape `nice`
        )
        assert self._process.stdin is not None
        self.pid = self._process.pid
        self._stdin = self._process.stdin
        self._transport: asyncio.WriteTransport | None = None
        while self._unsent and popen_class is subprocess.Popen:
            self._unsent = self._unsent[self._stdin.write(self._unsent) :]
        threading.Thread(target=self._resume_when_stopped, daemon=True).start()

    async def connect_pipes(self) -> tuple[asyncio.WriteTransport, asyncio.StreamReader]:
        """Return a transport for the child's standard input, and a reader for its output."""
        loop = asyncio.get_running_loop()
        stdout = self._process.stdout
        assert stdout is not None
        _enlarge_pipe(self._stdin.fileno())
        _enlarge_pipe(stdout.fileno())
        reader = asyncio.StreamReader(_PIPE_BYTES)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), stdout)
        self._transport, _ = await loop.connect_write_pipe(asyncio.Protocol, self._stdin)
        self._transport.write(self._unsent)
        return self._transport, reader

    def kill(self) -> None:
        """Kill the process without waiting for it to exit."""
        self._process.kill()

    async def close_and_wait(self) -> int:
        """Close the child's standard input, which makes it exit, and return its exit status."""
        (self._transport or self._stdin).close()
        return await asyncio.to_thread(self._process.wait)

    def _resume_when_stopped(self) -> None:
        """Resume the child whenever it is stopped (SIGSTOP), which loses none of its work.

        This runs in a thread, as the event loop may be blocked on a database lock that the child
        holds.
        """
        time.sleep(_RESUME_INTERVAL_SECONDS)
        import psutil  # short crawls exit before this import

        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            while self._process.returncode is None:
                if process.status() == psutil.STATUS_STOPPED:
                    logger.warning("Resuming process %d, as the crawl waits for it.", self.pid)
                    process.resume()
                time.sleep(_RESUME_INTERVAL_SECONDS)


def _enlarge_pipe(descriptor: int) -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the total size of a user's pipes is limited
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
