"""People look at held calls, and approve or reject exactly what they saw."""

import hmac
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from regogate.core import approvals, lifecycle
from regogate.core.allowlist import ROLE, Allowlist, Kept
from regogate.core.disclosure import Disclosure
from regogate.core.intake import Intake
from regogate.core.recall import Recalled, recall
from regogate.core.transitions import Transitions
from regogate.identity.callers import Forbidden, Operator
from regogate.identity.directory import Directory
from regogate.ledger import calls, counters, freezes, holds, locks, payloads
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.operations.allowlist import AllowlistAdmin
from regogate.privacy.vault import values
from regogate.privacy.vault.values import Deposit
from regogate.protocol.calls import Answer, Reason
from regogate.protocol.errors import Conflict, Missing
from regogate.protocol.permits import APPROVED, Context
from regogate.protocol.wire import JsonObject
from regogate.sessions.allowlist import Aim, with_origins
from regogate.sessions.provenance import wording
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog

_Described = tuple[JsonObject, Recalled, list[Aim]]

_HOLDS_PER_READ = 5
_OWN_REQUEST = "This call was asked for under your own identity, so someone else must approve it."
_TO_BE_KEPT = Kept(entries=[], expires=None, message="Its values will be kept when the agent collects its permit.")


class Ruling(Answer):
    """Where a call stands after an approval."""

    from_now_on: Kept | None = Field(default=None, exclude_if=lambda kept: kept is None)
    """What was kept, or why nothing was, if an approver asked for that."""


def would_differ(record: JsonObject) -> bool:
    """Whether, with nothing observed, the record's call would have got another verdict, reason or approver."""
    would = record.get("would", record)
    return any(would.get(name) != record.get(name) for name in ("verdict", "reasons", "needs"))


@dataclass
class Approvals:
    """The queue of held calls."""

    store: Store
    keyring: Keyring
    directory: Directory
    catalog: Catalog
    disclosure: Disclosure
    transitions: Transitions
    intake: Intake
    allowlist: Allowlist
    entries: AllowlistAdmin

    async def pending(self, operator: Operator) -> list[JsonObject]:
        """Return the held calls that concern the operator, oldest first, with real values."""
        await self.directory.refresh()

        def concerning(found: list[Hold]) -> list[Hold]:
            now = self.transitions.clock()
            return [hold for hold in found if approvals.concerns(hold, operator) and hold.expires > now]

        def read(some: list[Hold], view: Transaction) -> list[_Described]:
            still_held = holds.of_calls(view, [hold.call for hold in some])
            found = (self._describe(view, operator, hold) for hold in concerning(still_held))
            return [each for each in found if not (each[0]["local"] and each[0]["local"]["approved"])]

        # Not with `browse`, where it would wait for searches. A few at a time, so that calls do not wait for it.
        waiting, described = concerning(await self.store.read(holds.every)), []
        for start in range(0, len(waiting), _HOLDS_PER_READ):
            described += await self.store.read(partial(read, waiting[start : start + _HOLDS_PER_READ]))
        return await self._shown(operator, described)

    async def show(self, operator: Operator, call_id: str) -> JsonObject:
        """Return one held call with real values."""
        await self.directory.refresh()
        described = await self.store.read(
            lambda view: self._describe(view, operator, self._hold(view, operator, call_id))
        )
        return (await self._shown(operator, [described]))[0]

    async def approve(
        self, operator: Operator, call_id: str, digest: str, note: str, from_now_on: int | None = None
    ) -> Ruling:
        """Record an approval. The last one sends the call down the path again, and returns how it ended.

        `from_now_on` is for how many seconds the operator wants the call's destinations, targets and objects kept.
        """
        await self.directory.refresh()
        call, note, deposit = await self._with_note(operator, call_id, note)
        tool = self.catalog.get(call.stored.tool)
        aims = [] if from_now_on is None else await self._to_keep(operator, call)

        def vote(transaction: Transaction) -> tuple[Hold, str | None, Kept | None]:
            hold, stored = self._hold(transaction, operator, call_id, digest), call.stored
            now = self.transitions.clock()
            if approvals.is_requester(hold, operator):
                raise Forbidden(_OWN_REQUEST)
            if stored.writes and freezes.stops(transaction, stored.tenant, stored.principal, stored.tool)():
                raise Conflict("This action is frozen. It stays pending, and can be approved after the unfreeze.")
            if aims and tool and tool.definition.digest != hold.definition:  # What was checked is not what was held.
                raise _not_for_keeping("its tool was pinned again with another definition")
            if aims and (because := self.allowlist.lack_of_room(transaction, stored.principal, aims, now)):
                raise _not_for_keeping(because)
            is_new = holds.add_approval(transaction, call_id, operator.id, from_now_on)
            votes, so_far = holds.approved_by(transaction, call_id)(), None
            missing = approvals.shortfall(hold, self.directory.active_operators(votes))
            uncollected = {"uncollected": True} if stored.is_local and not missing else {}
            if is_new or note:
                values.put(transaction, self.keyring, deposit)
                record = {"event": "approved", "operator": operator.id, "digest": hold.digest, "note": note}
                wish = {"from_now_on_seconds": from_now_on} if from_now_on else {}
                self.transitions.note(transaction, stored, now, record | wish | uncollected)
            if any(seconds is not None for seconds in votes.values()):
                because = self.allowlist.objection(transaction, hold, aims, now)
                so_far = _TO_BE_KEPT if uncollected and not because else Kept.nothing(because or "the call has not run")
            return hold, missing, so_far

        hold, missing, so_far = await self.store.write(vote, locks=_locks(call))
        if missing:
            waiting = Reason(
                code="more_approvals_needed", message=f"Your approval is recorded. The call needs {missing}."
            )
            return Ruling(id=call_id, status="pending", reasons=[waiting], from_now_on=so_far)
        if call.stored.is_local:  # Its caller sends it down the path, by collecting it.
            self.transitions.wake(call_id)
            return Ruling(id=call_id, status="pending", reasons=[APPROVED], from_now_on=so_far)
        with self.allowlist.watching(call_id) as told:
            answer = await self.intake.submit(call.again(hold))
        # A call that could not be handed over has given its entries back.
        kept = told[-1] if told and answer.status != "pending" else so_far
        if kept is so_far and so_far and answer.status not in ("pending", "denied", "expired"):
            kept = Kept.nothing("no approver who still counts asked for that")
        return Ruling.model_construct(**dict(answer), from_now_on=kept)

    async def reject(self, operator: Operator, call_id: str, digest: str, note: str) -> Answer:
        """End a held call. The agent reads the note, tokenized."""
        call, note, deposit = await self._with_note(operator, call_id, note)
        advice = (
            f"The approver's note: {note}" if note else "The approver left no note. Do not ask again; tell the user."
        )
        reasons = [Reason(code="approval_rejected", message=advice)]

        def write(transaction: Transaction) -> None:
            self._hold(transaction, operator, call_id, digest)
            values.put(transaction, self.keyring, deposit)
            holds.add_viewer(transaction, call_id, operator.id)
            stored, record = calls.get(transaction, call_id), {"event": "rejected", "operator": operator.id}
            self.transitions.advance(transaction, stored, "reject", reasons, self.transitions.clock(), record)
            self.transitions.decided(transaction, stored, call.asked.values, approved=False)

        await self.store.write(write, locks=_locks(call))
        return Answer(id=call_id, status="rejected", reasons=reasons)

    async def _to_keep(self, operator: Operator, call: Recalled) -> list[Aim]:
        """Return what approving from now on would keep, or raise with the reason why it can't."""
        operator.require(ROLE)
        if because := await self.entries.obstacle(call, aims := self.entries.aims_of(call)):
            raise _not_for_keeping(because)
        return aims

    def _hold(self, transaction: Transaction, operator: Operator, call_id: str, digest: str | None = None) -> Hold:
        """Return the hold that the operator may decide now, or raise with the reason why not."""
        stored = calls.get(transaction, call_id)
        if not operator.covers(stored.tenant):
            raise Missing("There is no such call.")
        lifecycle.advance(stored.status, "release")
        if (hold := holds.ask_for(transaction, call_id)()).expires <= self.transitions.clock():
            raise Conflict("The call has expired.")
        if not approvals.concerns(hold, operator):
            raise Forbidden(f"This call needs the role `{'` or `'.join(hold.quorums)}`.")
        if digest is not None and not hmac.compare_digest(digest.encode(), hold.digest.encode()):
            raise Conflict("That is not this call's digest. Look at the call again, and send the digest shown with it.")
        return hold

    async def _with_note(self, operator: Operator, call_id: str, note: str) -> tuple[Recalled, str, Deposit]:
        def read(view: Transaction) -> Recalled:
            self._hold(view, operator, call_id)
            return recall(view, self.keyring, self.directory, call_id)

        call = await self.store.read(read)
        return call, *await self.disclosure.note(call, note)

    def _describe(self, view: Transaction, operator: Operator, hold: Hold) -> _Described:
        call = recall(view, self.keyring, self.directory, hold.call)
        stored, tool = call.stored, self.catalog.get(call.stored.tool)
        doomed, record = call.obstacle, holds.decision_record(view, hold.call)
        votes, aims = holds.approved_by(view, hold.call)(), self.entries.aims_of(call)
        approved = approvals.by_role(hold, self.directory.active_operators(votes))
        is_approved = not approvals.shortfall(hold, self.directory.active_operators(votes))
        # As it is now, since an approver must not rely on an entry that has ended while the call waited.
        entries = self.allowlist.in_force(view, tool, aims, self.transitions.clock())() if tool else {}
        used = counters.usage(view, (limit["counter"] for limit in hold.limits), self.transitions.clock())()
        described: JsonObject = {
            "id": hold.call,
            "digest": hold.digest,
            "tenant": hold.tenant,
            "principal": hold.principal,
            "session": stored.session,
            "opened_by": hold.opened_by,
            "request": payloads.get(view, self.keyring, stored.session, "request"),
            "tool": stored.tool,
            "local": _where_it_runs(call, is_approved) if stored.is_local else None,
            "description": tool.definition.description if tool else "",
            "effect": tool.definition.effect if tool else "write",
            "arguments": Action(tool, *call.asked).spelt() if tool else call.asked.arguments,
            "defaults": [".".join(map(str, path)) for path in call.asked.defaults],
            "facts": call.facts,
            "origins": wording.origins(with_origins(call.asked.values, aims, entries)) + wording.links(call.paths),
            "reasons": [reason.model_dump() for reason in call.reasons],
            "would": {"needs": {}, "rules": {}, "detail": None} | record["would"] if would_differ(record) else None,
            "limits": [
                {name: value for name, value in limit.items() if name != "counter"} | {"used": used[limit["counter"]]}
                for limit in hold.limits
            ],
            "needs": [
                {"role": role, "quorum": quorum, "approved_by": approved[role]} for role, quorum in hold.quorums.items()
            ],
            "created": timestamp(hold.created),
            "expires": timestamp(hold.expires),
            "frozen": bool(stored.writes) and freezes.stops(view, stored.tenant, stored.principal, stored.tool)(),
            "barred": _OWN_REQUEST
            if approvals.is_requester(hold, operator)
            else doomed and f"It can no longer run, because {doomed}.",
            "from_now_on": {"asked_by": {name: seconds for name, seconds in votes.items() if seconds}}
            if ROLE in operator.roles
            else None,
        }
        return described, call, aims

    async def _shown(self, operator: Operator, found: list[_Described]) -> list[JsonObject]:
        """Showing real values is a reveal, so each person's first look at each call is on record beforehand."""
        described = [each for each, *_ in found]
        for each, call, aims in found if ROLE in operator.roles else ():
            because = await self.entries.obstacle(call, aims)
            each["from_now_on"] |= {
                "values": [] if because else [{"role": aim.role, **aim.described()} for aim in aims],
                "barred": because and _cannot_keep(because),
            }

        def read(view: Transaction) -> list[str]:
            asked = {each["id"]: holds.has_seen(view, each["id"], operator.id) for each in described}
            return [call_id for call_id, has_seen in asked.items() if not has_seen()]

        def write(transaction: Transaction) -> None:
            for call_id in unseen:
                if holds.add_viewer(transaction, call_id, operator.id):
                    record = {"event": "approval_viewed", "operator": operator.id}
                    self.transitions.note(
                        transaction, calls.get(transaction, call_id), self.transitions.clock(), record
                    )

        if unseen := await self.store.read(read):
            await self.store.write(write, locks=[locks.viewer(operator.id)])
        return described


def _where_it_runs(call: Recalled, is_approved: bool) -> JsonObject:
    context = call.context or Context()
    return {"hook": context.hook, "cwd": context.cwd, "approved": is_approved}


def _cannot_keep(because: str) -> str:
    return f"This call can't be approved from now on, because {because}."


def _not_for_keeping(because: str) -> Conflict:
    return Conflict(f"{_cannot_keep(because)} Nothing was approved. You can still approve it once.")


def _locks(call: Recalled) -> list[str]:
    return [locks.call(call.stored.id), locks.action(call.stored.identity), locks.session(call.stored.session)]
