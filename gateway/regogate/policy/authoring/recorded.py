"""Reads recorded calls back, with the exact input that policy was given."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import orjson

from regogate.config import Config
from regogate.core.decision import NO_SUCH_OBJECT
from regogate.core.question import Limit, Observed
from regogate.ledger import payloads
from regogate.ledger.audit import decisions
from regogate.ledger.audit.decisions import Decision, Fate, Selection
from regogate.ledger.keyring import Keyring, Unreadable
from regogate.ledger.scratch_counters import ScratchCounters
from regogate.ledger.store import snapshot
from regogate.policy.authoring.judge import Ruling, Said, every_limit, stops_in
from regogate.policy.authoring.model import Past
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.entries import traceable
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.values import ValueEntry

T = TypeVar("T")

_PAGE_ROWS, _PAGE_BYTES = 50, 2**16  # OPA needs tens of times as much to hold them.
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
    lacks_origins: bool = False
    """Whether it is from 0.1.0, and the rules now read things about it that were not recorded then."""

    @property
    def was(self) -> Ruling:
        """What became of it at the time."""
        return _ruling_in(self.record)

    @property
    def enforced(self) -> Self:
        """The call as it would have been recorded with nothing observed."""
        if "would" not in self.record:
            return self
        kept = {name: each for name, each in self.record.items() if name not in ("observed", "would", "needs", "rules")}
        return replace(self, record=kept | self.record["would"])

    @property
    def overruled(self) -> str | None:
        """The reason, if something other than policy and its limits refused it, such as a freeze or an outage."""
        was = self.was
        return next((code for code in was.reasons if code in _NOT_POLICYS and was.effect == "deny"), None)

    def is_uncertain(self, would_be: Ruling) -> bool:
        """Whether a new hold may be due to what its record lacks."""
        return self.lacks_origins and (self.was.effect, would_be.effect) == ("allow", "hold")

    def counter(self, limit: Limit) -> str:
        """Return the id under which the record has a limit's count."""
        return limit.counter(self.keyring, self.record["tenant"])

    def uncounted(self, ruling: Ruling) -> list[Limit]:
        """Return the limits that it meets, observed or not, for which the record has no count."""
        return [limit for limit in every_limit(ruling) if self.counter(limit) not in self.record.get("used", ())]

    def would_be(self, said: Said, counters: ScratchCounters | None = None) -> Ruling:
        """Return what the gateway would have made of another answer, with the limits as full as they were.

        One for which the record has no count is as full as `counters` says, or else unused.
        """
        missing, effect = self.record["detail"] == NO_SUCH_OBJECT, self.question["tool"]["effect"]
        used, values = self.record.get("used", {}), self.question["values"]
        if counters and not isinstance(said, Refusal):
            named = map(self.counter, every_limit(said))
            used = used | {counter: counters.used(counter) for counter in named if counter not in used}
        return Ruling.of(said, effect, missing=missing, values=values, used=used, counter=self.counter)


def asked_in(question: JsonObject) -> JsonObject:
    """Return the `arguments` and `facts` of a policy input."""
    asked: JsonObject = question["call"][question["tool"]["service"]][question["tool"]["operation"]]
    return asked


def _ruling_in(record: JsonObject) -> Ruling:
    return Ruling(
        record["verdict"],
        tuple(reason["code"] for reason in record["reasons"]),
        tuple(sorted(record.get("needs", {}).items())),
        stops=stops_in(record.get("rules", {})),
        observed=Observed(**record["observed"]) if "observed" in record else None,
        would=_ruling_in(record["would"]) if "would" in record else None,
    )


class History:
    """The store, read a little at a time, so that a running gateway is not held up."""

    def __init__(self, config: Config) -> None:
        self._location, self._secrets_folder = config.store.location, config.secrets_folder
        self._config, self.keyring = config, Keyring.load(config.secrets_folder)
        with snapshot(self._location) as view:
            self.keyring.check(view)

    def call(self, call_id: str) -> Recorded:
        """Return one call, or raise `RegogateError`."""
        with snapshot(self._location) as view:
            if decision := decisions.of_call(view, call_id):
                return self._opened(decision)
            known = decisions.is_recorded(view, call_id)
        if not known:
            raise RegogateError(f"the log has no call {call_id}; `regogate audit list` shows the latest")
        raise RegogateError(
            f"{call_id} has no policy input: it was refused before policy was asked, or retention has cleared it. "
            f"`regogate audit show {call_id}` tells which"
        )

    def end(self) -> int:
        """Return the place of the newest record."""
        with snapshot(self._location) as view:
            return decisions.last_place(view)

    def count(self, selection: Selection, end: int) -> int:
        """Return how many calls there are up to a place."""
        with snapshot(self._location) as view:
            return decisions.count(view, selection, end)

    def page(self, selection: Selection, after: int, end: int) -> tuple[list[Recorded], int]:
        """Return some of the calls between two places, and the place to go on from."""
        calls, size = [], 0
        with snapshot(self._location) as view:
            for decision in decisions.between(view, selection, after, end, _PAGE_ROWS):
                calls.append(self._opened(decision))
                if (size := size + len(decision.sealed_input)) > _PAGE_BYTES or len(calls) == _PAGE_ROWS:
                    return calls, decision.place
        return calls, end

    async def answered(
        self,
        selection: Selection,
        after: int,
        end: int,
        ask: Callable[[list[Recorded]], Awaitable[T]],
        at_once: int = 2,
    ) -> AsyncIterator[tuple[list[Recorded], T]]:
        """Yield the calls between two places in order, a few at a time, with what `ask` makes of them."""
        asked = deque[tuple[list[Recorded], asyncio.Future[T]]]()
        try:
            while after < end or asked:
                if after < end and len(asked) < at_once:
                    calls, after = self.page(selection, after, end)
                    asked.append((calls, asyncio.ensure_future(ask(calls))))
                    await asyncio.sleep(0)  # OPA works on these while the next are read.
                else:
                    calls, answer = asked.popleft()
                    yield calls, await answer
        finally:
            for _, answer in asked:
                answer.cancel()

    def rejected(self) -> set[str]:
        """Return the identity of each call that a person has rejected."""
        with snapshot(self._location) as view:
            return decisions.rejected_identities(view)

    def fates(self, calls: list[Recorded]) -> dict[str, Fate]:
        """Return what has become of each call, by its id."""
        with snapshot(self._location) as view:
            return decisions.fates(view, [call.record["call"] for call in calls])

    def _opened(self, decision: Decision) -> Recorded:
        record = orjson.loads(decision.line)
        place = f"{record['call']}/input"
        try:
            text = self.keyring.unseal(decision.sealed_input, place)
        except Unreadable:  # The gateway may have moved to a new key since we began.
            self.keyring = Keyring.load(self._secrets_folder)
            text = self.keyring.unseal(decision.sealed_input, place)
        if "implied" in (question := payloads.parse(text)):
            return Recorded(record, question, self.keyring)
        if action := self._action(question):  # 0.1.0 parsed no command or statement.
            question |= {name: [*found] for name, found in action.with_syntax().syntax._asdict().items() if found}
        if not question["session"].get("read_untrusted"):
            return Recorded(record, {"implied": []} | question, self.keyring)
        # 0.1.0 recorded neither the origins of arguments with no role, nor what the request asked for. Nothing is
        # taken to vouch for those, so a replay may tell of a hold that would not come, but misses none.
        implied = self._implied(action) if action else []
        named = (
            each for each in question["values"] if each["role"] == "target" and "operator" in each.get("origins", ())
        )
        return Recorded(record, question | {"implied": implied}, self.keyring, bool(implied or any(named)))

    def _action(self, question: JsonObject) -> Action | None:
        if not (tool := self._catalog.tools.get(question["tool"]["name"])):
            return None
        return Action(tool, asked_in(question)["arguments"], question["values"], question.get("defaults", []))

    def _implied(self, action: Action) -> list[ValueEntry]:
        unvouched = Past(read_untrusted=True)
        found = traceable(action, lambda text: self._scanner.detect(text, frozenset()))
        return [unvouched.traced(each, action.tool.name) for each in found if each.get("implied")]

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self._config)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self._config.tokens)
