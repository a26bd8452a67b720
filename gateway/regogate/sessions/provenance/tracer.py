"""Provenance as the path of a call uses it."""

from dataclasses import dataclass

from regogate.identity.directory import Session
from regogate.ledger import payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault.service import Vault
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance import inquiry, memory
from regogate.sessions.provenance.inquiry import Inquiry
from regogate.sessions.provenance.lessons import Event
from regogate.sessions.provenance.marks import Marker

_FEW_MARKS = 64


@dataclass
class Tracer:
    """Reads from the store each time, so every gateway on it gives the same answer."""

    store: Store
    vault: Vault
    keyring: Keyring

    async def trace(self, session: Session, values: list[JsonObject]) -> tuple[list[JsonObject], set[Event]]:
        """Return an action's values with their origins, and the session's history."""
        tokenizer, marker = await self.vault.tokenizer(session), Marker(self.keyring, session.id)
        asked = await self.vault.scan(lambda: Inquiry(inquiry.traceable(values, tokenizer.every_value), marker), values)

        def read(view: Transaction) -> memory.Known:
            known = memory.recall(view, session.id, asked.marks, asked.phrases)
            if session.opened_by and asked.needs_the_request:
                known.request = payloads.get(view, self.keyring, session.id, "request") or ""
            return known

        known = await self.store.read(read, brief=not asked.phrases and len(asked.marks) <= _FEW_MARKS)
        return await self.vault.scan(lambda: asked.answer(known), [values, known.request]), known.events
