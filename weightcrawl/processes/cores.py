"""Count the CPU cores that this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def count_usable_cores(root: Path = Path("/")) -> int:
    """Return the size of the affinity mask, capped by the CPU quotas of this process's cgroups.

    `root` is the directory that contains `proc` and `sys`.
    """
    core_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    )
    return min([core_count or 1, *map(math.ceil, _read_cpu_quotas(root))])


def _read_cpu_quotas(root: Path) -> Iterator[float]:
    """Yield the quota, in cores, of each cgroup that contains this process."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        if not controllers:  # cgroup v2
            mount, file_names = "", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, file_names = "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            directory = root / "sys/fs/cgroup" / mount / ancestor
            with suppress(OSError):  # a container sees only its own cgroup, as the root
                contents = [(directory / name).read_text() for name in file_names]
                quota, period = " ".join(contents).split()
                if quota not in ("max", "-1"):
                    yield int(quota) / int(period)
