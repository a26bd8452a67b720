"""Carries MCP between stdio and the gateway's `/mcp`.

A line is sent once, as the bytes that came, so the gateway's strict parser stays its only judge. It is
read here only to choose headers, which the gateway holds to the body, and to address the reply.
"""

import base64
import contextlib
import json
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import httpx

from regogate.catalog.formats import mirrored_arguments
from regogate.cli.common import printable
from regogate.cli.remote import Port
from regogate.protocol.wire import Json, JsonObject

MAX_LINE_BYTES = 32 * 2**20  # The most that `limits.body_bytes` can be.
MAX_CALLS, MAX_OTHERS = 64, 32  # Apart, so that calls can't crowd out a ping; together, within httpx's pool.

_INVALID_REQUEST, _INTERNAL_ERROR, _HEADER_MISMATCH = -32600, -32603, -32020
_REVISION = "io.modelcontextprotocol/protocolVersion"
_NOTHING_RAN = "Nothing ran."
_MAY_HAVE_RUN = (
    "The call may have run. Do not send it again: tell the user, who can look it up with `regogate audit list`."
)
_KEY_ADVICE = "Set REGOGATE_KEY in the MCP client's config to a current agent's key, and restart the client."
_URL_ADVICE = "Check that REGOGATE_URL is the gateway's agent port."
_ADVICE = {
    **dict.fromkeys((301, 302, 307, 308, 404, 405), _URL_ADVICE),
    401: _KEY_ADVICE,
    403: _KEY_ADVICE,
    413: "Send less.",
    429: "Wait a moment, and try again.",
}
"""For each status with which a proxy, too, turns a request away without passing it on."""


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _parsed(data: bytes) -> Json:
    try:
        return json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def _header_value(value: str | float) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if re.fullmatch(r"[!-~]([ -~]*[!-~])?", text) and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _lines(source: BinaryIO) -> Iterator[bytes | None]:
    """Yield each line, or None for one that is too long to keep."""
    while line := source.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = source.readline(2**16)
            yield None
        elif not line.isspace():
            yield line.removesuffix(b"\n")


@dataclass(frozen=True)
class _Message:
    """What a lenient reading finds in a line."""

    fields: JsonObject

    @property
    def id(self) -> str | int | None:
        return self.fields["id"] if type(self.fields.get("id")) in (str, int) else None

    @property
    def method(self) -> Json:
        return self.fields.get("method")

    @property
    def params(self) -> JsonObject:
        return _object(self.fields.get("params"))

    @property
    def revision(self) -> Json:
        """The revision that it names, as each request does in those with no handshake."""
        return _object(self.params.get("_meta")).get(_REVISION)

    @property
    def is_call(self) -> bool:
        return bool(self.method == "tools/call")

    @property
    def wants_reply(self) -> bool:
        if isinstance(self.method, str):
            return "id" in self.fields
        return not self.fields.keys() & {"result", "error"}

    def failure(self, text: str, code: int = _INTERNAL_ERROR) -> bytes:
        """Return a reply that says `text`. For a call it is a tool error, since only those always reach the model."""
        print(f"regogate mcp: {printable(text)}", file=sys.stderr)
        body: JsonObject = {"error": {"code": code, "message": text}}
        if self.is_call and self.id is not None:
            result = {"content": [{"type": "text", "text": text}], "isError": True}
            body = {"result": result | ({"resultType": "complete"} if self.revision else {})}
        return json.dumps({"jsonrpc": "2.0", "id": self.id, **body}).encode()


class Relay(Port):
    """The agent port, as a stdio client reaches it."""

    def __init__(self, config: Path, url: str | None, key: str | None, output: BinaryIO) -> None:
        super().__init__("agent", config, url, key)
        self._output = output
        self._writing = threading.Lock()
        self._agreed_revision: Json = None
        self._mirrored: dict[str, dict[str, tuple[str, ...]]] | None = None

    def run(self, source: BinaryIO) -> None:
        """Relay until `source` ends and all that was sent has been answered."""
        calls, others = threading.Semaphore(MAX_CALLS), threading.Semaphore(MAX_OTHERS)
        threads: list[threading.Thread] = []
        for line in _lines(source):
            message = _Message(_object(line and _parsed(line)))
            places = calls if message.is_call else others
            if line is None:
                text = f"A message was over {MAX_LINE_BYTES:,} bytes. Send less. {_NOTHING_RAN}"
                self._write(message, message.failure(text, _INVALID_REQUEST))
            elif places.acquire(blocking=not message.is_call):
                threads = [thread for thread in threads if thread.is_alive()]
                # As daemons, so that Ctrl-C ends the bridge at once. Hanging up cancels nothing at the gateway.
                threads.append(threading.Thread(target=self._carry, args=(line, message, places), daemon=True))
                threads[-1].start()
            else:
                text = f"{MAX_CALLS} calls are under way already. Try again when one has ended. {_NOTHING_RAN}"
                self._write(message, message.failure(text))
        for thread in threads:
            thread.join()

    def _carry(self, line: bytes, message: _Message, places: threading.Semaphore) -> None:
        try:
            reply = self._exchange(line, message)
        finally:
            places.release()
        self._write(message, reply)

    def _write(self, message: _Message, reply: bytes) -> None:
        if message.wants_reply:
            with self._writing, contextlib.suppress(BrokenPipeError):
                self._output.write(reply + b"\n")
                self._output.flush()

    def _exchange(self, line: bytes, message: _Message) -> bytes:
        where = self._client.base_url.copy_with(userinfo=b"")
        sent = False
        try:
            if message.is_call and message.revision and self._mirrored is None:
                listing = self._list_tools(message)
                if listing.status_code != 200 and "jsonrpc" not in _object(_parsed(listing.content)):
                    return message.failure(_explained(listing, _NOTHING_RAN))
            sent = True
            response = self._post(line, message)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError) as error:
            advice = "Start it with `regogate up`, or correct REGOGATE_URL, and try again."
            return message.failure(f"Can't reach the gateway at {where} ({error}). {advice} {_NOTHING_RAN}")
        except httpx.HTTPError as error:
            outcome = _MAY_HAVE_RUN if message.is_call and sent else f"Try again. {_NOTHING_RAN}"
            return message.failure(f"No answer came from the gateway at {where} ({type(error).__name__}). {outcome}")
        return self._reply(message, response) if message.wants_reply else b""

    def _list_tools(self, call: _Message) -> httpx.Response:
        """Learn which arguments go in headers. A stdio client knows of none, and need not list before it calls."""
        meta = {_REVISION: call.revision, "io.modelcontextprotocol/clientCapabilities": {}}
        message = _Message({"jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": {"_meta": meta}})
        response = self._post(json.dumps(message.fields).encode(), message)
        self._learn(message, _object(_parsed(response.content)))
        return response

    def _post(self, line: bytes, message: _Message) -> httpx.Response:
        values = {"MCP-Protocol-Version": None if message.method == "initialize" else self._agreed_revision}
        if message.revision:
            values = {"MCP-Protocol-Version": message.revision, "Mcp-Method": message.method}
        if message.revision and message.is_call and isinstance(name := message.params.get("name"), str):
            values["Mcp-Name"] = name
            for header, path in (self._mirrored or {}).get(name, {}).items():
                values[header] = message.params.get("arguments")
                for key in path:
                    values[header] = _object(values[header]).get(key)
        headers = {name: _header_value(each) for name, each in values.items() if isinstance(each, str | int | float)}
        headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        return self._client.post("/mcp", content=line, headers=headers)

    def _reply(self, message: _Message, response: httpx.Response) -> bytes:
        reply = _object(_parsed(response.content))
        if reply.get("jsonrpc") == "2.0" and reply.keys() & {"result", "error"}:
            self._learn(message, reply)
            if reply.get("id") == message.id:
                return response.content.replace(b"\n", b"").replace(b"\r", b"")
            # The gateway can't name the id of a body that it refused to read, and the client would wait for ever.
            if reply.get("id") is None and (error := _object(reply.get("error"))):
                return message.failure(str(error.get("message")), error.get("code", _INVALID_REQUEST))
        return message.failure(_explained(response, _MAY_HAVE_RUN if message.is_call else _NOTHING_RAN))

    def _learn(self, message: _Message, reply: JsonObject) -> None:
        result = _object(reply.get("result"))
        if message.method == "initialize":
            self._agreed_revision = result.get("protocolVersion")
        elif message.method == "tools/list" and isinstance(result.get("tools"), list):
            self._mirrored = {
                str(tool.get("name")): mirrored_arguments(_object(tool.get("inputSchema")))
                for tool in map(_object, result["tools"])
            }
        elif _object(reply.get("error")).get("code") == _HEADER_MISMATCH:
            self._mirrored = None  # The tool may have been pinned anew.


def _explained(response: httpx.Response, if_in_doubt: str) -> str:
    """Return what an answer that is not JSON-RPC means, and what to do."""
    status = response.status_code
    error = _object(_object(_parsed(response.content)).get("error"))
    # Any other 5xx may be a proxy's, sent after it had passed the call on.
    is_refusal = status in _ADVICE or status in (400, 409) or error.get("code") == "store_unavailable"
    said = str(error.get("message", "")).removesuffix(_NOTHING_RAN).strip()
    advice = _ADVICE.get(status, "" if said or status >= 500 else _URL_ADVICE)
    outcome = _NOTHING_RAN if is_refusal else if_in_doubt
    return " ".join(filter(None, (f"The gateway's address answered HTTP {status}.", said, advice, outcome)))
