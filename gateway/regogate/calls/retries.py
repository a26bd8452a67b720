"""Recognises a request as a retry of an earlier call.

A write that is identical to one of the principal's `unknown` writes always joins it. Otherwise an
idempotency key decides. Without one, as from an MCP client, a write joins an identical call that
- was `unknown` until a short while ago, and nobody has been told that it succeeded, in any session;
- is unfinished, or came to an end that the agent has not read, in this session; or
- succeeded in this session a short while ago, with no other write since. So ban, unban, ban still works.

A denial or a failure changed nothing, so it is not joined: the retry is judged afresh.
"""

from regogate.calls.call import Call
from regogate.calls.lifecycle import Conflict
from regogate.protocol.calls import UNFINISHED
from regogate.store import Transaction
from regogate.vault.keyring import Keyring

RECENT_SECONDS = 300
_LATEST = 20
_UNKNOWN_OR_UNHEARD = """SELECT status, id FROM calls WHERE next_check IS NOT NULL AND identity = ? AND (
    status = 'unknown'
    OR status = 'succeeded' AND finished > ? AND EXISTS (SELECT 1 FROM attempts WHERE call_id = id AND unread)
)"""


def earlier_call(transaction: Transaction, keyring: Keyring, call: Call, now: float) -> str | None:
    """Return the id of the call that this one repeats. Raises `Conflict` if its key was used for another action."""
    if not (action := call.action):
        return None
    identity, session = call.identity(keyring), call.session.id
    select = "SELECT id, status, unread, finished, attempts.identity FROM attempts JOIN calls ON id = call_id"

    if call.idempotency_key is not None:
        row = transaction.one(f"{select} WHERE attempts.session = ? AND key = ?", session, _hashed(keyring, call))
        if row and row[4] != identity:
            raise Conflict("This Idempotency-Key was used for another action. Nothing ran; use a new key.")
        if row and (row[2] or row[1] not in ("denied", "failed")):
            return str(row[0])

    if action.tool.writes:
        once_unknown: dict[str, str] = dict(transaction.rows(_UNKNOWN_OR_UNHEARD, identity, now - RECENT_SECONDS))
        if found := once_unknown.get("unknown") or (not call.idempotency_key and once_unknown.get("succeeded")):
            return str(found)
    if call.idempotency_key:
        return None
    query = f"{select} WHERE attempts.session = ? AND attempts.identity = ? ORDER BY call_id DESC LIMIT {_LATEST}"
    for call_id, status, unread, finished, _ in list(transaction.rows(query, session, identity)):
        if status in UNFINISHED or unread:
            return str(call_id)
        recent = status == "succeeded" and action.tool.writes and now - finished < RECENT_SECONDS
        if recent and (action.tool.definition.moves_money or not _wrote_since(transaction, session, finished)):
            return str(call_id)
    return None


def link(transaction: Transaction, keyring: Keyring, call: Call, call_id: str, *, joinable: bool) -> None:
    """Make `call_id` one of the session's calls, and the one that the request's key stands for."""
    key = _hashed(keyring, call) if call.idempotency_key is not None and call.action else None
    if key:
        transaction.run("UPDATE attempts SET key = NULL WHERE session = ? AND key = ?", call.session.id, key)
    transaction.run(
        "INSERT INTO attempts VALUES (?, ?, ?, ?, FALSE) ON CONFLICT (call_id, session)"
        " DO UPDATE SET key = coalesce(excluded.key, attempts.key)",
        *(call.session.id, call_id, call.identity(keyring) if joinable or key else None, key),
    )


def _hashed(keyring: Keyring, call: Call) -> str:
    return keyring.digest("idempotency", (call.idempotency_key or "").encode())[:16].hex()


def _wrote_since(transaction: Transaction, session: str, moment: float) -> bool:
    query = "SELECT 1 FROM calls WHERE session = ? AND writes AND dispatched > ? AND status != 'failed'"
    return transaction.one(query, session, moment) is not None
