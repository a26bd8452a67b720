"""The table of calls."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import orjson

from regogate.ledger import payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Transaction
from regogate.ledger.tenants import listed, of_tenants
from regogate.protocol import permits, wire
from regogate.protocol.calls import Answer, Reason, Status
from regogate.protocol.errors import Missing
from regogate.protocol.wire import JsonObject

FIRST_CHECK_SECONDS = 2
ANSWER_PARTS: tuple[payloads.Part, ...] = ("result", "content", "hints")
IS_ACCEPTED = "(status = 'running' AND next_check IS NOT NULL)"
_IS_IN_FLIGHT = "status = 'running' AND next_check IS NULL"
IS_TO_BE_SETTLED = "(status = 'unknown' AND next_check IS NOT NULL)"
"""A hook's `unknown` call has no `next_check`. It counts as finished, though a report or an admin can still end it."""
_TO_CHECK = f"next_check = ? + {FIRST_CHECK_SECONDS}"
_NEVER_DUE = "next_check = ? + 1e12"
_FINISHED = "finished = ?"
_TIMES = {"running": "dispatched = ?", "unknown": _TO_CHECK, "accepted": _TO_CHECK}


class StoredCall(NamedTuple):
    """The start of a row of `calls`, and whether its back end will finish it later."""

    id: str
    tenant: str
    principal: str
    session: str
    tool: str
    writes: bool
    identity: str | None
    resource: str | None
    status: Status
    is_accepted: bool = False

    @property
    def state(self) -> Status | Literal["accepted"]:
        """Its place in the lifecycle."""
        return "accepted" if self.is_accepted else self.status

    @property
    def is_local(self) -> bool:
        """Whether its tool runs in the agent's process, which is trusted to obey and to report."""
        return permits.is_local(self.tool)

    @property
    def is_followed_up(self) -> bool:
        """Whether someone must find out how it ended, if that is unknown. A coding agent's user stops calls daily."""
        return not permits.is_from_a_hook(self.tool)

    def about(self) -> JsonObject:
        """Return the fields that each of the call's audit records has."""
        about: JsonObject = dict(zip(("call", "tenant", "principal", "session", "tool"), self, strict=False))
        return about | {"local": True} if self.is_local else about


_SELECT = f"SELECT {', '.join(StoredCall._fields[:-1])}, {IS_ACCEPTED}"


def ask_for(transaction: Transaction, call_id: str) -> Later[StoredCall]:
    """Ask for a call. The answer raises `Missing` if there is none."""
    rows = transaction.ask(f"{_SELECT} FROM calls WHERE id = ?", call_id)

    def call() -> StoredCall:
        if not rows():
            raise Missing("There is no such call.")
        return StoredCall(*rows()[0])

    return call


def get(transaction: Transaction, call_id: str) -> StoredCall:
    """Return a call, or raise `Missing`."""
    return ask_for(transaction, call_id)()


def insert(
    transaction: Transaction, call: StoredCall, checksum: str | None, reasons: list[Reason], replica: str, now: float
) -> None:
    """Store a new call. `checksum` is the identity of its arguments as they were judged, if that is another."""
    row = (*call[:-1], _as_text(reasons), replica, now, now if call.status == "running" else None, checksum)
    transaction.send("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?)", *row)


def set_state(
    transaction: Transaction, call: StoredCall, state: str, reasons: list[Reason], replica: str, now: float
) -> None:
    """Store a call's next state, and the time that goes with it."""
    moment, status = _TIMES.get(state, _FINISHED), "running" if state == "accepted" else state
    if state == "unknown" and call.is_local:  # There is no executor to ask.
        moment = _NEVER_DUE if call.is_followed_up else _FINISHED
    statement = f"UPDATE calls SET status = ?, reasons = ?, replica = ?, {moment} WHERE id = ?"
    transaction.send(statement, status, _as_text(reasons), replica, now, call.id)


def set_dispatched(transaction: Transaction, call_id: str, moment: float) -> None:
    """Take a call to have been dispatched at this moment."""
    transaction.send("UPDATE calls SET dispatched = ? WHERE id = ?", moment, call_id)


def set_held_again(transaction: Transaction, call_id: str, reasons: list[Reason]) -> None:
    """Give a call that waits again the reasons for which it was held, and no times."""
    statement = "UPDATE calls SET reasons = ?, dispatched = NULL, finished = NULL WHERE id = ?"
    transaction.send(statement, _as_text(reasons), call_id)


def answer(transaction: Transaction, keyring: Keyring, call_id: str) -> Answer:
    """Return where a call stands."""
    row = transaction.ask("SELECT status, reasons FROM calls WHERE id = ?", call_id)
    parts = {part: payloads.ask_for(transaction, keyring, call_id, part) for part in ANSWER_PARTS}
    told: JsonObject = {part: value for part, later in parts.items() if (value := later()) is not None}
    ((status, reasons),) = row()
    return Answer(id=call_id, status=status, reasons=orjson.loads(reasons), **told)


def arguments(transaction: Transaction, keyring: Keyring, call_id: str) -> JsonObject:
    """Return the arguments that policy judged, or none if the call did not get that far."""
    question = payloads.get(transaction, keyring, call_id, "input") or {"call": {}}
    return next((each["arguments"] for service in question["call"].values() for each in service.values()), {})


def checksum(transaction: Transaction, call_id: str) -> str:
    """Return the identity of a call's arguments as they were judged."""
    ((found,),) = transaction.rows("SELECT coalesce(checksum, identity) FROM calls WHERE id = ?", call_id)
    return str(found)


def dispatched(transaction: Transaction, call_id: str) -> float:
    """Return when a call was handed to its executor."""
    ((moment,),) = transaction.rows("SELECT dispatched FROM calls WHERE id = ?", call_id)
    return float(moment)


def in_flight(transaction: Transaction) -> Later[list[tuple[StoredCall, str, float]]]:
    """Ask for the calls that are with their executors or local callers, each with the gateway that sent it and when."""
    rows = transaction.ask(f"{_SELECT}, replica, dispatched FROM calls WHERE {_IS_IN_FLIGHT}")
    return lambda: [(StoredCall(*row[:-2]), row[-2], row[-1]) for row in rows()]


def is_in_flight_at(transaction: Transaction, call_id: str, replica: str) -> bool:
    """Whether the store has a call as sent by this gateway, and not yet ended."""
    query = f"SELECT 1 FROM calls WHERE id = ? AND {_IS_IN_FLIGHT} AND replica = ?"
    return transaction.one(query, call_id, replica) is not None


def was_put_back_since(transaction: Transaction, call_id: str, released: float) -> bool:
    """Whether a call that was dispatched at that moment waits again, or has been dispatched anew."""
    query = "SELECT 1 FROM calls WHERE id = ? AND (dispatched IS NULL OR dispatched != ?)"
    return transaction.one(query, call_id, released) is not None


def open_on(transaction: Transaction, resource: str, *, accepted_too: bool) -> Later[bool]:
    """Ask whether a write to the resource is `unknown` or in flight, or if so wanted, accepted."""
    query = f"""SELECT 1 FROM calls WHERE {IS_TO_BE_SETTLED} AND resource = ?1
                UNION ALL SELECT 1 FROM calls WHERE ?2 AND {IS_ACCEPTED} AND resource = ?1
                UNION ALL SELECT 1 FROM calls WHERE {_IS_IN_FLIGHT} AND resource = ?1 LIMIT 1"""
    rows = transaction.ask(query, resource, accepted_too)
    return lambda: bool(rows())


def unknown_with_no_resource(transaction: Transaction, tool: str) -> Later[list[str]]:
    """Ask for a tool's `unknown` calls that were stored before it named a resource."""
    rows = transaction.ask(f"SELECT id FROM calls WHERE {IS_TO_BE_SETTLED} AND resource IS NULL AND tool = ?", tool)
    return lambda: [call_id for (call_id,) in rows()]


def set_resource(transaction: Transaction, call_id: str, resource: str | None) -> None:
    """Store what a call changes."""
    transaction.send("UPDATE calls SET resource = ? WHERE id = ?", resource, call_id)


def due_for_a_check(transaction: Transaction, tools: Sequence[str], now: float, most: int) -> list[tuple[str, float]]:
    """Return the open writes of these tools that it is time to ask about, each with when it was dispatched."""
    query = f"""SELECT id, dispatched FROM calls WHERE status IN ('unknown', 'running') AND next_check <= ?
               AND {transaction.among("tool")} ORDER BY next_check LIMIT ?"""
    return list(transaction.rows(query, now, wire.dumps(tools).decode(), most))


def set_next_check(transaction: Transaction, call_id: str, moment: float) -> None:
    """Store when to ask about an open write again."""
    transaction.send("UPDATE calls SET next_check = ? WHERE id = ?", moment, call_id)


def oldest(
    transaction: Transaction, status: Literal["unknown", "running"], tenants: frozenset[str] | None
) -> list[tuple[StoredCall, list[JsonObject], float]]:
    """Return the oldest thousand calls with this status, each with its reasons and the time at which it was made."""
    # The status is written into the query, since only then does SQLite use that status's index.
    condition = {"unknown": IS_TO_BE_SETTLED, "running": "status = 'running'"}[status]
    query = f"""{_SELECT}, reasons, created FROM calls WHERE {condition} AND {of_tenants(transaction)}
                ORDER BY id || '' LIMIT 1000"""
    rows = transaction.rows(query, listed(tenants))
    return [(StoredCall(*row[:-2]), orjson.loads(row[-2]), row[-1]) for row in rows]


def backlog(transaction: Transaction, decided: Sequence[str]) -> tuple[int, float | None, int]:
    """Return how many held calls are not `decided`, when the oldest was made, and how many calls must be settled."""
    query = f"SELECT count(*), min(created) FROM holds JOIN calls ON id = call_id WHERE NOT {transaction.among('id')}"
    waiting = transaction.ask(query, wire.dumps(decided).decode())
    unknown = transaction.ask(f"SELECT count(*) FROM calls WHERE {IS_TO_BE_SETTLED}")
    return (*waiting()[0], *unknown()[0])


def _as_text(reasons: list[Reason]) -> str:
    return wire.dumps(reasons).decode()
