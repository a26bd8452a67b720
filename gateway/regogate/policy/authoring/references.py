"""Finds the misspellings that types can't show: a path under `data.regogate`, and a tool's name in quotes."""

import re
from collections.abc import Iterator
from pathlib import Path

from regogate.policy import shipped
from regogate.policy.authoring import local_names
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.syntax import constant_path, package_of, parsed, without_lines
from regogate.protocol import permits
from regogate.protocol.errors import did_you_mean
from regogate.protocol.wire import Json, JsonObject

_COMPARISONS = (["equal"], ["eq"], ["neq"], ["internal", "member_2"])
_LATER = (["data", "regogate", "workspace", "inside"], ["data", "regogate", "provenance", "allowlisted"])
"""Generated rules lift their holds on these conditions, which are never true in a folder that is too old for them."""


def misspellings(workspace: Workspace, unpacked: Path, data: JsonObject) -> Iterator[str]:
    """Return each one with its file and line. `data` is what the data files may hold."""
    # Lines cost a run of OPA for each file, and a shipped file is seldom at fault.
    ours = without_lines(tuple(shipped.unchanged(workspace.bundle.modules).items()), workspace.opa)
    modules = {name: ours.get(name) or parsed(name, unpacked, workspace.opa) for name in workspace.bundle.modules}
    tree = _known_paths(data, modules)
    tools = workspace.tools.values()
    known = {
        name: sorted({getattr(tool, name) for tool in tools}) for name in ("name", "executor", "service", "operation")
    }
    known |= {"effect": ["read", "write", "irreversible"], "permission": [each.definition.permission for each in tools]}
    # A permission that no tool asks for can still be granted, for rules to read.
    known["permission"] += (
        [name for each in workspace.config.principals.values() for name in each.permissions] if workspace.config else []
    )
    # Local tools need no pin. Other names than the known ones are theirs only where there is a sign of them.
    texts = workspace.bundle.modules.values()
    about_local_tools = [package_of(text) for text in texts if re.search(r"(?m)^[^#\n]*\blocal\b", text)]
    has_local_tools = permits.CALL in known["permission"]
    known["permission"] += [permits.CALL, permits.REVEAL, permits.SPEAK_FOR_THE_USER]
    known |= {"hook": [*permits.HOOKS]} | {name: [*known[name], permits.LOCAL] for name in ("executor", "service")}

    def problems(file: str, module: JsonObject) -> Iterator[tuple[JsonObject, str]]:
        may_be_local = has_local_tools or package_of(workspace.bundle.files[file]) in about_local_tools
        imports = {
            each.get("alias") or constant_path(each["path"])[-1]: constant_path(each["path"])
            for each in module.get("imports", ())
        }
        constants = {
            head["name"]: head["value"]
            for head in (rule["head"] for rule in module.get("rules", ()))
            if "name" in head and "value" in head and "args" not in head
        }
        for node in _nodes([module.get("imports", []), module.get("rules", [])]):
            if node.get("type") == "ref":
                first, *rest = constant_path(node) or [""]
                if problem := _unknown_path([*imports.get(first, [first]), *rest], tree):
                    yield node, problem
            for field, text in _compared(node, constants):
                if field in known and (problem := _unknown_name(field, text["value"], known[field], may_be_local)):
                    yield text, problem

    for file, module in modules.items():
        if any(problems(file, module)):
            for node, problem in problems(file, parsed(file, unpacked, workspace.opa) if file in ours else module):
                yield f"{file}:{node['location']['row']}: {problem}"


def _unknown_name(field: str, name: str, known: list[str], may_be_local: bool) -> str | None:
    if (field == "name" and local_names.is_valid(name)) or (field == "operation" and may_be_local):
        return local_names.slip(name, known)
    return None if name in known else f"no tool has the {field} `{name}`{did_you_mean(name, known)}"


def _known_paths(data: JsonObject, modules: dict[str, JsonObject]) -> JsonObject:
    """Return nested names, down to where the type checker takes over."""

    def keys(value: Json, depth: int) -> JsonObject:
        return (
            {name: keys(member, depth - 1) for name, member in value.items()}
            if depth and isinstance(value, dict)
            else {}
        )

    tree = {"data": keys(data, 3)}
    for module in modules.values():
        node, beside = tree, dict[str, Json](data=data)
        for part in module["package"]["path"]:  # A data file may lie beside a package, however deep.
            node, found = node.setdefault(part["value"], {}), beside.get(part["value"])
            beside = found if isinstance(found, dict) else {}
            node |= {name: {} for name in beside if name not in node}
        for rule in module.get("rules", ()):
            node.setdefault(rule["head"]["ref"][0]["value"], {})
    return tree


def _unknown_path(path: list[str], tree: JsonObject) -> str | None:
    if path[:2] != ["data", "regogate"] or path in _LATER:  # `combine` has looked in the other bundles.
        return None
    for length, part in enumerate(path, start=1):
        if not tree:
            break
        if part not in tree:
            return f"`{'.'.join(path[:length])}` does not exist{did_you_mean(part, [*tree])}"
        tree = tree[part]
    return None


def _compared(node: JsonObject, constants: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """Return each field of `input.tool` that this call compares with a text, and the text."""
    terms = node.get("terms") if "terms" in node else node["value"] if node.get("type") == "call" else None
    if isinstance(terms, list) and len(terms) == 3 and constant_path(terms[0]) in _COMPARISONS:
        sides: list[Json] = [
            constants.get(each["value"], each) if each["type"] == "var" else each for each in terms[1:]
        ]
        for one, other in (sides, sides[::-1]):
            path = constant_path(one)
            if path == ["input", "principal", "permissions"]:
                path = ["input", "tool", "permission"]
            if path in (["input", "session", name] for name in ("tools", "approved", "refused")):
                path = ["input", "tool", "name"]
            if path == ["input", "local", "hook"]:
                path = ["input", "tool", "hook"]
            if len(path) == 3 and path[:2] == ["input", "tool"]:
                texts = other["value"] if other["type"] in ("set", "array") else [other]
                yield from ((path[2], text) for text in texts if text["type"] == "string")


def _nodes(value: Json) -> Iterator[JsonObject]:
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _nodes(member)
