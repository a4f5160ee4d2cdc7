"""The records and header fields that the WARC writer produces."""

import gzip

import pytest
from warcio import ArchiveIterator

from tests.support.warc_records import DATE, build_exchange
from weightcrawl.archive.http_blocks import serialize_response_head
from weightcrawl.archive.warc import WarcWriter


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 Tr\xe8s bien\r\nLink: </caf\xc3\xa9.css>\r\nX-\xd6\xd0: \xce\xc4\r\n\r\n",
        b"HTTP/1.0 302\nb : 1\nA:2\n\tfolded\nno colon\nb: 3 \nLocation: /\xd6\xd0\n\n",
    ],
)
def test_head_bytes_are_unchanged(head):
    assert serialize_response_head(build_exchange(head)) == head


def test_secret_fields_are_omitted_and_framing_is_renamed():
    head = (
        b"HTTP/1.1 200 OK\r\nSET-COOKIE : a=secret\r\n secret\r\nA: 1\rSet-Cookie: b=secret\r\n"
        b"X-Key: secret\r\nTransfer-Encoding: chunked\r\nContent-Length: 9\r\n\r\n"
    )
    assert serialize_response_head(build_exchange(head, b"ab", secret_names={b"x-key"})) == (
        b"HTTP/1.1 200 OK\r\nA: 1\r\nX-Crawler-Transfer-Encoding: chunked\r\n"
        b"X-Crawler-Content-Length: 9\r\nContent-Length: 2\r\n\r\n"
    )


def test_warc_headers_link_request_response_and_warcinfo(tmp_path):
    exchange = build_exchange(b"HTTP/1.1 200 OK\r\n\r\n", truncation_reason="length")
    WarcWriter(str(tmp_path)).write_exchange(exchange._replace(url="http://a.test/a b#/route"))
    (path,) = tmp_path.iterdir()
    with path.open("rb") as file:
        info, response, request = (record.rec_headers for record in ArchiveIterator(file))
    assert info["WARC-Filename"] == path.name
    assert request["WARC-Concurrent-To"] == response["WARC-Record-ID"]
    assert (response["WARC-Truncated"], request["WARC-Truncated"]) == ("length", None)
    for record in (response, request):
        assert (record.protocol, record["WARC-Date"]) == ("WARC/1.1", DATE)
        assert record["WARC-Target-URI"] == "http://a.test/a%20b"
        assert record["WARC-Warcinfo-ID"] == info["WARC-Record-ID"]
        assert record["Content-Type"] == f"application/http; msgtype={record['WARC-Type']}"
    assert b"GET /a%20b HTTP/1.1\r\nHost: a.test\r\n" in gzip.decompress(path.read_bytes())
