"""Is the policy well-formed, and does it speak only of things that exist?"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from regogate.core.question import Observed
from regogate.policy import shipped, standing
from regogate.policy.authoring import local_names, names, observed, references, schemas
from regogate.policy.authoring.judge import Judge, judging
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.authoring.writes import Writes, survey
from regogate.policy.bundle import Bundle
from regogate.policy.combined import Combined
from regogate.policy.opa import attempt
from regogate.protocol import wire
from regogate.protocol.errors import SetupError, did_you_mean
from regogate.protocol.permits import HOOKS, LOCAL
from regogate.protocol.wire import JsonObject
from regogate.tools import coding_agents
from regogate.tools.tool import Tool

# Given a folder of schemas, OPA checks only the rules that an annotation ties to them.
_ANNOTATION = """\
# METADATA
# scope: subpackages
# schemas:
#   - input: schema.input
#   - data.regogate.settings: schema.settings
package regogate
"""
_ANY_LOCAL_TOOL = "(any other)"
"""Marks `input.call.local` in OPA's errors. OPA can't type some keys of an object, and also take any other."""


@dataclass(frozen=True)
class Findings:
    """The policy passes if there is no error."""

    errors: list[str]
    warnings: list[str]
    never_allowed: list[str]
    revision: str | None = None
    writes: Writes = field(default_factory=Writes)
    observed: JsonObject = field(default_factory=lambda: Observed().model_dump())


async def check(workspace: Workspace) -> Findings:
    """Run every check, on the rules as they are with nothing observed."""
    try:
        bundle = workspace.bundle
    except SetupError as error:
        return Findings([str(error)], [], [])
    # The shipped rules read sections that a site without those back ends may leave out.
    optional: JsonObject = {name: {} for name in Bundle.from_folder(shipped.FOLDER).settings}
    settings = optional | bundle.settings | ({"observe": Observed().model_dump()} if bundle.can_observe else {})
    data = bundle.data | {"regogate": bundle.data.get("regogate", {}) | {"settings": settings}}
    with replace(bundle, signatures=None).on_disk() as scratch:
        errors = [*references.misspellings(workspace, scratch / "policy", data)]
        places = {error.partition(": ")[0] for error in errors}
        errors += [each for each in _type_errors(workspace, scratch, settings) if each.partition(": ")[0] not in places]
    async with judging(bundle, workspace.opa) as judge:
        idle = [tool.name for tool in await never_allowed(workspace.pinned.values(), judge)]
        writes = await survey(workspace, judge, idle)
        warnings = [*bundle.warnings, *await observed.losses(workspace, judge)]
    if config := workspace.config:
        warnings += [*standing.warnings(bundle, config, workspace.opa), *names.unknown(workspace, config)]
    in_order = sorted(set(errors), key=lambda error: re.sub(r"\d+", lambda digits: digits[0].zfill(6), error))
    return Findings(in_order, warnings, idle, bundle.revision, writes, bundle.observed.model_dump())


async def never_allowed(tools: Iterable[Tool], judge: Judge) -> list[Tool]:
    """Return the tools for which no `allow` rule can fire, whoever calls them and with whatever arguments."""
    query = "data.regogate.policy[_].allow[_]"
    return [tool for tool in tools if await judge.ways(query, tool) == []]


def _type_errors(workspace: Workspace, scratch: Path, settings: JsonObject) -> list[str]:
    (scratch / "schemas").mkdir()
    (scratch / "schemas/settings.json").write_bytes(wire.dumps(schemas.of_data(settings)))
    (scratch / "policy/regogate-schemas.rego").write_text(_ANNOTATION)
    theirs = workspace.bundle.borrowed.modules if isinstance(workspace.bundle, Combined) else {}
    for name, text in theirs.items():  # Their annotations may name schemas that we don't have.
        (scratch / "policy" / name).write_text(text.replace("METADATA", ""), "utf-8")
    pinned = [tool.operation for tool in workspace.tools.values() if tool.service == LOCAL]
    # A coding agent's tool of the same name has other arguments.
    unpinned = {name for name in pinned if any(coding_agents.definition_of(hook, name) for hook in HOOKS)}
    unpinned.add(_ANY_LOCAL_TOOL)
    slips: list[str] = []
    while True:  # Each run may show more names of local tools, which the next one then knows.
        (scratch / "schemas/input.json").write_bytes(wire.dumps(schemas.of_input(workspace.tools.values(), unpinned)))
        errors, failures = _compiled(workspace.opa, scratch / "policy", theirs)
        named = [(key, error) for error in errors if (key := _local_name(error)) and key not in unpinned]
        if not named:
            return [*failures, *slips, *(line for error in errors for line in _worded(error, workspace.bundle))]
        for name, error in named:
            if slip := local_names.slip(name, pinned):
                slips += [f"{error['location']['file']}:{row}: {slip}" for row in _rows(error, workspace.bundle)]
            unpinned.add(name)


def _compiled(opa: Path, folder: Path, theirs: Collection[str]) -> tuple[list[JsonObject], list[str]]:
    """Return OPA's errors about our files, and any output that is no list of errors."""
    options = ("--max-errors=100", "--format=json", "--schema", "../schemas", "--bundle", ".")
    found, failures = [], []
    # Other bundles need not be strict. But OPA stops at what it finds there, before it looks at our types.
    for strictness in ["--strict", *["--strict=false"] * bool(theirs)]:
        done = attempt(opa, "check", strictness, *options, cwd=folder)
        try:
            errors = json.loads(done.stderr or done.stdout)["errors"] if done.returncode else []
            found += [error for error in errors if error["location"]["file"] not in theirs]
        except (ValueError, LookupError):
            failures.append((done.stderr + done.stdout).decode(errors="replace").strip())
    return found, failures


def _unknown_key(error: JsonObject) -> tuple[str, list[str]] | None:
    """Return the key that an error is about, and those that there are."""
    details = error.get("details") or {}
    if error["message"].startswith("undefined ref") and isinstance(choices := details.get("oneOf"), list) and choices:
        return str(details["ref"][details["pos"]]["value"]), [str(each) for each in choices]
    return None


def _local_name(error: JsonObject) -> str | None:
    found = _unknown_key(error)
    return found[0] if found and _ANY_LOCAL_TOOL in found[1] else None


def _worded(error: JsonObject, bundle: Bundle) -> list[str]:
    message = error["message"]
    if found := _unknown_key(error):
        typed, known = found
        message = f"there is no `{typed}` there" + (did_you_mean(typed, known) or f"; it has {', '.join(known[:20])}")
    elif message == "match error":
        message = "the two sides have different types, and so are never equal"
    return [f"{error['location']['file']}:{row}: {message}" for row in _rows(error, bundle)]


def _rows(error: JsonObject, bundle: Bundle) -> list[int]:
    """For a path that starts at a rule's name, OPA gives the line on which that name was last used."""
    if found := _unknown_key(error):
        before, typed = str(error["details"]["ref"][error["details"]["pos"] - 1]["value"]), re.escape(found[0])
        lines = list(enumerate(bundle.files.get(error["location"]["file"], "").splitlines(), start=1))
        for pattern in (rf"{re.escape(before)}\.{typed}\b", rf'[."]{typed}\b'):
            if rows := [number for number, line in lines if re.search(pattern, line.partition("#")[0])]:
                return rows
    return [error["location"]["row"]]
