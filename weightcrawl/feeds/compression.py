"""Post-processing plugins for `.gz` and `.zst` feeds, and decompression of existing feeds."""

import bz2
import lzma
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import IO, Any

from isal import igzip
from scrapy.extensions.postprocessing import Bz2Plugin, GzipPlugin, LZMAPlugin
from scrapy.utils.misc import load_object

from weightcrawl.store.serialization import zstd  # type: ignore[attr-defined]


class FastGzipPlugin(igzip.IGzipFile):
    """Compress with ISA-L's gzip. Scrapy's GzipPlugin would take far longer than the crawl."""

    def __init__(self, file: IO[bytes], feed_options: Mapping[str, Any]) -> None:
        super().__init__("", "wb", fileobj=file, mtime=0)  # type: ignore[no-untyped-call]


class ZstdPlugin(zstd.ZstdFile):
    """Compress with Zstandard."""

    def __init__(self, file: IO[bytes], feed_options: Mapping[str, Any]) -> None:
        super().__init__(file, "wb")


_OPENERS: dict[type, Callable[[IO[bytes]], Any]] = {
    FastGzipPlugin: igzip.open,
    GzipPlugin: igzip.open,
    ZstdPlugin: zstd.open,
    Bz2Plugin: bz2.open,
    LZMAPlugin: lzma.open,
}
DECOMPRESSION_ERRORS = (
    EOFError,
    igzip.BadGzipFile,
    igzip.isal_zlib.error,  # type: ignore[attr-defined]
    lzma.LZMAError,
    zstd.ZstdError,
)


def open_decompressed(file: IO[bytes], plugins: list[Any], stack: ExitStack) -> IO[bytes]:
    """Return a reader that undoes the post-processing `plugins` on `file`, closed by `stack`.

    Raise ValueError for a plugin that has no known inverse.
    """
    for plugin in map(load_object, reversed(plugins)):
        if plugin not in _OPENERS:
            raise ValueError(f"the output of {plugin.__name__} cannot be read back")
        file = stack.enter_context(_OPENERS[plugin](file))
    return file
