"""People look at held calls, and approve or reject exactly what they saw."""

import hmac
from dataclasses import dataclass

from regogate.core import freezes, holds, limits
from regogate.core.call import Approved, Call
from regogate.core.gate import Gate
from regogate.core.holds import Hold
from regogate.core.lifecycle import Conflict
from regogate.core.recall import Recalled, recall
from regogate.identity.directory import Forbidden, Operator
from regogate.ledger import payloads
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.store import Transaction
from regogate.privacy.vault import values
from regogate.privacy.vault.values import Deposit
from regogate.protocol.calls import Answer, CallRequest, Reason
from regogate.protocol.errors import Missing
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance import wording
from regogate.tools.arguments import Action

_OWN_REQUEST = "This call was asked for under your own identity, so someone else must approve it."


def _objection(call: Recalled) -> str | None:
    return call.objection or (None if call.intact else "a value in its arguments was erased")


@dataclass
class Approvals:
    """The queue of held calls."""

    gate: Gate

    def __post_init__(self) -> None:
        self._ledger = self.gate.ledger
        self._store, self._records = self._ledger.store, self._ledger.records

    async def pending(self, operator: Operator) -> list[JsonObject]:
        """Return the held calls that concern the operator, oldest first, with real values."""
        await self._ledger.directory.refresh()

        def read(view: Transaction) -> list[JsonObject]:
            now = self._ledger.clock()
            return [
                self._describe(view, operator, hold)
                for hold in holds.every(view)
                if hold.concerns(operator) and hold.expires > now
            ]

        return await self._shown(operator, await self._store.browse(read))

    async def show(self, operator: Operator, call_id: str) -> JsonObject:
        """Return one held call with real values."""
        await self._ledger.directory.refresh()
        described = await self._store.read(
            lambda view: self._describe(view, operator, self._hold(view, operator, call_id))
        )
        return (await self._shown(operator, [described]))[0]

    async def approve(self, operator: Operator, call_id: str, digest: str, note: str) -> Answer:
        """Record an approval. The last one sends the call down the path again, and returns how it ended."""
        await self._ledger.directory.refresh()
        call, note, deposit = await self._with_note(operator, call_id, note)

        def vote(transaction: Transaction) -> tuple[Hold, str | None]:
            hold, stored = self._hold(transaction, operator, call_id, digest), call.stored
            if hold.is_requester(operator):
                raise Forbidden(_OWN_REQUEST)
            if stored.writes and freezes.stops(transaction, stored.tenant, stored.principal, stored.tool):
                raise Conflict("This action is frozen. It stays pending, and can be approved after the unfreeze.")
            statement = """INSERT INTO reviews VALUES (?, ?, TRUE)
                           ON CONFLICT (call_id, operator) DO UPDATE SET approved = TRUE WHERE NOT reviews.approved"""
            if transaction.run(statement, call_id, operator.id) or note:
                values.put(transaction, self._records.keyring, deposit)
                record = {"event": "approved", "operator": operator.id, "digest": hold.digest, "note": note}
                self._records.note(transaction, stored, self._ledger.clock(), record)
            return hold, holds.shortfall(hold, holds.approvers(transaction, self._ledger.directory, hold))

        hold, missing = await self._store.write(vote)
        if missing:
            waiting = Reason(
                code="more_approvals_needed", message=f"Your approval is recorded. The call needs {missing}."
            )
            return Answer(id=call_id, status="pending", reasons=[waiting])
        request = CallRequest(tool=call.stored.tool, arguments=call.asked.arguments)
        approved = Approved(hold.definition, call.asked, _objection(call))
        return await self.gate.submit(Call(call.session, request, approved=approved, id=call_id))

    async def reject(self, operator: Operator, call_id: str, digest: str, note: str) -> Answer:
        """End a held call. The agent reads the note, tokenized."""
        _, note, deposit = await self._with_note(operator, call_id, note)
        advice = (
            f"The approver's note: {note}" if note else "The approver left no note. Do not ask again; tell the user."
        )
        reasons = [Reason(code="approval_rejected", message=advice)]

        def write(transaction: Transaction) -> None:
            self._hold(transaction, operator, call_id, digest)
            values.put(transaction, self._records.keyring, deposit)
            transaction.run("INSERT INTO reviews VALUES (?, ?, FALSE) ON CONFLICT DO NOTHING", call_id, operator.id)
            stored, record = self._records.load(transaction, call_id), {"event": "rejected", "operator": operator.id}
            self._records.advance(transaction, stored, "reject", reasons, self._ledger.clock(), record)
            self._records.decided(transaction, stored, [], approved=False)

        await self._store.write(write)
        return Answer(id=call_id, status="rejected", reasons=reasons)

    def _hold(self, transaction: Transaction, operator: Operator, call_id: str, digest: str | None = None) -> Hold:
        """Return the hold that the operator may decide now, or raise with the reason why not."""
        stored = self._records.load(transaction, call_id)
        if not operator.covers(stored.tenant):
            raise Missing("There is no such call.")
        if (hold := holds.load(transaction, stored)).expires <= self._ledger.clock():
            raise Conflict("The call has expired.")
        if not hold.concerns(operator):
            raise Forbidden(f"This call needs the role `{'` or `'.join(hold.quorums)}`.")
        if digest is not None and not hmac.compare_digest(digest.encode(), hold.digest.encode()):
            raise Conflict("That is not this call's digest. Look at the call again, and send the digest shown with it.")
        return hold

    async def _with_note(self, operator: Operator, call_id: str, note: str) -> tuple[Recalled, str, Deposit]:
        def read(view: Transaction) -> Recalled:
            self._hold(view, operator, call_id)
            return recall(view, self._records, self._ledger.directory, call_id)

        call = await self._store.read(read)
        return call, *await self.gate.disclosure.note(call, self.gate.catalog.tools.get(call.stored.tool), note)

    def _describe(self, view: Transaction, operator: Operator, hold: Hold) -> JsonObject:
        call = recall(view, self._records, self._ledger.directory, hold.call)
        stored, tool = call.stored, self.gate.catalog.tools.get(call.stored.tool)
        doomed = _objection(call)
        approved, now = holds.approvers(view, self._ledger.directory, hold), self._ledger.clock()
        return {
            "id": hold.call,
            "digest": hold.digest,
            "tenant": hold.tenant,
            "principal": hold.principal,
            "session": stored.session,
            "opened_by": hold.opened_by,
            "request": payloads.get(view, self._records.keyring, stored.session, "request"),
            "tool": stored.tool,
            "description": tool.definition.description if tool else "",
            "effect": tool.definition.effect if tool else "write",
            "arguments": Action(tool, *call.asked).spelt() if tool else call.asked.arguments,
            "defaults": [".".join(map(str, path)) for path in call.asked.defaults],
            "facts": call.facts,
            "origins": wording.origins(call.asked.values),
            "reasons": [reason.model_dump() for reason in self._records.answer(view, hold.call).reasons],
            "limits": [
                {name: value for name, value in limit.items() if name != "counter"}
                | {"used": limits.used(view, limit["counter"], now)}
                for limit in hold.limits
            ],
            "needs": [
                {"role": role, "quorum": quorum, "approved_by": approved[role]} for role, quorum in hold.quorums.items()
            ],
            "created": timestamp(hold.created),
            "expires": timestamp(hold.expires),
            "frozen": bool(stored.writes) and freezes.stops(view, stored.tenant, stored.principal, stored.tool),
            "barred": _OWN_REQUEST
            if hold.is_requester(operator)
            else doomed and f"It can no longer run, because {doomed}.",
        }

    async def _shown(self, operator: Operator, described: list[JsonObject]) -> list[JsonObject]:
        """Showing real values is a reveal, so each person's first look at each call is on record beforehand."""
        seen = "SELECT 1 FROM reviews WHERE call_id = ? AND operator = ?"

        def write(transaction: Transaction) -> None:
            for call_id in unseen:
                if transaction.run(
                    "INSERT INTO reviews VALUES (?, ?, FALSE) ON CONFLICT DO NOTHING", call_id, operator.id
                ):
                    stored, record = (
                        self._records.load(transaction, call_id),
                        {"event": "approval_viewed", "operator": operator.id},
                    )
                    self._records.note(transaction, stored, self._ledger.clock(), record)

        unseen = await self._store.read(
            lambda view: [each["id"] for each in described if not view.one(seen, each["id"], operator.id)]
        )
        if unseen:
            await self._store.write(write)
        return described
