"""Recognises a request as a retry of an earlier call.

A write that is identical to one of the principal's `unknown` or accepted writes always joins it. Otherwise an
idempotency key decides. Without one, as from an MCP client, a request joins an identical write or held call that
- was either until a short while ago, and nobody has been told that it succeeded, in any session, unless this one
  has written since and the call is not costly;
- is unfinished;
- has just succeeded, and is costly or was answered so late that the client may have given up; or
- has just ended, with an answer that never reached the agent, unless the session has written something else since.

Any other request is a new call: it was meant. A weak key is for a caller that relays a model's calls. It marks a
retry as any key does, but a new one does not vouch that a costly call was meant twice.
"""

from typing import NamedTuple

from regogate.core.call import Call
from regogate.core.deliveries import Deliveries
from regogate.core.lifecycle import Conflict
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.protocol.calls import MAY_HAVE_CHANGED, UNFINISHED, Status

RECENT_SECONDS = 300
_WEAK = "W/"
_ON_PURPOSE = "\0repeat "
_LATEST = 20
_UNKNOWN_OR_UNHEARD = """SELECT status, id, finished FROM calls WHERE next_check IS NOT NULL AND identity = ? AND (
    status IN ('unknown', 'running')
    OR status = 'succeeded' AND finished > ? AND EXISTS (SELECT 1 FROM attempts WHERE call_id = id AND unread)
        AND NOT EXISTS (SELECT 1 FROM attempts WHERE call_id = id AND attempts.session = ? AND attempts.identity > '')
)"""
_DID_NOTHING = f"""(status = 'denied' OR status = 'failed' AND reasons NOT LIKE '%"code":"{MAY_HAVE_CHANGED.code}"%')"""
_ATTEMPTS = f"""SELECT id, status, unread, delivered, late, finished, {_DID_NOTHING}, attempts.identity, alias
                FROM attempts JOIN calls ON id = call_id WHERE attempts.session = ?"""  # noqa: S608


class _Attempt(NamedTuple):
    call: str
    status: Status
    unread: bool
    delivered: float | None
    late: bool | None
    finished: float
    did_nothing: bool
    identity: str
    alias: str | None


class Earlier(NamedTuple):
    """The call that a request repeats."""

    id: str
    unread_since: float | None = None
    """When it ended, if it is joined only because its answer is not known to have been delivered."""


def key_for_repeating(call_id: str) -> str:
    """Return the idempotency key of a repeat on purpose, which so runs once. No header can spell it."""
    return _ON_PURPOSE + call_id


def has_own_key(call: Call) -> bool:
    """Whether the client sent an idempotency key, and so knows a retry from a repeat by itself."""
    return call.idempotency_key is not None and not call.idempotency_key.startswith(_ON_PURPOSE)


def earlier_call(
    transaction: Transaction, keyring: Keyring, deliveries: Deliveries, call: Call, now: float
) -> Earlier | None:
    """Return the call that this one repeats. Raises `Conflict` if its key was used for another action."""
    if not call.action or not (ids := call.identities(keyring)):
        return None
    tool, session = call.action.tool, call.session.id
    last_loose = (ids.strict != ids.loose and transaction.meta("last_call_of_format_1")) or ""

    def is_the_same(attempt: _Attempt) -> bool:
        if attempt.status == "denied" and not attempt.finished and attempt.alias != call.alias:
            return False  # Whoever was denied an object outright must not learn which ids are its own.
        return attempt.identity == ids.strict or (attempt.call <= last_loose and attempt.identity == ids.loose)

    def is_unread(attempt: _Attempt) -> bool:
        noted = deliveries.noted(session, attempt.call, attempt.status)
        # A request that was on its way before the answer left was not made in the knowledge of it.
        return (attempt.unread and not noted) or call.arrival.may_precede(noted or attempt.delivered or 0)

    if call.idempotency_key and (keyed := _by_key(transaction, session, _hashed(keyring, call))):
        if not is_the_same(keyed):
            raise Conflict("This Idempotency-Key was used for another action. Nothing ran; use a new key.")
        if is_unread(keyed) or not keyed.did_nothing:
            return Earlier(keyed.call)

    key = call.idempotency_key
    is_meant = key is not None and not (key.startswith(_WEAK) and tool.is_costly)
    relabelled = [each for each in call.relabelled(keyring) if each != ids.loose]
    doubtful = [
        row
        for identity in ((ids.loose, *relabelled) if tool.writes else ())
        for row in transaction.rows(_UNKNOWN_OR_UNHEARD, identity, now - RECENT_SECONDS, session)
    ]
    for status, call_id, finished in sorted(doubtful, key=lambda row: row[0] == "succeeded"):
        if status != "succeeded" or not (
            is_meant or (not tool.is_costly and _wrote_since(transaction, call, call_id, finished))
        ):
            return Earlier(call_id)
    if is_meant:
        return None
    query = f"{_ATTEMPTS} AND attempts.identity = ? ORDER BY call_id DESC LIMIT {_LATEST}"
    identities = (ids.strict, *[ids.loose] * bool(last_loose), *relabelled)
    found = [_Attempt(*row) for identity in identities for row in transaction.rows(query, session, identity)]
    attempts = [each for each in found if is_the_same(each) or each.identity in relabelled]
    if unfinished := next((each for each in attempts if each.status in UNFINISHED), None):
        return Earlier(unfinished.call)
    recent = [each for each in attempts if each.finished and now - each.finished < RECENT_SECONDS]
    success = next((each for each in recent if each.status == "succeeded"), None)
    if success and tool.writes and (tool.is_costly or success.late):
        return Earlier(success.call)
    for each in filter(is_unread, recent):
        if not _wrote_since(transaction, call, each.call, each.finished):
            return Earlier(each.call, each.finished)
    return None


def link(transaction: Transaction, keyring: Keyring, call: Call, call_id: str, *, joinable: bool) -> None:
    """Make `call_id` one of the session's calls, and the one that the request's key stands for."""
    key = _hashed(keyring, call) if call.idempotency_key is not None and call.action else None
    ids = call.identities(keyring)
    if key:
        transaction.run("UPDATE attempts SET key = NULL WHERE session = ? AND key = ?", call.session.id, key)
    if key and ids and call_id != call.id:  # Its request may differ from the call's, as in an incidental argument.
        transaction.run(
            "INSERT INTO joined_keys VALUES (?, ?, ?, ?)"
            " ON CONFLICT (session, key) DO UPDATE SET call_id = excluded.call_id, identity = excluded.identity",
            *(call.session.id, key, call_id, ids.strict),
        )
    transaction.run(
        "INSERT INTO attempts (session, call_id, identity, key, alias, unread) VALUES (?, ?, ?, ?, ?, FALSE)"
        " ON CONFLICT (call_id, session) DO UPDATE SET alias = coalesce(excluded.alias, attempts.alias)",
        *(call.session.id, call_id, ids.strict if ids and (joinable or key) else None),
        key if call_id == call.id else None,
        call.alias if joinable or key else None,
    )


def _by_key(transaction: Transaction, session: str, key: str) -> _Attempt | None:
    """Return the attempt that a key stands for, with the identity of the request that the key came with."""
    if row := transaction.one(f"{_ATTEMPTS} AND key = ?", session, key):
        return _Attempt(*row)
    joined = transaction.one("SELECT call_id, identity FROM joined_keys WHERE session = ? AND key = ?", session, key)
    if joined and (row := transaction.one(f"{_ATTEMPTS} AND call_id = ?", session, joined[0])):
        return _Attempt(*row)._replace(identity=joined[1])
    return None


def _hashed(keyring: Keyring, call: Call) -> str:
    return keyring.digest("idempotency", (call.idempotency_key or "").encode())[:16].hex()


def _wrote_since(transaction: Transaction, call: Call, earlier: str, moment: float) -> bool:
    """Whether the session wrote something between an earlier call's end, at `moment`, and sending this request.

    A write that was asked for before that call, and only waited for its turn, is no sign that the agent went on.
    """
    query = f"""SELECT min(dispatched) FROM calls
                WHERE session = ? AND writes AND dispatched > ? AND NOT {_DID_NOTHING}
                AND (id > ? OR dispatched > created)"""  # noqa: S608
    (first,) = transaction.one(query, call.session.id, moment, earlier) or (None,)
    return first is not None and not call.arrival.may_precede(first)
