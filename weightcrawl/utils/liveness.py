"""Check whether the process with a stored id is still running."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

_CLOCK_TOLERANCE_SECONDS = 2  # psutil derives start times from the boot time, which is imprecise


@cache
def get_machine_id() -> str:
    """Return an id that is equal only for processes in the same PID namespace and boot."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(parts)


def has_process_ended(machine: str, pid: int, started: float) -> bool:
    """Return whether the process `pid`, which ran on `machine` at the time `started`, has ended.

    Returns False for another machine, whose processes cannot be inspected.
    """
    if machine != get_machine_id() or pid == os.getpid():
        return False
    import psutil  # a single worker never needs it

    try:
        process = psutil.Process(pid)
        is_reused = process.create_time() > started + _CLOCK_TOLERANCE_SECONDS
        return bool(is_reused or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
