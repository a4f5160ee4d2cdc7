"""Keep a refresh's mirror files staged until the run has finished, as its records are."""

import shutil
from contextlib import suppress
from pathlib import Path

from weightcrawl.archive.mirror import Mirror, hash_url
from weightcrawl.store.database import Database
from weightcrawl.store.schema import DONE, HELD_BACK, STORED, Outcome, Phase
from weightcrawl.utils.atomic_file import build_write_error, write_file


class StagedMirror:
    """The mirror in `directory`, as the job `job_id` of the crawl in `db` writes it.

    A refresh writes each body to `.staged-JOB-RUN/ID-HASH`, after a line with its file name. That
    directory is the only state, so it survives a kill, and workers share it.
    """

    def __init__(self, directory: str, job_id: str, db: Database) -> None:
        self._mirror = Mirror(directory)
        self._db = db
        self._prefix = f".staged-{job_id}-"
        self._staging_directory: Path | None = None

    def join_run(self, run: int) -> None:
        """Make `save_file` stage its files if `run` is a refresh."""
        if self._db.fetch_scalar("SELECT is_staging FROM crawl"):
            self._staging_directory = self._mirror.directory / f"{self._prefix}{run}"

    def save_file(self, url_id: int, url: str, media_type: str, body: bytes) -> str:
        """Write or stage `body` for the row `url_id` of `urls`, and return its relative path."""
        if self._staging_directory is None:
            return self._mirror.save_file(url, media_type, body)
        name = self._mirror.reserve_name(url, media_type)
        path = self._staging_directory / f"{url_id}-{hash_url(url)}"
        try:
            write_file(path, f"{name}\n".encode(), body)
        except OSError as error:
            raise build_write_error(path, error) from None
        return name

    def publish_files(self) -> None:
        """Publish the staged files of a finished run, and delete those of abandoned runs.

        Several workers may call this at once. Raises UserError if a file cannot be written.
        """
        for directory in list(self._mirror.directory.glob(f"{self._prefix}*")):
            [(run, phase)] = self._db.query("SELECT run, phase FROM crawl")
            if directory.name == f"{self._prefix}{run}":
                if phase != Phase.FINISHED:
                    continue
                for path in directory.glob("[0-9]*"):
                    self._publish_file(path, run)
            shutil.rmtree(directory, ignore_errors=True)

    def _publish_file(self, path: Path, run: int) -> None:
        if not self._is_applied(int(path.name.partition("-")[0]), run):
            return
        with suppress(FileNotFoundError):  # another worker has published it
            name, _, body = path.read_bytes().partition(b"\n")
            target = self._mirror.directory / name.decode()
            try:
                write_file(target, body)
            except OSError as error:
                raise build_write_error(target, error) from None
            path.unlink()

    def _is_applied(self, url_id: int, run: int) -> bool:
        """Return True if `run` stored the page `url_id`, or fetched a document with no record."""
        rows = self._db.query(
            f"""SELECT outcome, reason, pages.id FROM urls LEFT JOIN pages USING (id)
            WHERE urls.id = ? AND run = ? AND state = {DONE}""",
            url_id,
            run,
        )
        if not rows:  # a control request, or a result beyond `max_pages`
            return False
        [(outcome, reason, page_id)] = rows
        is_rejected = outcome == Outcome.GONE or reason == HELD_BACK
        return outcome in STORED or (page_id is None and not is_rejected)
