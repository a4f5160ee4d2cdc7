"""Serialize and compress records and link lists for the database."""

from collections.abc import Iterator, Mapping
from compression import zstd
from typing import Any

import orjson
from xxhash import xxh3_128_digest

_COLUMN_FIELDS = frozenset(
    {"url", "depth", "parent", "seed", "labels", "fetched_at", "changed_at", "duplicate_of"}
)
# The strings that every record repeats, which are a fifth of a small compressed record. Never edit
# them: stored data cannot be read without these exact bytes. A dictionary trained on each crawl
# would compress better, but would retain fragments of pages that were later deleted.
_DICTIONARY = zstd.ZstdDict(
    b'{"_anchors":[["",null],["",""]]}[[null,{"data":null,"file":"","application/pdf","text/plain",'
    b'"gbk","header","detected","zh-CN","listing","markdown":"# \\n\\n## ](https://www.","buckets":'
    b'{"title":"","meta":"","heading":"","emphasis":"","anchor":"","boilerplate":"","content":""}}'
    b'{"status":200,"content_type":"text/html","charset":"utf-8","charset_source":"meta",'
    b'"language":"en","canonical":null,"kind":"page","title":"","headline":null,"author":null,'
    b'"published":null,"modified":null,"description":"","keywords":"","text":"","links":[{"url":'
    b'"https://www.","text":""},{"url":"http://index.html","text":""}],"buckets":{"title":"',
    is_raw=True,
).as_digested_dict
_compressor = zstd.ZstdCompressor(level=1, zstd_dict=_DICTIONARY)


def to_json(value: Any, *, indent: bool = False) -> bytes:
    """Serialize `value` as UTF-8 JSON, after `normalize_value` if orjson rejects it."""
    options = orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    try:
        return orjson.dumps(value, default=_convert_unsupported, option=options)
    except orjson.JSONEncodeError as error:
        if not any(cause in str(error) for cause in ("surrogates", "64-bit")):
            raise
        return orjson.dumps(normalize_value(value), default=_convert_unsupported, option=options)


def normalize_value(value: Any) -> Any:
    """Copy `value`, with U+FFFD for a lone surrogate and a string for an integer beyond 64 bits.

    UTF-8 cannot encode the former, and JSON parsers round the latter.
    """
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, Mapping):
        return {normalize_value(key): normalize_value(part) for key, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(normalize_value, value))
    return value


def _convert_unsupported(value: Any) -> Any:
    """Convert a `value` that orjson cannot serialize to a dict, a list or a string."""
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, set | frozenset | tuple | Iterator) else str(value)


def serialize_record(record: Mapping[str, Any]) -> bytes:
    """Return `record` as compressed JSON, without `_COLUMN_FIELDS` and keys starting with `_`."""
    public = {
        key: value
        for key, value in record.items()
        if key not in _COLUMN_FIELDS and str(key)[:1] != "_"
    }
    return compress_bytes(to_json(public))


def deserialize_json(compressed: bytes) -> Any:
    """Return the value of the zstd-`compressed` JSON."""
    return orjson.loads(decompress_bytes(compressed))


def serialize_links(urls: list[str]) -> bytes:
    """Return `urls`, which must contain no whitespace, as compressed bytes."""
    return compress_bytes(" ".join(urls).encode())


def deserialize_links(compressed: bytes) -> list[str]:
    """Return the URLs in `compressed`, a result of `serialize_links`."""
    return decompress_bytes(compressed).decode().split()


def compute_digest(data: bytes) -> bytes:
    """Return a 128-bit non-cryptographic hash of `data`."""
    return xxh3_128_digest(data)


def compress_bytes(data: bytes) -> bytes:
    """Return `data` as one zstd frame, compressed with the shared dictionary."""
    return _compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress_bytes(compressed: bytes) -> bytes:
    """Decompress the frame `compressed`. Frames of format 1, with no dictionary, work too."""
    return zstd.ZstdDecompressor(_DICTIONARY).decompress(compressed)
