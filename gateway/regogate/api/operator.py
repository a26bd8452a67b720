"""The operator port."""

from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from prometheus_client.exposition import choose_encoder
from pydantic import AfterValidator, Field

from regogate.api import http
from regogate.audit import search
from regogate.audit.log import AuditLog
from regogate.config import Limits
from regogate.identity.directory import Directory, Operator
from regogate.metrics import Metrics
from regogate.policy.client import Policy
from regogate.protocol.wire import Message
from regogate.sessions.custody import Custody
from regogate.sessions.desk import Desk, Opening
from regogate.store import Store
from regogate.vault.keyring import Keyring


class _Text(Message):
    text: str


def _distinctive(value: str) -> str:
    if sum(map(str.isalnum, value)) < 3:
        raise ValueError("must have three or more letters or digits")
    return value.strip()


class _Forget(Message):
    value: Annotated[str, Field(max_length=65_536), AfterValidator(_distinctive)]


@dataclass
class OperatorApi:
    """The routes that people and monitoring call."""

    limits: Limits
    directory: Directory
    store: Store
    keyring: Keyring
    audit: AuditLog
    policy: Policy
    metrics: Metrics
    desk: Desk
    custody: Custody

    def application(self) -> web.Application:
        """Return the port's server."""
        app = web.Application(middlewares=[http.errors(self.metrics, self.desk.vault.scanner.mask)])
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/v1/audit", self._records)
        app.router.add_get("/v1/audit/checkpoint", self._checkpoint)
        app.router.add_post("/v1/sessions", self._open_session)
        app.router.add_get("/v1/sessions", self._list_sessions)
        app.router.add_delete("/v1/sessions/{id}", self._close_session)
        app.router.add_post("/v1/sessions/{id}/reveal", self._reveal)
        app.router.add_post("/v1/vault/forget", self._forget)
        app.router.add_post("/v1/vault/rotate", self._rotate)
        return app

    def _caller(self, request: web.Request) -> Operator:
        return self.directory.operator(http.bearer(request))

    async def _body(self, model: type[http.Model], request: web.Request) -> http.Model:
        # An attachment, such as a log, may be as large as a result.
        return http.parse(model, await http.json_body(request, self.limits.result_bytes, self.limits.nesting))

    async def _metrics(self, request: web.Request) -> web.Response:
        await self.policy.refresh_revision()
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self.metrics.registry), headers={"Content-Type": content_type})

    async def _records(self, request: web.Request) -> web.Response:
        (operator := self._caller(request)).require("auditor")
        query = http.query(search.Query, request)
        return http.reply(
            await self.store.read(lambda view: search.search(view, self.keyring, query, operator.tenants))
        )

    async def _checkpoint(self, request: web.Request) -> web.Response:
        self._caller(request).require("auditor")
        return web.Response(text=f"{await self.audit.checkpoint()}\n", content_type="application/json")

    async def _open_session(self, request: web.Request) -> web.Response:
        return http.reply(await self.desk.open(self._caller(request), await self._body(Opening, request)))

    async def _list_sessions(self, request: web.Request) -> web.Response:
        return http.reply({"sessions": await self.desk.list_open(self._caller(request))})

    async def _close_session(self, request: web.Request) -> web.Response:
        await self.desk.close(self._caller(request), request.match_info["id"])
        return http.reply({"id": request.match_info["id"], "closed": True})

    async def _reveal(self, request: web.Request) -> web.Response:
        operator, body = self._caller(request), await self._body(_Text, request)
        return http.reply({"text": await self.desk.reveal(operator, request.match_info["id"], body.text)})

    async def _forget(self, request: web.Request) -> web.Response:
        operator, body = self._caller(request), await self._body(_Forget, request)
        return http.reply(await self.custody.forget(operator, body.value))

    async def _rotate(self, request: web.Request) -> web.Response:
        return http.reply(await self.custody.rotate(self._caller(request)))
