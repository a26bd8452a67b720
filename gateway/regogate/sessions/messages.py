"""A session's further messages: what its user types, and other text that reaches the model by no tool call."""

import time
from dataclasses import dataclass

from regogate.config.tokens import SessionsConfig
from regogate.identity.callers import Forbidden, Session
from regogate.ledger import locks, payloads
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault import values
from regogate.privacy.vault.service import Read, Vault, scan, size_of
from regogate.protocol.ids import new_id
from regogate.protocol.permits import CALL, LOCAL, SPEAK_FOR_THE_USER, SessionMessage
from regogate.protocol.wire import JsonObject
from regogate.sessions.admission import Admission
from regogate.sessions.provenance import lessons, memory
from regogate.sessions.provenance.lessons import Lesson
from regogate.sessions.state import SessionStates
from regogate.tools.catalog import Catalog
from regogate.tools.token_syntax import NAME_LENGTH, names_in

MAX_SAID = 16_384
"""Characters of the user's latest messages in which a call's target is looked for."""


@dataclass
class Messages:
    """Lets a session learn from a text, as it does from a result."""

    store: Store
    keyring: Keyring
    audit: AuditLog
    catalog: Catalog
    vault: Vault
    states: SessionStates
    admission: Admission
    bounds: SessionsConfig

    async def add(self, session: Session, message: SessionMessage) -> JsonObject:
        """Record a message, and return it with tokens."""
        text, is_the_users = message.text, message.origin == "user"
        if (needed := SPEAK_FOR_THE_USER if is_the_users else CALL) not in session.principal.permissions:
            raise Forbidden(f"A message with the origin `{message.origin}` needs the permission `{needed}`.")
        if not text:  # So a caller can check its permission, and leave no record.
            return {"text": "", "hints": {}}
        with self.admission.place(session.principal.id):
            # A user may quote a token from the model's answer. It keeps its meaning, and gains no origin.
            state = await self.states.load(session, names_in(text) if is_the_users else ())
            tokenizer = self.states.tokenizer(state)
            tokenizer.escaped_kinds = self.vault.kinds(self.catalog.kinds)
            tokenizer.unescaped = {each.value.token for each in state.tokens.values() if each}
            await self.vault.find_names(tokenizer, text)

            def hide() -> tuple[str, Lesson, Read]:
                hidden, rules = tokenizer.hide(text), self.vault.rules(session, LOCAL, tokenizer)
                names = {name[:NAME_LENGTH] for name in tokenizer.put_out}
                read = Read(
                    values.USER if is_the_users else LOCAL, names, rules.marks_of(tokenizer.passages, {}, names)
                )
                return (
                    hidden,
                    lessons.of_message(state.marker, tokenizer.detected, text, is_the_users=is_the_users),
                    read,
                )

            hidden, lesson, read = await scan(hide, size_of(text))
            # The text stays out of the record: a name in it that was not detected could never be erased.
            who = {"tenant": session.tenant, "principal": session.principal.id, "session": session.id}
            record = {"event": "message", "id": new_id("act"), **who, "origin": message.origin}
            deposit = await self.vault.deposit(session, state.tokens, record["id"], tokenizer, read=read)

            def write(transaction: Transaction) -> None:
                values.put(transaction, self.keyring, deposit)
                memory.put(transaction, session.id, lesson, self.bounds)()
                if is_the_users:
                    said = _latest([*(payloads.get(transaction, self.keyring, session.id, "messages") or ()), text])
                    payloads.put(transaction, self.keyring, session.tenant, session.id, "messages", said)
                self.audit.append(transaction, time.time(), record)

            await self.store.write(write, locks=[locks.session(session.id)])
        return {"text": hidden, "hints": tokenizer.hints()}


def _latest(said: list[str]) -> list[str]:
    """A message is dropped whole, since its end alone may have lost a "do not"."""
    kept, room = [said[-1][:MAX_SAID]], MAX_SAID - len(said[-1])
    for text in reversed(said[:-1]):
        if (room := room - len(text) - 2) < 0:
            break
        kept.append(text)
    return kept[::-1]
