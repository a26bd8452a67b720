"""A TCP relay on loopback that can lose replies."""

import asyncio
from contextlib import contextmanager

from regogate_agents.demo.ports import free_port


class _End(asyncio.Protocol):
    other = None

    def __init__(self, relay):
        self._relay = relay

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        if self.other:
            self.other.transport.close()


class _ToServer(_End):
    def data_received(self, data):
        if self._relay.muted is not None:
            self._relay.muted.add(self)
            self._relay.dropped.set()
        elif not self.other.transport.is_closing():
            self.other.transport.write(data)


class _ToClient(_End):
    withheld = None  # If this is a list, requests go into it, and no further.

    def connection_made(self, transport):
        self.transport, self._early = transport, []
        self._relay.clients.append(self)
        self._connecting = asyncio.create_task(self._connect())

    def connection_lost(self, error):
        self._relay.clients.remove(self)
        super().connection_lost(error)

    async def _connect(self):
        server = _ToServer(self._relay)
        server.other = self
        try:
            await asyncio.get_running_loop().create_connection(lambda: server, "127.0.0.1", self._relay.target)
        except OSError:
            return self.transport.abort()
        if server.transport.is_closing():
            return None
        self.other = server
        server.transport.write(b"".join(self._early))
        return server.transport.close() if self.transport.is_closing() else None

    def data_received(self, data):
        if self.withheld is not None:
            self.withheld.append(data)
        elif not self.other:
            self._early.append(data)
        elif not self.other.transport.is_closing():
            self.other.transport.write(data)


class Relay:
    def __init__(self):
        self.port, self.target = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.muted, self.dropped = None, asyncio.Event()
        self.is_open, self.clients = False, []

    async def open(self):
        self._server = await asyncio.get_running_loop().create_server(lambda: _ToClient(self), "127.0.0.1", self.port)
        self.is_open = True

    def close(self):
        """Refuse new connections, as the port of a dead server does."""
        self._server.close()
        self.is_open = False

    @contextmanager
    def dropping(self):
        """Deliver requests and no replies, and at the end cut each connection that lost one."""
        self.muted = set()
        self.dropped.clear()
        try:
            yield
        finally:
            for end in self.muted:
                end.other.transport.abort()
            self.muted = None
