"""Child processes. Each reads its standard input, and exits when that is closed.

The pipe also closes when the parent is killed, so no child outlives its parent for long.

`multiprocessing` is not used, because its processes import the caller's script again. The standard
pools are not used either: they pass each call through threads, which costs the crawl process
several times as much CPU, and they cannot tell which call killed a process.
"""

import gc
import sys
from contextlib import suppress

_TARGET_FILE_LIMIT = 8192  # file descriptors; bounds the number of open sockets
_GC_THRESHOLDS = (50_000, 20, 20)  # the arguments of `gc.set_threshold`, set empirically


def raise_gc_threshold() -> None:
    """Collect garbage less often, since imports and pages create few reference cycles."""
    gc.set_threshold(*_GC_THRESHOLDS)


def raise_file_limit() -> None:
    """Raise the soft limit on open files if possible, since many hosts need many sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        limit = (
            _TARGET_FILE_LIMIT if hard == resource.RLIM_INFINITY else min(_TARGET_FILE_LIMIT, hard)
        )
        if 0 <= soft < limit:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
