"""Atomic storage for local feed files, and fingerprints of a storage's current content."""

import asyncio
import glob
from pathlib import Path
from typing import IO, Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FileFeedStorage, S3FeedStorage, StdoutFeedStorage

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.merging import FeedMerger
from weightcrawl.utils.atomic_file import TEMP_PREFIX_LENGTH, AtomicFile, make_directory


class AtomicFileStorage(FileFeedStorage):
    """Writes a temporary file and renames it to `uri`. Pipes and devices are written directly."""

    def __init__(self, crawler: Crawler, uri: str, feed_options: dict[str, Any]) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._crawler = crawler
        self._feed_options = feed_options
        self._mode = feed_options["mode"]
        path = Path(self.path).expanduser()
        self._is_stream = path.exists() and not (path.is_file() or path.is_dir())
        self._target = path if self._is_stream else path.resolve()

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Self:
        """Return the storage for the feed `uri` of `crawler`, with its `feed_options`."""
        return cls(crawler, uri, feed_options)

    @property
    def has_content(self) -> bool:
        """Whether the target is a regular file that is not empty."""
        return self._target.is_file() and self._target.stat().st_size > 0

    def check_writable(self) -> None:
        """Raise UserError if the target is a directory, is read-only, or conflicts with `mode`."""
        if self._is_stream:
            return
        if self._target.is_dir():
            raise UserError(f"The feed {self.path} is a directory. Name a file.")
        if self._mode == "create" and self._target.exists():
            raise UserError(
                f"The feed {self.path} exists, and its mode is `create`. "
                "Use -O to replace it, or -s FEED_MODE=append to add to it."
            )
        make_directory(self._target.parent, f"the feed {self._target.name}")
        if merger := self._create_merger():
            merger.check_readable()

    def open(self, spider: Spider) -> IO[bytes]:
        """Return the file to export to. Unless stored, it is deleted when the engine stops."""
        if self._is_stream:
            return self._target.open("ab")
        self.check_writable()
        self._remove_orphaned_temp_files()
        temp_file = AtomicFile(self._target)
        self._crawler.signals.connect(temp_file.remove_temp_file, signals.engine_stopped)
        return temp_file

    def store(self, file: IO[bytes]) -> None:
        """Close `file`, and replace the target by it or, in append mode, merge the two."""
        file.close()
        if isinstance(file, AtomicFile):
            self._merge_or_replace_target(file)

    def get_fingerprint(self) -> str:
        """Return the file's size and modification time, or "" if it has no content to lose."""
        if not self.has_content:
            return ""
        stat_result = self._target.stat()
        return f"{stat_result.st_size} {stat_result.st_mtime_ns}"

    def remove_own_rows(self) -> None:
        """Remove this crawl's rows from a surplus batch file, and the file if no rows remain."""
        merger = self._create_merger()
        if self._mode != "create" and not (merger and merger.merge_rows(None)):
            self._target.unlink()

    def _merge_or_replace_target(self, temp_file: AtomicFile) -> None:
        merger = self._create_merger()
        if merger and merger.merge_rows(temp_file.path):
            temp_file.remove_temp_file()
        else:
            temp_file.replace_target()

    def _create_merger(self) -> FeedMerger | None:
        is_appending = self._mode == "append" and self.has_content
        return FeedMerger(self._crawler, self._target, self._feed_options) if is_appending else None

    def _remove_orphaned_temp_files(self) -> None:
        """Delete the target's temporary files, `.NAME.NUMBER.PID.part`, whose process is dead."""
        prefix = glob.escape(self._target.name[:TEMP_PREFIX_LENGTH])
        for path in self._target.parent.glob(f".{prefix}.*.part"):
            import psutil

            pid = path.suffixes[-2].removeprefix(".")
            if pid.isdecimal() and not psutil.pid_exists(int(pid)):
                path.unlink(missing_ok=True)


async def fetch_fingerprint(storage: object) -> str | None:
    """Identify the content of `storage`. Return "" if it has none, and None if that is unknown."""
    if isinstance(storage, AtomicFileStorage):
        return storage.get_fingerprint()
    if isinstance(storage, S3FeedStorage):
        return await asyncio.to_thread(_fetch_etag, storage)
    return "" if isinstance(storage, StdoutFeedStorage) else None


def _fetch_etag(storage: S3FeedStorage) -> str | None:
    from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

    try:
        response = storage.s3_client.head_object(Bucket=storage.bucketname, Key=storage.keyname)
    except ClientError as error:
        return "" if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404 else None
    except BotoCoreError:
        return None
    return response.get("ETag") or None
