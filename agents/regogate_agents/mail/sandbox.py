"""A real SMTP server on loopback that asks for a password and delivers nothing."""

import asyncio
import email
import email.policy
import hmac
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

from regogate_agents import journal
from regogate_agents.faults import Faults


class MailSandbox:
    """Accepted messages, kept in the file `ledger`."""

    def __init__(self, password: str, ledger: Path) -> None:
        self._password, self._ledger = password, ledger
        self.faults = Faults()
        self.messages = journal.read(ledger)

    @asynccontextmanager
    async def listening(self, port: int = 0, starttls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
        """Serve SMTP, and yield the port."""
        logging.getLogger("mail.log").setLevel(logging.ERROR)

        def conversation() -> SMTP:
            return SMTP(
                self,
                hostname="sandbox",
                authenticator=self._authenticate,
                auth_require_tls=starttls is not None,
                tls_context=starttls,
            )

        server = await asyncio.get_running_loop().create_server(conversation, "127.0.0.1", port)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()

    def application(self) -> web.Application:
        """Return the HTTP side: `GET /messages`, and the faults."""

        async def messages(_: web.Request) -> web.Response:
            return web.json_response({"messages": self.messages})

        app = web.Application()
        app.router.add_get("/messages", messages)
        self.faults.add_routes(app)
        return app

    def _authenticate(self, _server: SMTP, _session: Session, _envelope: Envelope, _how: str, login: Any) -> AuthResult:
        good = isinstance(login, LoginPassword) and hmac.compare_digest(login.password, self._password.encode())
        return AuthResult(success=good, handled=False)

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        """Take a message. aiosmtpd calls this by name."""
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        mode = await self.faults.meet("write")
        if mode == "fail":
            return "451 4.3.0 Try again later"
        parsed = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        message = {
            "from": envelope.mail_from,
            "to": envelope.rcpt_tos,
            "headers": {name: str(value) for name, value in parsed.items()},
            "body": parsed.get_content(),
        }
        journal.append(self._ledger, message)
        self.messages.append(message)
        if mode == "drop" and server.transport:
            server.transport.close()
        return "nonsense" if mode == "garble" else "250 2.0.0 Queued"
