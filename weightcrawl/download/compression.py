"""Decompress a body by its Content-Encoding, and detect a truncated stream."""

from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from typing import Any, NamedTuple

import brotli
from isal import isal_zlib

DECOMPRESSION_ERRORS: Any = (ValueError, isal_zlib.error, brotli.error, zstd.ZstdError)

# Of gzip members or Zstandard frames in one body. Each costs a copy of the remaining input.
_MAX_MEMBER_COUNT = 512
_BROTLI_SEARCH_STEP_BYTES = 4096  # in the first pass; the second pass steps by one byte
_RAW_DEFLATE_WBITS = -15  # no header and no checksum
_SYNC_FLUSH_MARKER = b"\0\0\xff\xff"

# The gzip format, RFC 1952 §2.3
_GZIP_MAGIC = b"\x1f\x8b\x08"
_GZIP_FIXED_HEADER_BYTES = 10
_GZIP_TRAILER_BYTES = 8
_GZIP_FHCRC = 2
_GZIP_FEXTRA = 4
_GZIP_FNAME = 8
_GZIP_FCOMMENT = 16

# The zlib format, RFC 1950 §2.2
_ZLIB_HEADER_BYTES = 2
_ZLIB_METHOD_MASK = 0x0F
_ZLIB_METHOD_DEFLATE = 8
_ZLIB_HEADER_DIVISOR = 31


class DecompressionResult(NamedTuple):
    """The output of one of `DECODERS`."""

    body: bytes  # at least `max_size` bytes long, if that limit stopped the decoder
    is_finished: bool  # whether the decoder reached the end of the stream


def ends_with_flush(compressed: bytes) -> bool:
    """Return whether the deflate stream `compressed` ends with a sync flush.

    Some servers flush a stream and never finish it, and browsers accept that.
    """
    return compressed.endswith(_SYNC_FLUSH_MARKER)


def _decompress_gzip(compressed: bytes, max_size: int) -> DecompressionResult:
    """Ignore checksums, as browsers do: old PHP sites compute their own, and incorrectly."""
    if not compressed.startswith(_GZIP_MAGIC):
        raise ValueError("the body does not start with the gzip magic number")
    members: list[bytes] = []
    is_finished = True
    while max_size > 0 and compressed.startswith(_GZIP_MAGIC) and len(members) < _MAX_MEMBER_COUNT:
        stream = isal_zlib.decompressobj(_RAW_DEFLATE_WBITS)
        members.append(stream.decompress(compressed[_get_gzip_header_size(compressed) :], max_size))
        max_size -= len(members[-1])
        is_finished = stream.eof
        compressed = stream.unused_data[_GZIP_TRAILER_BYTES:]
    has_unread_member = compressed.startswith(_GZIP_MAGIC)
    return DecompressionResult(b"".join(members), is_finished and not has_unread_member)


def _get_gzip_header_size(compressed: bytes) -> int:
    flags = int.from_bytes(compressed[3:4])
    size = _GZIP_FIXED_HEADER_BYTES
    if flags & _GZIP_FEXTRA:  # a two-byte length, and that many bytes
        size += 2 + int.from_bytes(compressed[size : size + 2], "little")
    for flag in (_GZIP_FNAME, _GZIP_FCOMMENT):  # zero-terminated strings
        if flags & flag:
            terminator_index = compressed.find(b"\0", size)
            size = terminator_index + 1 if terminator_index >= 0 else len(compressed)
    if flags & _GZIP_FHCRC:  # a two-byte checksum
        size += 2
    return size


def _decompress_deflate(compressed: bytes, max_size: int) -> DecompressionResult:
    # HTTP requires the zlib header, which Microsoft's servers omit.
    if (
        compressed[0] & _ZLIB_METHOD_MASK == _ZLIB_METHOD_DEFLATE
        and int.from_bytes(compressed[:_ZLIB_HEADER_BYTES]) % _ZLIB_HEADER_DIVISOR == 0
    ):
        compressed = compressed[_ZLIB_HEADER_BYTES:]
    stream = isal_zlib.decompressobj(_RAW_DEFLATE_WBITS)
    return DecompressionResult(stream.decompress(compressed, max_size), stream.eof)


def _decompress_brotli(compressed: bytes, max_size: int) -> DecompressionResult:
    """Ignore bytes after the end of the stream, as browsers do."""
    try:
        return _decompress_brotli_strictly(compressed, max_size)
    except brotli.error:
        result = _decompress_brotli_strictly(compressed[: _find_brotli_error(compressed)], max_size)
        if not result.is_finished:
            raise
        return result


def _decompress_brotli_strictly(compressed: bytes, max_size: int) -> DecompressionResult:
    stream = brotli.Decompressor()
    body = stream.process(compressed, output_buffer_limit=max_size)
    return DecompressionResult(body, stream.is_finished())


def _find_brotli_error(compressed: bytes) -> int:
    """Return the offset of the first byte that the decoder rejects, which it does not report.

    The output is bounded, because the caller has reached the error within `max_size` bytes.
    """
    offset = 0
    for step in (_BROTLI_SEARCH_STEP_BYTES, 1):
        stream = brotli.Decompressor()
        with suppress(brotli.error):
            stream.process(compressed[:offset])
            while offset < len(compressed):
                stream.process(compressed[offset : offset + step])
                offset += step
    return offset


def _decompress_zstd(compressed: bytes, max_size: int) -> DecompressionResult:
    frames: list[bytes] = []
    is_finished = True
    while max_size > 0 and compressed and len(frames) < _MAX_MEMBER_COUNT:
        stream = zstd.ZstdDecompressor()
        frames.append(stream.decompress(compressed, max_size))
        max_size -= len(frames[-1])
        is_finished = stream.eof
        compressed = stream.unused_data
    return DecompressionResult(b"".join(frames), is_finished and not compressed)


# By Content-Encoding. Each takes `compressed` and `max_size`, and may raise DECOMPRESSION_ERRORS.
DECODERS: dict[bytes, Callable[[bytes, int], DecompressionResult]] = {
    b"gzip": _decompress_gzip,
    b"x-gzip": _decompress_gzip,
    b"deflate": _decompress_deflate,
    b"br": _decompress_brotli,
    b"zstd": _decompress_zstd,
}
