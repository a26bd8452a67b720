"""Finds the tools, agents, executors and facts that the settings name, and that the deployment does not have.

These are only warnings, since one policy may serve several deployments.
"""

from collections.abc import Collection, Iterable, Iterator

from regogate.config import Config
from regogate.policy.authoring import local_names
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.standing import strangers
from regogate.protocol.errors import did_you_mean
from regogate.protocol.permits import LOCAL
from regogate.protocol.wire import Json, JsonObject
from regogate.tools.shape import Shape
from regogate.tools.tool import Tool


def unknown(workspace: Workspace, config: Config) -> Iterator[str]:
    """Return a warning for each."""
    settings, tools = workspace.bundle.settings, workspace.pinned
    provenance, receivers = _mapping(settings, "provenance"), _mapping(_mapping(settings, "tokens"), "receivers")
    folders = _mapping(settings, "workspace")
    executors = [name for receiver, sources in receivers.items() for name in (receiver, *_texts(sources))]
    yield from _lacking("tokens.receivers", "the config has no executor", {*executors} - {"*", LOCAL}, config.executors)
    yield from strangers("provenance.standing", {*_texts(provenance.get("standing"))} - {"*"}, config)
    yield from _tools("provenance.bounded", _mapping(provenance, "bounded"), tools)
    for place, entry in _entries("provenance.known_destinations", provenance.get("known_destinations")):
        yield from _tools(place, named := _texts(entry.get("tools")), tools)
        yield from strangers(place, _texts(entry.get("agents")), config)
        covered = [tool for name, tool in tools.items() if name in named or "tools" not in entry]
        if covered and isinstance(fact := entry.get("fact"), str):
            yield from _fact(place, fact, covered)
    for section in ("workspace", "sql"):
        named_tools = _mapping(settings, section).get("tools")
        yield from _tools(
            f"{section}.tools", named_tools if isinstance(named_tools, dict) else _texts(named_tools), tools
        )
    for place, entry in _entries("workspace.folders", folders.get("folders")):
        yield from _lacking(
            place, "the config has no executor", _texts(entry.get("executors")), [*config.executors, LOCAL]
        )
        yield from strangers(place, _texts(entry.get("agents")), config)
    for name, budget in _mapping(settings, "budgets").items():
        yield from _tools(f"budgets.{name}.tools", _mapping(budget, "tools"), tools)


def _mapping(holder: Json, key: str) -> JsonObject:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def _entries(setting: str, value: Json) -> list[tuple[str, JsonObject]]:
    """Return the entries of a list that have keys, each with its place."""
    numbered = enumerate(value if isinstance(value, list) else (), start=1)
    return [(f"{setting}, entry {number}", entry) for number, entry in numbered if isinstance(entry, dict)]


def _texts(value: Json) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []


def _lacking(place: str, problem: str, names: Iterable[str], known: Collection[str]) -> list[str]:
    return [f"{place}: {problem} `{name}`{did_you_mean(name, [*known])}" for name in sorted({*names} - {*known})]


def _tools(place: str, names: Collection[str], pinned: Collection[str]) -> list[str]:
    local = sorted(filter(local_names.is_valid, names))
    slips = [f"{place}: {slip}" for name in local if (slip := local_names.slip(name, pinned))]
    return _lacking(place, "there is no pinned tool", {*names} - {*local}, pinned) + slips


def _fact(place: str, path: str, tools: list[Tool]) -> list[str]:
    first, *rest = path.split(".")
    if not (shapes := [tool.fact_shapes[first] for tool in tools if first in tool.fact_shapes]):
        return _lacking(place, "none of its tools has the fact", [first], {n for t in tools for n in t.fact_shapes})
    for name in rest:
        forms = [
            form for shape in shapes for each in _with_items(shape) for form in each.forms if "object" in form.types
        ]
        if not (shapes := [member for form in forms if (member := form.member(name))]):
            return _lacking(place, f"in `{path}`, there is no field", [name], {n for f in forms for n in f.properties})
    return []


def _with_items(shape: Shape) -> list[Shape]:
    """A path passes through lists."""
    found = [shape]
    for each in found:  # It grows on the way.
        found += [item for form in each.forms if "array" in form.types and (item := form.item(0)) not in found]
    return found
