"""People see what approving a call from now on would keep, list the allowlist, and revoke its entries."""

from dataclasses import dataclass

from regogate.core.allowlist import MAX_PER_CALL, ROLE, Allowlist
from regogate.core.recall import Recalled, recall
from regogate.core.transitions import Clock
from regogate.identity.callers import Operator
from regogate.identity.directory import Directory
from regogate.ledger import allowlist, holds, locks
from regogate.ledger.allowlist import Entry
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault.service import scan, size_of
from regogate.protocol.errors import Missing
from regogate.protocol.wire import JsonObject
from regogate.sessions.allowlist import MAX_BYTES, Aim, aims_of, holds_a_secret, withdraw_approvals
from regogate.sessions.state import SessionStates
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool

LISTERS, REVOKERS = (ROLE, "admin", "auditor"), (ROLE, "admin")


@dataclass
class AllowlistAdmin:
    """The allowlist, for operators."""

    store: Store
    keyring: Keyring
    audit: AuditLog
    directory: Directory
    catalog: Catalog
    states: SessionStates
    allowlist: Allowlist
    clock: Clock

    def aims_of(self, call: Recalled) -> list[Aim]:
        """Return what a held call is aimed at."""
        tool = self.catalog.get(call.stored.tool)
        return aims_of(self.keyring, call.session.principal, Action(tool, *call.asked), call.paths) if tool else []

    async def obstacle(self, call: Recalled, aims: list[Aim]) -> str | None:
        """Return why a held call's values can't be kept whoever approves, if they can't."""
        if not (tool := self.catalog.get(call.stored.tool)):
            return "its tool is no longer pinned"
        if tool.definition.effect == "irreversible":
            return "its tool is irreversible"
        if not aims:
            return "it has no destination, target or object, so there is nothing to keep"
        if any(reason.code == "unjudged_write" for reason in call.reasons):
            return "its tool's arguments have no declared destination, target or object, so such calls would still wait"
        if len(aims) > MAX_PER_CALL:
            return f"it has more than {MAX_PER_CALL} destinations, targets and objects"
        tokenizer = self.states.tokenizer(await self.states.load(call.session))

        def flaw(tool: Tool) -> str | None:
            arguments = Action(tool, *call.asked).spelt()
            for aim in aims:
                # No message names the argument: a key can be a real value, and errors may be logged.
                if aim.is_a_secret or (aim.mark and holds_a_secret(aim, arguments, tool.arguments, in_text)):
                    return f"its {aim.role} is or holds a secret, a card number or encoded content"
                if not aim.mark:
                    return (
                        f"its {aim.role}, or what that is bound to, is over {MAX_BYTES:,} bytes, "
                        "or is a default that does not fit the schema"
                    )
            return None

        in_text = tokenizer.holds_a_secret
        return await scan(lambda: flaw(tool), size_of(call.asked.arguments))

    async def entries(self, operator: Operator) -> list[JsonObject]:
        """Return the entries of the operator's tenants, oldest first. Only an `allowlister` gets real values."""
        operator.require(*LISTERS)
        await self.directory.refresh()

        def read(view: Transaction) -> tuple[list[Entry], dict[str, JsonObject], list[str]]:
            now = self.clock()
            found = [each for each in allowlist.every(view, operator.tenants) if each.expires > now]
            if ROLE not in operator.roles:
                return found, {}, []
            seen = {each.id: holds.has_seen(view, each.id, operator.id) for each in found}
            unseen = [entry_id for entry_id, has_seen in seen.items() if not has_seen()]
            return found, allowlist.real_values(view, self.keyring, operator.tenants), unseen

        def write(transaction: Transaction) -> set[str]:
            """Showing real values is a reveal, so each person's first look at each entry is on record beforehand."""
            present = allowlist.with_ids(transaction, unseen)
            for entry in present:
                if holds.add_viewer(transaction, entry.id, operator.id):
                    record = entry.record("allowlist_viewed") | {"operator": operator.id}
                    self.audit.append(transaction, self.clock(), record)
            return {*unseen} - {each.id for each in present}

        found, real, unseen = await self.store.browse(read)
        gone = await self.store.write(write, locks=[locks.viewer(operator.id)]) if unseen else set()
        return [self._describe(each, real.get(each.id, each.shown)) for each in found if each.id not in gone]

    async def revoke(self, operator: Operator, entry_id: str) -> None:
        """End an entry at once, on every gateway."""
        operator.require(*REVOKERS)

        def write(transaction: Transaction) -> None:
            found = [each for each in allowlist.with_ids(transaction, [entry_id]) if operator.covers(each.tenant)]
            if not found:
                raise Missing("There is no such entry. It may have ended, or have a new id since it was approved anew.")
            (entry,), now = found, self.clock()
            keys = allowlist.keys_of(transaction, self.keyring, entry.id)
            allowlist.revoke(transaction, self.audit, now, entry, operator.id)
            withdraw_approvals(transaction, self.keyring, entry.principal, keys, now)
            # What an approver asked for before this must not bring the value back afterwards.
            for call_id in holds.to_be_kept(transaction, entry.principal):
                call = recall(transaction, self.keyring, self.directory, call_id)
                if call.stored.tool == entry.tool and self._may_have(call, entry.mark):
                    holds.overtake(transaction, call_id)

        await self.store.write(write)

    def _may_have(self, call: Recalled, mark: str) -> bool:
        # If a path could not be followed when the call was held, its mark is known only once it is released.
        is_unknown = not self.catalog.get(call.stored.tool) or any(each.places is None for each in call.paths)
        return is_unknown or any(aim.mark == mark for aim in self.aims_of(call))

    def _describe(self, entry: Entry, value: JsonObject) -> JsonObject:
        return {name: getattr(entry, name) for name in ("id", "tenant", "principal", "tool", "role")} | {
            **value,
            "call": entry.call,
            "approvers": entry.approvers,
            "created": timestamp(entry.created),
            "expires": timestamp(entry.expires),
            "paused": self.allowlist.pause_of(entry, self.catalog.get(entry.tool)),
        }
