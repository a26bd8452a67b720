"""Tells people that a call needs them.

A notice is queued in the call's own transaction and sent afterwards, so none is lost and a failing
receiver never touches a decision. It holds tokens and a link, never real values.
"""

import asyncio
import base64
import hmac
import html
import logging
import time
from typing import Literal

import aiohttp

from regogate.config import Config
from regogate.ledger import locks, outbox
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.store import Store, Transaction
from regogate.protocol import wire
from regogate.protocol.proxies import aiohttp_options
from regogate.protocol.settings import trusting
from regogate.protocol.wire import JsonObject
from regogate.runtime import webhook_key
from regogate.runtime.metrics import Metrics

log = logging.getLogger(__name__)

GIVE_UP_SECONDS = 86_400
_AT_ONCE = 8
_HEADLINES = {
    "call.held": "waits for approval",
    "call.unknown": "has an unknown outcome",
    "call.failed": "was under way, and has failed",
}


class Webhook:
    """Queues notices, and sends them."""

    def __init__(self, config: Config, store: Store, metrics: Metrics) -> None:
        self._settings, self._store, self._metrics = config.webhook, store, metrics
        self._console = config.operator_port.public_url or config.operator_port.url
        if self._settings:
            self._url, self._tls = self._settings.address(), trusting(self._settings.ca_file)
            self._proxy = aiohttp_options(self._url)
            self._key = webhook_key.load(config.secrets_folder)

    def queue(
        self,
        transaction: Transaction,
        kind: Literal["call.held", "call.unknown", "call.failed"],
        about: JsonObject,
        now: float,
        *,
        expires: float | None = None,
    ) -> None:
        """Queue a notice. `about` is already tokenized."""
        if not self._settings:
            return
        link = f"{self._console}/calls/{about['call']}"
        # Slack shows `text`. It holds nothing that an agent wrote, so an agent can't ping or link from it.
        codes = ", ".join(reason.code for reason in about["reasons"])
        tool = f"A {about['tool'].partition('.')[0]} tool" if about.get("local") else about["tool"]
        text = html.escape(
            f"{tool} by {about['principal']} ({about['tenant']}) {_HEADLINES[kind]}: {codes}\n{link}",
            quote=False,
        )
        notice = {"type": kind, "time": timestamp(now), "text": text, "link": link, **about}
        body = wire.dumps(notice | ({"expires": timestamp(expires)} if expires else {}))
        outbox.add(transaction, body, now)

    async def send_due(self) -> None:
        """Send the notices whose turn it is."""
        while self._settings and (due := await self._store.read(lambda view: outbox.due(view, time.time(), _AT_ONCE))):
            async with aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(total=self._settings.timeout_seconds)
            ) as http:
                await asyncio.gather(*(self._send(http, *row) for row in due))

    async def _send(self, http: aiohttp.ClientSession, notice: str, body: bytes, created: float) -> None:
        sent_at = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(self._key, f"{notice}.{sent_at}.".encode() + body, "sha256")).decode()
        headers = {"webhook-id": notice, "webhook-timestamp": sent_at, "webhook-signature": f"v1,{signature}"}
        headers["Content-Type"] = "application/json"
        try:
            async with http.post(
                self._url, data=body, headers=headers, ssl=self._tls, allow_redirects=False, **self._proxy
            ) as response:
                problem = None if 200 <= response.status < 300 else f"status {response.status}"
        except (aiohttp.ClientError, OSError) as error:
            problem = type(error).__name__  # Its text could quote the URL, which for Slack is a secret.
        now = time.time()
        if problem:
            self._metrics.webhook_failures.inc()
            log.warning("the webhook did not take %s: %s", notice, problem)
        if problem and now - created < GIVE_UP_SECONDS:
            again = now + min(max(now - created, 1), 300)
            await self._store.write(
                lambda transaction: outbox.postpone(transaction, notice, again), locks=[locks.OUTBOX]
            )
        else:
            await self._store.write(lambda transaction: outbox.delete(transaction, notice), locks=[locks.OUTBOX])
