"""The payments sandbox behind a tap, which notes each request for a refund and can hold one inside.

The notes are kept here too.
"""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from chaos.evidence import Send
from regogate.privacy.detection import Detector
from regogate_agents.payments.sandbox import PaymentsSandbox

KEY = "sk_test_chaos"


@dataclass
class Catch:
    """A refund that is held, before or after its effect."""

    after_effect: bool
    call: str | None = None
    gateway: object = None
    drop_reply: bool = False
    delay: float = 0
    caught: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Backend:
    def __init__(self, ledger, evidence, is_allowed):
        self.ledger, self._evidence, self._is_allowed = ledger, evidence, is_allowed
        self.sandbox = PaymentsSandbox(KEY, ledger)
        self._wanted, self._detector = None, Detector()
        self.delays = {}
        """For a charge, the seconds that reading it first takes, and refunding it."""
        self._read = set()

    def application(self):
        app = self.sandbox.application()
        app.middlewares.insert(0, self._tap)
        app.add_routes([web.post("/notes/{call}", self._append), web.get("/notes/{call}", self._find)])
        return app

    def charge(self, tenant, currency, amount=1_000_000):
        form = {"amount": str(amount), "currency": currency, "metadata[tenant]": tenant}
        while True:
            # About one random id in 30,000 holds a valid IBAN, and would be a token in the log.
            if not self._detector.find(charge := self.sandbox.create_charge(form)["id"]):
                return charge

    @asynccontextmanager
    async def holding(self, *, after_effect):
        """Hold the next refund inside the sandbox, until it is released or the block ends."""
        self._wanted = catch = Catch(after_effect)
        try:
            await catch.caught.wait()
            yield catch
        finally:
            self._wanted = None
            catch.released.set()

    async def _append(self, request):
        call = request.match_info["call"]
        try:
            number = await request.json()
        except ConnectionError:
            raise web.HTTPBadRequest from None
        self._evidence.sends.append(Send(call, time.time(), self._is_allowed(call)))
        self._evidence.notes.append((call, number))
        return web.json_response(True)

    async def _find(self, request):
        return web.json_response(any(call == request.match_info["call"] for call, _ in self._evidence.notes))

    @web.middleware
    async def _tap(self, request, handler):
        if request.path.startswith("/notes/"):  # Past the sandbox's own middleware, which wants its key.
            return await request.match_info.handler(request)
        charge = request.path.removeprefix("/v1/charges/")
        if (delay := self.delays.get(charge)) and charge not in self._read:
            self._read.add(charge)
            await asyncio.sleep(delay)
        if (request.method, request.path) != ("POST", "/v1/refunds"):
            return await handler(request)
        try:
            form = await request.post()
        except ConnectionError:  # The executor died half-way through its request.
            raise web.HTTPBadRequest from None
        call = form["metadata[regogate_call]"]
        self._evidence.sends.append(Send(call, time.time(), self._is_allowed(call)))
        if delay := self.delays.get(form["charge"]):
            await asyncio.sleep(delay)
            return await handler(request)
        intent = self._evidence.intents.get((form["charge"], int(form["amount"])))
        # Only if one gateway alone has heard of it is it certain which one waits for the outcome.
        if not (catch := self._wanted) or not intent or len(intent.gateways) != 1:
            return await handler(request)

        self._wanted, catch.call, (catch.gateway,) = None, call, intent.gateways
        response = await handler(request) if catch.after_effect else None
        catch.caught.set()
        await catch.released.wait()
        await asyncio.sleep(catch.delay)
        if response is None:
            response = await handler(request)
        if catch.drop_reply and request.transport:
            request.transport.abort()
        return response
