"""Update a server's `Searcher` from a subprocess, so that indexing never blocks a query."""

import asyncio
import logging
import os
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from weightcrawl.exceptions import UserError
from weightcrawl.search.indexer import (
    CrawlVersion,
    SearchIndex,
    get_crawl_version,
    get_index_directory,
)
from weightcrawl.search.searcher import Searcher, compute_update_backoff
from weightcrawl.store.connection import open_database

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 1  # minimum time between checks of the crawl database
_INDEX_WAIT_TIMEOUT_SECONDS = 3  # how long a local search waits for a finished crawl's index
_INDEXER_NICENESS = 10  # gives queries and the crawl priority over indexing


class _CrawlStatus(NamedTuple):
    version: CrawlVersion
    index_directory: Path
    is_finished: bool


class BackgroundIndexUpdater:
    """Replaces the snapshot of `searcher` when the crawl changes, and keeps it on any failure.

    With `is_public`, only finished runs are indexed, errors are only logged, and a crawl that may
    be private is rejected unless `allows_private`. Otherwise a running crawl is indexed too, and
    `wait_for_index` raises the errors.
    """

    _status: _CrawlStatus  # of the crawl that the current snapshot was built from

    def __init__(self, searcher: Searcher, *, is_public: bool, allows_private: bool) -> None:
        self._searcher = searcher
        self._is_public = is_public
        self._allows_private = allows_private or not is_public
        self._last_error: str | None = None
        self._update_task: asyncio.Task[None] | None = None

    def build_initial_index(self) -> None:
        """Index the crawl in this process, then close the searcher's database connection.

        No connection stays open, as the database may be deleted and recreated at the same path.
        Raise UserError if the crawl is rejected as private, or if a weight override is invalid.
        """
        with self._searcher as searcher:
            self._status = self._read_status()  # rejects a private crawl before it is indexed
            searcher.update()
            self._read_status()  # the crawl may have become private during indexing
            _ = searcher.weights  # validates the overrides

    async def wait_for_index(self) -> None:
        """On a local server, wait briefly for a finished or replaced crawl to be indexed.

        Raise UserError if the database is unreadable, or the snapshot is of a different crawl.
        """
        if self._is_public:
            return
        status = await asyncio.to_thread(self._read_status)
        if not self._is_same_crawl(status) or (status.is_finished and status != self._status):
            await asyncio.wait([self._start_update()], timeout=_INDEX_WAIT_TIMEOUT_SECONDS)
        if not self._is_same_crawl(status):
            raise UserError(self._last_error or "The new crawl is being indexed. Try again soon.")

    async def run_forever(self) -> None:
        """Poll the crawl database and index its changes, until cancelled."""
        while True:
            start_time = time.monotonic()
            await self._start_update()
            backoff = compute_update_backoff(time.monotonic() - start_time)
            await asyncio.sleep(_POLL_INTERVAL_SECONDS + backoff)

    def _is_same_crawl(self, status: _CrawlStatus) -> bool:
        return status.version.identity == self._status.version.identity

    def _start_update(self) -> asyncio.Task[None]:
        """Return the running update task, starting one if there is none."""
        if self._update_task is None or self._update_task.done():
            self._update_task = asyncio.create_task(self._try_update())
        return self._update_task

    async def _try_update(self) -> None:
        try:
            await self._update_snapshot()
            self._last_error = None
        except UserError as error:
            if self._last_error != str(error):
                logger.warning("The index was not updated. %s", error)
            self._last_error = str(error)

    async def _update_snapshot(self) -> None:
        from weightcrawl.processes.rpc_client import RpcClient

        status = await asyncio.to_thread(self._read_status)
        if status == self._status or (self._is_public and not status.is_finished):
            return
        indexer = await RpcClient.launch_server(
            f"{__name__}:IndexerService", self._searcher.database_location, status.index_directory
        )
        try:
            await indexer.call_method("update_index")
        finally:
            await indexer.kill_server()
        snapshot = await asyncio.to_thread(SearchIndex(status.index_directory).open_snapshot)
        # The subprocess may have read a later, private run, or a different crawl.
        latest_status = await asyncio.to_thread(self._read_status)
        if latest_status.version.identity == status.version.identity:
            self._searcher.replace_snapshot(snapshot)
            self._status = status

    def _read_status(self) -> _CrawlStatus:
        """Read the status on a new connection. Raise UserError if the crawl must not be served."""
        with closing(open_database(self._searcher.database_location)) as db:
            phase, is_private = db.query("SELECT phase, is_private FROM crawl")[0]
            directory = get_index_directory(db, self._searcher.fallback_directory)
            status = _CrawlStatus(get_crawl_version(db), directory, phase == "finished")
        if not self._allows_private:
            _reject_private_crawl(is_private)
        return status


def _reject_private_crawl(is_private: bool | None) -> None:
    if is_private is None:
        raise UserError(
            "This crawl is from an earlier release, which did not record whether it used a login. "
            "Run the crawl again, or pass --allow-private if anyone may read its pages."
        )
    if is_private:
        raise UserError(
            "This crawl was made with a login or a secret header, so its pages may be private. "
            "Crawl into another database without them, or pass --allow-private to publish them."
        )


class IndexerService:
    """The RPC service in the subprocess, which indexes `database_location` in `index_directory`."""

    def __init__(self, database_location: str, index_directory: Path) -> None:
        self._database_location = database_location
        self._index = SearchIndex(index_directory)
        with suppress(AttributeError):  # Windows has no `os.nice`
            os.nice(_INDEXER_NICENESS)

    def update_index(self) -> None:
        """Index the database's changes."""
        with closing(open_database(self._database_location)) as db:
            self._index.update_from(db, lambda fraction: None)
