"""The Content-Encoding decoders."""

import gzip
import zlib

import brotli
from hypothesis import given
from hypothesis import strategies as st

from weightcrawl.download.compression import DECODERS, zstd


@given(st.binary(min_size=1), st.data())
def test_stream_is_finished_only_if_the_body_is_complete(body, data):
    codecs = {b"gzip": gzip, b"deflate": zlib, b"br": brotli, b"zstd": zstd}
    for encoding, codec in codecs.items():
        compressed = codec.compress(body)
        assert DECODERS[encoding](compressed, 10**6) == (body, True)
        truncated_result = DECODERS[encoding](
            compressed[: data.draw(st.integers(3, len(compressed)))], 10**6
        )
        assert truncated_result.body == body or not truncated_result.is_finished
