"""Find and read the records of a plain or gzip WARC file, and skip corrupt ones.

warcio stops at the first corrupt record, and cannot seek in a file that is a single gzip member.
"""

import hashlib
import os
import re
from base64 import b32encode
from collections.abc import Iterator
from typing import IO, NamedTuple

from isal import igzip_lib

from weightcrawl.utils.http_parser import END_OF_HEAD, MAX_HEAD_BYTES, parse_fields

GZIP_MAGIC = b"\x1f\x8b\x08"
WARC_MAGIC = b"WARC/1."

_READ_BYTES = 8 * 1024  # of compressed input per read; the excess after a member is read again
_MAX_CHUNK_BYTES = 64 * 1024  # isal allocates this much for each call
_PREFIX_BYTES = 16 * 1024  # enough for a record's header and the status line after it
_INITIAL_SEARCH_BYTES = 64  # the next record usually starts at the search offset
# A gzip member with more bytes than this after its first record may contain another record.
_MAX_TRAILING_BYTES = len(WARC_MAGIC) + 8


class CorruptRecordError(ValueError):
    """A WARC record is malformed, is truncated, or fails its checksum."""


class WarcRecord(NamedTuple):
    """A record's header, and as much of its block as was read."""

    fields: dict[bytes, bytes]  # with names in lower case
    header_size: int
    block_size: int
    block: bytes

    @property
    def total_size(self) -> int:
        """The size of the header and the entire block, in bytes."""
        return self.header_size + self.block_size


def parse_record(data: bytes) -> WarcRecord:
    """Parse the record at the start of `data`, or raise CorruptRecordError."""
    header_end = data.startswith(WARC_MAGIC) and END_OF_HEAD.search(data, 0, MAX_HEAD_BYTES)
    if not header_end:
        raise CorruptRecordError("the WARC header is missing or incomplete")
    fields = {name.lower(): value for name, value in parse_fields(data[: header_end.end()])}
    if not re.fullmatch(rb"\d{1,15}", digits := fields.get(b"content-length", b"")):
        raise CorruptRecordError("the record has no valid Content-Length")
    header_size = header_end.end()
    block_size = int(digits)
    return WarcRecord(fields, header_size, block_size, data[header_size : header_size + block_size])


def read_block(file: IO[bytes], offset: int, size: int, *, is_compressed: bool) -> bytes:
    """Return the block of the record at `offset` in `file`, or raise CorruptRecordError.

    The record is a gzip member if `is_compressed`. Otherwise it has `size` bytes with its header.
    """
    file.seek(offset)
    record = parse_record(b"".join(_decompress_member(file)) if is_compressed else file.read(size))
    # gzip has a checksum of its own.
    algorithm, _, digest = record.fields.get(b"warc-block-digest", b"").partition(b":")
    if not is_compressed and algorithm.lower() == b"sha1":
        actual_digest = hashlib.sha1(record.block).digest()
        if digest.upper() not in (b32encode(actual_digest), actual_digest.hex().upper().encode()):
            raise CorruptRecordError("the record does not match its WARC-Block-Digest")
    return record.block


def scan_plain_file(file: IO[bytes], offset: int = 0) -> Iterator[tuple[int, WarcRecord | None]]:
    """Yield each record of `file` from `offset` on, with its offset. A corrupt record is None."""
    while (offset := _find_magic(file, WARC_MAGIC, offset)) >= 0:
        file.seek(offset)
        try:
            record = parse_record(file.read(_PREFIX_BYTES))
            file.seek(offset + record.total_size)
            if not file.read(4).startswith((b"\r\n\r\n", b"\n\n")):
                raise CorruptRecordError("the record does not end at its Content-Length")
        except CorruptRecordError:
            yield offset, None
            offset += 1
        else:
            yield offset, record
            offset += record.total_size


class MultiRecordMember(NamedTuple):
    """A gzip member with several records, which have no offsets until it is decompressed."""

    chunks: Iterator[bytes]


def scan_gzip_file(file: IO[bytes]) -> Iterator[tuple[int, WarcRecord | MultiRecordMember | None]]:
    """Yield the offset and the content of each gzip member of `file`. A corrupt member is None.

    Consume the chunks of a `MultiRecordMember` before the next iteration, since they read `file`.
    """
    offset = 0
    while (offset := _find_magic(file, GZIP_MAGIC, offset)) >= 0:
        file.seek(offset)
        prefix = b""
        size = 0
        record = None
        is_intact = True
        try:
            for chunk in _decompress_member(file):
                prefix += chunk[: _PREFIX_BYTES - len(prefix)]
                size += len(chunk)
        except CorruptRecordError:
            is_intact = False
        next_offset = file.tell() if is_intact else offset + 1
        if prefix.startswith(WARC_MAGIC):
            try:
                record = parse_record(prefix)
            except CorruptRecordError:
                is_intact = False
        if record and size > record.total_size + _MAX_TRAILING_BYTES:
            file.seek(offset)
            yield offset, MultiRecordMember(_decompress_member(file))
        elif record and is_intact and size >= record.total_size:
            yield offset, record
        elif prefix.startswith(WARC_MAGIC) or offset == 0 or not is_intact:
            yield offset, None
        offset = next_offset


def _decompress_member(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the chunks of the gzip member at the position of `file`, and seek to its end."""
    stream = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    while not stream.eof:
        compressed = file.read(_READ_BYTES) if stream.needs_input else b""
        if stream.needs_input and not compressed:
            raise CorruptRecordError("the file ends inside a record")
        try:
            yield stream.decompress(compressed, _MAX_CHUNK_BYTES)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub is wrong
            raise CorruptRecordError(str(error)) from None
    file.seek(-len(stream.unused_data), os.SEEK_CUR)


def _find_magic(file: IO[bytes], magic: bytes, offset: int) -> int:
    """Return the first offset of `magic` in `file` from `offset` on, or -1."""
    size = _INITIAL_SEARCH_BYTES
    while True:
        file.seek(offset)
        data = file.read(size)
        if (index := data.find(magic)) >= 0:
            return offset + index
        if len(data) < size:
            return -1
        offset += size - len(magic)  # overlap the reads, since `magic` may span two
        size = _MAX_CHUNK_BYTES
