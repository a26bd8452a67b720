"""What an import changes in the policy's settings: where tokens pass, which writes are bounded, which tools run SQL."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from regogate.config import Config
from regogate.executor import suggesting
from regogate.executor.marking import leaves
from regogate.operations.importing import editing, history
from regogate.operations.importing.plan import Plan, Step
from regogate.policy import features, shipped
from regogate.policy.bundle import Bundle
from regogate.protocol import tool_names
from regogate.protocol.wire import JsonObject
from regogate.protocol.words import wordset

_RUNS_SQL = wordset("execute exec run read write select query sql statement")
_DATABASES = wordset("db database sqlite mysql mariadb postgres postgresql pg mssql duckdb")
_SAYS_SQL = re.compile(r"(?i)\b(sql|sqlite|mysql|mariadb|postgres|postgresql|mssql|duckdb)\b")


@dataclass
class Edit:
    """Made by `planned`."""

    local: list[str] = field(default_factory=list)
    """The executors of this import between which tokens pass."""
    bounded: JsonObject = field(default_factory=dict)
    """The entries of `provenance.bounded` that it writes."""
    unbounded: list[str] = field(default_factory=list)
    """Those of an earlier import that it removes."""
    owned: dict[str, JsonObject] = field(default_factory=dict)
    """By executor, the entries that imports have written, for the history."""
    left_out: list[str] = field(default_factory=list)
    """The settings that the folder's rules are too old for."""
    sql_tools: list[str] = field(default_factory=list)
    """What it adds to `sql.tools`."""
    content: bytes | None = None


def planned(plan: Plan, config: Config, bundle: Bundle, sql_tools: list[str]) -> Edit:
    """Return the change. `bundle` is the policy as it is now, and `config` has the new executors."""
    records, edit, section = history.load(config), Edit(sql_tools=sql_tools), bundle.settings.get("provenance")
    present, earlier = (section.get("bounded") if isinstance(section, dict) else None) or {}, history.bounds(records)
    for step in (step for step in plan.steps if step.manifest):
        edit.owned[step.executor] = _bound(step, earlier.get(step.executor, {}), present, edit)
    edit.local = [step.executor for step in plan.steps if step.action in ("add", "replace") and step.record.stays_here]
    if edit.bounded and features.BOUNDED in bundle.lacks:
        edit.left_out, edit.bounded, edit.owned = ["provenance.bounded"], {}, {}
    if edit.local and {features.RELEASE, features.RECEIVERS} & {*bundle.lacks}:
        edit.left_out, edit.local = [*edit.left_out, "tokens.receivers"], []
    were_local = {each.executor for entries in records.values() for each in entries.values() if each.stays_here}
    # The name may have been a local server's before, and must not hand its tokens to one that reaches out.
    gone = {step.executor for step in plan.steps if step.action in ("add", "replace")} & were_local - {*edit.local}

    def change(data: JsonObject) -> None:
        if edit.local or (gone and data.get("tokens")):
            _pass_tokens(
                editing.section(data, "tokens", "receivers"), edit.local, were_local & {*config.executors}, gone
            )
        if edit.bounded or edit.unbounded:
            entries = editing.section(data, "provenance", "bounded")
            for tool in edit.unbounded:
                del entries[tool]
            entries.update({tool: dict(entry) for tool, entry in edit.bounded.items()})
        if sql_tools:
            editing.extend(editing.section(data, "sql"), "tools", sql_tools)

    if edit.local or gone or edit.bounded or edit.unbounded or sql_tools:
        edit.content = editing.yaml_with(config.policy.folder / shipped.SETTINGS, change)
    return edit


def sql_tools_of(step: Step) -> list[str]:
    """Return the tools whose names say only that they run SQL, and whose one text is that SQL."""
    found = []
    for name, each in (step.manifest.operations if step.manifest else {}).items():
        named, texts = {*tool_names.words(name)}, [leaf.path for leaf in leaves(each.arguments) if leaf.is_text]
        if texts in ([("sql",)], [("query",)], [("statement",)]) and named & _RUNS_SQL:
            is_sql = _SAYS_SQL.search(" ".join((*named, *texts[0], each.description)))
            found += [f"{step.executor}_{name}"] if is_sql and named <= _RUNS_SQL | _DATABASES else []
    return found


def _bound(step: Step, earlier: JsonObject, present: JsonObject, edit: Edit) -> JsonObject:
    """Add a server's bounds to `edit`, and return those that are ours. One that the user changed or deleted is not."""
    suggested = {
        f"{step.executor}_{name}": entry
        for name, each in (step.manifest.operations if step.manifest else {}).items()
        if each.effect == "write" and (entry := suggesting.bound(name, each.arguments))
    }
    untouched = {tool for tool, entry in earlier.items() if present.get(tool) == entry}
    declined = {tool: earlier[tool] for tool in earlier.keys() - present.keys() if step.action != "add"}
    ours = {
        tool: entry
        for tool, entry in suggested.items()
        if tool in untouched or not (tool in present or tool in declined)
    }
    edit.bounded |= {tool: entry for tool, entry in ours.items() if present.get(tool) != entry}
    edit.unbounded += sorted(untouched - suggested.keys())
    return declined | ours


def _pass_tokens(receivers: JsonObject, new: list[str], were_local: Collection[str], gone: Collection[str]) -> None:
    """Let tokens pass between the new local servers, and between those and the earlier ones that still take any."""
    for name in gone:
        receivers.pop(name, None)
    old = [name for name in receivers if name in were_local and name not in new]
    for name in (*old, *new):
        editing.extend(receivers, name, [each for each in (new if name in old else old + new) if each != name])
