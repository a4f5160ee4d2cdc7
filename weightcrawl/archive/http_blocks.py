"""Serialize the HTTP heads of WARC records. Header bytes are never decoded and encoded again."""

import re

from weightcrawl.archive.exchange import Exchange
from weightcrawl.urls.canonical import get_origin
from weightcrawl.utils.http_parser import escape_target

_SECRET_NAMES = frozenset(
    b"""set-cookie set-cookie2 authentication-info proxy-authentication-info authorization
    x-auth-token""".split()
)
# The body is stored without chunk framing, so these fields are renamed, as Common Crawl does.
_FRAMING_NAMES = (b"transfer-encoding", b"content-length")
_RENAMED_PREFIX = b"X-Crawler-"
_PROTOCOL = re.compile(rb"HTTP", re.IGNORECASE)
_BARE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)[ \t]*")
_FIELD = re.compile(rb"[^\n]*\n(?:[ \t][^\n]*\n)*")  # with its continuation lines


def serialize_response_head(exchange: Exchange) -> bytes:
    """Return `exchange.response_head` without secret fields, and with the stored body's framing.

    Other bytes change only where a WARC reader would disagree about where the head ends: bytes
    before the status line and whitespace-only lines are removed, and a bare CR becomes CRLF.
    """
    head = exchange.response_head
    if protocol := _PROTOCOL.search(head):
        head = head[protocol.start() :]
    terminator = b"\n" if head.endswith(b"\n\n") else b"\r\n"
    status_line, *lines = _BARE_CARRIAGE_RETURN.sub(b"\r\n", head).splitlines(keepends=True)
    fields = [
        (field.partition(b":")[0].strip().lower(), field)
        for field in _FIELD.findall(b"".join(line for line in lines if not _is_blank(line)))
    ]
    has_transfer_encoding = any(name == b"transfer-encoding" for name, _ in fields)
    output = [status_line]
    for name, field in fields:
        if has_transfer_encoding and name in _FRAMING_NAMES:
            output.append(_RENAMED_PREFIX + field.lstrip())
        elif name not in _SECRET_NAMES and name not in exchange.secret_names:
            output.append(field)
    if has_transfer_encoding:
        output.append(b"Content-Length: %d\r\n" % len(exchange.body))
    return b"".join(output) + terminator


def serialize_request_head(exchange: Exchange) -> bytes:
    """Return the request line, `Host` and `exchange.request_fields`."""
    url = get_target_uri(exchange)
    origin = get_origin(url)
    lines = [
        f"{exchange.method} {url[len(origin) :] or '/'} HTTP/1.1".encode(),
        f"Host: {origin.partition('://')[2]}".encode(),
        *(b"%b: %b" % field for field in exchange.request_fields),
    ]
    return b"\r\n".join(lines) + b"\r\n\r\n"


def get_target_uri(exchange: Exchange) -> str:
    """Return `exchange.url` as it was requested: in ASCII, and without a fragment."""
    return escape_target(exchange.url.partition("#")[0])


def _is_blank(line: bytes) -> bool:
    """warcio decodes a line as UTF-8 or else Latin-1, and strips Unicode whitespace from it."""
    return line.decode("latin-1").isspace() or line.decode(errors="replace").isspace()
