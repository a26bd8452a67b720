"""The agent port."""

import asyncio
import time
from dataclasses import dataclass
from typing import Annotated, Literal

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field
from yarl import URL

from regogate.api import http, mcp
from regogate.calls.gate import Gate
from regogate.calls.lifecycle import UNFINISHED
from regogate.catalog.formats import FORMATS
from regogate.config import Address, Config
from regogate.identity.directory import Directory, Forbidden, Principal
from regogate.protocol import wire
from regogate.protocol.calls import Answer, CallRequest
from regogate.store import Store, Unavailable

MAX_WAIT_SECONDS = 60
_CALLERS_MISTAKES = {"unknown_tool", "invalid_arguments"}
_READINESS_SECONDS = 0.1


class _CallQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")
    wait: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class _ToolsQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: Literal["anthropic", "openai", "mcp"] = "mcp"


def status_of(answer: Answer) -> int:
    """Return the HTTP status. A dispatched call never gets a 5xx, which clients would retry."""
    if answer.status in UNFINISHED:
        return 202
    if answer.status in ("succeeded", "failed", "unknown"):
        return 200
    return 422 if any(reason.code in _CALLERS_MISTAKES for reason in answer.reasons) else 403


@dataclass
class AgentApi:
    """The routes that agents call."""

    config: Config
    directory: Directory
    gate: Gate
    store: Store
    _readiness: tuple[float, asyncio.Task[dict[str, bool]]] | None = None

    def application(self) -> web.Application:
        """Return the port's server."""
        app = web.Application(middlewares=[http.errors(self.gate.metrics)])
        app.router.add_post("/v1/calls", self._submit)
        app.router.add_get("/v1/calls/{id}", self._look_up)
        app.router.add_get("/v1/tools", self._tools)
        app.router.add_post("/mcp", self._mcp)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/readyz", self._ready)
        return app

    def _caller(self, request: web.Request) -> Principal:
        # A page on another site must not reach a loopback gateway by rebinding its own name.
        origin = request.headers.get("Origin")
        if origin is not None and origin not in self.config.agent_port.origins and not _is_local(origin):
            raise Forbidden("Requests from this Origin are refused; list it under agent_port.origins.")
        principal = self.directory.principal(http.bearer(request))
        self.gate.admission.count_request(principal.id)
        return principal

    async def _submit(self, request: web.Request) -> web.Response:
        principal = self._caller(request)
        call = http.parse(CallRequest, await http.json_body(request, self.config.limits))
        answer = await self.gate.submit(principal, call)
        return http.reply(answer, status_of(answer))

    async def _look_up(self, request: web.Request) -> web.Response:
        principal = self._caller(request)
        wait = min(http.query(_CallQuery, request).wait, MAX_WAIT_SECONDS)
        if not (answer := await self.gate.look_up(principal, request.match_info["id"], wait)):
            raise http.Missing("You have no call with this id.")
        return http.reply(answer, status_of(answer))

    async def _tools(self, request: web.Request) -> web.Response:
        tools = self.gate.catalog.open_to(self._caller(request))
        return http.reply({"tools": list(map(FORMATS[http.query(_ToolsQuery, request).format], tools))})

    async def _mcp(self, request: web.Request) -> web.Response:
        principal = self._caller(request)
        try:
            message = await http.json_body(request, self.config.limits)
        except wire.BadJson as error:
            self.gate.metrics.refused_requests.labels("bad_json").inc()
            return mcp.RpcError(mcp.PARSE_ERROR, str(error)).response(None)
        return await mcp.respond(self.gate, principal, request.headers, message)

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
        statement = "INSERT INTO meta VALUES ('probe', ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        try:
            await self.store.write(lambda transaction: transaction.run(statement, time.time()))
        except Unavailable:
            return False
        return True


def _is_local(origin: str) -> bool:
    try:
        return Address(URL(origin).host or "", 0).is_loopback
    except ValueError:
        return False
