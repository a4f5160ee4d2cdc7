"""The process pool, without a crawl."""

import asyncio

import psutil
import pytest

from weightcrawl.processes.monitoring import FailureCause, MonitoredProcess, ResourceLimits
from weightcrawl.processes.pool import (
    CallFailedError,
    PoolClosedError,
    ProcessPool,
    SpawnUnavailableError,
)


def run_in_pool(
    calls, class_path="tests.support.pool_tasks:PoolTasks", close_after=None, **options
):
    """Submit all `calls` at once, and return the result or exception of each."""

    async def run_calls():
        pool = ProcessPool(
            class_path, limits=ResourceLimits(0.3, 100 << 20), **{"size": 1} | options
        )
        results = asyncio.gather(
            *(pool.call_method(*call, size=1) for call in calls), return_exceptions=True
        )
        await asyncio.wait([results], timeout=close_after or 100)
        await pool.close()
        return await results

    initial_children = psutil.Process().children()
    results = asyncio.run(run_calls())
    assert psutil.Process().children() == initial_children
    return results


def get_failure_cause(error):
    assert isinstance(error, CallFailedError)
    return error.cause


@pytest.mark.parametrize("window_bytes", [0, 100])
def test_only_the_call_that_kills_its_process_fails(window_bytes):
    valid_call = ("sleep_and_get_pid", 0)
    calls = [
        valid_call,
        ("loop_forever",),
        valid_call,
        ("allocate_memory",),
        valid_call,
        ("kill_process",),
        valid_call,
    ]
    results = run_in_pool(calls, window_bytes=window_bytes)
    assert all(isinstance(pid, int) for pid in results[::2])
    assert all(isinstance(error, CallFailedError) for error in results[1::2])
    assert [get_failure_cause(error) for error in results[1::2]] == [
        FailureCause.TIME,
        FailureCause.MEMORY,
        FailureCause.CRASH,
    ]


@pytest.mark.parametrize(
    "method",
    [
        "return_invalid_pickle",
        "return_unpicklable",
        "write_corrupt_header",
        "write_corrupt_payload",
        "write_truncated_frame",
    ],
)
def test_invalid_reply_fails_only_its_call(method):
    before, error, after = run_in_pool(
        [("sleep_and_get_pid", 0), (method,), ("sleep_and_get_pid", 0)], window_bytes=100
    )
    assert (type(before), type(error), type(after)) == (int, CallFailedError, int)
    assert get_failure_cause(error) is FailureCause.CRASH


def test_supervisor_exception_releases_pending_calls(monkeypatch, caplog):
    monkeypatch.setattr(MonitoredProcess, "enforce_limits", lambda self: 1 / 0)
    assert [type(result) for result in run_in_pool([("sleep_and_get_pid", 60)] * 3)] == [
        SpawnUnavailableError
    ] * 3
    assert "ZeroDivisionError" in caplog.text


def test_pool_grows_to_its_size_under_backlog():
    assert len(set(run_in_pool([("sleep_and_get_pid", 0.05)] * 120, size=3, window_bytes=4))) == 3


def test_close_aborts_running_and_queued_calls():
    results = run_in_pool([("sleep_and_get_pid", 60)] * 5, close_after=0.5)
    assert [type(result) for result in results] == [PoolClosedError] * 5


def test_repeated_start_failure_raises_spawn_unavailable(caplog):
    (result,) = run_in_pool([("sleep_and_get_pid", 0)], "no_such_module:PoolTasks")
    assert isinstance(result, SpawnUnavailableError)
    assert "No parser process can start" in caplog.text
