"""What operators do with sessions. Each change and each reveal is on record before it takes effect."""

import secrets
import time
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from regogate.config import Config
from regogate.identity import api_keys
from regogate.identity.directory import Directory, Operator, Principal, Session
from regogate.ledger import payloads
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import MAX_ROWS, Store, Transaction
from regogate.privacy.restoring import Rules
from regogate.privacy.vault import values
from regogate.privacy.vault.service import Read, Vault
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.protocol.errors import Missing
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject, Message
from regogate.sessions import registry
from regogate.sessions.provenance import lessons, memory
from regogate.sessions.provenance.marks import Marker
from regogate.sessions.registry import Sessions


class Opening(Message):
    """The body of `POST /v1/sessions`."""

    principal: str
    request: str = ""
    attachments: list[str] = Field(default_factory=list)
    ttl_seconds: Annotated[float, Field(gt=0)] | None = None
    """It can only shorten the configured time."""


@dataclass
class Desk:
    """Opens, lists, closes and reveals."""

    config: Config
    directory: Directory
    sessions: Sessions
    vault: Vault
    store: Store
    audit: AuditLog
    keyring: Keyring

    async def open(self, operator: Operator, opening: Opening) -> JsonObject:
        """Open a session, and return its key with the request and attachments tokenized."""
        operator.require("requester")
        principal = self.directory.principals.get(opening.principal)
        if not principal or not operator.covers(principal.tenant):
            raise Missing("Your tenants have no such principal.")
        now, longest = time.time(), self.config.sessions.ttl_seconds
        session = Session(new_id("ses"), principal, operator.id, now + min(opening.ttl_seconds or longest, longest))
        key, texts = registry.KEY_PREFIX + secrets.token_hex(32), [opening.request, *opening.attachments]

        tokenizer = await self.vault.tokenizer(session)
        await self.vault.find_names(tokenizer, texts)
        rules = self.vault.rules(session, values.REQUEST, tokenizer)
        (request, *attachments), read = await self.vault.scan(lambda: _hide(tokenizer, rules, texts), texts)
        marker = Marker(self.keyring, session.id)
        lesson = await self.vault.scan(
            lambda: lessons.of_opening(marker, tokenizer.detected, texts[0], texts[1:]), texts
        )
        # The request stays out of the record: a name in it that was not detected could never be erased.
        record = _record("session_opened", operator, session)
        deposit = await self.vault.deposit(session, record["id"], tokenizer, read=read)

        def write(transaction: Transaction) -> None:
            registry.insert(transaction, session, api_keys.fingerprint(key), now)
            self.vault.put(transaction, deposit)
            memory.put(transaction, session.id, lesson, self.config.sessions)
            payloads.put(transaction, self.keyring, session.tenant, session.id, "request", opening.request)
            self.audit.append(transaction, now, record)

        await self.store.write(write)
        opened = {"id": session.id, "key": key, "expires": timestamp(session.expires)}
        return opened | {"request": request, "attachments": attachments, "hints": tokenizer.hints()}

    async def reveal(self, operator: Operator, session_id: str, text: str) -> str:
        """Return `text` with the real values of that session's tokens. It works after the session has ended."""
        session = await self._find(operator, session_id, others="revealer")
        issued = await self.vault.issued(session, text)
        limit = 2 * self.config.limits.result_bytes
        revealed = await self.vault.scan(lambda: issued.restore(text, limit), text)
        shown = list(dict.fromkeys(value for *_, value in revealed.spans))
        record = _record("revealed", operator, session)
        record |= {"count": len(shown), "tokens": [value.token for value in shown[:100]]}

        def write(transaction: Transaction) -> None:
            for start in range(0, len(shown), MAX_ROWS):
                some = shown[start : start + MAX_ROWS]
                values.mention_values(transaction, self.keyring, session.tenant, record["id"], some)
            self.audit.append(transaction, time.time(), record)

        await self.store.write(write)
        return revealed.text

    async def close(self, operator: Operator, session_id: str) -> None:
        """End a session. Its key stops working; a plain agent key goes on in a new standing session."""
        session = await self._find(operator, session_id, others="admin")

        def write(transaction: Transaction) -> None:
            now = time.time()
            if transaction.run("UPDATE sessions SET expires = ? WHERE id = ? AND expires > ?", 0, session.id, now):
                self.audit.append(transaction, now, _record("session_closed", operator, session))

        await self.store.write(write)
        self.sessions.closed()

    async def list_open(self, operator: Operator) -> list[JsonObject]:
        """Return the sessions that have not ended, newest first."""
        operator.require("requester", "revealer", "admin")
        query = (
            "SELECT id, tenant, principal, opened_by, opened, expires FROM sessions WHERE expires > ? ORDER BY id DESC"
        )
        rows = await self.store.read(lambda view: list(view.rows(query, time.time())))
        return [
            dict(zip(("id", "tenant", "principal", "opened_by"), row, strict=False))
            | {"created": timestamp(row[4]), "expires": timestamp(row[5])}
            for row in rows
            if operator.covers(row[1]) and (row[3] == operator.id or operator.roles & {"revealer", "admin"})
        ]

    async def _find(self, operator: Operator, session_id: str, *, others: str) -> Session:
        """A requester can act on the sessions that it opened. For anyone else's it takes the role `others`."""
        operator.require("requester", others)
        query = "SELECT tenant, principal, opened_by, expires FROM sessions WHERE id = ?"
        row = await self.store.read(lambda view: view.one(query, session_id))
        if not row or not operator.covers(row[0]):
            raise Missing("Your tenants have no such session.")
        if row[2] != operator.id:
            operator.require(others)
        return Session(session_id, Principal(row[1], row[0], frozenset()), row[2], row[3])


def _hide(tokenizer: Tokenizer, rules: Rules, texts: list[str]) -> tuple[list[str], Read]:
    """Only the request itself names a value. An attachment is an outsider's text."""
    hidden = tokenizer.hide(texts)
    request = [each for each in tokenizer.passages if each.text == texts[0]]
    names = {value.base for each in request for *_, value in each.spans}
    return hidden, Read(values.REQUEST, names, rules.marks_of(request, {}, names))


def _record(event: str, operator: Operator, session: Session) -> JsonObject:
    who = {"tenant": session.tenant, "principal": session.principal.id, "session": session.id}
    return {"event": event, "id": new_id("act"), "operator": operator.id, **who}
