"""Methods for pool processes to serve, some of which exceed a limit or corrupt the reply."""

import os
import signal
import time

from weightcrawl.processes.rpc_server import encode_frame_header

REPLY_DESCRIPTOR = 3  # the first free descriptor, to which `serve_calls` duplicates standard output


class FailsToUnpickle:
    def __reduce__(self):
        return int, ("not a number",)


class PoolTasks:
    def sleep_and_get_pid(self, seconds):
        print("output of a library", flush=True)
        time.sleep(seconds)
        return os.getpid()

    def loop_forever(self):
        while True:
            pass

    def allocate_memory(self):
        self.buffer = b"x" * (200 << 20)
        time.sleep(60)

    def return_invalid_pickle(self):
        return FailsToUnpickle()

    def return_unpicklable(self):
        return lambda: None

    def write_corrupt_header(self):
        os.write(REPLY_DESCRIPTOR, b"\x7f stray output")

    def write_corrupt_payload(self):
        os.write(REPLY_DESCRIPTOR, encode_frame_header(4) + b"\xff" * 4)

    def write_truncated_frame(self):
        os.write(REPLY_DESCRIPTOR, encode_frame_header(1000) + b"\x80")
        os._exit(0)

    def kill_process(self):
        os.kill(os.getpid(), signal.SIGKILL)
