"""Any response that the handler accepts can be archived, checked and read back."""

from types import SimpleNamespace

from hypothesis import example, given, settings
from hypothesis import strategies as st
from warcio.checker import Checker

from tests.support.warc_records import URL, build_exchange
from weightcrawl.archive.replay import WarcArchive
from weightcrawl.archive.warc import WarcWriter
from weightcrawl.download.responses import make_headers, make_response
from weightcrawl.utils.http_parser import END_OF_HEAD, parse_head

NAMES = st.sampled_from([b"Link", b"Content-Type", b"Content-Disposition", "名".encode("gbk")])
SPECIAL_VALUES = [b"\xa0", b"\xe2\x80\xa8", b"\x1c", b"\r", b" ", b"\0", b"</caf\xc3\xa9.css>"]
VALUES = st.sampled_from(SPECIAL_VALUES) | st.binary(max_size=12).filter(lambda v: b"\n" not in v)
STATUS_LINES = st.sampled_from(
    [b"HTTP/1.1 200 OK", b"HTTP/1.0 404 \xd6\xd0", b"HTTP", b" xhttp/2 999", b"HTTP/1.1  200 "]
)
FIELD_LINES = st.tuples(NAMES, st.sampled_from([b": ", b" :", b":\r\n "]), VALUES).map(b"".join)


@st.composite
def generate_heads(draw):
    line_end = draw(st.sampled_from([b"\r\n", b"\n"]))
    lines = [draw(STATUS_LINES), *draw(st.lists(FIELD_LINES | VALUES, max_size=5))]
    head = line_end.join([*lines, b"", b""])
    return head[: END_OF_HEAD.search(head).end()]


@settings(max_examples=200)
@given(generate_heads(), st.binary(max_size=50))
@example(b"HTTP/1.1 200 OK\r\nLink: " + b"\xff" * 200_000 + b"\r\n\r\n", b"body")
@example(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\nX: 12\r\nContent-Length: 10\r\n\r\n", bytes(10))
def test_written_response_is_valid_warc_and_replays_unchanged(tmp_path_factory, head, body):
    directory = tmp_path_factory.mktemp("warc")
    WarcWriter(str(directory)).write_exchange(build_exchange(head, body))
    (path,) = directory.iterdir()
    assert Checker(SimpleNamespace(inputs=[str(path)], verbose=False)).process_all() == 0
    capture, expected = WarcArchive(str(path)).find_capture(URL, 100), parse_head(head)
    assert (capture.status, capture.body, capture.is_complete) == (expected.status, body, True)
    if not any(line.decode("utf-8", "ignore").strip() == "" for line in head.splitlines()[:-1]):
        assert capture.fields == expected.fields
    assert make_response(URL, make_headers(capture.fields), body).body == body
