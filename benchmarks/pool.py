"""Measure the parent's CPU time per call, in ProcessPool and in ProcessPoolExecutor."""

import asyncio
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import uvloop

from weightcrawl.processes.monitoring import ResourceLimits
from weightcrawl.processes.pool import ProcessPool

PAGE_BODY = b"x" * 14_000
CALL_COUNT = 1600  # per run
CONCURRENCY = 16  # pending calls
RUN_COUNT = 5  # the median is reported
PARSE_SECONDS = 0.0005  # of CPU, as for a small page


class MockParser:
    def parse_page(self, body):
        """Use `PARSE_SECONDS` of CPU, and return text of twice the size of `body`."""
        end = time.process_time() + PARSE_SECONDS
        while time.process_time() < end:
            pass
        return body.decode() * 2


async def measure_call_microseconds(call):
    async def call_repeatedly():
        for _ in range(CALL_COUNT // CONCURRENCY):
            await call()

    await call()
    start_time = time.process_time()
    await asyncio.gather(*(call_repeatedly() for _ in range(CONCURRENCY)))
    return (time.process_time() - start_time) / CALL_COUNT * 1e6


async def compare_pools():
    pool = ProcessPool(
        "pool:MockParser", size=1, limits=ResourceLimits(30, 1 << 30), window_bytes=1 << 20
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        loop = asyncio.get_running_loop()
        pools = {
            "ProcessPool": lambda: pool.call_method("parse_page", PAGE_BODY, size=len(PAGE_BODY)),
            "ProcessPoolExecutor": lambda: loop.run_in_executor(
                executor, MockParser().parse_page, PAGE_BODY
            ),
        }
        runs = [
            [await measure_call_microseconds(call) for call in pools.values()]
            for _ in range(RUN_COUNT)
        ]
    await pool.close()
    for name, timings in zip(pools, zip(*runs, strict=True), strict=True):
        print(f"{name:24}{statistics.median(timings):6.0f} µs of CPU per call")


if __name__ == "__main__":
    uvloop.run(compare_pools())
