"""The operator port."""

from dataclasses import dataclass

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from regogate.api import http
from regogate.audit import search
from regogate.audit.log import AuditLog
from regogate.identity.directory import Directory, Operator
from regogate.metrics import Metrics
from regogate.policy.client import Policy
from regogate.store import Store


@dataclass
class OperatorApi:
    """The routes that people and monitoring call."""

    directory: Directory
    store: Store
    audit: AuditLog
    policy: Policy
    metrics: Metrics

    def application(self) -> web.Application:
        """Return the port's server."""
        app = web.Application(middlewares=[http.errors(self.metrics)])
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/v1/audit", self._records)
        app.router.add_get("/v1/audit/checkpoint", self._checkpoint)
        return app

    def _caller(self, request: web.Request, role: str) -> Operator:
        operator = self.directory.operator(http.bearer(request))
        operator.require(role)
        return operator

    async def _metrics(self, request: web.Request) -> web.Response:
        await self.policy.refresh_revision()
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self.metrics.registry), headers={"Content-Type": content_type})

    async def _records(self, request: web.Request) -> web.Response:
        operator = self._caller(request, "auditor")
        query = http.query(search.Query, request)
        return http.reply(await self.store.read(lambda view: search.search(view, query, operator.tenants)))

    async def _checkpoint(self, request: web.Request) -> web.Response:
        self._caller(request, "auditor")
        return web.Response(text=f"{await self.audit.checkpoint()}\n", content_type="application/json")
