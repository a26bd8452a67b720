"""`regogate policy suggest`."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    WHEN,
    AsJson,
    ConfigPath,
    counted,
    load,
    moment,
    print_json,
    printable,
    run_async,
)
from regogate.edges.cli.policy import OtherBundles, Source, workspace_of

if TYPE_CHECKING:
    from regogate.policy.suggesting.report import AgentReport, Note, Report, Stop

_MOST_LINES = 12
_NOT_LEARNED = {
    "like_rejected": "like one that was rejected",
    "not_pinned": "of tools that are no longer pinned",
    "too_many_tools": "of further tools with no pin",
    "erased": "with an erased value",
    "would_be_denied": "that a rule would have denied",
    "steered": "set apart",
}


def suggest(
    since: Annotated[str | None, typer.Option(help=WHEN)] = None,
    until: Annotated[str | None, typer.Option(help=WHEN)] = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    principal: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this agent. Repeatable.")] = None,
    adopt: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL_OR_CALL", help="Learn from these calls although they were set apart. Repeatable."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new folder.")] = Path("candidate"),
    source: Source = None,
    others: OtherBundles = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Write least-privilege rules from recorded calls, into a copy of the policy folder.

    Each agent gets the tools that it used, bounds on their arguments, limits and scenarios. Nothing goes live.
    """
    from regogate.ledger.audit.decisions import Selection
    from regogate.policy.suggesting.suggest import suggest as write

    selection = Selection(moment(since), moment(until), tenant=tenant, principals=principal or ())
    workspace = workspace_of(config, source, others)
    report = run_async(write(workspace, workspace.config or load(config), selection, output, {*(adopt or ())}))
    if as_json:
        print_json(asdict(report))
        return
    options = [("--bundle", output), *(("--other-bundle", each) for each in others or ())]
    options += [("--config", config)] * (config != DEFAULT_CONFIG)
    for line in _lines(report, " ".join(f"{name} {shlex.quote(str(value))}" for name, value in options)):
        print(printable(line))


def _lines(report: "Report", options: str) -> Iterator[str]:
    yield f"Wrote {report.output}: a copy of {report.source}, with what is listed here. Nothing is live yet."
    for agent in report.agents:
        yield ""
        yield from _about(agent)
    if report.skipped_calls:
        yield ""
        yield (
            f"warning: one run has no room for every agent, so those that made {counted(report.skipped_calls, 'call')} "
            f"got no rules. Run it again with --bundle {report.output} and --principal for each of them."
        )
    yield from (line for each in report.warnings for line in ("", f"warning: {each}"))
    if report.broken_scenarios:
        yield ""
        yield "These scenarios pass in the old folder and not in the new. Widen the bounds, or change the scenario:"
        yield from (f"  {each}" for each in report.broken_scenarios)
    yield ""
    yield "Next:"
    yield "  1. Read the data files. They hold real domains, networks, folders and plain enumerations."
    for number, command in enumerate(("check", "test", "probe", "replay --enforce"), start=2):
        yield f"  {number}. regogate policy {command} {options}"
    yield f"  6. Add the new files: cp -Rn {shlex.quote(report.output)}/. {shlex.quote(report.source)}"
    if report.observed:
        yield f"  7. To enforce them, take {', '.join(report.observed)} out of `observe` in the settings."


def _about(agent: "AgentReport") -> Iterator[str]:
    from regogate.policy.suggesting.report import advice_for

    if agent.package:
        yield f"{agent.agent}: {counted(len(agent.tools), 'tool')}, from {counted(agent.calls, 'call')}"
    else:
        yield f"{agent.agent}: no rules, since none of its calls can be learned from"
    if agent.had_a_suggestion and agent.files:
        yield "  Its earlier suggestion stays as it is. Compare it with these, which are not loaded:"
    yield from (f"  {name}" for name in agent.files)
    if agent.not_learned:
        counts = (f"{count:,} {_NOT_LEARNED.get(why, why)}" for why, count in agent.not_learned.items())
        yield f"  Not learned from: {', '.join(counts)}."
    yield from _section(
        "Set apart, since untrusted text could have steered them. To learn from them, add --adopt TOOL or --adopt ID:",
        [*map(str, agent.set_apart)],
    )
    yield from _section(
        "Given only a limit, since an `allow` for these would let any command, statement or file through:",
        [f"{tool}: {advice_for(section)}" for tool, section in agent.left_to.items()],
    )
    yield from _section("Left out, so that a stray call sets no bound:", [*map(_note, agent.left_out)])
    yield from _section("Unconstrained:", [*map(_note, agent.unconstrained)])
    yield from _section("With nothing observed, these rules would stop calls that ran:", [*map(_stop, agent.stops)])


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"  {title}"
        yield from (f"    {line}" for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"    and {len(lines) - _MOST_LINES:,} more, which --json lists"


def _note(note: "Note") -> str:
    return f"{note.tool} {note.argument}".rstrip() + f": {note.text}"


def _stop(stop: "Stop") -> str:
    count = f"{'about ' * (not stop.is_exact)}{counted(stop.calls, 'call')} of {', '.join(stop.tools)}"
    verb = "denies" if stop.effect == "deny" else "holds"
    return f"{stop.rule} {verb} {count}, such as {stop.example}. Edit {stop.edit}."
