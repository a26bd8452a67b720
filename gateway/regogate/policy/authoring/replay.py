"""Judges recorded calls with another policy, and gathers the verdicts that would change."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from regogate.core.budgets import refusal_if_lost
from regogate.identity.callers import Principal, Session
from regogate.ledger.audit.decisions import Selection
from regogate.ledger.scratch_counters import ScratchCounters
from regogate.policy.authoring.counting import RELEASED, Counting, Judged
from regogate.policy.authoring.judge import Judge, Ruling, Said
from regogate.policy.authoring.recorded import History, Recorded
from regogate.privacy.vault.eraser import ERASED
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import JsonObject

MOST_IDS = 100_000
_POLL_SECONDS = 0.25


class Change(NamedTuple):
    """What happens to some calls of a tool."""

    tool: str
    was: Ruling
    would_be: Ruling
    principal: str | None = None
    rules: tuple[str, ...] = ()
    """Those that would stop the calls."""
    if_enforced: bool = False
    """Whether both verdicts are those with nothing observed."""

    @property
    def direction(self) -> str:
        """`looser`, `stricter` or `error`."""
        if self.would_be.is_error:
            return "error"
        return "looser" if self.would_be.is_looser_than(self.was) else "stricter"

    def as_json(self) -> JsonObject:
        """Return it for a script."""
        verdicts = {"was": self.was.as_json(), "would_be": self.would_be.as_json()}
        cause = {"principal": self.principal, "rules": list(self.rules)} if self.principal else {}
        marks = {"direction": self.direction} | ({"if_enforced": True} if self.if_enforced else {})
        return {"tool": self.tool, **cause, **verdicts, **marks}


@dataclass
class Changes:
    """Changed verdicts, in groups."""

    changes: Counter[Change] = field(default_factory=Counter)
    calls: dict[Change, list[str]] = field(default_factory=dict)
    """The first `MOST_IDS` of the calls, and one of each group."""
    total: int = 0

    def note(self, change: Change, call_id: str) -> None:
        """Count one call."""
        if self.total < MOST_IDS or change not in self.calls:
            self.calls.setdefault(change, []).append(call_id)
        self.changes[change] += 1
        self.total += 1


@dataclass
class Tally(Changes):
    """How a replay has gone so far."""

    enforcing: bool = False
    """Whether the candidate is judged with nothing observed. Changes are then grouped by agent and by rule too."""
    replayed: int = 0
    if_enforced: Changes = field(default_factory=Changes)
    """Of the calls that were or would be observed: how the verdict with nothing observed changes."""
    run_only_observed: Counter[str] = field(default_factory=Counter)
    """Calls that the candidate lets run only because it observes, by the effect that it would otherwise have."""
    stopped_only_observed: int = 0
    """Calls that it stops only because an observed package's `allow`, `vouch` or `release` counts for nothing."""
    other_reasons: int = 0
    """Calls with the same verdict for other reasons."""
    uncounted: int = 0
    """Calls that meet a limit for which the record has no count."""
    uncertain: int = 0
    """Calls that would be held, perhaps only because 0.1.0 recorded less than the rules now read."""
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, call: Recorded, would_be: Ruling) -> list[Change]:
        """Count one call, and return its changes: that of its verdict, and that of its verdict if enforced."""
        if skip := call.overruled or (ERASED.encode() in wire.dumps(call.question) and "erased"):
            self.skipped[skip] += 1
            return []
        was, found = call.was, []
        if call.record["event"] == RELEASED:
            self.note(change := self._change(call, was, would_be), call.record["call"])
            return [change]
        self.replayed += 1
        self.uncounted += bool(call.uncounted(would_be))
        if would_be.effect == "allow" != would_be.enforced.effect:
            self.run_only_observed[would_be.enforced.effect] += 1
        self.stopped_only_observed += would_be.enforced.effect == "allow" != would_be.effect
        if _differ(was, would_be):
            self.uncertain += call.is_uncertain(would_be)
            found.append(self._change(call, was, would_be))
            self.note(found[-1], call.record["call"])
        else:
            self.other_reasons += was.reasons != would_be.reasons
        pair = was.enforced, would_be.enforced
        if not self.enforcing and pair != (was, would_be) and _differ(*pair) and not call.enforced.overruled:
            found.append(Change(call.record["tool"], *pair, if_enforced=True))
            self.if_enforced.note(found[-1], call.record["call"])
        return found

    def _change(self, call: Recorded, was: Ruling, would_be: Ruling) -> Change:
        cause = (call.record["principal"], would_be.causes) if self.enforcing else (None, ())
        return Change(call.record["tool"], was, would_be, *cause)


def _differ(was: Ruling, would_be: Ruling) -> bool:
    return (was.effect, was.needs) != (would_be.effect, would_be.needs) or would_be.is_error > was.is_error


def rulings(history: History, judge: Judge, selection: Selection, after: int, end: int) -> AsyncIterator[list[Judged]]:
    """Yield the calls between two places, in order, each with what `judge` makes of it."""

    async def once() -> AsyncIterator[tuple[int, int]]:
        yield after, end

    return _judged(history, judge, selection, once())


def following(
    history: History, judge: Judge, selection: Selection, after: int, stop: asyncio.Event
) -> AsyncIterator[list[Judged]]:
    """Like `rulings`, for the calls that come after a place, until `stop` is set."""

    async def spans(after: int) -> AsyncIterator[tuple[int, int]]:
        while True:
            last_turn, end = stop.is_set(), history.end()
            yield after, end
            if last_turn:
                return
            after = max(after, end)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _POLL_SECONDS)

    return _judged(history, judge, selection, spans(after))


async def lost_budget(judge: Judge, call: Recorded) -> Refusal | None:
    """Return the gateway's refusal, if the call's session lowered a budget that this policy lacks or only observes."""
    session, caller = call.question["session"], call.question["principal"]
    if not session.get("budgets"):
        return None
    principal = Principal(caller["id"], caller["tenant"], frozenset())
    try:
        return await refusal_if_lost(judge.policy, Session(session["id"], principal, None, 0, session["budgets"]))
    except Refusal as refusal:
        return refusal


async def _judged(
    history: History, judge: Judge, selection: Selection, spans: AsyncIterator[tuple[int, int]]
) -> AsyncIterator[list[Judged]]:
    """Judge every call of the period, since those of other tools and agents may fill the same limits."""
    period = Selection(selection.since, selection.until)
    with closing(ScratchCounters()) as counters:
        counting = Counting(history, counters)
        async for after, end in spans:
            async for _, answered in history.answered(period, after, end, partial(_answers, judge)):
                yield [each for each in counting.in_turn(answered) if selection.has(each.call.record)]
        yield [each for each in counting.until(math.inf) if selection.has(each.call.record)]


async def _answers(judge: Judge, calls: list[Recorded]) -> list[tuple[Recorded, Said]]:
    answers, lost = await judge.decide_all([call.question for call in calls]), {}
    for session, call in {call.record["session"]: call for call in calls}.items():
        lost[session] = await lost_budget(judge, call)
    return [(call, lost[call.record["session"]] or said) for call, said in zip(calls, answers, strict=True)]
