"""Keeps a server connected, and its list of tools fresh."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping

from mcp import types

from regogate.executor import Failed, SetupError
from regogate_agents.mcp_server.link import Link
from regogate_agents.mcp_server.settings import Settings

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1


class Upkeep:
    """Hands each listing to `on_tools`, which returns what is wrong with it."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        credentials: Mapping[str, str],
        on_tools: Callable[[list[types.Tool]], list[str]],
    ) -> None:
        self._name, self._settings, self._credentials, self._on_tools = name, settings, credentials, on_tools
        self._lock, self._news = asyncio.Lock(), asyncio.Event()
        self._link = Link(settings, credentials, self._news.set)
        self._next_start = 0.0
        self._logged: list[str] = []

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raise `SetupError` if the first start goes wrong. Later trouble is logged."""
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(lambda: self._link.close())
            if problems := self._on_tools(await self._start()):
                raise SetupError(problems[0] + (f" (and {len(problems) - 1} more)" if problems[1:] else ""))
            watcher = asyncio.create_task(self._watch())
            stack.push_async_callback(asyncio.wait, [watcher])
            stack.callback(watcher.cancel)
            yield

    async def current(self) -> Link:
        """Return a link whose tools are as last listed, or raise `Failed`."""
        if not self._link.is_current:
            deadline = time.monotonic() + self._settings.timeout_seconds
            async with self._lock:
                if not self._link.is_current and time.monotonic() < deadline:
                    await self._refresh()
            # A write should not land long after the gateway has stopped waiting for it.
            if time.monotonic() >= deadline or not self._link.is_open:
                raise _unreachable()
        return self._link

    async def relist(self) -> None:
        """List the tools now, or raise `Failed`."""
        async with self._lock:
            await self._refresh()

    async def _watch(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.relist_seconds):
                    await self._news.wait()
            self._news.clear()
            try:
                await self.relist()
            except Failed:
                self._news.clear()  # A failed start is news too, and would be tried again without end.
            await asyncio.sleep(min(_PAUSE_SECONDS, self._settings.relist_seconds))

    async def _refresh(self) -> None:
        tools = await self._listed() if self._link.is_open else None
        if tools is None:
            tools = await self._restart()
        self._log(self._on_tools(tools))

    async def _listed(self) -> list[types.Tool] | None:
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                return await self._link.tools()
        except Exception:
            self._link.doubt()
            # It may only be busy with a call, which a restart would cut off half-way.
            if self._link.is_open and self._link.calls_in_flight:
                raise _unreachable() from None
            return None

    async def _restart(self) -> list[types.Tool]:
        await self._link.close()
        if time.monotonic() < self._next_start:
            raise _unreachable()
        self._log(self._logged or ["lost the MCP server; connecting again"])
        self._link = Link(self._settings, self._credentials, self._news.set)
        try:
            return await self._start()
        except SetupError as error:
            self._next_start = time.monotonic() + _PAUSE_SECONDS
            self._log([str(error)])
            raise _unreachable() from None

    async def _start(self) -> list[types.Tool]:
        try:
            return await self._link.start()
        except SetupError as error:
            raise SetupError(f"executors.{self._name}.settings: the MCP server can't be used: {error}") from None

    def _log(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", problem)
        self._logged = problems


def _unreachable() -> Failed:
    return Failed("The MCP server is not answering, so nothing ran. Try again later.", code="backend_unreachable")
