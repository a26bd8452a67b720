"""Keeps idle connections from using up the process's files, after which nobody could connect."""

import asyncio
import resource
from collections import Counter
from collections.abc import Hashable

from aiohttp import web

_SWEEP_SECONDS = 0.1


class Connections:
    """Past a limit, closes the oldest idle connections of whoever has the most. All without a key count as one."""

    def __init__(self, most: int) -> None:
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._most = most if files == resource.RLIM_INFINITY else min(most, files // 4)
        self._owners: dict[web.RequestHandler, Hashable] = {}
        self._busy: set[web.RequestHandler] = set()

    def claim(self, connection: web.RequestHandler, owner: Hashable) -> None:
        """Take note that a known caller's request is being served, so that its connection stays open."""
        self._owners[connection] = owner
        self._busy.add(connection)

    def release(self, connection: web.RequestHandler) -> None:
        """Take note that the connection's request has ended."""
        self._busy.discard(connection)

    async def limit(self, server: web.Server) -> None:
        """Keep the server within the limit, until cancelled."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._owners = {each: owner for each, owner in self._owners.items() if each.connected}
            if (excess := len(connections := server.connections) - self._most) > 0:
                for connection in self._first_to_go(connections)[:excess]:
                    if connection.transport:
                        connection.transport.abort()

    def _first_to_go(self, oldest_first: list[web.RequestHandler]) -> list[web.RequestHandler]:
        counts: Counter[Hashable] = Counter()
        ranks = {}
        for connection in reversed(oldest_first):
            if connection not in self._busy:
                counts[owner := self._owners.get(connection)] += 1
                # An owner's newest is spared, or a port full of calls would close on everyone who has just come.
                if counts[owner] > 1:
                    ranks[connection] = counts[owner]
        return sorted(ranks, key=ranks.__getitem__, reverse=True)


CONNECTIONS = web.AppKey("connections", Connections)
"""Where an application that wants the limit keeps it."""
