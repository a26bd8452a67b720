"""MCP over Streamable HTTP, for a server that has only tools.

It is stateless and answers in plain JSON. It is written here rather than taken from the SDK so that
arguments pass through our own parser, which refuses duplicate keys and non-finite numbers.
"""

import base64
import re
from decimal import Decimal
from functools import partial

from aiohttp import web
from multidict import CIMultiDictProxy

import regogate
from regogate.edges.api import http, mcp_results
from regogate.edges.api.mcp_cancelling import Cancellations
from regogate.edges.api.mcp_scopes import Scopes
from regogate.edges.api.mcp_tools import McpTools, guided
from regogate.edges.api.transfers import FALLBACK, Fallback, ask_later
from regogate.identity.callers import ResultForbidden, Session
from regogate.protocol import tracing, wire
from regogate.protocol.calls import Answer
from regogate.protocol.wire import Json, JsonObject

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_REVISIONS = ("2026-07-28",)
"""Revisions with no handshake, where each request names its revision in `_meta`."""

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
HEADER_MISMATCH, UNSUPPORTED_REVISION = -32020, -32022

# Of a body that is too large to parse, only the members before and after `params` are read.
_SCALAR = rb'(?:-?[0-9]{1,30}|"[ !#-\[\]-~]{0,200}")'
_ID = re.compile(rb'"id"\s*:\s*(%s)' % _SCALAR)
_LAST_MEMBERS = re.compile(rb'(?:,\s*"\w+"\s*:\s*%s\s*){1,3}\}\s*\Z' % _SCALAR)
_LONGEST_ID = 1024
"""Every reply repeats the id, even one that has to be small."""
_META = "io.modelcontextprotocol/"
_SERVER = {"name": "regogate", "version": regogate.__version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_INSTRUCTIONS = (
    "Policy judges every call before it runs. When one is refused, follow the reason given, and do not look for a "
    "way around it. Sensitive values are shown as tokens such as EMAIL_7k2m9xq4tbwd. Copy a token exactly wherever "
    "you mean its value, in any text, with any ending such as _x3k9ab. Tokens that differ only in that ending are "
    "spellings of one value."
)


class RpcError(Exception):
    """A JSON-RPC error, with the HTTP status that goes with it."""

    def __init__(self, code: int, message: str, *, status: int = 400, data: Json = None) -> None:
        self._error = {"code": code, "message": message} | ({"data": data} if data else {})
        self._status = status

    def response(self, request_id: Json) -> web.Response:
        """Return the reply to the request with this id."""
        return http.reply({"jsonrpc": "2.0", "id": request_id, "error": self._error}, self._status)


class InsufficientScope(RpcError):
    """The 403 on which an MCP client asks its provider for a wider token."""

    def __init__(self, challenge: str) -> None:
        message = "The token lacks this tool's scope; `WWW-Authenticate` names it. Nothing ran."
        super().__init__(INVALID_REQUEST, message, status=403)
        self._challenge = challenge

    def response(self, request_id: Json) -> web.Response:
        """Return the reply to the request with this id."""
        response = super().response(request_id)
        response.headers["WWW-Authenticate"] = self._challenge
        return response


async def respond(
    tools: McpTools,
    scopes: Scopes,
    cancellations: Cancellations,
    session: Session,
    headers: CIMultiDictProxy[str],
    message: Json,
) -> web.Response:
    """Answer one JSON-RPC message."""
    request_id = message.get("id") if isinstance(message, dict) else None
    if type(request_id) not in (str, int) or len(str(request_id)) > _LONGEST_ID:
        request_id = None
    try:
        method, params = _request(message)
        if "id" not in message and method.startswith("notifications/"):
            if method == "notifications/cancelled":
                await cancellations.cancel(session.id, params.get("requestId"))
            return web.Response(status=202)
        if request_id is None:
            raise RpcError(INVALID_REQUEST, "A request needs an id that is a short string or an integer. Nothing ran.")
        _join_trace(headers, params)
        if has_envelope := _has_envelope(headers, params):
            _check_envelope(headers, method, params)
        else:
            _check_routing(headers, method, params, required=False)
        if method == "tools/call":
            called = _call_tool(tools, scopes, session, headers, params)
            answer = await cancellations.answer(session.id, request_id, called)
            render = partial(_tool_reply, headers, request_id)
            if isinstance(answer, str):
                return render(answer)
            call_id, response = answer.id, render(answer)
            response[FALLBACK] = Fallback(
                lambda: render(guided(ask_later(call_id))), partial(cancellations.take_back, session.id, call_id)
            )
            return response
        cancellations.note_other(session.id, request_id)
        result = (
            _enveloped(tools, session, method) if has_envelope else _after_handshake(tools, session, method, params)
        )
    except RpcError as error:
        return error.response(request_id)
    response = _reply(headers, request_id, result)
    response[FALLBACK] = Fallback()
    return response


async def refuse_as_too_large(request: web.Request, error: wire.TooLarge) -> web.Response:
    """Answer a tool call that is over the limit with a tool error. To a client a 413 is a fault of the server's."""
    start, end = await http.ends_of(request, error)
    outer = start.partition(b'"params"')[0] + (last[0] if (last := _LAST_MEMBERS.search(end)) else b"")
    if not (b'"tools/call"' in outer and (found := _ID.search(outer))):
        raise error
    advice = f"{error} Send less at a time, or tell the user that an operator can raise `limits.body_bytes`."
    return _tool_reply(request.headers, wire.loads(found[1]), advice)


def _revision(headers: CIMultiDictProxy[str]) -> str:
    return headers.get("MCP-Protocol-Version", HANDSHAKE_REVISIONS[0])


def _tool_reply(headers: CIMultiDictProxy[str], request_id: Json, answer: Answer | str) -> web.Response:
    return _reply(headers, request_id, mcp_results.of(answer, _revision(headers)))


def _reply(headers: CIMultiDictProxy[str], request_id: Json, result: JsonObject) -> web.Response:
    if _revision(headers) in ENVELOPE_REVISIONS:
        result = result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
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


def _join_trace(headers: CIMultiDictProxy[str], params: JsonObject) -> None:
    meta = params.get("_meta")
    in_body = meta.get("traceparent") if isinstance(meta, dict) else None
    if traceparent := tracing.accepted(headers.get("traceparent")) or tracing.accepted(in_body):
        tracing.current.set(traceparent)


def _has_envelope(headers: CIMultiDictProxy[str], params: JsonObject) -> bool:
    meta = params.get("_meta")
    return _revision(headers) not in HANDSHAKE_REVISIONS or (
        isinstance(meta, dict) and f"{_META}protocolVersion" in meta
    )


def _check_envelope(headers: CIMultiDictProxy[str], method: str, params: JsonObject) -> None:
    meta = params.get("_meta")
    if not isinstance(meta, dict) or not {f"{_META}protocolVersion", f"{_META}clientCapabilities"} <= meta.keys():
        _check_revision(headers.get("MCP-Protocol-Version", ENVELOPE_REVISIONS[0]), also=HANDSHAKE_REVISIONS)
        raise RpcError(INVALID_PARAMS, f"`_meta` must hold {_META}protocolVersion and {_META}clientCapabilities.")
    _check_header(headers, "MCP-Protocol-Version", meta[f"{_META}protocolVersion"], required=True)
    _check_routing(headers, method, params, required=True)
    _check_revision(meta[f"{_META}protocolVersion"])


def _check_routing(headers: CIMultiDictProxy[str], method: str, params: JsonObject, *, required: bool) -> None:
    # A proxy may trust these headers, so naming an older revision excuses a missing one, but never a false one.
    _check_header(headers, "Mcp-Method", method, required=required)
    if method == "tools/call":
        _check_header(headers, "Mcp-Name", params.get("name"), required=required)


def _check_header(headers: CIMultiDictProxy[str], name: str, value: Json, *, required: bool) -> None:
    given = [_decoded(each) for each in headers.getall(name, [])]
    if (given or required) and given != [value]:
        raise _mismatch(name)


def _check_arguments(
    headers: CIMultiDictProxy[str], mirrored: dict[str, tuple[str, ...]], arguments: Json, *, required: bool
) -> None:
    if {name for name in map(str.lower, headers) if name.startswith("mcp-param-")} - mirrored.keys():
        message = "An Mcp-Param header names no argument of this tool. List the tools again. Nothing ran."
        raise RpcError(HEADER_MISMATCH, message)
    for name, path in mirrored.items():
        value = arguments
        for key in path:
            if required and isinstance(value, str):  # The gate would read JSON in it, which no header was held to.
                raise _mismatch(name)
            value = value.get(key) if isinstance(value, dict) else None
        given = [_decoded(each) for each in headers.getall(name, [])]
        is_due = required and isinstance(value, str | int | float)
        if (given or is_due) and not (len(given) == 1 and _spells(given[0], value)):
            raise _mismatch(name)


def _spells(header: str | bytes, value: Json) -> bool:
    if isinstance(value, bool):
        return header == str(value).lower()
    if isinstance(value, int | float) and isinstance(header, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", header):
        return Decimal(header) == Decimal(str(value))
    return isinstance(value, str) and header == value


def _mismatch(header: str) -> RpcError:
    return RpcError(HEADER_MISMATCH, f"The header {header} must be given once, and match the body. Nothing ran.")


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


def _enveloped(tools: McpTools, session: Session, method: str) -> JsonObject:
    if method == "server/discover":
        found = {"supportedVersions": ENVELOPE_REVISIONS, "capabilities": _CAPABILITIES, **_UNCACHED}
        return found | {"instructions": _INSTRUCTIONS}
    if method == "tools/list":
        return tools.listed(session) | _UNCACHED
    raise RpcError(METHOD_NOT_FOUND, "Method not found", status=404)


def _after_handshake(tools: McpTools, session: Session, method: str, params: JsonObject) -> JsonObject:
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
        return tools.listed(session)
    # To these clients a 404 would mean that their session has ended.
    raise RpcError(METHOD_NOT_FOUND, "Method not found", status=200)


async def _call_tool(
    tools: McpTools, scopes: Scopes, session: Session, headers: CIMultiDictProxy[str], params: JsonObject
) -> Answer | str:
    if not isinstance(params.get("name"), str):
        raise RpcError(INVALID_PARAMS, "`name` must be the name of a tool.")
    responses = params.get("inputResponses", {})  # Never asked for, so ignored if they are well-formed.
    if not isinstance(responses, dict) or not all(isinstance(each, dict) for each in responses.values()):
        raise RpcError(INVALID_PARAMS, "`inputResponses` must be an object of objects. Nothing ran.")
    mirrored = tools.mirrored_by(session, params["name"])
    _check_arguments(headers, mirrored, params.get("arguments"), required=_has_envelope(headers, params))
    try:
        answer = await tools.call(session, params["name"], params.get("arguments"), http.idempotency_key(headers))
    except ResultForbidden as error:
        challenge = scopes.challenge(session.principal, error.tool)
        raise InsufficientScope(challenge) if challenge else error from None
    # Only after the gate has refused it, so that the attempt is on record.
    is_denied = isinstance(answer, Answer) and answer.status == "denied"
    if is_denied and (challenge := scopes.challenge(session.principal, params["name"])):
        raise InsufficientScope(challenge)
    return answer
