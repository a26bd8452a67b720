"""The agent port."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from regogate.config import Config
from regogate.core.arrivals import Arrivals
from regogate.core.call import Call
from regogate.core.intake import Intake
from regogate.core.permits import Permits
from regogate.edges.api import http
from regogate.edges.api.mcp import Mcp, refuse_as_too_large
from regogate.edges.api.mcp_requests import PARSE_ERROR, RpcError
from regogate.edges.api.origins import Origins
from regogate.edges.api.permits import PermitRoutes
from regogate.edges.api.requests import MAX_WAIT_SECONDS, CallQuery, ToolsQuery
from regogate.edges.api.transfers import FALLBACK, Fallback, Transfers, ask_later
from regogate.identity import resource
from regogate.identity.callers import Session
from regogate.ledger.store import Store, Unavailable
from regogate.policy.client import Policy
from regogate.protocol import tracing, wire
from regogate.protocol.calls import Answer, CallRequest
from regogate.protocol.errors import Missing
from regogate.protocol.wire import Json
from regogate.runtime.metrics import Metrics
from regogate.runtime.scheduling import Owner
from regogate.sessions.messages import Messages
from regogate.sessions.registry import Sessions
from regogate.tools.catalog import Catalog
from regogate.tools.formats import FORMATS

_READINESS_SECONDS = 0.1


def _reply(answer: Answer) -> web.Response:
    return http.reply(answer, http.status_of(answer))


@dataclass
class AgentApi:
    """The routes that agents call."""

    config: Config
    sessions: Sessions
    catalog: Catalog
    intake: Intake
    arrivals: Arrivals
    mcp: Mcp
    policy: Policy
    metrics: Metrics
    mask: Callable[[str], str]
    store: Store
    permits: Permits
    messages: Messages
    _readiness: tuple[float, asyncio.Task[dict[str, bool]]] | None = None

    def __post_init__(self) -> None:
        self._cancellations = self.mcp.cancellations
        self._origins = Origins(self.config.agent_port.origins)
        self._transfers = Transfers(self.config.limits, self.metrics)

    def application(self) -> web.Application:
        """Return the port's server."""
        app = web.Application(middlewares=[http.errors(self.metrics, self.mask, self._challenge)])
        self._transfers.install(app)
        self._origins.install(app)
        for path in resource.documents(self.config):
            app.router.add_get(path, self._metadata)
        app.router.add_post("/v1/calls", self._submit)
        app.router.add_get("/v1/calls/{id}", self._look_up)
        app.router.add_get("/v1/tools", self._tools)
        PermitRoutes(self.permits, self.messages, self._caller, self._body).add_to(app)
        for path in ("/mcp", "/mcp/"):
            app.router.add_post(path, self._mcp)
            app.router.add_get(path, self._mcp_changes, allow_head=False)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/readyz", self._ready)
        app.on_shutdown.append(self._stop_waiting)
        return app

    def _challenge(self, request: web.Request) -> str:
        return resource.challenge(self.config, request.path.rstrip("/"), presented="Authorization" in request.headers)

    async def _metadata(self, request: web.Request) -> web.Response:
        return http.reply(resource.documents(self.config)[request.path])

    async def _stop_waiting(self, _: web.Application) -> None:
        self.intake.stop_waiting()
        self.mcp.changes.stop()

    async def _caller(self, request: web.Request) -> Session:
        self.arrivals.note(request.transport)
        self._origins.check(request)
        session = await self.sessions.authenticate(http.bearer(request))
        self._transfers.identify(request, Owner(session.tenant, session.principal.id))
        tracing.current.set(tracing.accepted(request.headers.get("traceparent")))
        return session

    async def _body(self, request: web.Request) -> Json:
        return await self._transfers.json_body(request, self.config.limits.body_bytes)

    async def _submit(self, request: web.Request) -> web.Response:
        session = await self._caller(request)
        asked = http.parse(CallRequest, await self._body(request))
        answer = await self.intake.submit(Call(session, asked, key := http.idempotency_key(request.headers)))
        call_id, response = answer.id, _reply(http.with_how_to_repeat(answer, key))
        response[FALLBACK] = Fallback(
            lambda: _reply(ask_later(call_id)), partial(self._cancellations.take_back, session.id, call_id)
        )
        return response

    async def _look_up(self, request: web.Request) -> web.Response:
        session = await self._caller(request)
        wait = min(http.query(CallQuery, request).wait, MAX_WAIT_SECONDS)
        if not (answer := await self.intake.look_up(session, request.match_info["id"], wait)):
            raise Missing("This session has no call with this id.")
        response = _reply(answer)
        response[FALLBACK] = Fallback(undelivered=partial(self._cancellations.take_back, session.id, answer.id))
        return response

    async def _tools(self, request: web.Request) -> web.Response:
        tools = self.catalog.open_to((await self._caller(request)).principal)
        return http.reply({"tools": list(map(FORMATS[http.query(ToolsQuery, request).format], tools))})

    async def _mcp(self, request: web.Request) -> web.StreamResponse:
        session = await self._caller(request)
        try:
            message = await self._body(request)
        except wire.BadJson as error:
            self.metrics.refused_requests.labels("bad_json").inc()
            return RpcError(PARSE_ERROR, self.mask(str(error))).response(None)
        except wire.TooLarge as error:
            response = await refuse_as_too_large(request, error)
            self.metrics.refused_requests.labels("too_large").inc()
            return response
        return await self.mcp.respond(request, session, message)

    async def _mcp_changes(self, request: web.Request) -> web.StreamResponse:
        return await self.mcp.changes.stream(request, await self._caller(request))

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
        policy, store = await asyncio.gather(self.policy.answers(), self._store_takes_writes())
        return {"policy": policy, "store": store}

    async def _store_takes_writes(self) -> bool:
        try:
            await self.store.write(
                lambda transaction: transaction.set_meta("probe", str(time.time())), locks=["probe"], brief=True
            )
        except Unavailable:
            return False
        return True
