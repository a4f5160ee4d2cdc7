"""Call the methods of an object that lives in a child process."""

import asyncio
import logging
import pickle
from collections import deque
from typing import Any, Self

from weightcrawl.exceptions import UserError
from weightcrawl.processes.rpc_server import FRAME_HEADER_BYTES, decode_frame_header, serve_calls
from weightcrawl.processes.spawning import ChildProcess

logger = logging.getLogger(__name__)


class ProcessDiedError(UserError):
    """The server process exited before it replied.

    `was_running` is True if it was executing this call, and not an earlier one.
    """

    def __init__(self, *, was_running: bool = False) -> None:
        super().__init__("A child process has died. Run the same command again to resume.")
        self.was_running = was_running


def spawn_rpc_server(
    class_path: str, *arguments: Any, memory_bytes: int | None = None
) -> ChildProcess:
    """Spawn a process that serves an instance of `class_path`, constructed with `arguments`.

    The class is passed by name, so that only the child imports it. With `memory_bytes`, the child's
    data segment is limited to that size, and the child is killed when its parent dies.
    """
    return ChildProcess(serve_calls, class_path, arguments, memory_bytes, pipe_stdout=True)


class RpcClient:
    """The client of the RPC server in `process`. Calls are pipelined, and replies are in order."""

    def __init__(
        self,
        process: ChildProcess,
        request_transport: asyncio.WriteTransport,
        reply_reader: asyncio.StreamReader,
    ) -> None:
        self.process = process
        self._request_transport = request_transport
        self.reply_count = 0  # the first reply reports that the served object is constructed
        self._pending_replies: deque[asyncio.Future[Any]] = deque()
        self._startup_reply = self._expect_reply()
        self._reader_task = asyncio.create_task(self._read_replies(reply_reader))

    @classmethod
    async def from_process(cls, process: ChildProcess) -> Self:
        """Connect to `process`, which is from `spawn_rpc_server`. Kill it if that fails."""
        try:
            return cls(process, *await process.connect_pipes())
        except BaseException:
            process.kill()
            await process.close_and_wait()
            raise

    @classmethod
    async def launch_server(cls, class_path: str, *arguments: Any) -> Self:
        """Serve `class_path(*arguments)` in a new process, without waiting for the constructor."""
        return await cls.from_process(spawn_rpc_server(class_path, *arguments))

    @classmethod
    async def start_server(cls, class_path: str, *arguments: Any) -> Self:
        """Serve `class_path(*arguments)` in a new process. Raise the constructor's UserError."""
        client = await cls.launch_server(class_path, *arguments)
        if error := await client._startup_reply:
            await client.close()
            raise error
        return client

    @property
    def is_alive(self) -> bool:
        """Whether both pipes to the server are open."""
        return not (self._reader_task.done() or self._request_transport.is_closing())

    async def call_method(self, method: str, *arguments: Any) -> Any:
        """Return the result of `method(*arguments)`. Raise its UserError, or ProcessDiedError."""
        if not self.is_alive:
            raise ProcessDiedError
        self._request_transport.write(pickle.dumps((method, arguments)))
        if isinstance(reply := await self._expect_reply(), UserError):
            raise reply
        return reply

    def _expect_reply(self) -> asyncio.Future[Any]:
        self._pending_replies.append(reply := asyncio.get_running_loop().create_future())
        return reply

    async def _read_replies(self, reply_reader: asyncio.StreamReader) -> None:
        try:
            while True:
                size = decode_frame_header(await reply_reader.readexactly(FRAME_HEADER_BYTES))
                self._resolve_next_reply(pickle.loads(await reply_reader.readexactly(size)))
                self.reply_count += 1
        except asyncio.IncompleteReadError, ConnectionError:
            pass  # the process has exited
        except Exception as error:
            # Later frames cannot be trusted, so this counts as a crash during the current call.
            logger.warning("Killing process %d: invalid reply: %r", self.process.pid, error)
            self.process.kill()
        finally:
            for index in range(len(self._pending_replies)):
                self._resolve_next_reply(ProcessDiedError(was_running=index == 0))

    def _resolve_next_reply(self, value: Any) -> None:
        if not (future := self._pending_replies.popleft()).done():
            future.set_result(value)

    async def close(self) -> int:
        """Let the server finish its pending calls and exit, and return its exit status."""
        exit_status = await self.process.close_and_wait()
        await self._reader_task
        return exit_status

    async def kill_server(self) -> int:
        """Kill the server, and return its exit status."""
        self.process.kill()
        return await self.close()
