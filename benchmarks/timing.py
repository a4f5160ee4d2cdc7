"""Time whole processes, side by side."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parent.parent
OUTPUT = "pages.jsonl"
SCRAPY = [sys.executable, "-m", "scrapy"]
ENVIRONMENT = os.environ | {"SCRAPY_SETTINGS_MODULE": "weightcrawl.settings"}  # the peers ignore it

# Where bytecode is not cached, start-up takes a second longer.
compileall.compile_dir(ROOT / "weightcrawl", quiet=1)


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # the peak of all its processes together
    records: int
    cpu_seconds: float


def build_crawl_command(*options, **arguments):
    pairs = [part for name, value in arguments.items() for part in ("-a", f"{name}={value}")]
    return [*SCRAPY, "crawl", "weighted", "-L", "ERROR", *pairs, *(options or ("-O", OUTPUT))]


def build_peer_command(name, *arguments):
    return [sys.executable, ROOT / "benchmarks" / "peers" / f"{name}.py", *map(str, arguments)]


def watch_memory(pid, peak, done):
    """Pages that a parent and its children share are counted once, where the system tells."""
    while not done.wait(0.25):
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            sizes = [process.memory_info() for process in parent.children(recursive=True)]
            own = sum(size.rss - getattr(size, "shared", 0) for size in sizes)
            peak[0] = max(peak[0], parent.memory_info().rss + own)


def measure_command(command, directory):
    start_time = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    peak, done = [0], threading.Event()
    threading.Thread(target=watch_memory, args=(process.pid, peak, done)).start()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    done.set()
    process.returncode = status
    if status:
        sys.exit(f"{command} failed")
    output = Path(directory, OUTPUT)
    records = 0
    if output.exists():
        with output.open("rb") as lines:
            records = sum(1 for _ in lines)
    return Measurement(
        seconds,
        max(usage.ru_maxrss / 1024, peak[0] / 1024**2),
        records,
        usage.ru_utime + usage.ru_stime,
    )


def compare_commands(commands, runs):
    """Alternate the runs, each in an empty directory, and print the medians and their ratios."""
    results = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as directory:
                results[name].append(measure_command(command, directory))
    print(f"{'':24}{'seconds':>9}{'range':>15}{'ratio':>8}{'CPU s':>8}{'MB':>7}{'records':>9}")
    first = None
    for name, measurements in results.items():
        seconds, megabytes, records, cpu = (
            statistics.median(column) for column in zip(*measurements, strict=True)
        )
        first = first or seconds
        spread = f"{min(measurements).seconds:.2f}–{max(measurements).seconds:.2f}"
        print(
            f"{name:24}{seconds:9.2f}{spread:>15}{seconds / first:8.2f}"
            f"{cpu:8.2f}{megabytes:7.0f}{records:9.0f}"
        )
