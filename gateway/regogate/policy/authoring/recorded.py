"""Reads recorded calls back, with the exact input that policy was given."""

from dataclasses import dataclass
from datetime import datetime

import orjson

from regogate.config import Config
from regogate.core.limits import counter_of
from regogate.ledger import payloads
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.keyring import Keyring, Unreadable
from regogate.ledger.store import Row, snapshot
from regogate.policy.authoring.judge import Ruling, Said
from regogate.policy.decision import NO_SUCH_OBJECT, Limit
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import JsonObject

_PAGE_ROWS, _PAGE_BYTES = 200, 2**20
_CALLS = "FROM audit JOIN payloads ON payloads.subject = audit.subject AND part = 'input' WHERE event = 'decision'"
_NOT_POLICYS = frozenset(
    {"policy_unreachable", "policy_not_accepted", "frozen", "resource_busy", "too_many_pending"}
    | {"tokenizing_failed", "internal_error"}
)


@dataclass(frozen=True)
class Recorded:
    """A call that reached policy."""

    record: JsonObject
    question: JsonObject
    keyring: Keyring

    @property
    def was(self) -> Ruling:
        """What became of it at the time."""
        record = self.record
        codes = tuple(reason["code"] for reason in record["reasons"])
        return Ruling(record["verdict"], codes, tuple(sorted(record.get("needs", {}).items())))

    @property
    def overruled(self) -> str | None:
        """The reason, if something other than policy and its limits refused it, such as a freeze or an outage."""
        was = self.was
        return next((code for code in was.reasons if code in _NOT_POLICYS and was.effect == "deny"), None)

    def counter(self, limit: Limit) -> str:
        """Return the id under which the record has a limit's count."""
        return counter_of(self.keyring, self.record["tenant"], limit)[0]

    def would_be(self, said: Said) -> Ruling:
        """Return what the gateway would have made of another answer, with the limits as full as they were."""
        missing, effect = self.record["detail"] == NO_SUCH_OBJECT, self.question["tool"]["effect"]
        used, values = self.record.get("used", {}), self.question["values"]
        return Ruling.of(said, effect, missing=missing, values=values, used=used, counter=self.counter)


@dataclass(frozen=True)
class Selection:
    """Which calls."""

    since: datetime | None = None
    until: datetime | None = None
    tool: str | None = None
    tenant: str | None = None

    def conditions(self) -> tuple[str, list[str]]:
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


class History:
    """The store, read a little at a time, so that a running gateway is not held up."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.keyring = Keyring.load(config.secrets_folder)
        with snapshot(config.store.location) as view:
            self.keyring.check(view)

    def call(self, call_id: str) -> Recorded:
        """Return one call, or raise `RegogateError`."""
        with snapshot(self._config.store.location) as view:
            if row := view.one(f"SELECT audit.id, line, sealed {_CALLS} AND audit.subject = ?", call_id):
                return self._opened(row)
            known = view.one("SELECT line FROM audit WHERE subject = ? AND event = 'decision'", call_id)
        if not known:
            raise RegogateError(f"the log has no call {call_id}; `regogate audit list` shows the latest")
        raise RegogateError(
            f"{call_id} has no policy input: it was refused before policy was asked, or retention has cleared it. "
            f"`regogate audit show {call_id}` tells which"
        )

    def end(self) -> int:
        """Return the place of the newest record."""
        with snapshot(self._config.store.location) as view:
            return view.settled("audit")

    def count(self, selection: Selection, end: int) -> int:
        """Return how many calls there are up to a place."""
        conditions, parameters = selection.conditions()
        return self._number(f"SELECT count(*) {_CALLS} AND audit.id <= ?{conditions}", end, *parameters)

    def page(self, selection: Selection, after: int, end: int) -> tuple[list[Recorded], int]:
        """Return some of the calls between two places, and the place to go on from."""
        conditions, parameters = selection.conditions()
        query = (
            f"SELECT audit.id, line, sealed {_CALLS} AND audit.id > ? AND audit.id <= ?{conditions} ORDER BY audit.id"
        )
        calls, size = [], 0
        with snapshot(self._config.store.location) as view:
            for row in view.stream(f"{query} LIMIT {_PAGE_ROWS}", after, end, *parameters):
                calls.append(self._opened(row))
                if (size := size + len(row[2])) > _PAGE_BYTES or len(calls) == _PAGE_ROWS:
                    return calls, row[0]
        return calls, end

    def _number(self, query: str, *parameters: object) -> int:
        with snapshot(self._config.store.location) as view:
            return int((view.one(query, *parameters) or (0,))[0])

    def _opened(self, row: Row) -> Recorded:
        record = orjson.loads(row[1])
        place = f"{record['call']}/input"
        try:
            text = self.keyring.unseal(row[2], place)
        except Unreadable:  # The gateway may have moved to a new key since we began.
            self.keyring = Keyring.load(self._config.secrets_folder)
            text = self.keyring.unseal(row[2], place)
        return Recorded(record, payloads.parse(text), self.keyring)
