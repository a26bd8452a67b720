"""What a store that was put back from a backup must assume: that anything unfinished in it has run since."""

from regogate.core import holds, limits
from regogate.core.freezes import ANY
from regogate.core.records import IS_IN_FLIGHT, Records
from regogate.ledger.store import BACKUP, Transaction
from regogate.policy.decision import Limit
from regogate.protocol.calls import Reason
from regogate.protocol.ids import new_id

RESTORED = Reason(code="store_restored", message="The gateway's records were restored from before this call ended.")


def take_stock(transaction: Transaction, records: Records, now: float, *more: Reason) -> bool:
    """If the store is a marked copy, freeze it, make its unfinished writes `unknown`, and return True."""
    if not (made := transaction.one("DELETE FROM meta WHERE name = ? RETURNING value", BACKUP)):
        return False
    note = f"Restored from a backup of {made[0]}. Calls since then are not counted against limits."
    row = (ANY, ANY, ANY, "regogate", note, now)
    transaction.run("INSERT INTO freezes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
    records.audit.append(transaction, now, {"event": "store_restored", "id": new_id("act"), "backup": made[0]})
    for (call_id,) in list(transaction.rows(f"SELECT id FROM calls WHERE {IS_IN_FLIGHT}")):  # noqa: S608
        call = records.load(transaction, call_id)
        reasons = [RESTORED, *more] if call.writes else [RESTORED]
        records.advance(transaction, call, "unknown" if call.writes else "failed", reasons, now, {"event": "outcome"})
    for hold in holds.every(transaction):
        call = records.load(transaction, hold.call)
        if call.writes:
            limits.reserve(transaction, call.id, [_claim(each, hold.tenant) for each in hold.limits], now)
        transaction.run("UPDATE calls SET dispatched = ? WHERE id = ?", now, call.id)
        reasons = [RESTORED, *more] if call.writes else [RESTORED]
        records.advance(transaction, call, "lose" if call.writes else "expire", reasons, now, {"event": "outcome"})
    return True


def _claim(watched: dict[str, object], tenant: str) -> limits.Claim:
    limit = Limit.model_validate({name: value for name, value in watched.items() if name != "counter"})
    return limits.Claim(str(watched["counter"]), tenant, limit.name, limit)
