"""The records of decisions, each with the sealed input that policy was given. A place is a row's id."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from regogate.ledger.audit.chain import timestamp
from regogate.ledger.store import Transaction

_CALLS = "FROM audit JOIN payloads ON payloads.subject = audit.subject AND part = 'input' WHERE event = 'decision'"


class Decision(NamedTuple):
    """The first record of a call that reached policy."""

    place: int
    line: str
    sealed_input: bytes


@dataclass(frozen=True)
class Selection:
    """Which calls."""

    since: datetime | None = None
    until: datetime | None = None
    tool: str | None = None
    tenant: str | None = None

    def _conditions(self) -> tuple[str, list[str]]:
        """Return SQL to add to a `WHERE`, and its parameters."""
        tests = {
            "time >= ?": self.since and timestamp(self.since.timestamp()),
            "time < ?": self.until and timestamp(self.until.timestamp()),
            "tool = ?": self.tool,
            "audit.tenant = ?": self.tenant,
        }
        return "".join(f" AND {test}" for test, value in tests.items() if value), [
            each for each in tests.values() if each
        ]


def of_call(view: Transaction, call_id: str) -> Decision | None:
    """Return a call's decision, if its input is stored."""
    row = view.one(f"SELECT audit.id, line, sealed {_CALLS} AND audit.subject = ?", call_id)
    return Decision(*row) if row else None


def is_recorded(view: Transaction, call_id: str) -> bool:
    """Whether the log has a call's decision, with or without an input."""
    return view.one("SELECT 1 FROM audit WHERE subject = ? AND event = 'decision'", call_id) is not None


def last_place(view: Transaction) -> int:
    """Return the place of the newest record of any kind, before which none can still be committed."""
    return view.settled("audit")


def count(view: Transaction, selection: Selection, end: int) -> int:
    """Return how many decisions there are up to a place."""
    conditions, parameters = selection._conditions()
    ((found,),) = view.rows(f"SELECT count(*) {_CALLS} AND audit.id <= ?{conditions}", end, *parameters)
    return int(found)


def between(view: Transaction, selection: Selection, after: int, end: int, most: int) -> Iterator[Decision]:
    """Return the first decisions after one place and up to another."""
    conditions, parameters = selection._conditions()
    query = f"SELECT audit.id, line, sealed {_CALLS} AND audit.id > ? AND audit.id <= ?{conditions}"
    return map(Decision._make, view.stream(f"{query} ORDER BY audit.id LIMIT {most:d}", after, end, *parameters))
