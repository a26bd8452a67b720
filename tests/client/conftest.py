import asyncio
from contextlib import AsyncExitStack

import httpx
import pytest

from regogate.client import AsyncClient, Client, exchange


class Line(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """The way to the gateway. Each of `faults` spoils one request: an error, a response, or "lose" for its reply."""

    def __init__(self):
        self.faults, self.keys, self.bodies = [], [], []
        self._real = httpx.HTTPTransport(verify=False)  # Plain HTTP on loopback, and loading roots is slow.

    def handle_request(self, request):
        if request.method == "POST":
            self.keys.append(request.headers.get("Idempotency-Key"))
            self.bodies.append(request.content)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, BaseException):
            raise fault
        if isinstance(fault, httpx.Response):
            return fault
        real = self._real.handle_request(request)
        response = httpx.Response(real.status_code, content=real.read())
        if fault == "lose":
            raise httpx.ReadError("the reply was lost")
        return response

    async def handle_async_request(self, request):
        return await asyncio.to_thread(self.handle_request, request)

    def close(self):
        self._real.close()


class InThread:
    """Lets one test drive either client, and keeps the blocking one off the gateway's loop."""

    def __init__(self, client):
        self._client = client

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.to_thread(getattr(self._client, name), *arguments, **options)


@pytest.fixture
def line(monkeypatch):
    monkeypatch.setattr(exchange, "_FIRST_PAUSE", 0.001)
    with Line() as line:
        yield line


@pytest.fixture(params=["blocking", "async"])
async def connect(request, site, line):
    async with AsyncExitStack() as stack:

        def connect(key=site.keys["acme"], **options):
            url, settings = site.config.agent_port.url, {"transport": line, "timeout": 60, "trust_env": False}
            if request.param == "blocking":
                return InThread(Client(url, key, http=stack.enter_context(httpx.Client(**settings)), **options))
            stack.push_async_callback((http := httpx.AsyncClient(**settings)).aclose)
            return AsyncClient(url, key, http=http, **options)

        yield connect


@pytest.fixture
def client(connect):
    return connect()
