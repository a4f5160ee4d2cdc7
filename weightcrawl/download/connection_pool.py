"""Reuse connections, within the process's limit on open files."""

import asyncio
import sys
import time

from scrapy.settings import BaseSettings

from weightcrawl.download.connection import Connection
from weightcrawl.download.connector import ConnectionKey, Connector

_MAX_CONNECTIONS = 4096  # caps the default where the limit on open files is high or absent
_MAX_WINDOWS_CONNECTIONS = 480  # select() accepts 512 sockets there
# A connection needs a socket, a large body needs a temporary file, and the crawl has other files.
_FILES_PER_CONNECTION = 3


def get_connection_limit(settings: BaseSettings) -> int:
    """Return CONCURRENT_CONNECTIONS_PER_HANDLER from `settings`, or a default for this system."""
    if (configured_limit := settings.get("CONCURRENT_CONNECTIONS_PER_HANDLER")) is not None:
        return int(configured_limit) or sys.maxsize
    if sys.platform == "win32":
        return _MAX_WINDOWS_CONNECTIONS
    import resource

    max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if max_open_files < 0:  # unlimited
        return _MAX_CONNECTIONS
    return min(max_open_files // _FILES_PER_CONNECTION, _MAX_CONNECTIONS)


class ConnectionPool:
    """Keeps the total of active and idle connections within the limit in `settings`.

    At the limit, a new connection evicts the one that has been idle for longest.
    """

    def __init__(self, settings: BaseSettings) -> None:
        self._connector = Connector(settings)
        self._max_connections = get_connection_limit(settings)
        self._keepalive_timeout = settings.getfloat("CONNECTION_KEEPALIVE_TIMEOUT")
        self._slots = asyncio.Semaphore(self._max_connections)
        self._active_count = 0
        # Each idle connection's key and release time, oldest first
        self._idle: dict[Connection, tuple[ConnectionKey, float]] = {}
        self._idle_by_key: dict[ConnectionKey, list[Connection]] = {}

    async def acquire_connection(
        self, key: ConnectionKey, timeout: float, *, reuse: bool
    ) -> Connection:
        """Wait for a free slot, and return a connection for `key`: an idle one only if `reuse`.

        Opening a connection may take `timeout` seconds. The caller must call `release_connection`.
        """
        await self._slots.acquire()
        self._active_count += 1
        try:
            self._close_released_before(time.monotonic() - self._keepalive_timeout)
            while reuse and (candidates := self._idle_by_key.get(key)):
                connection = self._remove_idle(candidates[-1])
                if connection.is_reusable:
                    connection.is_reused = True
                    return connection
                connection.close()
            if self._idle and self._active_count + len(self._idle) > self._max_connections:
                self._remove_idle(next(iter(self._idle))).close()
            return await self._connector.open_connection(key, timeout)
        except BaseException:
            self._release_slot()
            raise

    def release_connection(
        self, key: ConnectionKey, connection: Connection, *, reusable: bool
    ) -> None:
        """Free the slot of `connection`. Keep it under `key` if `reusable`, or else close it."""
        if reusable and connection.is_reusable:
            self._idle[connection] = key, time.monotonic()
            self._idle_by_key.setdefault(key, []).append(connection)
        else:
            connection.close()
        self._release_slot()

    def close_idle_connections(self) -> None:
        """Close every connection that is not in use."""
        self._close_released_before(float("inf"))

    def _release_slot(self) -> None:
        self._active_count -= 1
        self._slots.release()

    def _close_released_before(self, cutoff_time: float) -> None:
        while self._idle:
            oldest = next(iter(self._idle))
            _, release_time = self._idle[oldest]
            if release_time >= cutoff_time:
                break
            self._remove_idle(oldest).close()

    def _remove_idle(self, connection: Connection) -> Connection:
        key, _ = self._idle.pop(connection)
        connections = self._idle_by_key[key]
        connections.remove(connection)
        if not connections:
            del self._idle_by_key[key]
        return connection
