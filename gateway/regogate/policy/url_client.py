"""Queries an OPA that others run, through opa-python-client."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from opa_client import AsyncOpaClient

from regogate.policy import replies
from regogate.protocol import tracing, wire
from regogate.protocol.wire import Json


@dataclass
class _Reply:
    """What `query_rule` needs of a response, with our own parser behind it."""

    status: int
    body: bytes

    def raise_for_status(self) -> None:
        """`json` does."""

    async def json(self) -> Json:
        return replies.parsed(self.status, self.body)


class UrlClient(AsyncOpaClient):
    """The library's client with no redirects, a bounded reply, and OPA's error body kept."""

    def __init__(self, url: str, token: str | None, tls: ssl.SSLContext) -> None:
        super().__init__(token=token, retries=0)  # type: ignore[no-untyped-call]
        self.root_url = f"{url}/v1"
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),
            headers=self.headers,
            json_serialize_bytes=wire.dumps,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )

    async def query(self, question: Json, package: str, rule: str) -> Json:
        """Return OPA's answer."""
        parameters: Any = replies.PARAMETERS
        return await self.query_rule(question, package, rule, parameters)

    async def aclose(self) -> None:
        """Close the connections."""
        await self.close_connection()  # type: ignore[no-untyped-call]

    @asynccontextmanager
    async def _request(self, method: str, url: str, **options: Any) -> AsyncIterator[_Reply]:
        async with super()._request(
            method, url, allow_redirects=False, headers=tracing.headers(), **options
        ) as response:
            yield _Reply(response.status, await wire.read_at_most(response.content, replies.MAX_BYTES))
