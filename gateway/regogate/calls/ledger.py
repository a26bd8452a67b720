"""The durable state of calls. Each change is one transaction with its audit record."""

import time

import orjson

from regogate.audit.log import AuditLog
from regogate.calls import lifecycle
from regogate.calls.call import Call, Permit
from regogate.identity.directory import Principal
from regogate.policy.decision import Verdict
from regogate.protocol import wire
from regogate.protocol.calls import Answer, Reason
from regogate.protocol.execution import Outcome
from regogate.store import Store, Transaction
from regogate.vault import payloads
from regogate.vault.keyring import Keyring

CRASHED = Reason(code="gateway_restarted", message="The gateway stopped while this call was running.")
MAY_HAVE_RUN = Reason(
    code="outcome_unknown",
    message="The action may have been carried out. Do not repeat it; tell the user that someone must check.",
)
_MAX_TOOL_NAME = 64


class Ledger:
    """Records verdicts and outcomes."""

    def __init__(self, instance: str, store: Store, audit: AuditLog, keyring: Keyring) -> None:
        self._instance, self._store, self._audit, self._keyring = instance, store, audit, keyring

    async def record(self, call: Call, verdict: Verdict) -> Permit | Answer:
        """Put the verdict on disk. Returns a permit if the call is to run, or else its answer."""
        status = lifecycle.advance(None, verdict.effect)
        principal, tool = call.principal, call.request.tool[:_MAX_TOOL_NAME]
        record = {
            "event": "decision",
            "call": call.id,
            "tenant": principal.tenant,
            "principal": principal.id,
            "tool": tool,
            "digest": self._digest(call),
            "verdict": verdict.effect,
            "status": status,
            "reasons": verdict.reasons,
            "detail": verdict.detail,
            "policy_revision": verdict.revision,
        }

        def write(transaction: Transaction) -> None:
            now = time.time()
            row = (
                call.id,
                principal.tenant,
                principal.id,
                tool,
                status,
                _text(verdict.reasons),
                self._instance,
                now,
            )
            transaction.run("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
            if call.policy_input is None:
                payloads.put(transaction, self._keyring, call.id, "request", call.request)
            else:
                payloads.put(transaction, self._keyring, call.id, "input", call.policy_input)
            self._audit.append(transaction, now, record)

        await self._store.write(write)
        if status == "running" and call.action:
            return Permit(call.grant, call.action)
        return Answer(id=call.id, status=status, reasons=verdict.reasons)

    async def finish(self, permit: Permit, outcome: Outcome) -> Answer:
        """Put the outcome on disk, and return the call's answer."""
        call_id = permit.grant.call
        reasons = [*outcome.reasons, MAY_HAVE_RUN] if outcome.status == "unknown" else outcome.reasons

        def write(transaction: Transaction) -> None:
            self._advance(transaction, call_id, outcome.status, reasons)
            if outcome.result is not None:
                payloads.put(transaction, self._keyring, call_id, "result", outcome.result)

        await self._store.write(write)
        return Answer(id=call_id, status=outcome.status, reasons=reasons, result=outcome.result)

    async def recover(self) -> int:
        """Mark what an earlier process left running as `unknown`, and return how many calls that was."""

        def write(transaction: Transaction) -> int:
            # The store admits one gateway at a time, so every running call was a dead process's.
            running = list(transaction.rows("SELECT id FROM calls WHERE status = 'running'"))
            for (call_id,) in running:
                self._advance(transaction, call_id, "crash", [CRASHED, MAY_HAVE_RUN])
            return len(running)

        return await self._store.write(write)

    async def answer(self, principal: Principal, call_id: str) -> Answer | None:
        """Return where one of the principal's own calls stands."""

        def read(transaction: Transaction) -> Answer | None:
            query = "SELECT status, reasons FROM calls WHERE id = ? AND principal = ? AND tenant = ?"
            if not (row := transaction.one(query, call_id, principal.id, principal.tenant)):
                return None
            result = payloads.get(transaction, self._keyring, call_id, "result")
            return Answer(id=call_id, status=row[0], reasons=orjson.loads(row[1]), result=result)

        return await self._store.read(read)

    def _advance(self, transaction: Transaction, call_id: str, event: lifecycle.Event, reasons: list[Reason]) -> None:
        query = "SELECT status, tenant, principal, tool FROM calls WHERE id = ?"
        before, tenant, principal, tool = transaction.one(query, call_id) or (None,) * 4
        status = lifecycle.advance(before, event)
        transaction.run("UPDATE calls SET status = ?, reasons = ? WHERE id = ?", status, _text(reasons), call_id)
        record = {"event": "outcome", "call": call_id, "tenant": tenant, "principal": principal, "tool": tool}
        self._audit.append(transaction, time.time(), record | {"status": status, "reasons": reasons})

    def _digest(self, call: Call) -> str | None:
        if not (action := call.action):
            return None
        parts = [call.principal.tenant, call.principal.id, action.tool.name, action.tool.definition.digest]
        return self._keyring.digest("action", wire.canonical([*parts, action.arguments])).hex()


def _text(reasons: list[Reason]) -> str:
    return wire.dumps(reasons).decode()
