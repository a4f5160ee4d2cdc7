"""Malformed responses, as old servers send them, compared with how Chromium reads them."""

import gzip
import zlib
from compression import zstd
from contextlib import closing

import brotli
import pytest

from tests.support.raw_site import (
    BODY,
    CHUNKED,
    CONNECTION_CLOSE,
    CONTENT_LENGTH,
    HTTP_1_0_OK,
    RawSite,
    build_index_response,
    build_response,
)

CHUNKS = b"3;x=y\r\n<p>\r\n5 \r\nhello\r\n0\r\nTrailer: 1\r\n\r\n"
LONG_BODY = b"<p>" + b" ".join(b"%d" % n for n in range(3000))
GZIP_BODY = gzip.compress(BODY)


def build_encoded_response(encoding, body, *, has_length=True):
    length = [b"Content-Length: %d" % len(body)] if has_length else []
    return build_response(b"Content-Encoding: " + encoding, *length, body=body, status=HTTP_1_0_OK)


def compress_without_finishing(body):
    stream = zlib.compressobj(wbits=31)
    return stream.compress(body) + stream.flush(zlib.Z_SYNC_FLUSH)


READABLE = {
    "many_headers": build_response(*(b"X-%d: 1" % n for n in range(150)), CONTENT_LENGTH),
    "length_twice": build_response(CONTENT_LENGTH, CONTENT_LENGTH),
    "length_list": build_response(b"Content-Length: 8, 8"),
    "length_and_chunks": build_response(
        b"Content-Length: 3", b"Transfer-Encoding: chunked", body=CHUNKS
    ),
    "bytes_after": build_response(CONTENT_LENGTH, body=BODY + b" junk"),
    "space_before_colon": build_response(b"Pragma : x", b"Content-Length : 8"),
    "no_colon": build_response(b"no colon here", CONTENT_LENGTH),
    "line_feeds": build_response(CONTENT_LENGTH).replace(b"\r\n", b"\n"),
    "gbk_header": build_response("名: 值".encode("gbk"), CONTENT_LENGTH),
    "non_numeric_length": build_response(b"Content-Length: abc", status=b"HTTP/1.0 200"),
    "negative_length": build_response(b"Content-Length: -1", CONNECTION_CLOSE),
    "empty_line_first": b"\r\n" + build_response(CONTENT_LENGTH, status=b"http/1.1 200"),
    "stray_bytes_first": b"ab" + build_response(CONTENT_LENGTH),
    "byte_order_mark_first": b"\xef\xbb\xbf" + build_response(CONTENT_LENGTH),
    "no_version": build_response(CONTENT_LENGTH, status=b"HTTP 200 OK"),
    "no_status": build_response(CONTENT_LENGTH, status=b"HTTP/1.1 OK"),
    "no_space_after_status": build_response(CONTENT_LENGTH, status=b"HTTP/1.1 200OK"),
    "carriage_returns": build_response(CONTENT_LENGTH).replace(b"\r\n", b"\r", 2),
    "invalid_header_names": build_response(b": a", b"X Y: b", b"Z: \1", CONTENT_LENGTH),
    "long_header": build_response(b"X: " + b"a" * 100_000, CONTENT_LENGTH),
    "chunks_with_line_feeds": build_response(CHUNKED, body=CHUNKS.replace(b"\r\n", b"\n")),
    "padded_chunk_size": build_response(CHUNKED, body=b"%020d\r\n%b\r\n0\r\n\r\n" % (8, BODY)),
    "chunk_framing_removed": build_response(CHUNKED, status=HTTP_1_0_OK),
    "identity": build_response(b"Transfer-Encoding: identity", CONTENT_LENGTH),
    "folded": build_response(b"X: a", b" Content-Length: 2", CONTENT_LENGTH),
    "early_hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    + build_response(CONTENT_LENGTH),
    "gzip_with_wrong_checksum": build_encoded_response(b"gzip", GZIP_BODY[:-8] + bytes(8)),
    "gzip_with_a_notice_after": build_encoded_response(b"gzip", GZIP_BODY + b"<b>Notice</b>"),
    "gzip_never_finished": build_encoded_response(b"gzip", compress_without_finishing(BODY)),
    "raw_deflate": build_encoded_response(b"deflate", zlib.compress(BODY, wbits=-15)),
    "deflate": build_encoded_response(b"deflate", zlib.compress(BODY)),
    "two_layers": build_encoded_response(b"br, zstd", zstd.compress(brotli.compress(BODY))),
    "bytes_after_brotli": build_encoded_response(
        b"br", brotli.compress(BODY) + b"\n<!-- cached -->"
    ),
    "unknown_encoding": build_encoded_response(b"utf-8", BODY),
}
UNREADABLE = {
    "gzip_truncated": (
        build_encoded_response(b"gzip", gzip.compress(LONG_BODY)[:3000], has_length=False),
        "connection_lost",
    ),
    "gzip_truncated_at_a_flush": (
        build_encoded_response(b"gzip", compress_without_finishing(LONG_BODY), has_length=False),
        "connection_lost",
    ),
    "brotli_truncated": (
        build_encoded_response(b"br", brotli.compress(LONG_BODY)[:999], has_length=False),
        "connection_lost",
    ),
    "chunks_truncated": (
        build_response(CHUNKED, CONNECTION_CLOSE, body=CHUNKS[:15]),
        "connection_lost",
    ),
    "not_chunks": (build_response(CHUNKED, CONNECTION_CLOSE), "connection_lost"),
    "shorter_than_its_length": (
        build_response(b"Content-Length: 20", CONNECTION_CLOSE),
        "connection_lost",
    ),
    "two_lengths": (build_response(CONTENT_LENGTH, b"Content-Length: 5"), "connection_lost"),
    "not_gzip": (build_encoded_response(b"gzip", BODY), "bad_compression"),
}


@pytest.mark.parametrize("reactor", [False, True])
def test_malformed_responses_that_browsers_accept_are_parsed(project, reactor):
    pages = {f"/{name}": response for name, response in READABLE.items()}
    with closing(RawSite(pages | {"/": build_index_response(pages)})) as site:
        settings = {"RETRY_TIMES": 0, "TWISTED_REACTOR_ENABLED": reactor}
        records = project.crawl(site, settings=settings)
    assert {path: records[path]["text"] for path in pages} == dict.fromkeys(pages, "hello")


def test_chromium_accepts_the_same_responses(chromium):
    from playwright.sync_api import sync_playwright

    responses = READABLE | {name: response for name, (response, _) in UNREADABLE.items()}
    # Closing each connection keeps one response's trailing bytes out of the next.
    site = RawSite(
        {f"/{name}": response for name, response in responses.items()}, keeps_alive=False
    )
    with closing(site), sync_playwright() as playwright:
        resolver_rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        tab = playwright.chromium.launch(executable_path=chromium, args=[resolver_rules]).new_page()
        tab.goto(f"{site.url}deflate")
        fetch_script = (
            "all => Promise.all(all.map(n => fetch(n).then(r => r.text()).catch(() => null)))"
        )
        texts = dict(zip(responses, tab.evaluate(fetch_script, list(responses)), strict=True))
    assert {name: texts[name] for name in READABLE} == dict.fromkeys(READABLE, BODY.decode())
    # A browser displays a truncated compressed stream, but a crawl must not store a partial page.
    displayed_names = {name for name in UNREADABLE if texts[name]}
    assert displayed_names == {"gzip_truncated", "gzip_truncated_at_a_flush", "brotli_truncated"}


def test_corrupt_body_is_not_stored_and_truncated_body_is_retried(project):
    pages = {f"/{name}": response for name, (response, _) in UNREADABLE.items()}
    attempts = [READABLE["deflate"], UNREADABLE["gzip_truncated"][0]]
    pages["/recovers"] = lambda head: attempts.pop()
    with closing(RawSite(pages | {"/": build_index_response(pages)})) as site:
        records = project.crawl(site, settings={"RETRY_TIMES": 1})
    assert set(records) == {"/", "/recovers"}
    assert records["/recovers"]["text"] == "hello"
    assert project.read_reasons() == {
        f"/{name}": reason for name, (_, reason) in UNREADABLE.items()
    }
