"""The agent port."""

import asyncio
import time
from dataclasses import dataclass

from aiohttp import web
from yarl import URL

from regogate.config import Address, Config
from regogate.core.call import Call
from regogate.core.gate import Gate
from regogate.edges.api import http, mcp
from regogate.edges.api.mcp_cancelling import Cancellations
from regogate.edges.api.mcp_scopes import Scopes
from regogate.edges.api.requests import CallQuery, ToolsQuery
from regogate.identity import resource
from regogate.identity.directory import Forbidden, Session
from regogate.ledger.store import Store, Unavailable
from regogate.protocol import tracing, wire
from regogate.protocol.calls import UNFINISHED, Answer, CallRequest
from regogate.protocol.errors import Missing
from regogate.protocol.wire import Json
from regogate.runtime.workers.group import Group
from regogate.sessions.registry import Sessions
from regogate.tools.formats import FORMATS

MAX_WAIT_SECONDS = 60
_CALLERS_MISTAKES = {"unknown_tool", "invalid_arguments", "unknown_token", "token_not_allowed"}
_READINESS_SECONDS = 0.1


def status_of(answer: Answer) -> int:
    """Return the HTTP status. A dispatched call never gets a 5xx, which clients would retry."""
    if answer.status in UNFINISHED:
        return 202
    if answer.status in ("succeeded", "failed", "unknown"):
        return 200
    return 422 if answer.reasons and answer.reasons[0].code in _CALLERS_MISTAKES else 403


@dataclass
class AgentApi:
    """The routes that agents call."""

    config: Config
    sessions: Sessions
    gate: Gate
    store: Store
    group: Group
    _readiness: tuple[float, asyncio.Task[dict[str, bool]]] | None = None

    def __post_init__(self) -> None:
        self._cancellations = Cancellations(self.gate.ledger.deliveries, self.group)
        self._scopes = Scopes(self.config, self.gate.catalog)

    def application(self) -> web.Application:
        """Return the port's server."""
        app = web.Application(
            middlewares=[http.errors(self.gate.metrics, self.gate.vault.scanner.mask, self._challenge)]
        )
        for path in resource.documents(self.config):
            app.router.add_get(path, self._metadata)
        app.router.add_post("/v1/calls", self._submit)
        app.router.add_get("/v1/calls/{id}", self._look_up)
        app.router.add_get("/v1/tools", self._tools)
        app.router.add_post("/mcp", self._mcp)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/readyz", self._ready)
        app.on_shutdown.append(self._stop_waiting)
        return app

    def _challenge(self, request: web.Request) -> str:
        return resource.challenge(self.config, request.path, presented="Authorization" in request.headers)

    async def _metadata(self, request: web.Request) -> web.Response:
        return http.reply(resource.documents(self.config)[request.path])

    async def _stop_waiting(self, _: web.Application) -> None:
        self.gate.stop_waiting()

    async def _caller(self, request: web.Request) -> Session:
        self.gate.ledger.arrivals.note(request.transport)
        # A page on another site must not reach a loopback gateway by rebinding its own name.
        origin = request.headers.get("Origin")
        if origin is not None and origin not in self.config.agent_port.origins and not _is_local(origin):
            raise Forbidden("Requests from this Origin are refused; list it under agent_port.origins.")
        session = await self.sessions.authenticate(http.bearer(request))
        tracing.current.set(tracing.accepted(request.headers.get("traceparent")))
        return session

    async def _body(self, request: web.Request) -> Json:
        return await http.json_body(request, self.config.limits.body_bytes, self.config.limits.nesting)

    async def _submit(self, request: web.Request) -> web.Response:
        session = await self._caller(request)
        asked = http.parse(CallRequest, await self._body(request))
        answer = await self.gate.submit(Call(session, asked, key := http.idempotency_key(request.headers)))
        if answer.replayed and key is None and answer.status not in (*UNFINISHED, "unknown"):
            advice = f"To do it a second time, send it with the header `Idempotency-Key: repeat-{answer.id}`."
            answer = answer.model_copy(update={"guidance": f"{answer.guidance} {advice}"})
        return http.reply(answer, status_of(answer))

    async def _look_up(self, request: web.Request) -> web.Response:
        session = await self._caller(request)
        wait = min(http.query(CallQuery, request).wait, MAX_WAIT_SECONDS)
        if not (answer := await self.gate.look_up(session, request.match_info["id"], wait)):
            raise Missing("This session has no call with this id.")
        return http.reply(answer, status_of(answer))

    async def _tools(self, request: web.Request) -> web.Response:
        tools = self.gate.catalog.open_to((await self._caller(request)).principal)
        return http.reply({"tools": list(map(FORMATS[http.query(ToolsQuery, request).format], tools))})

    async def _mcp(self, request: web.Request) -> web.Response:
        session = await self._caller(request)
        try:
            message = await self._body(request)
        except wire.BadJson as error:
            self.gate.metrics.refused_requests.labels("bad_json").inc()
            return mcp.RpcError(mcp.PARSE_ERROR, self.gate.vault.scanner.mask(str(error))).response(None)
        except wire.TooLarge as error:
            response = await mcp.refuse_as_too_large(request, error)
            self.gate.metrics.refused_requests.labels("too_large").inc()
            return response
        return await mcp.respond(self.gate, self._scopes, self._cancellations, session, request.headers, message)

    async def _health(self, _: web.Request) -> web.Response:
        return http.reply({"status": "ok"})

    async def _ready(self, _: web.Request) -> web.Response:
        # This route needs no key, so callers share one test rather than each costing a query and a commit.
        now = time.monotonic()
        if not self._readiness or (self._readiness[1].done() and now - self._readiness[0] > _READINESS_SECONDS):
            self._readiness = (now, asyncio.create_task(self._test_parts()))
        parts = await asyncio.shield(self._readiness[1])
        ready = all(parts.values())
        return http.reply({"status": "ready" if ready else "not_ready", **parts}, 200 if ready else 503)

    async def _test_parts(self) -> dict[str, bool]:
        policy, store = await asyncio.gather(self.gate.policy.answers(), self._store_takes_writes())
        return {"policy": policy, "store": store}

    async def _store_takes_writes(self) -> bool:
        try:
            await self.store.write(lambda transaction: transaction.set_meta("probe", str(time.time())))
        except Unavailable:
            return False
        return True


def _is_local(origin: str) -> bool:
    try:
        return Address(URL(origin).host or "", 0).is_loopback
    except ValueError:
        return False
