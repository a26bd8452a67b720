"""Queries an OPA on a unix socket. A general HTTP client would take a tenth of the gateway's time for a lone call.

It speaks HTTP/1.0, in which a reply either states its length or ends with its connection.
"""

import asyncio
import re
from urllib.parse import urlencode

from regogate.policy import replies
from regogate.protocol import tracing, wire
from regogate.protocol.wire import Json

_QUERY = urlencode(replies.PARAMETERS)
_STATUS = re.compile(rb"http/1\.[01] [0-9]{3} ")
_LENGTH = re.compile(rb"\r\ncontent-length: ([0-9]{1,12})\r\n")
_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class SocketClient:
    """Keeps as many connections as there have been queries at once. Each carries one at a time."""

    def __init__(self, path: str, token: str | None) -> None:
        self.path = path
        self._headers = "Host: opa\r\nConnection: keep-alive\r\nContent-Type: application/json\r\n"
        self._headers += f"Authorization: Bearer {token}\r\n" if token else ""
        self._idle: list[_Connection] = []

    async def query(self, question: Json, package: str, rule: str) -> Json:
        """Return OPA's answer."""
        body, trace = wire.dumps({"input": question}), "".join(f"{k}: {v}\r\n" for k, v in tracing.headers().items())
        start = f"POST /v1/data/{package.replace('.', '/')}/{rule}?{_QUERY} HTTP/1.0\r\n{self._headers}{trace}"
        reader, writer = connection = await self._connection()
        try:
            writer.write(f"{start}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            head, reply = await _read_reply(reader)
        except BaseException:
            writer.transport.abort()  # A late reply must not be taken for that of the next query.
            raise
        if b"\r\nconnection: keep-alive\r\n" in head:
            self._idle.append(connection)
        else:
            writer.close()
        return replies.parsed(int(head[9:12]), reply)

    async def aclose(self) -> None:
        """Close the connections."""
        while self._idle:
            self._idle.pop()[1].close()

    async def _connection(self) -> _Connection:
        while self._idle:
            reader, writer = connection = self._idle.pop()
            if not (reader.at_eof() or writer.is_closing()):
                return connection
            writer.close()
        return await asyncio.open_unix_connection(self.path)


async def _read_reply(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    """Return the head in lower case, and the body."""
    try:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if not _STATUS.match(head):
            raise ConnectionError("the reply is not HTTP")
        if length := _LENGTH.search(head):
            if int(length[1]) > replies.MAX_BYTES:
                raise wire.TooLarge
            return head, await reader.readexactly(int(length[1]))
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise ConnectionError("the reply was cut off") from None
    body = b""
    while chunk := await reader.read(2**16):
        if len(body := body + chunk) > replies.MAX_BYTES:
            raise wire.TooLarge
    return head, body
