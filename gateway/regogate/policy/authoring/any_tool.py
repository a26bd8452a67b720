"""Finds an `allow` that covers every local tool. Those need no pin, so an agent can add one that nobody has seen."""

from collections.abc import Iterator, Sequence

from regogate.identity.callers import principals
from regogate.policy.authoring.judge import Judge
from regogate.policy.authoring.model import Call, Caller
from regogate.policy.authoring.scenarios import Case, Trial
from regogate.policy.authoring.workspace import Workspace
from regogate.protocol.calls import Refusal
from regogate.protocol.permits import CALL, HOOKS, LOCAL

NAME = "any_other_tool"
"""A scenario that expects the tool of this name to be allowed says that this is meant."""


async def allowing(workspace: Workspace, judge: Judge, cases: Sequence[Case]) -> dict[str, list[str]]:
    """Return the packages that let a tool of which they know nothing run with no person asked, and its full names."""
    meant = {each.trial.tool.name for each in cases if each.scenario.expect == "allow"}
    trials = [Trial(call, workspace) for call in _calls(workspace, cases) if call.tool not in meant]
    asked = [(each.tool.name, each.question) for each in trials if not isinstance(each.question, Refusal)]
    found: dict[str, list[str]] = {}
    for (tool, _), said in zip(asked, await judge.decide_all([question for _, question in asked]), strict=True):
        if not isinstance(said, Refusal) and said.effect == "allow":
            # The decision of an old folder names no rules.
            for package in sorted({rule.partition("/")[0] for rule in said.rules.get("allow", ["*"])}):
                found[package] = [*dict.fromkeys([*found.get(package, ()), tool])]
    return found


def _calls(workspace: Workspace, cases: Sequence[Case]) -> Iterator[Call]:
    """Return a bare call by each agent that may make one, and each scenario's local call under the other name."""
    agents = principals(workspace.config).values() if workspace.config else ()
    callers = [Caller(), *(Caller(id=each.id) for each in agents if CALL in each.permissions)]
    for owner in (LOCAL, *HOOKS):
        yield from (Call(tool=f"{owner}.{NAME}", principal=each) for each in callers)
    for case in (each for each in cases if each.trial.tool.is_local):
        yield case.scenario.model_copy(update={"tool": f"{case.trial.tool.name.partition('.')[0]}.{NAME}"})
