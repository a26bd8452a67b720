"""Keeps one caller's connections from using up the process's files, after which nobody could connect."""

import asyncio
import resource
from collections import Counter
from collections.abc import Hashable

from aiohttp import web

_SWEEP_SECONDS = 0.1


class Connections:
    """Past a limit, closes connections of whoever has the most: idle ones first, and of those the oldest.

    All connections that have shown no valid key count as one caller's.
    """

    def __init__(self, most: int) -> None:
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._most = most if files == resource.RLIM_INFINITY else min(most, files // 3)
        self.owners: dict[web.RequestHandler, Hashable] = {}
        self.busy: set[web.RequestHandler] = set()

    async def limit(self, server: web.Server) -> None:
        """Keep the server within the limit, until cancelled."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self.owners = {each: owner for each, owner in self.owners.items() if each.connected}
            if len(connections := [each for each in reversed(server.connections) if each.connected]) > self._most:
                for connection in self._in_order_of_keeping(connections)[self._most :]:
                    if connection.transport:
                        connection.transport.abort()

    def _in_order_of_keeping(self, newest_first: list[web.RequestHandler]) -> list[web.RequestHandler]:
        """Return every owner's best connection, then every owner's second best, and so on."""
        counts: Counter[Hashable] = Counter()
        ranks = {}
        for connection in sorted(newest_first, key=lambda each: each not in self.busy):
            counts[owner := self.owners.get(connection)] += 1
            ranks[connection] = counts[owner]
        return sorted(ranks, key=ranks.__getitem__)


CONNECTIONS = web.AppKey("connections", Connections)
"""Where an application that wants the limit keeps it."""
