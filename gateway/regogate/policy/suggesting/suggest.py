"""From recorded calls to a new policy folder: sift, summarise, choose bounds, write, and try the result."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from regogate.config import Config
from regogate.ledger.audit.decisions import Selection
from regogate.policy import features, observing
from regogate.policy.authoring import scenarios
from regogate.policy.authoring.judge import Judge, judging
from regogate.policy.authoring.recorded import History
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SCENARIOS, SUGGESTED_PREFIX
from regogate.policy.suggesting import candidate
from regogate.policy.suggesting.data_file import data_file
from regogate.policy.suggesting.made_up import ScenarioWriter
from regogate.policy.suggesting.plan import Plan, plan_for
from regogate.policy.suggesting.rego_files import rego_files
from regogate.policy.suggesting.report import AgentReport, Apart, Note, Report
from regogate.policy.suggesting.sifting import sifting
from regogate.policy.suggesting.trying import Sample
from regogate.policy.suggesting.usage import Usage
from regogate.policy.suggesting.words import Discretion
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.errors import RegogateError

_MOST_DOMAINS_SHOWN = 8


async def suggest(
    workspace: Workspace,
    config: Config,
    selection: Selection,
    output: Path,
    adopted: Collection[str] = (),
) -> Report:
    """Write the new folder, or raise `RegogateError` and write nothing."""
    candidate.check_output(output, workspace.folder, config.policy.folder)
    history, discretion = History(config), Discretion(Scanner(config.tokens))
    usage = await _usage(workspace, history, selection, end := history.end(), adopted)
    plans = _plans(usage, workspace, discretion)
    reports = {plan.key: _report_on(plan, discretion) for plan in plans}
    _require_something_to_learn(selection, usage, [*reports.values()], discretion)
    report = Report(str(output), str(workspace.folder), [*reports.values()], usage.dropped_calls)
    plans = [plan for plan in plans if plan.tools]
    sample = Sample(plans, history, end)
    async with judging(workspace.bundle, workspace.opa) as judge:
        await sample.note_other_allows(judge)
        failing = await _failing_scenarios(workspace, judge)

    with candidate.drafting(workspace.folder, output) as draft:
        new = replace(workspace, source=draft)
        new.pinned = workspace.pinned
        for plan in plans:
            data = {f"regogate/settings/suggested/{plan.key}/data.yaml": data_file(plan, reports[plan.key].set_apart)}
            files = data | rego_files(plan, workspace.opa)
            reports[plan.key].files = candidate.add(draft, files, only_to_compare=plan.is_earlier)
        async with judging(new.bundle, new.opa) as judge:
            now_failing = await _failing_scenarios(new, judge)
            report.broken_scenarios = [each for place, each in now_failing.items() if place not in failing]
            for key, stops in (await sample.stops(judge, new.bundle)).items():
                reports[key].stops = stops
            writer = ScenarioWriter(new, judge, discretion)
            for plan in (plan for plan in plans if not plan.is_earlier):
                text = await writer.text(plan, sample.questions(plan))
                reports[plan.key].files += candidate.add(draft, {f"{SCENARIOS}/{plan.package}.yaml": text})
    observed = new.bundle.observed
    report.observed = [*map(discretion.masked, observed.principals), *observed.packages]
    report.warnings = features.warnings(new.bundle.lacks, new.bundle.modules)
    return report


async def _usage(
    workspace: Workspace,
    history: History,
    selection: Selection,
    end: int,
    adopted: Collection[str],
) -> Usage:
    usage, after = Usage(workspace.pinned), 0
    async with sifting(workspace, history, adopted) as sieve:
        while after < end:
            calls, after = history.page(selection, after, end)
            usage.add(await sieve.sift(calls))
    if sieve.unmet and usage.agents:
        raise RegogateError(
            f"--adopt names `{min(sieve.unmet)}`, which is neither the tool nor the id of a chosen call"
        )
    return usage


def _plans(usage: Usage, workspace: Workspace, discretion: Discretion) -> list[Plan]:
    folder, modules = workspace.folder, workspace.bundle.modules
    paths = [*folder.glob(f"regogate/policy/{SUGGESTED_PREFIX}*"), *folder.glob(f"{SCENARIOS}/{SUGGESTED_PREFIX}*")]
    taken = {
        name.removeprefix(SUGGESTED_PREFIX)
        for name in (*observing.packages(modules), *(each.stem for each in paths))
        if name.startswith(SUGGESTED_PREFIX)
    }
    taken |= {*(workspace.bundle.settings.get("suggested") or ())}
    plans = []
    for _, use in sorted(usage.agents.items()):
        plans.append(plan := plan_for(use, discretion, modules, taken))
        taken.add(plan.key)
    return plans


def _report_on(plan: Plan, discretion: Discretion) -> AgentReport:
    set_apart = []
    for tool, each in plan.set_apart.items():
        commonest = sorted(each.domains.seen.items(), key=lambda item: (-item[1].count, item[0]))[:_MOST_DOMAINS_SHOWN]
        domains = {discretion.masked(name): seen.count for name, seen in commonest}
        set_apart.append(Apart(tool, each.calls, sorted(each.codes), domains, each.examples))
    bounds = [
        (name, label, bound)
        for name, tool in plan.tools.items()
        if not tool.use.left_to
        for label, bound in ({"": tool.root} | tool.bounds).items()
    ]
    tools = {name: tool.use.calls for name, tool in plan.tools.items()}
    return AgentReport(
        agent=plan.shown,
        package=plan.package if tools else None,
        had_a_suggestion=plan.is_earlier,
        calls=sum(tools.values()),
        tools=tools,
        not_learned=dict(sorted(plan.use.left_out.items())),
        set_apart=set_apart,
        left_to={name: tool.use.left_to for name, tool in plan.tools.items() if tool.use.left_to},
        left_out=[Note(tool, label, text) for tool, label, bound in bounds for text in bound.left_out],
        unconstrained=[
            Note(tool, label, bound.evidence)
            for tool, label, bound in bounds
            if (not bound.condition and not bound.place.takes_one_or_more)
            or bound.limits.get("public")
            or bound.from_results
        ],
    )


def _require_something_to_learn(
    selection: Selection, usage: Usage, reports: list[AgentReport], discretion: Discretion
) -> None:
    if absent := [name for name in selection.principals if name not in usage.agents and not usage.dropped_calls]:
        raise RegogateError(f"the chosen part of the log has no call by `{discretion.masked(absent[0])}`")
    if not reports:
        raise RegogateError(
            "the chosen part of the log has no call that reached policy, so there is nothing to learn from. "
            "Name the agent under observe.principals in the settings, let it work, and try again"
        )
    if not any(each.package for each in reports):
        lines = [
            f"  {each.agent}: " + ", ".join(f"{n:,} {why}" for why, n in each.not_learned.items()) for each in reports
        ]
        lines += [f"  set apart: {apart}" for each in reports for apart in each.set_apart]
        advice = "An agent under observe.principals is not denied, and --adopt TOOL learns from steered calls."
        raise RegogateError("\n".join(["no recorded call can be learned from:", *lines, advice]))


async def _failing_scenarios(workspace: Workspace, judge: Judge) -> dict[str, str]:
    """Return what is wrong with each one that fails, by its place in the folder."""
    found = {}
    for case in scenarios.load(workspace):
        if fault := case.fault(await case.trial.ruling(judge)):
            place = case.place.removeprefix(f"{workspace.folder}/")
            found[place] = f"{place}: {fault}"
    return found
