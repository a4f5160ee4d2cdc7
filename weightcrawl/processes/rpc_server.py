"""The child process's side of RPC. It has few imports, so that the child starts quickly."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from weightcrawl.exceptions import UserError
from weightcrawl.processes import raise_gc_threshold

FRAME_HEADER_BYTES = 8  # the payload's size, then its complement, which reveals a corrupt header

_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>


def serve_calls(class_path: str, arguments: tuple[Any, ...], memory_bytes: int | None) -> None:
    """Construct `class_path(*arguments)`, then reply to each call on standard input, in order.

    The first reply is None, or the constructor's UserError. `memory_bytes` limits the data segment.
    """
    raise_gc_threshold()
    if memory_bytes is None:
        resume_on_parent_exit()
    else:
        _set_resource_limits(memory_bytes)
    reply_descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's output must not corrupt replies
    with suppress(EOFError, pickle.UnpicklingError, ConnectionError):
        try:
            instance = resolve_name(class_path)(*arguments)
        except UserError as error:
            return _send_reply(reply_descriptor, error)
        _send_reply(reply_descriptor, None)
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            try:
                _send_reply(reply_descriptor, getattr(instance, method)(*arguments))
            except UserError as error:
                _send_reply(reply_descriptor, error)


def encode_frame_header(size: int) -> bytes:
    """Return the header of a reply whose payload has `size` bytes."""
    return size.to_bytes(4) + (size ^ 0xFFFFFFFF).to_bytes(4)


def decode_frame_header(header: bytes) -> int:
    """Return the payload size that `header` states. Raises ValueError if `header` is corrupt."""
    size = int.from_bytes(header[:4])
    if header != encode_frame_header(size):
        raise ValueError(f"corrupt frame header {header.hex()}")
    return size


def _send_reply(descriptor: int, value: Any) -> None:
    payload = pickle.dumps(value)
    unsent = encode_frame_header(len(payload)) + payload
    while unsent:
        unsent = unsent[os.write(descriptor, unsent) :]


def resume_on_parent_exit() -> None:
    """Request SIGCONT when the parent dies, since a stopped process would never read EOF."""
    if sys.platform == "linux":
        _set_parent_death_signal(signal.SIGCONT)


def _set_resource_limits(memory_bytes: int) -> None:
    """Set the limits that apply even while the parent, which monitors usage, is busy or dead."""
    if sys.platform == "linux":
        import resource

        _set_parent_death_signal(signal.SIGKILL)
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > memory_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, hard))


def _set_parent_death_signal(signal_number: int) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal_number))
