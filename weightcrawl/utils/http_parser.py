"""Parse HTTP/1.x responses as leniently as browsers do.

Old servers send a repeated Content-Length, lines with no colon, and a space before the colon.
aiohttp rejects those, and so does llhttp at its most lenient. The tests compare this parser with
Chromium's.
"""

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

MAX_HEAD_BYTES = 256 * 1024  # as in Chromium
END_OF_HEAD = re.compile(rb"\n\r?\n")

# Chromium allows four arbitrary bytes before the status line, and reads a missing status as 200.
_STATUS_LINE = re.compile(
    rb"\s*+.{0,4}?HTTP(/\d(?:\.\d)?)?[^ \t\r\n]*[ \t]*(\d{0,9})[^\r\n]*", re.IGNORECASE | re.DOTALL
)
_LINE_FOLD = re.compile(rb"\r?\n[ \t]+")
_CHUNK_SIZE = re.compile(rb"0*([0-9a-fA-F]{1,15})[ \t]*(?:;|\r?$)")
_MAX_CHUNK_LINE_BYTES = 16 * 1024  # bounds the buffer while a size or trailer line is incomplete
_MAX_LENGTH_DIGITS = 19  # a longer Content-Length overflows 64 bits, and is ignored
_INVALID_TARGET_CHARACTERS = re.compile(r"[^!-~]+")
_REASON_PHRASES = {status.value: status.phrase for status in HTTPStatus}

HeaderFields = list[tuple[bytes, bytes]]


class HttpProtocolError(ValueError):
    """A response is not valid HTTP, or is truncated."""


class ResponseHead(NamedTuple):
    """A response's status line and header fields, and the body framing that they specify."""

    protocol: str
    status: int
    fields: HeaderFields
    body_length: int | None  # None if the body is chunked, or ends when the connection closes
    is_chunked: bool
    keeps_alive: bool
    raw: bytes  # as received


def escape_target(target: str) -> str:
    """Percent-encode the characters of `target` that a request line cannot contain."""
    return _INVALID_TARGET_CHARACTERS.sub(lambda match: quote(match[0]), target)


def join_head_lines(lines: list[bytes]) -> bytes:
    """Return a request head. Raise ValueError if one of `lines` contains a line break."""
    head = b"\r\n".join(lines) + b"\r\n\r\n"
    if not head.count(b"\n") == head.count(b"\r") == len(lines) + 1:
        raise ValueError("a request header contains a line break")
    return head


def serialize_head(protocol: str, status: int, fields: HeaderFields) -> bytes:
    """Return a head of `protocol`, `status` and `fields`, for a response with no raw head."""
    status_line = f"{protocol} {status} {_REASON_PHRASES.get(status, 'Unknown')}".encode()
    return b"\r\n".join([status_line, *(b"%b: %b" % field for field in fields), b"", b""])


def parse_fields(lines: bytes) -> HeaderFields:
    """Return the `Name: value` fields in `lines`. Ignore any other line."""
    partitions = (line.partition(b":") for line in _LINE_FOLD.sub(b" ", lines).splitlines())
    return [(name.strip(), value.strip()) for name, colon, value in partitions if colon and name]


def parse_head(head: bytes, method: str = "GET") -> ResponseHead:
    """Parse `head`, from the response to a `method` request, or raise HttpProtocolError."""
    match = _STATUS_LINE.match(head)
    if not match:
        raise HttpProtocolError("the response has no HTTP status line")
    is_http_1_1 = (match[1] or b"") >= b"/1.1"
    status = int(match[2] or 200)
    protocol = "HTTP/1.1" if is_http_1_1 else "HTTP/1.0"
    fields = parse_fields(head[match.end() :])
    framing = {b"content-length": b"", b"transfer-encoding": b"", b"connection": b""}
    for name, value in fields:
        if (name := name.lower()) in framing:
            framing[name] += value.lower() + b","
    connection = framing[b"connection"]
    keeps_alive = b"close" not in connection and (is_http_1_1 or b"alive" in connection)
    if method == "HEAD" or status in (204, 304) or status < 200:
        return ResponseHead(protocol, status, fields, 0, False, keeps_alive, head)
    # An HTTP/1.0 gateway removes the chunk framing, but may forward the header.
    if is_http_1_1 and b"chunked" in framing[b"transfer-encoding"]:
        return ResponseHead(protocol, status, fields, None, True, keeps_alive, head)
    lengths = {
        int(digits)
        for digits in map(bytes.strip, framing[b"content-length"].split(b","))
        if digits.isdigit() and len(digits) <= _MAX_LENGTH_DIGITS
    }
    if len(lengths) > 1:
        raise HttpProtocolError("the response has conflicting Content-Length values")
    length = lengths.pop() if lengths else None
    return ResponseHead(
        protocol, status, fields, length, False, keeps_alive and length is not None, head
    )


class BodyReader:
    """Incrementally extracts the body from the bytes that follow `head`."""

    def __init__(self, head: ResponseHead) -> None:
        self.is_done = head.body_length == 0  # whether the end of the message has been consumed
        self.ends_at_close = head.body_length is None and not head.is_chunked
        self._is_chunked = head.is_chunked
        self._in_trailer = False
        self._remaining_bytes = head.body_length or 0  # of the body, or of the current chunk

    @property
    def is_complete(self) -> bool:
        """Whether the body would be complete if the connection closed now."""
        return self.is_done or self.ends_at_close or self._in_trailer

    def consume_buffer(self, buffer: bytearray) -> bytes:
        """Remove the body's bytes from `buffer`, and return them without chunk framing.

        Raise HttpProtocolError if the framing is malformed.
        """
        if self._is_chunked:
            return b"".join(self._consume_chunks(buffer))
        if self.ends_at_close:
            self._remaining_bytes = len(buffer)
        data = self._consume_data(buffer)
        self.is_done = not (self._remaining_bytes or self.ends_at_close)
        return data

    def _consume_data(self, buffer: bytearray) -> bytes:
        """Remove and return up to `_remaining_bytes` from the start of `buffer`."""
        data = bytes(memoryview(buffer)[: self._remaining_bytes])
        del buffer[: len(data)]
        self._remaining_bytes -= len(data)
        return data

    def _consume_chunks(self, buffer: bytearray) -> Iterator[bytes]:
        """Yield the chunk data in `buffer`, and consume size lines, blank lines and the trailer."""
        while buffer and not self.is_done:
            if self._remaining_bytes:
                yield self._consume_data(buffer)
                continue
            end = buffer.find(b"\n", 0, _MAX_CHUNK_LINE_BYTES)
            if end < 0 and len(buffer) < _MAX_CHUNK_LINE_BYTES:
                return
            line = bytes(buffer[: max(end, 0)]).strip()
            del buffer[: end + 1]
            if end >= 0 and (self._in_trailer or not line):
                self.is_done = self._in_trailer and not line
            elif match := _CHUNK_SIZE.match(line):
                self._remaining_bytes = int(match[1], 16)
                self._in_trailer = not self._remaining_bytes
            else:
                raise HttpProtocolError("the body's chunked encoding is malformed")
