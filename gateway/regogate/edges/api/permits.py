"""The agent port's routes for tools that run in the agent's own process."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from regogate.core.permits import Permits
from regogate.edges.api import http
from regogate.edges.api.requests import MAX_WAIT_SECONDS, CallQuery
from regogate.edges.api.transfers import FALLBACK, Fallback
from regogate.identity.callers import Session
from regogate.protocol.calls import Answer
from regogate.protocol.permits import PathsNeeded, PermitAnswer, PermitRequest, Report, SessionMessage
from regogate.protocol.wire import Json
from regogate.sessions.messages import Messages


@dataclass
class PermitRoutes:
    """`caller` and `body` are the agent port's."""

    permits: Permits
    messages: Messages
    caller: Callable[[web.Request], Awaitable[Session]]
    body: Callable[[web.Request], Awaitable[Json]]

    def add_to(self, app: web.Application) -> None:
        """Serve them."""
        app.router.add_post("/v1/permits", self._ask)
        app.router.add_get("/v1/permits/{id}", self._collect, allow_head=False)  # A HEAD would use the permit up.
        app.router.add_post("/v1/permits/{id}/outcome", self._report)
        app.router.add_post("/v1/session/messages", self._add_message)

    async def _ask(self, request: web.Request) -> web.Response:
        session = await self.caller(request)
        asked, key = http.parse(PermitRequest, await self.body(request)), http.idempotency_key(request.headers)
        try:
            answer = await self.permits.ask(session, asked, key)
        except PathsNeeded as error:
            return http.reply({"error": {"code": "paths_needed", "message": str(error)}, "query": error.query}, 428)
        return self._reply(session, answer if asked.context.hook else http.with_how_to_repeat(answer, key))

    async def _collect(self, request: web.Request) -> web.Response:
        session, wait = await self.caller(request), min(http.query(CallQuery, request).wait, MAX_WAIT_SECONDS)
        return self._reply(session, await self.permits.collect(session, request.match_info["id"], wait))

    async def _report(self, request: web.Request) -> web.Response:
        session = await self.caller(request)
        report = http.parse(Report, await self.body(request))
        response = http.reply(await self.permits.report(session, request.match_info["id"], report))
        response[FALLBACK] = Fallback()  # The same report gets the same answer again.
        return response

    async def _add_message(self, request: web.Request) -> web.Response:
        session = await self.caller(request)
        return http.reply(await self.messages.add(session, http.parse(SessionMessage, await self.body(request))))

    def _reply(self, session: Session, answer: Answer) -> web.Response:
        if not isinstance(answer, PermitAnswer):
            return http.reply(PermitAnswer.model_construct(**dict(answer)), http.status_of(answer))
        response, call_id, is_replaced = http.reply(answer), answer.id, False

        def instead() -> web.Response:
            nonlocal is_replaced
            is_replaced = True
            return Fallback().instead()

        async def undelivered() -> None:
            if is_replaced:  # A reply that was cut off may have been read all the same.
                await self.permits.take_back(session, call_id)

        response[FALLBACK] = Fallback(instead, undelivered)
        return response
