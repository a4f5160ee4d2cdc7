"""Incremental parsing of valid and corrupt HTTP responses."""

import asyncio
import http.client
from io import BytesIO
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tests.support.raw_site import (
    CHUNKED,
    CONNECTION_CLOSE,
    CONTENT_LENGTH,
    build_response,
)
from weightcrawl.download.connection import Connection
from weightcrawl.utils.http_parser import BodyReader, HttpProtocolError


def parse_incrementally(raw_response, read_size):
    """Return the status and body of `raw_response`, fed in pieces of `read_size` bytes, or None."""

    async def feed_data(connection):
        for start in range(0, len(raw_response), read_size):
            connection.data_received(raw_response[start : start + read_size])
            await asyncio.sleep(0)
        connection.connection_lost(None)

    async def read_response(connection):
        head = await connection.read_head("GET", 60)
        reader = BodyReader(head)
        body = b""
        while True:
            body += reader.consume_buffer(connection.buffer)
            if reader.is_done or connection.is_closed:
                return (head.status, body) if reader.is_complete else None
            await connection.wait_for_data(60)

    async def run_concurrently():
        connection = Connection()
        result, _ = await asyncio.gather(read_response(connection), feed_data(connection))
        return result

    try:
        return asyncio.run(run_concurrently())
    except HttpProtocolError:
        return None


@st.composite
def generate_valid_responses(draw):
    chunks = draw(st.lists(st.binary(min_size=1), max_size=4))
    body = b"".join(chunks)
    status = b"HTTP/1.1 %d OK" % draw(st.sampled_from([200, 301, 404]))
    chunked = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"
    framings = [
        (b"Content-Length: %d" % len(body), body),
        (CHUNKED, chunked),
        (CONNECTION_CLOSE, body),
    ]
    framing_header, body = draw(st.sampled_from(framings))
    return build_response(framing_header, body=body, status=status)


@given(generate_valid_responses(), st.integers(1, 40), st.data())
def test_valid_response_is_parsed_as_by_http_client(raw_response, read_size, data):
    stdlib_response = http.client.HTTPResponse(
        SimpleNamespace(makefile=lambda _: BytesIO(raw_response))
    )
    stdlib_response.begin()
    expected = stdlib_response.status, stdlib_response.read()
    assert parse_incrementally(raw_response, read_size) == expected
    if CONNECTION_CLOSE not in raw_response:
        assert parse_incrementally(
            raw_response[: data.draw(st.integers(0, len(raw_response)))], read_size
        ) in (None, expected)


SPLICES = st.sampled_from(
    [b"", b"\r", b"\n", b"\r\n", b" ", b":", b"0", b"ffff", CHUNKED, CONTENT_LENGTH]
)


@given(generate_valid_responses(), st.integers(1, 40), st.data())
def test_result_for_corrupt_response_is_independent_of_read_size(raw_response, read_size, data):
    for _ in range(3):
        offset = data.draw(st.integers(0, len(raw_response)))
        splice = data.draw(SPLICES | st.binary(max_size=3))
        raw_response = (
            raw_response[:offset] + splice + raw_response[offset + data.draw(st.integers(0, 3)) :]
        )
    assert parse_incrementally(raw_response, read_size) == parse_incrementally(
        raw_response, len(raw_response)
    )
