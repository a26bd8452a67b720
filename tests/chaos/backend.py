"""The payments sandbox behind a tap, which notes each request for a refund and can hold one inside."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from chaos.evidence import Send
from regogate.detection import Detector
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

    def application(self):
        app = self.sandbox.application()
        app.middlewares.insert(0, self._tap)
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

    @web.middleware
    async def _tap(self, request, handler):
        if (request.method, request.path) != ("POST", "/v1/refunds"):
            return await handler(request)
        try:
            form = await request.post()
        except ConnectionError:  # The executor died half-way through its request.
            raise web.HTTPBadRequest from None
        call = form["metadata[regogate_call]"]
        self._evidence.sends.append(Send(call, time.time(), self._is_allowed(call)))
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
