"""Write requests and responses as gzip WARC."""

import hashlib
import os
import time
import uuid
from base64 import b32encode
from collections.abc import Mapping
from io import FileIO

from isal import isal_zlib

from weightcrawl.archive.exchange import Exchange
from weightcrawl.archive.http_blocks import (
    get_target_uri,
    serialize_request_head,
    serialize_response_head,
)
from weightcrawl.utils.atomic_file import build_write_error, make_directory
from weightcrawl.version import __version__

_MAX_FILE_BYTES = 1_000_000_000  # the size that the WARC standard recommends
_GZIP_LEVEL = 1  # level 9 takes several times as long as the crawl
_GZIP_WBITS = 31  # selects the gzip container
_WARCINFO = f"software: weightcrawl/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode()


class WarcWriter:
    """Writes WARC 1.1 files into `output_directory`.

    Each exchange is one write of complete gzip members, so a file is always readable.
    """

    def __init__(self, output_directory: str) -> None:
        self._directory = make_directory(output_directory, "WARC files")
        self._file: FileIO | None = None
        self._warcinfo_id = ""

    def write_exchange(self, exchange: Exchange) -> None:
        """Append the response and request records of `exchange`. Raise UserError on I/O errors."""
        try:
            if self._file is None or self._file.tell() > _MAX_FILE_BYTES:
                self._open_file(exchange.date)
            self._append_members(self._serialize_exchange(exchange))
        except OSError as error:
            raise build_write_error(f"WARC files in {self._directory}", error) from None

    def _serialize_exchange(self, exchange: Exchange) -> bytes:
        response_id = _generate_record_id()
        shared_fields = {
            "WARC-Date": exchange.date,
            "WARC-Target-URI": get_target_uri(exchange),
            "WARC-Warcinfo-ID": self._warcinfo_id,
            "WARC-IP-Address": exchange.ip_address,
        }
        response_fields = shared_fields | {
            "WARC-Payload-Digest": _compute_digest(exchange.body),
            "WARC-Truncated": exchange.truncation_reason,
            "Content-Type": "application/http; msgtype=response",
        }
        request_fields = shared_fields | {
            "WARC-Concurrent-To": response_id,
            "Content-Type": "application/http; msgtype=request",
        }
        response_block = serialize_response_head(exchange) + exchange.body
        response = _serialize_record("response", response_id, response_fields, response_block)
        return response + _serialize_record(
            "request", _generate_record_id(), request_fields, serialize_request_head(exchange)
        )

    def _open_file(self, date: str) -> None:
        timestamp = time.strftime("%Y%m%d%H%M%S", time.gmtime())
        name = f"weightcrawl-{timestamp}-{uuid.uuid4().hex[:8]}.warc.gz"
        if self._file:
            self._file.close()
            self._file = None
        self._file = FileIO(self._directory / name, "xb")
        self._warcinfo_id = _generate_record_id()
        fields = {
            "WARC-Date": date,
            "WARC-Filename": name,
            "Content-Type": "application/warc-fields",
        }
        self._append_members(_serialize_record("warcinfo", self._warcinfo_id, fields, _WARCINFO))

    def _append_members(self, members: bytes) -> None:
        """Append the gzip `members` to the file. On an error, remove what was partly written."""
        assert self._file is not None
        end = self._file.tell()
        try:
            while members:
                members = members[os.write(self._file.fileno(), members) :]
        except OSError:
            self._file.truncate(end)
            self._file.seek(end)
            raise


def _serialize_record(
    record_type: str, record_id: str, fields: Mapping[str, str | None], block: bytes
) -> bytes:
    """Return one record as a gzip member. Items of `fields` whose value is None are omitted.

    warcio's writer is not used, because it decodes and re-encodes the block's HTTP headers.
    """
    lines = [
        "WARC/1.1",
        f"WARC-Type: {record_type}",
        f"WARC-Record-ID: {record_id}",
        *(f"{name}: {value}" for name, value in fields.items() if value is not None),
        f"WARC-Block-Digest: {_compute_digest(block)}",
        f"Content-Length: {len(block)}",
    ]
    record = b"%b\r\n\r\n%b\r\n\r\n" % ("\r\n".join(lines).encode(), block)
    return isal_zlib.compress(record, _GZIP_LEVEL, wbits=_GZIP_WBITS)


def _generate_record_id() -> str:
    return f"<{uuid.uuid4().urn}>"


def _compute_digest(data: bytes) -> str:
    return f"sha1:{b32encode(hashlib.sha1(data).digest()).decode()}"
