"""Carries out a `Plan`'s steps, blocking or on an event loop."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import closing

import httpx

from regogate.client.exchange import Plan, Reply, Step, T

TIMEOUT = httpx.Timeout(90, connect=10)
Proxy = Callable[[], str | None]


class BlockingDriver:
    """Uses the caller's `http` client, or makes one when it is first needed."""

    def __init__(self, proxy: Proxy, http: httpx.Client | None = None) -> None:
        self._proxy, self._http, self._owns_http = proxy, http, http is None
        self._lock = threading.Lock()

    def run(self, plan: Plan[T]) -> T:
        """Return what the plan returns."""
        reply: Reply = None
        with closing(plan):
            while True:
                try:
                    step = plan.send(reply)
                except StopIteration as done:
                    result: T = done.value
                    return result
                reply = self._take(step)

    def send(self, request: httpx.Request) -> Reply:
        """Return the response, or the error."""
        with self._lock:
            if self._http is None:
                self._http = httpx.Client(timeout=TIMEOUT, transport=httpx.HTTPTransport(proxy=self._proxy()))
        try:
            return self._http.request(request.method, request.url, headers=request.headers, content=request.content)
        except httpx.RequestError as error:
            return error

    def close(self) -> None:
        """Close the connections, unless they are the caller's."""
        if self._owns_http and self._http:
            self._http.close()

    def _take(self, step: Step) -> Reply:
        if isinstance(step, httpx.Request):
            return self.send(step)
        if callable(step):
            step()
        else:
            time.sleep(step)
        return None


class AsyncDriver:
    """Uses the caller's client, or makes one for each event loop, since a connection belongs to its loop."""

    def __init__(
        self, proxy: Proxy, http: httpx.AsyncClient | BlockingDriver | None = None, *, keep_alive: bool = True
    ) -> None:
        self._proxy, self._given = proxy, http
        self._limits = httpx.Limits(max_connections=None, max_keepalive_connections=20 if keep_alive else 0)
        self._own: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, plan: Plan[T]) -> T:
        """Return what the plan returns."""
        reply: Reply = None
        with closing(plan):
            while True:
                try:
                    step = plan.send(reply)
                except StopIteration as done:
                    result: T = done.value
                    return result
                reply = await self._take(step)

    async def run_shielded(self, plan: Plan[None]) -> None:
        """Run a plan that goes on even if the caller is cancelled."""
        self._tasks.add(task := asyncio.create_task(self.run(plan)))
        task.add_done_callback(self._tasks.discard)
        await asyncio.shield(task)

    async def aclose(self) -> None:
        """Close this loop's connections, unless they are the caller's."""
        if http := self._own.get(asyncio.get_running_loop()):
            await http.aclose()

    async def _take(self, step: Step) -> Reply:
        if not isinstance(step, httpx.Request):
            await (asyncio.to_thread(step) if callable(step) else asyncio.sleep(step))
            return None
        if isinstance(self._given, BlockingDriver):
            return await asyncio.to_thread(self._given.send, step)
        try:
            http = self._given or self._for_this_loop()
            return await http.request(step.method, step.url, headers=step.headers, content=step.content)
        except httpx.RequestError as error:
            return error

    def _for_this_loop(self) -> httpx.AsyncClient:
        if (loop := asyncio.get_running_loop()) not in self._own:
            for ended in [each for each in list(self._own) if each.is_closed()]:
                self._own.pop(ended, None)
            transport = httpx.AsyncHTTPTransport(proxy=self._proxy(), limits=self._limits)
            self._own[loop] = httpx.AsyncClient(timeout=TIMEOUT, transport=transport)
        return self._own[loop]
