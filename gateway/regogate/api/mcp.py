"""MCP over Streamable HTTP, for a server that has only tools.

It is stateless and answers in plain JSON. It is written here rather than taken from the SDK so that
arguments pass through our own parser, which refuses duplicate keys and non-finite numbers.
"""

import base64
import re

from aiohttp import web
from multidict import CIMultiDictProxy

import regogate
from regogate.api import http
from regogate.api.mcp_tools import call_tool, list_tools
from regogate.calls.gate import Gate
from regogate.identity.directory import Session
from regogate.protocol.wire import Json, JsonObject

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_REVISIONS = ("2026-07-28",)
"""Revisions with no handshake, where each request names its revision in `_meta`."""

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
HEADER_MISMATCH, UNSUPPORTED_REVISION = -32020, -32022

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "regogate", "version": regogate.__version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_INSTRUCTIONS = (
    "Policy judges every call before it runs. When one is refused, follow the reason given, and do not look for a "
    "way around it. Sensitive values are shown as tokens such as EMAIL_7k2m9xq4tbwd. Copy a token exactly wherever "
    "you mean its value."
)


class RpcError(Exception):
    """A JSON-RPC error, with the HTTP status that goes with it."""

    def __init__(self, code: int, message: str, *, status: int = 400, data: Json = None) -> None:
        self._error = {"code": code, "message": message} | ({"data": data} if data else {})
        self._status = status

    def response(self, request_id: Json) -> web.Response:
        """Return the reply to the request with this id."""
        return http.reply({"jsonrpc": "2.0", "id": request_id, "error": self._error}, self._status)


async def respond(gate: Gate, session: Session, headers: CIMultiDictProxy[str], message: Json) -> web.Response:
    """Answer one JSON-RPC message."""
    request_id = message.get("id") if isinstance(message, dict) else None
    if type(request_id) not in (str, int):
        request_id = None
    try:
        method, params = _request(message)
        if "id" not in message and method.startswith("notifications/"):
            return web.Response(status=202)
        if request_id is None:
            raise RpcError(INVALID_REQUEST, "A request needs an id that is a string or an integer. Nothing ran.")
        if _has_envelope(headers, params):
            _check_envelope(headers, method, params)
            result = await _enveloped(gate, session, headers, method, params)
        else:
            result = await _after_handshake(gate, session, headers, method, params)
    except RpcError as error:
        return error.response(request_id)
    return http.reply({"jsonrpc": "2.0", "id": request_id, "result": result})


def _request(message: Json) -> tuple[str, JsonObject]:
    if isinstance(message, list):
        raise RpcError(INVALID_REQUEST, "Batches are refused; send one request at a time. Nothing ran.")
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise RpcError(INVALID_REQUEST, "This is not a JSON-RPC 2.0 request.")
    params = message.get("params")
    if not isinstance(params, dict | None):
        raise RpcError(INVALID_REQUEST, "`params` must be an object.")
    return message["method"], params or {}


def _has_envelope(headers: CIMultiDictProxy[str], params: JsonObject) -> bool:
    meta = params.get("_meta")
    named = headers.get("MCP-Protocol-Version", HANDSHAKE_REVISIONS[0])
    return named not in HANDSHAKE_REVISIONS or (isinstance(meta, dict) and f"{_META}protocolVersion" in meta)


def _check_envelope(headers: CIMultiDictProxy[str], method: str, params: JsonObject) -> None:
    meta = params.get("_meta")
    if not isinstance(meta, dict) or not {f"{_META}protocolVersion", f"{_META}clientCapabilities"} <= meta.keys():
        _check_revision(headers.get("MCP-Protocol-Version", ENVELOPE_REVISIONS[0]), also=HANDSHAKE_REVISIONS)
        raise RpcError(INVALID_PARAMS, f"`_meta` must hold {_META}protocolVersion and {_META}clientCapabilities.")
    mirrored = {"MCP-Protocol-Version": meta[f"{_META}protocolVersion"], "Mcp-Method": method}
    if method == "tools/call":
        mirrored["Mcp-Name"] = params.get("name")
    for header, value in mirrored.items():
        if [_decoded(each) for each in headers.getall(header, [])] != [value]:
            raise RpcError(HEADER_MISMATCH, f"The header {header} must be given once, and match the body.")
    _check_revision(meta[f"{_META}protocolVersion"])


def _check_revision(revision: str, also: tuple[str, ...] = ()) -> None:
    if revision not in ENVELOPE_REVISIONS + also:
        data = {"supported": ENVELOPE_REVISIONS, "requested": ascii(revision)[1:-1][:64]}
        raise RpcError(UNSUPPORTED_REVISION, "Unsupported protocol version", data=data)


def _decoded(header: str) -> str | bytes:
    if not (match := re.fullmatch(r"=\?base64\?(.*)\?=", header)):
        return header
    try:
        return base64.b64decode(match[1], validate=True).decode()
    except ValueError:
        return b""  # Equal to no JSON value.


async def _enveloped(
    gate: Gate, session: Session, headers: CIMultiDictProxy[str], method: str, params: JsonObject
) -> JsonObject:
    result: JsonObject
    if method == "server/discover":
        result = {"supportedVersions": ENVELOPE_REVISIONS, "capabilities": _CAPABILITIES, **_UNCACHED}
        result["instructions"] = _INSTRUCTIONS
    elif method == "tools/list":
        result = list_tools(gate, session) | _UNCACHED
    elif method == "tools/call":
        result = await _call_tool(gate, session, headers, params)
    else:
        raise RpcError(METHOD_NOT_FOUND, "Method not found", status=404)
    return result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}


async def _after_handshake(
    gate: Gate, session: Session, headers: CIMultiDictProxy[str], method: str, params: JsonObject
) -> JsonObject:
    if method == "initialize":
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1],
            "capabilities": _CAPABILITIES,
            "serverInfo": _SERVER,
            "instructions": _INSTRUCTIONS,
        }
    if method == "ping":
        return {}
    if method == "tools/list":
        return list_tools(gate, session)
    if method == "tools/call":
        return await _call_tool(gate, session, headers, params)
    # To these clients a 404 would mean that their session has ended.
    raise RpcError(METHOD_NOT_FOUND, "Method not found", status=200)


async def _call_tool(gate: Gate, session: Session, headers: CIMultiDictProxy[str], params: JsonObject) -> JsonObject:
    if not isinstance(params.get("name"), str):
        raise RpcError(INVALID_PARAMS, "`name` must be the name of a tool.")
    return await call_tool(gate, session, params["name"], params.get("arguments"), http.idempotency_key(headers))
