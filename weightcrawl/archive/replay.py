"""Look up responses in WARC files, through a temporary SQLite index."""

import logging
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple
from weakref import WeakValueDictionary, finalize

from weightcrawl.archive import records
from weightcrawl.archive.records import CorruptRecordError, MultiRecordMember, WarcRecord
from weightcrawl.exceptions import UserError
from weightcrawl.urls.canonical import BaseUrl, get_path, parse_seed
from weightcrawl.utils.http_parser import (
    END_OF_HEAD,
    MAX_HEAD_BYTES,
    BodyReader,
    HeaderFields,
    HttpProtocolError,
    parse_head,
)

logger = logging.getLogger(__name__)

_DECOMPRESSED_FILE_INDEX = -1  # denotes the temporary file of decompressed multi-record members
_DATE_LENGTH = len("2000-01-01T00:00:00")  # omits the fraction and the zone of a WARC-Date
# Heritrix appends ".open" to the name of the file that it is writing.
_WARC_SUFFIXES = (".warc", ".warc.gz", ".warc.gz.open", ".warc.open")
_FRAMING_HEADERS = (b"content-length", b"content-encoding", b"transfer-encoding")
_NON_GET_METHODS = (b"POST ", b"HEAD ", b"OPTIONS ", b"PUT ", b"PATCH ", b"DELETE ")
# The columns of `captures` are the fields of `_CaptureRow`. `non_get_ids` has the record IDs of
# requests with another method than GET, and of their responses.
_CREATE_TABLES = """CREATE TABLE captures (
    url, canonical_url, date, status, is_revisit, is_complete, digest, refers_to_url, record_id,
    request_id, file_index, offset, size);
    CREATE TABLE non_get_ids (id PRIMARY KEY)"""
# In order of preference: complete, not a transient error, of exactly this URL, and most recent.
_SELECT_CAPTURES = """SELECT * FROM captures WHERE canonical_url = ?1
    ORDER BY is_complete DESC, status < 500 AND status != 429 DESC, url = ?2 DESC,
    date DESC, rowid DESC"""


class _CaptureRow(NamedTuple):
    """The index entry of a response or revisit record."""

    url: str
    canonical_url: str
    date: str
    status: int
    is_revisit: bool
    is_complete: bool
    digest: bytes | None
    refers_to_url: str | None  # the URL of the capture that a revisit record repeats
    record_id: bytes | None
    request_id: bytes | None
    file_index: int
    offset: int
    size: int


class Capture(NamedTuple):
    """One archived response."""

    protocol: str
    status: int
    fields: HeaderFields
    body: bytes  # without chunk framing, and still in its Content-Encoding
    date: str
    is_complete: bool
    raw_head: bytes  # empty if `fields` are merged from two records


class RecordTooLargeError(Exception):
    """An archived body exceeds the caller's `max_size`."""


class WarcArchive:
    """Indexes the responses in the WARC file at `location`, or in all below that directory.

    The constructor raises UserError if a file is unreadable, or if there are no responses.
    """

    def __init__(self, location: str) -> None:
        self._paths = _list_warc_files(location)
        self.corrupt_record_count = 0
        self._decompressed_file = tempfile.TemporaryFile()  # noqa: SIM115
        # A database with no name is a temporary file. Seeds are read from another thread.
        self._index = sqlite3.connect("", check_same_thread=False)
        finalize(self, self._decompressed_file.close)
        finalize(self, self._index.close)
        self._index.executescript(_CREATE_TABLES)
        for file_index, path in enumerate(self._paths):
            try:
                self._index_file(file_index, path)
            except OSError as error:
                raise UserError(f"-a replay: cannot read {path}: {error.strerror}.") from None
        for offset, record in records.scan_plain_file(self._decompressed_file):
            self._index_record(_DECOMPRESSED_FILE_INDEX, offset, record)
        self._index.executescript(
            """DELETE FROM captures WHERE record_id IN non_get_ids OR request_id IN non_get_ids;
            CREATE INDEX by_url ON captures (canonical_url);
            CREATE INDEX by_digest ON captures (digest) WHERE NOT is_revisit"""
        )
        if not self._index.execute("SELECT 1 FROM captures").fetchone():
            raise UserError(f"-a replay: {location} has no HTTP responses. Specify a WARC file.")
        if self.corrupt_record_count:
            logger.warning("Skipping %d corrupt records in %s", self.corrupt_record_count, location)

    def iter_page_urls(self) -> Iterator[str]:
        """Yield each URL that has a successful response, except robots.txt, in archive order."""
        query = """SELECT url FROM captures WHERE status IN (200, 203)
            GROUP BY canonical_url ORDER BY min(rowid)"""
        with closing(self._index.execute(query)) as rows:
            yield from (url for (url,) in rows if get_path(url) != "/robots.txt")

    def find_capture(self, url: str, max_size: int) -> Capture | None:
        """Return the best readable capture of `url`, or None if it has no captures.

        Raise CorruptRecordError if none is readable, and RecordTooLargeError if the body exceeds
        `max_size` bytes.
        """
        last_error = None
        canonical_url = BaseUrl(url).resolve_href("")
        for row in map(
            _CaptureRow._make,
            self._index.execute(_SELECT_CAPTURES, (canonical_url, url)).fetchall(),
        ):
            try:
                return (
                    self._read_revisit(row, max_size)
                    if row.is_revisit
                    else self._read_capture(row, max_size)
                )
            except (CorruptRecordError, HttpProtocolError) as error:
                last_error = error
        if last_error:
            raise CorruptRecordError(str(last_error))
        return None

    def _index_file(self, file_index: int, path: Path) -> None:
        with path.open("rb") as file:
            is_compressed = _is_gzip_file(path, file)
            scan_file = records.scan_gzip_file if is_compressed else records.scan_plain_file
            for offset, content in scan_file(file):
                if isinstance(content, MultiRecordMember):
                    # A truncated record is counted when the decompressed file is scanned.
                    with suppress(CorruptRecordError):
                        self._decompressed_file.writelines(content.chunks)
                else:
                    self._index_record(file_index, offset, content)

    def _index_record(self, file_index: int, offset: int, record: WarcRecord | None) -> None:
        if record is None:
            self.corrupt_record_count += 1
            return
        get_field = record.fields.get
        record_type = get_field(b"warc-type")
        url = _parse_target_uri(get_field(b"warc-target-uri"))
        record_ids = get_field(b"warc-record-id"), get_field(b"warc-concurrent-to")
        if record_type == b"request" and record.block.startswith(_NON_GET_METHODS):
            self._index.executemany(
                "INSERT OR IGNORE INTO non_get_ids VALUES (?)", zip(filter(None, record_ids))
            )
        if not url or record_type not in (b"response", b"revisit"):
            return
        try:
            status_line = record.block.lstrip().partition(b"\n")[0]
            status = parse_head(status_line).status if record.block else 200
        except HttpProtocolError:
            self.corrupt_record_count += 1
            return
        if status != 304:  # the capture that a 304 confirms is indexed under the same URL
            row = _CaptureRow(
                url,
                BaseUrl(url).resolve_href("") or url,
                get_field(b"warc-date", b"").decode("ascii", "replace")[:_DATE_LENGTH],
                status,
                record_type == b"revisit",
                record_type == b"revisit" or b"warc-truncated" not in record.fields,
                get_field(b"warc-payload-digest"),
                _parse_target_uri(get_field(b"warc-refers-to-target-uri")),
                *record_ids,
                file_index,
                offset,
                record.total_size,
            )
            self._index.execute(f"INSERT INTO captures VALUES ({','.join('?' * len(row))})", row)

    def _read_block(self, row: _CaptureRow) -> bytes:
        if row.file_index == _DECOMPRESSED_FILE_INDEX:
            return records.read_block(
                self._decompressed_file, row.offset, row.size, is_compressed=False
            )
        with (path := self._paths[row.file_index]).open("rb") as file:
            return records.read_block(
                file, row.offset, row.size, is_compressed=_is_gzip_file(path, file)
            )

    def _read_capture(self, row: _CaptureRow, max_size: int) -> Capture:
        if row.size > max_size + MAX_HEAD_BYTES:
            raise RecordTooLargeError
        block = self._read_block(row)
        head_end = END_OF_HEAD.search(block)
        body_offset = head_end.end() if head_end else len(block)
        head = parse_head(block[:body_offset])
        body = block[body_offset:]
        is_complete = row.is_complete
        if head.is_chunked:
            # Some WARC writers remove the chunk framing, but keep the header.
            with suppress(HttpProtocolError):
                reader = BodyReader(head)
                dechunked_body = reader.consume_buffer(bytearray(body))
                if dechunked_body or reader.is_complete:
                    body = dechunked_body
                    is_complete = is_complete and reader.is_complete
        elif head.body_length is not None:
            is_complete = is_complete and len(body) >= head.body_length
            body = body[: head.body_length]
        if len(body) > max_size:
            raise RecordTooLargeError
        return Capture(
            head.protocol, head.status, head.fields, body, row.date, is_complete, head.raw
        )

    def _read_revisit(self, row: _CaptureRow, max_size: int) -> Capture:
        """Combine the headers of the revisit record `row`, if any, with the body it refers to."""
        original_row = self._index.execute(
            """SELECT * FROM captures WHERE NOT is_revisit
            AND (digest = ?1 OR (canonical_url = ?2 AND (?1 IS NULL OR digest IS NULL)))
            ORDER BY is_complete DESC, date DESC LIMIT 1""",
            (row.digest, BaseUrl(row.refers_to_url or row.url).resolve_href("")),
        ).fetchone()
        if not original_row:
            raise CorruptRecordError("the revisit record refers to a capture in another archive")
        original = self._read_capture(_CaptureRow._make(original_row), max_size)._replace(
            date=row.date
        )
        if not (block := self._read_block(row)):
            return original
        head = parse_head(block)
        fields = [field for field in head.fields if field[0].lower() not in _FRAMING_HEADERS]
        fields += [field for field in original.fields if field[0].lower() in _FRAMING_HEADERS]
        return original._replace(status=head.status, fields=fields, raw_head=b"")


def _is_gzip_file(path: Path, file: IO[bytes]) -> bool:
    prefix = file.read(len(records.WARC_MAGIC))
    return prefix.startswith(records.GZIP_MAGIC) or (
        prefix != records.WARC_MAGIC and ".gz" in path.suffixes
    )


def _parse_target_uri(field: bytes | None) -> str | None:
    """Return the HTTP URL in `field`, or None. wget adds the angle brackets of WARC 1.0."""
    text = (field or b"").strip(b"<>").decode(errors="replace")
    parsed_seed = parse_seed(text) if text.startswith(("http://", "https://")) else None
    return parsed_seed[0] if parsed_seed else None


def _list_warc_files(location: str) -> list[Path]:
    path = Path(location).expanduser()
    if not path.exists():
        raise UserError(
            f"-a replay: {location} does not exist. Specify a WARC file or a directory of them."
        )
    if not path.is_dir():
        return [path]
    return sorted(
        child
        for child in path.rglob("*")
        if child.name.lower().endswith(_WARC_SUFFIXES) and child.is_file()
    )


_open_archives: WeakValueDictionary[str, WarcArchive] = WeakValueDictionary()


def open_archive(location: str) -> WarcArchive:
    """Return the archive at `location`, shared by all callers since indexing reads every file."""
    archive = _open_archives[location] = _open_archives.get(location) or WarcArchive(location)
    return archive


def list_page_urls(location: str) -> Iterator[str]:
    """Return the page URLs of the archive at `location`, for a replay that has no seed."""
    return open_archive(location).iter_page_urls()
