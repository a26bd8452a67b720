"""Requests and replies, both ways, on the socket pair between a worker and its supervisor."""

import asyncio
import itertools
import json
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

log = logging.getLogger(__name__)

Handler = Callable[..., Awaitable[Any]]
"""Takes and returns what JSON can hold."""

_LENGTH_BYTES = 4
_MAX_UNSENT_BYTES = 16 * 2**20


class NoReply(Exception):
    """The other process has ended, is not reading, or failed at the request."""


class Link:
    """One end. Requests are handled side by side, and replies arrive in the order in which they were made."""

    def __init__(self, writer: asyncio.StreamWriter, handlers: Mapping[str, Handler]) -> None:
        self._writer, self._handlers = writer, handlers
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._handling: set[asyncio.Task[None]] = set()
        self.closed = asyncio.Event()

    async def ask(self, name: str, *arguments: Any) -> Any:
        """Return the result of the other end's handler, or raise `NoReply`."""
        if self.closed.is_set() or self._writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            raise NoReply
        reply = self._waiting[number := next(self._numbers)] = asyncio.get_running_loop().create_future()
        try:
            self._send({"number": number, "name": name, "arguments": arguments})
            if "result" not in await reply:
                raise NoReply
            return reply.result()["result"]
        finally:
            del self._waiting[number]

    async def read(self, reader: asyncio.StreamReader) -> None:
        """Take messages until the other end closes."""
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
                    message = json.loads(await reader.readexactly(length))
                    if "name" in message:
                        self._handling.add(task := asyncio.create_task(self._handle(**message)))
                        task.add_done_callback(self._handling.discard)
                    elif (reply := self._waiting.get(message["number"])) and not reply.done():
                        reply.set_result(message)
        finally:
            self.closed.set()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_result({})

    async def _handle(self, number: int, name: str, arguments: list[Any]) -> None:
        try:
            self._send({"number": number, "result": await self._handlers[name](*arguments)})
        except Exception:
            log.exception("the request `%s` from another process of this gateway failed", name)
            self._send({"number": number})

    def _send(self, message: dict[str, Any]) -> None:
        data = json.dumps(message).encode()
        if not self._writer.is_closing():
            self._writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


@asynccontextmanager
async def linked(end: socket.socket, handlers: Mapping[str, Handler]) -> AsyncIterator[Link]:
    """Serve `handlers` on one end of a socket pair while inside the block."""
    reader, writer = await asyncio.open_unix_connection(sock=end)
    link = Link(writer, handlers)
    reading = asyncio.create_task(link.read(reader))
    try:
        yield link
    finally:
        reading.cancel()
        writer.close()
