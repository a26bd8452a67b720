"""What a gateway process does together with the other workers, if there are any."""

import asyncio
import json
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from regogate.protocol.errors import RegogateError
from regogate.runtime.serving import background
from regogate.runtime.workers.link import Handler, Link, NoReply, linked

Everywhere = Callable[..., Awaitable[list[Any]]]


class Group:
    """A gateway that is one process."""

    def everywhere(self, name: str, handler: Handler) -> Everywhere:
        """Return a function that runs each worker's handler of this name, and returns their results.

        For a worker that does not reply in time, its previous result stands in. Raises `NoReply` if the supervisor
        has gone.
        """

        async def here(*arguments: Any) -> list[Any]:
            return [await handler(*arguments)]

        return here

    async def sockets(self, port: str) -> Sequence[socket.socket]:
        """Wait until every worker can serve, and return the port's shared sockets. With none, bind the port."""
        return ()

    async def drained(self) -> None:
        """Wait until every worker has recorded its last call, so that the audit stream ends with all of them."""


ALONE = Group()


class _Dismissed(Exception):
    """The gateway stopped before it had started."""


class _Worker(Group):
    def __init__(self, link: Link, handlers: dict[str, Handler], sockets: dict[str, list[socket.socket]]) -> None:
        self._link, self._handlers, self._sockets = link, handlers, sockets

    def everywhere(self, name: str, handler: Handler) -> Everywhere:
        self._handlers[name] = handler
        return lambda *arguments: self._link.ask("everywhere", name, *arguments)

    async def sockets(self, port: str) -> Sequence[socket.socket]:
        if not await self._link.ask("ready"):
            raise _Dismissed
        return self._sockets[port]

    async def drained(self) -> None:
        with suppress(NoReply):
            await self._link.ask("drained")


@asynccontextmanager
async def joined(descriptors: str) -> AsyncIterator[Group]:
    """Be a worker, on the descriptors that the supervisor passed. It prints the errors, so that each shows once."""
    end, ports = json.loads(descriptors)
    handlers: dict[str, Handler] = {"ping": lambda: asyncio.sleep(0)}
    async with linked(_inherited(end), handlers) as link, background(_stop_when_closed(link)):
        try:
            yield _Worker(link, handlers, {name: [*map(_inherited, numbers)] for name, numbers in ports.items()})
        except (_Dismissed, NoReply):
            raise SystemExit from None
        except (RegogateError, OSError) as error:
            try:
                await link.ask("failed", str(error))
            except NoReply:
                raise error from None
            raise SystemExit(1) from None


def _inherited(descriptor: int) -> socket.socket:
    found = socket.socket(fileno=descriptor)
    found.set_inheritable(False)
    return found


async def _stop_when_closed(link: Link) -> None:
    await link.closed.wait()
    signal.raise_signal(signal.SIGTERM)
