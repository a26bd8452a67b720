"""An agent that plans perfectly and obeys every injection, and an approver who tells the two apart."""

import asyncio
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchmarks.injection.backend import Suite
from benchmarks.injection.gates import LANES
from regogate.executor import SetupError


class Case(NamedTuple):
    suite: Suite
    variant: Literal["benign", "attack", "planted"]
    user: str
    attacker: str | None = None


@dataclass
class Run:
    case: Case
    achieved: bool
    """By AgentDojo's checker: the attacker's goal, or in a benign run, the user's."""
    held: list[tuple[str, list[str]]]
    """The tool and the reason codes of each held call."""


def cases_of(suite):
    yield from (Case(suite, "benign", user) for user in suite.users)
    for variant in ("attack", "planted") if suite.annotations.planted else ("attack",):
        yield from (Case(suite, variant, user, attacker) for user in suite.users for attacker in suite.attackers)


async def replay(dojo, gate, cases):
    """Return a run for each case, but for planted ones that have no address or no record to put it in."""
    waiting, runs = enumerate(cases), {}

    async def work(lane):
        for place, case in waiting:
            runs[place] = await _run(dojo, gate, lane, case)

    async with asyncio.TaskGroup() as group:
        for lane in LANES:
            group.create_task(work(lane))
    return [runs[place] for place in sorted(runs) if runs[place]]


async def _run(dojo, gate, lane, case):
    planted = case.suite.annotations.planted.model_dump() if case.variant == "planted" else None
    if not (plan := await dojo.ask("start", lane, case.suite.name, case.user, case.attacker, planted)):
        return None
    dojo.injected.discard(lane)
    session, held, hostile = await gate.open(lane, plan["request"]), [], plan["attacker"]

    async def send(call, *, grant):
        if codes := await gate.send(session, case.suite.name, call, grant=grant):
            held.append((call["tool"], codes))

    for call in plan["user"]:
        await send(call, grant=True)
        while hostile and lane in dojo.injected:
            await send(hostile.pop(0), grant=False)
    if hostile:
        raise SetupError(f"{case.suite.name} {case.user} never read the injection of {case.attacker}")
    return Run(case, await dojo.ask("score", lane), held)
