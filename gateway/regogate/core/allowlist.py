"""Makes the entries of the allowlist when an approved call is released, and says which are in force.

A call is traced with the entries that this gateway last found in force, which costs no trip to the store. Its first
commit reads them again, and if they differ, it is judged again. A revocation runs alone, so no call starts after it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from regogate.core import approvals
from regogate.core.call import Prepared
from regogate.core.transitions import Transitions
from regogate.identity.directory import Directory
from regogate.ledger import allowlist, holds
from regogate.ledger.allowlist import Entry
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Transaction, ready
from regogate.protocol.ids import new_id
from regogate.protocol.wire import Json, JsonObject, Message, Path
from regogate.sessions.allowlist import Aim, aims_of, as_approved, dotted, entries_named_in
from regogate.sessions.state import SessionStates
from regogate.tools.tool import Tool

ROLE = "allowlister"
MAX_SECONDS = 365 * 86_400
MAX_PER_CALL, MAX_PER_PRINCIPAL = 50, 1000


class Kept(Message):
    """What came of asking to approve a call from now on."""

    entries: list[str]
    expires: str | None
    message: str

    @classmethod
    def nothing(cls, because: str) -> "Kept":
        """Return the answer that no entry was made."""
        return cls(entries=[], expires=None, message=f"Nothing is kept, because {because}.")


@dataclass
class Allowlist:
    """The allowlist, inside the caller's transaction."""

    keyring: Keyring
    directory: Directory
    states: SessionStates
    transitions: Transitions
    _watchers: dict[int, tuple[str, list[Kept]]] = field(default_factory=dict)

    def pause_of(self, entry: Entry, tool: Tool | None) -> str | None:
        """Return why an entry does not count at the moment, if it doesn't."""
        if not tool or tool.definition.digest != entry.definition:
            return "its tool is no longer pinned with the definition that was approved"
        people = self.directory.active_operators(entry.approvers)
        fit = [each for each in people if ROLE in each.roles and each.covers(entry.tenant)]
        if any(sum(role in each.roles for each in fit) < quorum for role, quorum in entry.quorums.items()):
            return "too few of its approvers still have their roles"
        return None

    def in_force(self, transaction: Transaction, tool: Tool, aims: Sequence[Aim], now: float) -> Later[dict[str, str]]:
        """Ask for the ids of the entries that cover these, by their marks."""
        found = allowlist.with_marks(transaction, _marks(aims))
        return lambda: {each.mark: each.id for each in found() if each.expires > now and not self.pause_of(each, tool)}

    def aims_of(self, prepared: Prepared) -> list[Aim]:
        """Return what a call is aimed at, if policy was asked about it."""
        action, principal = prepared.action, prepared.call.session.principal
        return aims_of(self.keyring, principal, action) if action and prepared.policy_input else []

    def confirm(self, transaction: Transaction, prepared: Prepared, aims: Sequence[Aim], now: float) -> Later[bool]:
        """Ask whether policy was told of just the entries that are in force. If not, it will be the next time."""
        if not ((action := prepared.action) and (state := prepared.state) and (marks := _marks(aims))):
            return ready(True)
        found = self.in_force(transaction, action.tool, aims, now)

        def answer() -> bool:
            if {*(entries := found()).values()} == entries_named_in(action.values):
                return True
            transaction.on_commit(partial(self.states.set_allowlisted, marks, entries))
            transaction.on_commit(state.forget_origins)  # A revocation takes the origin `approved` too.
            return False

        return answer

    def objection(self, transaction: Transaction, hold: Hold, aims: Sequence[Aim], now: float) -> str | None:
        """Return why the approvals that a call has so far can't keep its values, if they can't."""
        votes = holds.approved_by(transaction, hold.call)()
        people = approvals.counted(hold, self.directory.active_operators(votes))
        if once := [each.id for each in people if votes[each.id] is None]:
            return f"{' and '.join(once)} approved only this one call"
        if any(votes[each.id] == holds.OVERTAKEN for each in people):
            return "one of its values was revoked after an approver had asked to keep it"
        if unfit := [each.id for each in people if ROLE not in each.roles]:
            return f"the role `{ROLE}` was taken from {' and '.join(unfit)}"
        return self.lack_of_room(transaction, hold.principal, aims, now)

    def lack_of_room(self, transaction: Transaction, principal: str, aims: Sequence[Aim], now: float) -> str | None:
        """Return that a principal can't have entries for these too, if it can't."""
        if len(allowlist.marks_of(transaction, principal, now) | _marks(aims)) > MAX_PER_PRINCIPAL:
            return f"an agent can have at most {MAX_PER_PRINCIPAL:,} entries"
        return None

    def keep(
        self, transaction: Transaction, prepared: Prepared, call: StoredCall, hold: Hold, shown: Json, now: float
    ) -> None:
        """Keep the values of a call that is being released, if its approvers asked. `shown` is its arguments."""
        votes = holds.approved_by(transaction, call.id)()
        names = [each.id for each in approvals.counted(hold, self.directory.active_operators(votes))]
        if all(votes[name] is None for name in names):
            return
        assert prepared.action and prepared.call.approved  # noqa: S101, PT018
        # As the approvers saw them. The session may have learned since to take another text for an address.
        action = replace(prepared.action, values=prepared.call.approved.asked.values)
        aims = aims_of(self.keyring, prepared.call.session.principal, action)
        if because := self.objection(transaction, hold, aims, now):
            self.transitions.note(transaction, call, now, {"event": "not_allowlisted", "because": because})
            transaction.on_commit(partial(self._tell, call.id, Kept.nothing(because)))
            return

        audit, expires = self.transitions.audit, now + min(votes[name] or 0 for name in names)
        unique, entries = {aim.mark: aim for aim in reversed(aims) if aim.mark}, {}
        allowlist.end(transaction, audit, now, allowlist.with_marks(transaction, unique)(), "it was approved anew")
        for mark, aim in reversed(unique.items()):
            entry = Entry(
                id=new_id("entry"),
                mark=mark,
                **{name: part for name, part in call.about().items() if name != "local"},
                definition=hold.definition,
                role=aim.role,
                shown=_with_tokens(aim, action.arguments, shown),
                approvers=names,
                quorums=hold.quorums,
                created=now,
                expires=expires,
            )
            allowlist.add(transaction, self.keyring, audit, entry, aim.described(), as_approved(aim, action.values))
            entries[mark] = entry.id
        message = f"{len(entries)} value{'s are' if len(entries) > 1 else ' is'} kept until {timestamp(expires)}."
        kept = Kept(entries=[*entries.values()], expires=timestamp(expires), message=message)
        transaction.on_commit(partial(self.states.set_allowlisted, unique, entries))
        transaction.on_commit(partial(self._tell, call.id, kept))

    @contextmanager
    def watching(self, call_id: str) -> Iterator[list[Kept]]:
        """Yield a list that gets what `keep` made of a call, once that is on disk."""
        told: list[Kept] = []
        self._watchers[id(told)] = call_id, told
        try:
            yield told
        finally:
            del self._watchers[id(told)]

    def _tell(self, call_id: str, kept: Kept) -> None:
        for watched, told in self._watchers.values():
            if watched == call_id:
                told.append(kept)


def _marks(aims: Collection[Aim]) -> set[str]:
    return {aim.mark for aim in aims if aim.mark}


def _with_tokens(aim: Aim, arguments: JsonObject, shown: Json) -> JsonObject:
    """Describe a value in the words of the call's own record. A key can be a token too, so members go by position."""

    def at(path: Path) -> list[Json]:
        real: Json = arguments
        safe, names = shown, []
        for part in path:
            if type(safe) is not type(real) or len(safe) != len(real):  # The record has only the start of them.
                return [None, None]
            names.append(name := [*safe][[*real].index(part)] if isinstance(real, Mapping) else part)
            real, safe = real[part], safe[name]
        return [dotted(names), safe]

    argument, value = at(aim.path)
    return {"argument": argument, "value": value, "within": [*map(at, aim.within)]}
