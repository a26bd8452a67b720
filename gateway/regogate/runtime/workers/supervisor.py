"""Binds the ports, runs the workers, and passes their messages on. It serves no request itself.

A worker that ends or hangs ends the whole gateway. A replacement could read another config than the rest had, would
set the counters back, and would hide the crash from whatever restarts the gateway.
"""

import asyncio
import json
import logging
import os
import signal
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from regogate.protocol.errors import RegogateError
from regogate.runtime.children import Child
from regogate.runtime.serving import BACKLOG, cannot_listen, stop_signal
from regogate.runtime.workers.link import Handler, Link, NoReply, linked

log = logging.getLogger(__name__)

HUNG_SECONDS = 30
_PING_SECONDS = 5
_REPLY_SECONDS = 7
"""Longer than a worker waits for a silent store, and shorter than Prometheus waits for a scrape."""

Command = Callable[[int, str], Sequence[str]]
"""Returns the command line of a worker, given its number and what it must pass to `group.joined`."""


@dataclass
class _Worker:
    name: str
    process: Child = field(init=False)
    link: Link = field(init=False)
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    drained: asyncio.Event = field(default_factory=asyncio.Event)
    latest: dict[str, Any] = field(default_factory=dict)


async def supervise(count: int, command: Command, ports: Mapping[str, tuple[str, int]]) -> None:
    """Run `count` workers until a signal stops them. Raises `RegogateError` if anything else did."""
    stop = stop_signal()
    async with AsyncExitStack() as stack:
        sockets = {name: _bound(stack, *address) for name, address in ports.items()}
        supervisor = _Supervisor(stack, command, sockets)
        serving = asyncio.create_task(supervisor.serve(count))
        await _first(stop, supervisor.ending, serving)
        was_asked = stop.is_set()
        serving.cancel()
        await supervisor.stop()
        with suppress(asyncio.CancelledError):
            await serving
    if supervisor.errors:
        raise RegogateError(supervisor.errors[0])
    if not was_asked:
        first = supervisor.first_to_end
        raise RegogateError(f"{first.name} exited with status {first.process.status}, so the gateway has stopped")


class _Supervisor:
    first_to_end: _Worker

    def __init__(self, stack: AsyncExitStack, command: Command, sockets: dict[str, list[socket.socket]]) -> None:
        self._stack, self._command, self._sockets = stack, command, sockets
        self._workers: list[_Worker] = []
        self._watching: list[asyncio.Task[None]] = []
        self._listening, self.ending = asyncio.Event(), asyncio.Event()
        self.errors: list[str] = []

    async def serve(self, count: int) -> None:
        # The first starts alone, so that it meets most mistakes, and does any download or migration, for all.
        for numbers in ([1], range(2, count + 1)):
            for worker in [await self._start(number) for number in numbers]:
                await worker.ready.wait()
        for each in (each for sockets in self._sockets.values() for each in sockets):
            try:
                each.listen(BACKLOG)
            except OSError as error:
                host, port, *_ = each.getsockname()
                raise cannot_listen(host, port, error) from None
            each.close()  # The port must close when the workers stop taking requests.
        self._listening.set()
        log.info("%d workers are ready", count)
        await asyncio.gather(*map(self._kill_if_hung, self._workers))

    async def stop(self) -> None:
        self.ending.set()
        await asyncio.gather(*(worker.process.stop() for worker in self._workers))

    async def _start(self, number: int) -> _Worker:
        worker = _Worker(f"worker {number}")
        handlers: dict[str, Handler] = {
            "ready": partial(self._ready, worker),
            "drained": partial(self._drained, worker),
            "failed": self._failed,
            "everywhere": self._everywhere,
        }
        ours, theirs = socket.socketpair()
        with theirs:
            worker.link = await self._stack.enter_async_context(linked(ours, handlers))
            ports = {name: [each.fileno() for each in sockets] for name, sockets in self._sockets.items()}
            command = self._command(number, json.dumps([theirs.fileno(), ports]))
            passed = [theirs.fileno(), *(each for numbers in ports.values() for each in numbers)]
            worker.process = await self._stack.enter_async_context(Child(worker.name, command, os.environ, keep=passed))
        self._workers.append(worker)
        self._watching.append(asyncio.create_task(self._watch(worker)))
        return worker

    async def _watch(self, worker: _Worker) -> None:
        await worker.link.closed.wait()
        self._ended(worker)

    def _ended(self, worker: _Worker) -> None:
        worker.drained.set()
        if not self.ending.is_set():
            self.first_to_end = worker
            self.ending.set()

    async def _kill_if_hung(self, worker: _Worker) -> None:
        """A probe of the port would not notice, since the other workers answer it."""
        missed = 0  # Counted, and not timed, so that a machine that was suspended kills nobody.
        while missed < HUNG_SECONDS // _PING_SECONDS:
            try:
                await asyncio.wait_for(worker.link.ask("ping"), _PING_SECONDS)
            except TimeoutError:
                missed += 1
            except NoReply:  # It has ended, or has left so much unread that nothing more is sent.
                missed += 1
                await asyncio.sleep(_PING_SECONDS)
            else:
                missed = 0
                await asyncio.sleep(1)
        log.critical("%s has not answered for %d seconds, and is killed", worker.name, HUNG_SECONDS)
        os.kill(worker.process.pid, signal.SIGKILL)

    async def _ready(self, worker: _Worker) -> bool:
        worker.ready.set()
        await _first(self._listening, self.ending)
        return self._listening.is_set()

    async def _drained(self, worker: _Worker) -> None:
        self._ended(worker)
        for other in self._workers:
            await other.drained.wait()

    async def _failed(self, message: str) -> None:
        self.errors.append(message)

    async def _everywhere(self, name: str, *arguments: Any) -> list[Any]:
        async def ask(worker: _Worker) -> None:
            with suppress(NoReply, TimeoutError):
                async with asyncio.timeout(_REPLY_SECONDS):
                    worker.latest[name] = await worker.link.ask(name, *arguments)

        await asyncio.gather(*(ask(worker) for worker in self._workers if not worker.drained.is_set()))
        return [worker.latest[name] for worker in self._workers if name in worker.latest]


async def _first(*awaited: asyncio.Event | asyncio.Task[None]) -> None:
    waits = [asyncio.create_task(each.wait()) for each in awaited if isinstance(each, asyncio.Event)]
    tasks = [each for each in awaited if isinstance(each, asyncio.Task)]
    await asyncio.wait([*waits, *tasks], return_when=asyncio.FIRST_COMPLETED)
    for each in waits:
        each.cancel()


def _bound(stack: AsyncExitStack, host: str, port: int) -> list[socket.socket]:
    """Return sockets for the workers to inherit. With `SO_REUSEPORT` instead, another gateway could join the port."""
    sockets = []
    try:
        for family, kind, protocol, _, address in set(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)):
            sockets.append(each := stack.enter_context(socket.socket(family, kind, protocol)))
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if family == socket.AF_INET6:
                each.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            each.bind(address)
    except OSError as error:
        raise cannot_listen(host, port, error) from None
    return sockets
