"""Reads the recorded calls, and gathers what none of them needed."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from regogate.config import Config
from regogate.identity.callers import Principal
from regogate.identity.known import AGENT
from regogate.ledger.audit import local_usage, usage
from regogate.ledger.audit.decisions import Selection
from regogate.ledger.store import snapshot
from regogate.policy.authoring.judge import Judge, judging
from regogate.policy.authoring.recorded import History, Recorded
from regogate.policy.authoring.unused import entries, permissions, rules, trials
from regogate.policy.authoring.workspace import Workspace
from regogate.privacy.vault.eraser import ERASED
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol import wire
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import JsonObject
from regogate.tools import local

_AT_ONCE = 2
_SAMPLES_OF_A_KIND, _SAMPLE_BYTES = 5, 2**20


@dataclass
class Evidence:
    """The calls that the findings rest on."""

    calls: int
    first: str
    last: str
    is_pruned: bool
    """Whether retention has removed the log's oldest records."""
    cleared: int
    """Calls that were allowed or held, and whose input is gone. They count only for the permissions."""
    judged: int = 0
    first_judged: str | None = None
    last_judged: str | None = None
    failed: int = 0
    """Calls on which a rule fails, so that nothing is known to fire."""
    erased: int = 0
    """Calls that are judged without a value that was erased."""
    now_denied: int = 0
    """Calls that were allowed or held, and that these rules deny."""
    unjudged_tools: list[str] = field(default_factory=list)
    """Tools that were used, but by no call that could be judged."""
    unknown_subjects: int = 0


@dataclass(frozen=True)
class Unused:
    """It holds no real value."""

    revision: str
    evidence: Evidence
    rules: list[rules.UnusedRule]
    settings: list[entries.UnusedEntry]
    agents: list[permissions.UnusedByAgent]


class Survey:
    """`progress` is told of each number of calls that has been judged, up to the `total`."""

    def __init__(self, workspace: Workspace, config: Config, selection: Selection) -> None:
        self._workspace, self._config, self._selection = workspace, config, selection
        self._history, self._mask = History(config), Scanner(config.tokens).mask
        self._end = self._history.end()
        with snapshot(config.store.location) as view:
            called = {name: local.unpinned(name) for name in local_usage.tools(view, selection, self._end)}
            self._tools, self._used = called | workspace.pinned, local_usage.permissions(view, selection, self._end)
            self._calls, is_pruned = usage.calls(view, selection, self._end, self._tools), usage.is_pruned(view)
        if not self._calls:
            raise RegogateError("no recorded call matches, so nothing shows what is needed")
        self._evidence = Evidence(
            sum(each.calls for each in self._calls),
            min(each.first for each in self._calls),
            max(each.last for each in self._calls),
            is_pruned,
            sum(each.calls for each in self._calls if not (each.have_inputs or each.were_denied)),
        )
        self.total = sum(each.calls for each in self._calls if each.have_inputs)
        self.progress: Callable[[int], object] = lambda _: None
        self._callers: dict[str, Principal] = {}
        self._passing, self._judged_tools = set[tuple[str, str]](), set[str]()

    async def run(self) -> Unused:
        """Return the findings."""
        workspace, evidence = self._workspace, self._evidence
        idle_rules, idle_entries = await self._in_the_policy() if self.total else ([], [])
        used = {each.tool for each in self._calls if each.tool and not each.were_denied}
        evidence.unjudged_tools = sorted(used - self._judged_tools)
        with snapshot(self._config.store.location) as view:
            everyone, evidence.unknown_subjects = permissions.agents(self._config, view, self._callers)
        chosen = [each for each in everyone if self._selection.tenant in (None, each.tenant)]
        agents = permissions.unused(
            chosen, workspace.pinned.values(), self._calls, self._passing, self._used, workspace.bundle
        )
        return Unused(
            workspace.bundle.revision,
            evidence,
            [replace(each, label=self._mask(each.label)) for each in idle_rules],
            idle_entries,
            [*agents],
        )

    async def _in_the_policy(self) -> tuple[list[rules.UnusedRule], list[entries.UnusedEntry]]:
        workspace = self._workspace
        bundle, every_rule = rules.separated(workspace.bundle, workspace.opa)
        data = entries.Entries(bundle, every_rule, self._tools)
        bundle = replace(bundle, files={**bundle.files, **data.module})
        async with judging(bundle, workspace.opa, observing=True, roomy=True) as judge:
            await data.choose(judge, self._sample)
            idle = dict((await self._firings(judge, every_rule, data)).unused())
            if not self._evidence.judged:
                return [], []
            foreign = await rules.for_other_tools(judge, idle, self._tools.values())
        # A shipped package for tools that are not there has a section of the same name.
        skipped = {rule.package for rule in foreign if rule.head == "allow"}
        # The shipped rules that vouch and release do so for entries of the settings, which are reported instead.
        shown = [
            found
            for rule, found in idle.items()
            if rule not in foreign and not (rule.is_shipped and rule.head in ("vouch", "release"))
        ]
        return shown, [*data.unused(workspace.source, skipped, self._mask)]

    def _sample(self) -> list[JsonObject]:
        """Return the inputs of each agent's first calls of each tool, of those that were denied and of the others."""
        wanted = Counter[tuple[str, str | None, bool]]()
        for each in self._calls:
            if each.tool and each.have_inputs:
                wanted[each.principal, each.tool, each.were_denied] = min(each.calls, _SAMPLES_OF_A_KIND)
        found, after, room = [], 0, _SAMPLE_BYTES
        while after < self._end and wanted.total():
            calls, after = self._history.page(self._selection, after, self._end)
            for call in calls:
                if wanted[kind := (call.record["principal"], call.record["tool"], call.record["verdict"] == "deny")]:
                    wanted[kind] -= 1
                    if (size := len(wire.dumps(call.question))) <= room:
                        found.append(call.question)
                        room -= size
        return found

    async def _firings(self, judge: Judge, every_rule: Sequence[rules.Rule], data: entries.Entries) -> rules.Firings:
        firings, evidence = rules.Firings(every_rule, self._workspace.bundle.observed.packages), self._evidence

        def ask(calls: list[Recorded]) -> Awaitable[list[trials.Trial | None]]:
            return data.trials(judge, [call.question for call in calls], firings.to_count())

        async for calls, tried in self._history.answered(self._selection, 0, self._end, ask, _AT_ONCE):
            for call, trial in zip(calls, tried, strict=True):
                question, who, tool = call.question, call.question["principal"], call.record["tool"]
                if who["id"].startswith(AGENT):
                    self._callers[who["id"]] = Principal(who["id"], who["tenant"], frozenset(who["permissions"]))
                if trial is None:
                    evidence.failed += 1
                    sound = [rule for rule in every_rule if rule not in firings.failing]
                    firings.failing.update(await trials.failing(judge, question, sound))
                    continue
                evidence.judged += 1
                evidence.first_judged = evidence.first_judged or call.record["time"]
                evidence.last_judged = call.record["time"]
                evidence.erased += ERASED.encode() in wire.dumps(question)
                self._judged_tools.add(tool)
                if trial.differs:
                    await data.keep_for(judge, question)
                if passes := firings.add(trial.fired):
                    self._passing.add((who["id"], tool))
                else:
                    evidence.now_denied += call.record["verdict"] != "deny"
                if passes or call.record["verdict"] != "deny":
                    self._used.update((who["id"], name) for name in permissions.needed_locally(question))
            self.progress(len(calls))
        data.keep_read_by(firings.failing)  # An entry may be what a rule fails on.
        return firings
