"""Bounds on the bodies that a port is receiving and the replies that it is sending.

A transfer lasts as long as its client likes, so each takes a place and its bytes from its caller's share, and is cut
off when it stalls. Each port counts for itself, so agents can't use up what operators need.
"""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from regogate.api import http
from regogate.config import Limits
from regogate.metrics import Metrics
from regogate.protocol import wire
from regogate.protocol.wire import Json
from regogate.runtime import scheduling
from regogate.runtime.connections import CONNECTIONS, Connections
from regogate.runtime.scheduling import Caller, Scheduler, Turns
from regogate.sessions.admission import Overloaded, Shares

log = logging.getLogger(__name__)

_PIECE_BYTES = 2**15
_FREE_BYTES = 2**18
"""A transfer of this size is no more than a connection's own buffers, and is never refused for lack of bytes."""
_FLUSH_POLL_SECONDS = 0.01
_NO_ROOM = "Too many bodies and replies are under way. Nothing ran; read your replies, and retry shortly."


class Delivery(Protocol):
    """Told about a reply that can't be sent at once."""

    async def postpone(self) -> None:
        """The client has not got the reply, and may never."""

    def settle(self, *, delivered: bool) -> None:
        """The last of the reply has left, or it was given up."""


class Transfers:
    """What one port's callers hold."""

    def __init__(self, limits: Limits, metrics: Metrics) -> None:
        self.limits, self.metrics = limits, metrics
        self.places = Shares(limits.in_flight, limits.in_flight_per_principal)
        self.bytes = Shares(limits.transfer_bytes)
        self.connections = Connections(limits.connections)
        self.parsing, self.loading = Scheduler("parser"), Turns(1)

    def install(self, app: web.Application) -> None:
        """Put every request of the application under these bounds."""
        app.middlewares.insert(0, self._middleware)
        app[CONNECTIONS] = self.connections

    @web.middleware
    async def _middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Until a caller is known, each route is one: those who flood an open route leave the others alone.
        route = request.match_info.route.resource
        request[_EXCHANGE] = exchange = Exchange(self, request, Caller(None, route.canonical if route else ""))
        try:
            return await exchange.serve(handler)
        finally:
            del request[_EXCHANGE]  # aiohttp keeps a connection's last request for as long as it stays open.
            self.connections.release(request.protocol)


@dataclass
class Exchange:
    """One request and its reply."""

    _port: Transfers
    _request: web.Request
    _caller: Caller
    delivery: Delivery | None = None
    instead: Callable[[], web.Response] | None = None
    """Makes a short reply, for when there is no room for the real one."""
    is_repeatable: bool = False
    """Whether this is as good as a GET, whose reply can be refused since the client need only ask again."""
    _held: ExitStack = field(default_factory=ExitStack)

    def identify(self, caller: Caller) -> None:
        """Charge the rest of the request, and the work that it causes, to an authenticated caller."""
        self._caller = caller
        scheduling.caller.set(caller)
        self._port.connections.claim(self._request.protocol, caller)

    async def json_body(self, max_bytes: int) -> Json:
        """Return the body, within the limits on size, time and nesting."""
        if self._request.headers.get("Content-Encoding", "identity").lower() != "identity":
            raise http.BadRequest("Send the body uncompressed.")
        try:
            body = (await self._read(max_bytes)).removeprefix(b"\xef\xbb\xbf")
            return await self._port.parsing.run(
                lambda: wire.loads(body, max_depth=self._port.limits.nesting), len(body)
            )
        except wire.BadJson as error:
            raise wire.BadJson(f"The body is {error}. Nothing ran.") from None
        except (OSError, web.RequestPayloadError):
            message = f"The body did not arrive whole within {http.BODY_SECONDS} seconds. Nothing ran."
            raise http.BadRequest(message) from None

    async def ends_of(self, error: wire.TooLarge) -> tuple[bytes, bytes]:
        """Return the first and the last bytes of a body that is too large."""
        with self.place():
            return await http.ends_of(self._request, error)

    def place(self) -> AbstractContextManager[None]:
        """Hold one of the caller's places while inside the block, or raise `Overloaded`."""
        if not self._port.places.has_room(self._caller):
            raise Overloaded(_NO_ROOM)
        return self._port.places.holding(self._caller)

    @asynccontextmanager
    async def turn_to_load(self) -> AsyncIterator[None]:
        """Wait until the caller is loading no other reply. Raises `Overloaded` if it has used up its share."""
        async with self._port.loading.of(self._caller):
            if self._port.bytes.held[self._caller] and not self._port.bytes.has_room(self._caller):
                raise Overloaded(_NO_ROOM)
            yield

    async def serve(self, handler: Handler) -> web.StreamResponse:
        """Run the handler, and send its reply unless that is short enough to leave at once."""
        with self._held:  # A body's bytes count until it has been dealt with.
            response = await handler(self._request)
        if not isinstance(response, web.Response) or _leaves_at_once(response, self._request.transport):
            return response
        delivered = False
        try:
            if not (is_whole := self._admit(_size(response))):
                self._port.metrics.refused_requests.labels("overloaded").inc()
                response = self.instead() if self.instead else http.refusal(429, "overloaded", _NO_ROOM)
            if self.delivery:
                await self.delivery.postpone()
            if _size(response) <= _PIECE_BYTES:  # It holds no place, so only the limit on connections bounds it.
                self._port.connections.release(self._request.protocol)
            delivered = await _send(self._request, response, self._port.limits.stall_seconds) and is_whole
        finally:
            self._held.close()
            if self.delivery:
                self.delivery.settle(delivered=delivered)
        return response

    async def _read(self, max_bytes: int) -> bytes:
        content, declared = self._request.content, self._request.content_length or 0
        too_large = f"The body is over the limit of {max_bytes:,} bytes. Nothing ran."
        if declared > max_bytes:
            raise wire.TooLarge(too_large)
        body, taken = bytearray(), False
        with ExitStack() as receiving:
            if not content.is_eof():
                receiving.enter_context(self.place())
            async with asyncio.timeout(http.BODY_SECONDS):
                async for chunk in content.iter_any():
                    body += chunk
                    if len(body) > max_bytes:
                        raise wire.TooLarge(too_large, bytes(body))
                    if len(body) > _FREE_BYTES and not taken:
                        if not self._port.bytes.has_room(self._caller):
                            raise Overloaded(_NO_ROOM)
                        self._held.enter_context(self._port.bytes.holding(self._caller, declared or max_bytes))
                        taken = True
        return bytes(body)

    def _admit(self, size: int) -> bool:
        """Take the caller's share for a reply, and return whether it may be sent."""
        if size <= _PIECE_BYTES:
            return True
        port, caller, is_free = self._port, self._caller, size <= _FREE_BYTES
        has_room = port.places.has_room(caller) and (is_free or port.bytes.has_room(caller))
        if not has_room and (self.instead or self.is_repeatable or self._request.method in ("GET", "HEAD")):
            return False
        self._held.enter_context(port.places.holding(caller))
        self._held.enter_context(port.bytes.holding(caller, 0 if is_free else size))
        return True


_EXCHANGE = web.RequestKey("exchange", Exchange)


def exchange_of(request: web.Request) -> Exchange:
    """Return the exchange that a request belongs to."""
    return request[_EXCHANGE]


def _size(response: web.Response) -> int:
    return len(response.body) if isinstance(response.body, bytes) else 0


def _leaves_at_once(response: web.Response, transport: asyncio.Transport | None) -> bool:
    if not transport or transport.is_closing():
        return False
    return _size(response) <= _PIECE_BYTES and not transport.get_write_buffer_size()


async def _send(request: web.Request, response: web.Response, stall_seconds: float) -> bool:
    """Send a response as fast as its client reads, and return whether all of it has left."""
    if not (transport := request.transport) or transport.is_closing():
        return False
    response.headers["Content-Length"] = str(_size(response))
    body = response.body if isinstance(response.body, bytes) and request.method != "HEAD" else b""
    response.body = None  # aiohttp keeps a connection's last response, too.
    # The last byte is kept back, so that the client can't act on the reply before it counts as delivered.
    last, has_left = len(body) - 1, False
    try:
        _buffer_little(transport)
        await response.prepare(request)
        for start in range(0, last, _PIECE_BYTES):
            async with asyncio.timeout(stall_seconds):
                await response.write(body[start : min(start + _PIECE_BYTES, last)])
        async with asyncio.timeout(stall_seconds):
            while not transport.is_closing() and transport.get_write_buffer_size():  # noqa: ASYNC110 - no event tells
                await asyncio.sleep(_FLUSH_POLL_SECONDS)
        await response.write(body[last:])
        has_left = True
    except TimeoutError:
        log.warning("closed a connection whose client read nothing for %g seconds", stall_seconds)
    except ConnectionError:
        pass
    finally:
        if not has_left:
            transport.abort()  # Closing would keep what is buffered until the client reads it.
    return has_left


def _buffer_little(transport: asyncio.Transport) -> None:
    """Otherwise the kernel takes megabytes, so that an unread reply looks delivered and a slow reader stalled."""
    transport.set_write_buffer_limits(2 * _PIECE_BYTES)
    with suppress(OSError, AttributeError):  # Not every system has it.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _PIECE_BYTES)
