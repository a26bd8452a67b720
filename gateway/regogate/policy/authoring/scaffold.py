"""Starting rules and scenarios for the tools that no rule can allow: reads are allowed, and writes held."""

import json
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from regogate.policy.authoring.check import never_allowed
from regogate.policy.authoring.examples import example
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.model import Call
from regogate.policy.authoring.scenarios import Trial, as_yaml
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SCENARIOS
from regogate.policy.opa import run
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import RegogateError
from regogate.tools.tool import Tool

_HOLD = '{"code": "needs_approval", "message": "A person must approve this change."}'
NEEDS_NOBODY = """
# It is inside one of workspace.folders, or people have approved all that it is aimed at from now on.
_needs_nobody if data.regogate.workspace.inside

_needs_nobody if data.regogate.provenance.allowlisted
"""


async def scaffold(workspace: Workspace, names: Sequence[str] = ()) -> list[Path]:
    """Write a package and a scenario file for each service that needs them, and return their paths.

    They are for the named tools, or else for the pinned ones.
    """
    try:
        wanted = [*map(workspace.tool, names)] or workspace.pinned.values()
    except ValueError as error:
        raise RegogateError(str(error)) from None
    async with judging(workspace.bundle, workspace.opa) as judge:
        tools = await never_allowed(wanted, judge)
    written = []
    for service in dict.fromkeys(tool.service for tool in tools):
        own = list({_is_called(tool): tool for tool in tools if tool.service == service}.values())
        name = _free_name(service, workspace)
        rules = run(workspace.opa, "fmt", stdin=_rules(name, own).encode()).decode()
        for path, text in zip(
            _paths(name, workspace), (rules, "\n".join(_scenario(each, workspace) for each in own)), strict=True
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            written.append(path)
    return written


def _paths(name: str, workspace: Workspace) -> tuple[Path, Path]:
    return workspace.folder / f"regogate/policy/{name}/{name}.rego", workspace.folder / SCENARIOS / f"{name}.yaml"


def _free_name(service: str, workspace: Workspace) -> str:
    base = re.sub(r"^(?=[0-9])|-", "_", service.lower())
    policy = "\n".join(workspace.bundle.modules.values())
    names = (f"{base}_{number}" if number > 1 else base for number in count(1))
    return next(
        name
        for name in names
        if not re.search(rf"regogate\.policy\.{name}\b", policy) and not any(map(Path.exists, _paths(name, workspace)))
    )


def _is_called(tool: Tool) -> str:
    if tool.is_local:  # `input.call.local.NAME` would also be any coding agent's tool of that name.
        return f"input.tool.name == {json.dumps(tool.name)}"
    return f"input.call[{json.dumps(tool.service)}][{json.dumps(tool.operation)}]"


def _rules(name: str, tools: list[Tool]) -> str:
    lines = [
        "# METADATA",
        "# description: Reads are allowed, and writes wait for a person.",
        f'package regogate.policy["{name}"]',
    ]
    for tool in tools:
        call = _is_called(tool)
        lines += [
            "",
            f"allow contains {json.dumps(tool.operation)} if {call if tool.is_local else f'is_object({call})'}",
        ]
        if tool.writes:
            lines += ["", f"hold contains {_HOLD} if {{\n{call}\nnot _needs_nobody\n}}"]
    return "\n".join(lines) + "\n" + NEEDS_NOBODY * any(tool.writes for tool in tools)


def _scenario(tool: Tool, workspace: Workspace) -> str:
    call = {"tool": tool.name, "arguments": example(tool.arguments)}
    call |= {"facts": {name: example(shape) for name, shape in tool.fact_shapes.items()}} if tool.fact_shapes else {}
    expected = {"expect": "hold", "reason": "needs_approval"} if tool.writes else {"expect": "allow"}
    text = as_yaml(f"{tool.name} {'waits for a person' if tool.writes else 'is allowed'}", call | expected)
    try:
        fits = not isinstance(Trial(Call.model_validate(call), workspace).question, Refusal)
    except ValueError:
        fits = False
    return (
        text if fits else re.sub(r"(?m)^(?=.)", "# ", f"Put in values that the tool takes, and uncomment this.\n{text}")
    )
