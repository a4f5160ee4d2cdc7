"""A request and its response, as plain values that can be sent to the WARC writer's process."""

from typing import NamedTuple

from weightcrawl.utils.http_parser import HeaderFields


class Exchange(NamedTuple):
    """The input of one `response` record and one `request` record."""

    url: str
    date: str  # the WARC-Date of both records
    method: str
    request_fields: HeaderFields
    response_head: bytes  # the status line, the header fields and the empty line, as received
    body: bytes  # without chunk framing
    secret_names: frozenset[bytes] = frozenset()  # further response fields to omit, in lower case
    ip_address: str | None = None
    truncation_reason: str | None = None  # the value of WARC-Truncated
