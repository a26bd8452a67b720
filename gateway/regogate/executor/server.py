"""An executor's HTTP server. Every route but the health check needs a grant."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from typing import Any, get_args

from aiohttp import web
from pydantic import BaseModel, ValidationError

from regogate.executor import runner
from regogate.executor.blanking import Blanker
from regogate.executor.calls import Call
from regogate.executor.definition import Executor
from regogate.protocol import tracing, wire
from regogate.protocol.errors import SetupError
from regogate.protocol.execution import Order, Outcome
from regogate.protocol.grant import Grant, GrantRefused, GrantSpent, GrantTaker, Scope

log = logging.getLogger(__name__)

MAX_ORDER_BYTES = 64 * 2**20


def credentials_of(executor: Executor, name: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the executor's credentials, or raise `SetupError` if one is missing."""
    if missing := [variable for variable in executor.credentials if not environment.get(variable, "").strip()]:
        raise SetupError(
            f"the executor `{name}` can't start without {', '.join(missing)}. Put it in the file that "
            f"executors.{name}.env_file names, or export it and list it under executors.{name}.env"
        )
    return {variable: environment[variable].strip() for variable in executor.credentials}


def application(
    executor: Executor, *, name: str, grant_key: bytes, settings: BaseModel, environment: Mapping[str, str]
) -> web.Application:
    """Return the server for `executor`, which the config calls `name`. Raises if a credential is missing."""
    credentials = credentials_of(executor, name, environment)
    server = _Server(executor, GrantTaker(grant_key, name), credentials)

    async def connection(_: web.Application) -> AsyncIterator[None]:
        async with executor.open(settings, credentials) as server.client:
            yield

    async def health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    app = web.Application(client_max_size=MAX_ORDER_BYTES)
    app.cleanup_ctx.append(connection)
    app.router.add_get("/healthz", health)
    app.router.add_post(f"/v1/{{scope:{'|'.join(get_args(Scope))}}}", server.handle)
    return app


class _Server:
    def __init__(self, executor: Executor, grants: GrantTaker, credentials: Mapping[str, str]) -> None:
        self._executor = executor
        self._grants = grants
        self._blanker = Blanker(credentials.values())
        self._running: set[str] = set()
        self.client: Any = None

    async def handle(self, request: web.Request) -> web.Response:
        scope: Any = request.match_info["scope"]
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        body = await request.read() if token else b""
        try:
            grant = self._grants.take(token, scope=scope, body=body)
            tracing.current.set(tracing.accepted(request.headers.get("traceparent")))
            # Shielded: a write that is cut off half-way is worse than one whose report is lost.
            outcome = await asyncio.shield(self._carry_out(scope, body, grant))
        except GrantRefused as error:
            log.warning("refused a request: %s", error)
            code = "grant_spent" if isinstance(error, GrantSpent) else "grant_refused"
            return web.json_response({"error": {"code": code, "message": str(error)}}, status=401)
        reply = wire.dumps(outcome if scope == "manifest" else self._blanker.clean(outcome))
        return web.Response(body=reply, content_type="application/json")

    async def _carry_out(self, scope: Scope, body: bytes, grant: Grant) -> Outcome:
        call = Call(grant.call, grant.tenant, grant.principal, self.client, traceparent=tracing.current.get())
        if scope == "manifest":
            return Outcome(status="succeeded", result=self._executor.manifest())
        if scope == "check":
            return await runner.check(self._executor, call)
        try:
            order = Order.model_validate_json(body)
        except ValidationError:
            return Outcome.because("failed", "executor_error", "The gateway and this executor differ in version.")
        if scope == "facts":
            return await runner.read_facts(self._executor, order, call)
        if scope == "reconcile":
            if call.id in self._running:
                return Outcome.because("unknown", "still_running", "The executor is still working on it.")
            return await runner.reconcile(self._executor, order, call)
        self._running.add(call.id)
        try:
            return await runner.run(self._executor, order, call)
        finally:
            self._running.discard(call.id)
