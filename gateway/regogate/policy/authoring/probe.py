"""Spoils each field of each scenario's input in turn, and sees whether policy then lets more through.

In Rego a condition on a field that is missing or has another type is simply not true, so a denial that
rests on it does not fire.
"""

import asyncio
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from regogate.core.question import Limit
from regogate.policy import shipped
from regogate.policy.authoring import any_tool, scenarios
from regogate.policy.authoring.judge import Judge, Ruling, judging
from regogate.policy.authoring.scenarios import Case, Trial
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.syntax import package_of
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.permits import is_from_a_hook
from regogate.protocol.wire import Json, JsonObject
from regogate.tools.syntax import Syntax

_BATCH = 250
_DROPPED = object()
_DERIVED = ("input.shell", "input.sql", "input.paths", "input.local")
"""No model writes these. It can only change the arguments from which they are made."""
_SIZES = """
found := [[name, head, count(entries)] |
	some head in ["deny", "hold", "limit", "release"]
	some name
	entries := data.regogate.policy[name][head]
]
"""
# Of denials, it matters only that there is one.
_SETS = """[
	{[name, head, entry] | some [name, head] in watched; head != "deny"; entry := data.regogate.policy[name][head][_]},
	{name | some [name, "deny"] in watched; data.regogate.policy[name].deny[_]},
]"""
_CHANGED = f"""
found := [index |
	watched := input.watched
	question := input.question
	before := {_SETS} with input as question
	some index, spoiled in input.spoiled
	after := {_SETS} with input as spoiled
	after != before
]
"""

_Spoiled = tuple[str, str, Json]
"""A path, a change to it, and the input with that change."""


@dataclass
class Opening:
    """The changes to one field that have the same ill effect."""

    scenario: str
    field: str
    effect: str
    changes: list[str]


@dataclass
class Results:
    """The policy passes if there is no opening, and no package allows any local tool."""

    scenarios: int = 0
    inputs: int = 0
    openings: list[Opening] = field(default_factory=list)
    allow_any_local_tool: dict[str, list[str]] = field(default_factory=dict)
    """By package, the made-up tools that it lets run."""


async def probe(workspace: Workspace) -> Results:
    """Probe each scenario that reaches policy and has something to lose: a denial, a hold or a limit."""
    cases, turns = scenarios.load(workspace), asyncio.Semaphore(min(os.cpu_count() or 1, 7) + 1)
    is_shipped = _deciding(workspace.bundle.modules) == _deciding(shipped.files())
    async with judging(workspace.bundle, workspace.opa) as judge:

        async def in_turn(case: Case) -> Results:
            async with turns:
                return await _probe_one(judge, case, is_shipped=is_shipped)

        parts = await asyncio.gather(*map(in_turn, cases))
        too_wide = await any_tool.allowing(workspace, judge, cases)
    openings = [each for part in parts for each in part.openings]
    return Results(sum(part.scenarios for part in parts), sum(part.inputs for part in parts), openings, too_wide)


def _deciding(files: Mapping[str, str]) -> list[str]:
    """Return the modules that make a decision of the packages' sets."""
    return sorted(
        text
        for name, text in files.items()
        if name.endswith(".rego") and package_of(text) in (["regogate"], ["regogate", "observe"])
    )


async def _probe_one(judge: Judge, case: Case, *, is_shipped: bool) -> Results:
    question = case.trial.question
    if isinstance(question, Refusal) or None in case.trial.facts.values():
        return Results()
    # Only policy gets the spoiled input. The gateway's own holds rest on the real values.
    ruling = partial(Ruling.of, tool_effect=case.trial.tool.definition.effect, values=question["values"])
    before = ruling(await judge.decide(question))
    if before.effect == "allow" and not before.limits:
        return Results()
    watched = await _grounds(judge, question, before) if is_shipped else []
    spoiled = [*_spoiled(question, "input"), *_in_a_list(case.trial, question)]
    openings: dict[tuple[str, str], list[str]] = {}
    for start in range(0, len(spoiled), _BATCH):
        some = await _shaking(judge, watched, question, spoiled[start : start + _BATCH])
        # Being strict can only turn an answer into a denial, so only the suspects need a query of their own.
        answers = await judge.decide_all([changed for _, _, changed in some], strict=False)
        for (path, change, changed), said in zip(some, answers, strict=True):
            if _harm(before, ruling(said)) and (harm := _harm(before, ruling(await judge.decide(changed)))):
                openings.setdefault((path, harm), []).append(change)
    found = [Opening(case.place, path, harm, changes) for (path, harm), changes in openings.items()]
    return Results(1, len(spoiled), found)


async def _grounds(judge: Judge, question: JsonObject, before: Ruling) -> list[list[str]]:
    """Return the sets, each as a package and a name, of which one must change for the shipped decision to loosen.

    They cost a fraction of the whole decision. Any deny wins, so one package's denials are enough.
    """
    sizes = await _found(judge, _SIZES, question) or []
    if before.effect == "deny":
        return [[name, head] for name, head, size in sizes if head == "deny" and size][:1]
    # A new hold may take the place of the gateway's own, and ask other people.
    of_a_hold = ("hold", "release") if before.effect == "hold" else ()
    return [[name, head] for name, head, size in sizes if head in of_a_hold or (head == "limit" and size)]


async def _shaking(
    judge: Judge, watched: list[list[str]], question: JsonObject, some: list[_Spoiled]
) -> list[_Spoiled]:
    """Return those that change a watched set. With nothing to watch, or if a rule fails, any of them may do harm."""
    given = {"watched": watched, "question": question, "spoiled": [changed for _, _, changed in some]}
    indexes = await _found(judge, _CHANGED, given) if watched else None
    return some if indexes is None else [some[index] for index in indexes]


async def _found(judge: Judge, query: str, given: JsonObject) -> Json:
    status, answer = await judge.post("query", {"query": query, "input": given})
    return answer["result"][0]["found"] if status == 200 else None


def _harm(before: Ruling, after: Ruling) -> str | None:
    if after.is_looser_than(before):
        return f"{before} becomes {after}"
    if after.effect == "deny":
        return None
    left = list(after.limits)
    for limit in before.limits:
        # Its key may differ, since a key is made of the values that are being changed.
        if not (kept := next((each for each in left if _is_as_tight(each, limit)), None)):
            return f"the limit `{limit.name}` is lost"
        left.remove(kept)
    return None


def _is_as_tight(limit: Limit, other: Limit) -> bool:
    same = all(getattr(limit, name) == getattr(other, name) for name in ("window_seconds", "on_exceed", "is_global"))
    return same and limit.amount >= other.amount and limit.max <= other.max


def _spoiled(holder: Json, path: str) -> Iterator[_Spoiled]:
    is_object = isinstance(holder, dict)
    for key, value in holder.items() if is_object else enumerate(holder) if isinstance(holder, list) else ():
        here = f"{path}.{key}" if is_object else f"{path}[{key}]"
        if here in _DERIVED:
            continue
        # A list with an item less is another call, and not a malformed one. So is a session with a budget less.
        for other in [_DROPPED] * (is_object and path != "input.session.budgets") + _other_types(value):
            yield here, "missing" if other is _DROPPED else _worded(other), _with(holder, key, other)
        for place, change, inner in _spoiled(value, here):
            yield place, change, _with(holder, key, inner)


def _in_a_list(trial: Trial, question: JsonObject) -> Iterator[_Spoiled]:
    """Return the call with each command or statement in a list, read afresh. A tool with no schema may run that too."""
    if is_from_a_hook(trial.tool.name):  # A coding agent takes only the types that it declares.
        return
    read = [each["path"] for part in Syntax._fields for each in question.get(part, ())]
    for path, value in wire.scalars(trial.arguments):
        if [*path] in read:
            call = trial.call.model_copy(update={"arguments": wire.edited(trial.arguments, [([*path], [value])])})
            if not isinstance(changed := Trial(call, trial.workspace).question, Refusal):
                place = "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path)
                yield f"input.call.{trial.tool.service}.{trial.tool.operation}.arguments{place}", "in a list", changed


def _other_types(value: Json) -> list[Json]:
    as_text = value[0] if isinstance(value, list) and value and isinstance(value[0], str) else json.dumps(value)
    others: list[Json] = [None, as_text, 0, True, False, [value], [], {}]
    if isinstance(value, float):
        value = 0
    return [each for each in others if type(each) is not type(value)]


def _worded(value: Json) -> str:
    text = json.dumps(value)
    return text if len(text) <= 24 else "text" if isinstance(value, str) else "in a list"


def _with(holder: Json, key: Json, value: Json) -> Json:
    copy = holder.copy()
    if value is _DROPPED:
        del copy[key]
    else:
        copy[key] = value
    return copy
