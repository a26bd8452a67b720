"""The durable state of calls. Each change is one transaction with its audit record."""

import time

import orjson

from regogate.audit.log import AuditLog
from regogate.calls import lifecycle
from regogate.calls.call import Call, Permit
from regogate.calls.disclosure import SafeOutcome, SafeVerdict
from regogate.identity.directory import Session
from regogate.protocol import wire
from regogate.protocol.calls import Answer, Reason
from regogate.store import Store, Transaction
from regogate.vault import payloads, values
from regogate.vault.keyring import Keyring

CRASHED = Reason(code="gateway_restarted", message="The gateway stopped while this call was running.")
MAY_HAVE_RUN = Reason(
    code="outcome_unknown",
    message="The action may have been carried out. Do not repeat it; tell the user that someone must check.",
)


class Ledger:
    """Records verdicts and outcomes."""

    def __init__(self, instance: str, store: Store, audit: AuditLog, keyring: Keyring) -> None:
        self._instance, self._store, self._audit, self._keyring = instance, store, audit, keyring

    async def record(self, call: Call, verdict: SafeVerdict) -> Permit | Answer:
        """Put the verdict on disk. Returns a permit if the call is to run, or else its answer."""
        status = lifecycle.advance(None, verdict.effect)
        principal, tool = call.principal, verdict.tool
        record = {
            "event": "decision",
            "call": call.id,
            "tenant": principal.tenant,
            "principal": principal.id,
            "session": call.session.id,
            "tool": tool,
            "arguments": verdict.arguments,
            "digest": self._digest(call),
            "verdict": verdict.effect,
            "status": status,
            "reasons": verdict.reasons,
            "detail": verdict.detail,
            "policy_revision": verdict.revision,
        }

        def write(transaction: Transaction) -> None:
            now = time.time()
            row = (call.id, principal.tenant, principal.id, call.session.id, tool, status, _text(verdict.reasons))
            transaction.run("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row, self._instance, now)
            if verdict.deposit:
                values.put(transaction, self._keyring, verdict.deposit)
            if call.policy_input:
                payloads.put(transaction, self._keyring, principal.tenant, call.id, "input", call.policy_input)
            self._audit.append(transaction, now, record)

        await self._store.write(write)
        if status == "running" and call.action:
            return Permit(call.session, call.grant, call.action, call.facts)
        return Answer(id=call.id, status=status, reasons=verdict.reasons)

    async def finish(self, permit: Permit, safe: SafeOutcome) -> Answer:
        """Put the outcome on disk, and return the call's answer."""
        call_id, tenant, outcome = permit.grant.call, permit.grant.tenant, safe.outcome
        reasons = [*outcome.reasons, MAY_HAVE_RUN] if outcome.status == "unknown" else outcome.reasons

        def write(transaction: Transaction) -> None:
            self._advance(transaction, call_id, outcome.status, reasons)
            if safe.deposit:
                values.put(transaction, self._keyring, safe.deposit)
            if outcome.result is not None:
                payloads.put(transaction, self._keyring, tenant, call_id, "result", outcome.result)
            if safe.hints:
                payloads.put(transaction, self._keyring, tenant, call_id, "hints", safe.hints)

        await self._store.write(write)
        return Answer(id=call_id, status=outcome.status, reasons=reasons, result=outcome.result, hints=safe.hints)

    async def recover(self) -> int:
        """Mark what an earlier process left running as `unknown`, and return how many calls that was."""

        def write(transaction: Transaction) -> int:
            # The store admits one gateway at a time, so every running call was a dead process's.
            running = list(transaction.rows("SELECT id FROM calls WHERE status = 'running'"))
            for (call_id,) in running:
                self._advance(transaction, call_id, "crash", [CRASHED, MAY_HAVE_RUN])
            return len(running)

        return await self._store.write(write)

    async def answer(self, session: Session, call_id: str) -> Answer | None:
        """Return where one of the session's calls stands."""

        def read(transaction: Transaction) -> Answer | None:
            query = "SELECT status, reasons FROM calls WHERE id = ? AND session = ?"
            if not (row := transaction.one(query, call_id, session.id)):
                return None
            result = payloads.get(transaction, self._keyring, call_id, "result")
            hints = payloads.get(transaction, self._keyring, call_id, "hints") or {}
            return Answer(id=call_id, status=row[0], reasons=orjson.loads(row[1]), result=result, hints=hints)

        return await self._store.read(read)

    def _advance(self, transaction: Transaction, call_id: str, event: lifecycle.Event, reasons: list[Reason]) -> None:
        query = "SELECT status, tenant, principal, session, tool FROM calls WHERE id = ?"
        before, *who = transaction.one(query, call_id) or (None,)
        status = lifecycle.advance(before, event)
        transaction.run("UPDATE calls SET status = ?, reasons = ? WHERE id = ?", status, _text(reasons), call_id)
        record = {
            "event": "outcome",
            "call": call_id,
            **dict(zip(("tenant", "principal", "session", "tool"), who, strict=True)),
        }
        self._audit.append(transaction, time.time(), record | {"status": status, "reasons": reasons})

    def _digest(self, call: Call) -> str | None:
        if not (action := call.action):
            return None
        parts = [call.principal.tenant, call.principal.id, action.tool.name, action.tool.definition.digest]
        return self._keyring.digest("action", wire.canonical([*parts, action.arguments])).hex()


def _text(reasons: list[Reason]) -> str:
    return wire.dumps(reasons).decode()
