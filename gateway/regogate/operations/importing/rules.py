"""The policy that an import adds: rules and scenarios for each server."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from regogate.config import Config
from regogate.executor import suggesting
from regogate.operations.importing import exposure, settings
from regogate.operations.importing.exposure import Exposure
from regogate.operations.importing.plan import Plan, Step
from regogate.policy import shipped
from regogate.policy.authoring.examples import example
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.model import Scenario
from regogate.policy.authoring.scaffold import NEEDS_NOBODY
from regogate.policy.authoring.scenarios import Case, Trial, as_yaml
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SCENARIOS, Bundle
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import JsonObject
from regogate.runtime.programs import OPA

WRITES_WAIT = "writes_wait.rego"
_WRITES_WAIT = """\
# Writes wait for a person. Delete this file to let the provenance rules judge them instead.
package regogate.policy.{package}

hold contains {{"code": "needs_approval", "message": "A person must approve this call."}} if {{
	_ours
	not _reads
	not _needs_nobody
}}

_reads if input.tool.effect == "read"
"""
_SQL_READS = """
# The tool is one of sql.tools, and this call's SQL only reads.
_needs_nobody if {
	data.regogate.policy.sql.only_reads
	not data.regogate.observe.packages.sql
}
"""
_RULES = """\
# METADATA
# description: The MCP server `{executor}`. Its calls run unless a rule holds or denies them.
package regogate.policy.{package}

allow contains "{executor}" if _ours

# A prompt counts as a read, but a server may fetch the link that it is given.
hold contains {{"code": "link_in_prompt", "message": "A person must approve a prompt that is given a link."}} if {{
	_ours
	startswith(input.tool.operation, "prompt_")
	walk(input.call, [_, text])
	is_string(text)
	contains(text, "://")
}}

# So may a server that is asked for a resource. A link that is one whole token came from a result.
hold contains {{"code": "link_in_resource", "message": "A person must approve a link that the agent wrote."}} if {{
	_ours
	startswith(input.tool.operation, "read_resource")
	uri := object.get(input.call[_][_].arguments, "uri", "")
	regex.match(`(?i)https?(:|%3a)`, regex.replace(uri, `\\s`, ""))
	not uri in {{object.get(value, "written", value.value) | some value in input.values; value.token}}
}}

_ours if input.tool.executor == "{executor}"
"""
_OWN_FILES = """\
# The gate's own files hold its secrets and its rules. Importing this server by name writes this file anew.
package regogate.policy.{package}

deny contains {{"code": "gate_files", "message": "These are the gateway's own files. Leave them alone."}} if {{
	some text in (_texts | _places)
	some path in [
{paths}
	]
	startswith(concat("", [trim_prefix(text, "file://"), "/"]), concat("", [path, "/"]))
}}

hold contains {{"code": "gate_files", "message": "This path can't be followed, and may lead anywhere."}} if {{
	input.tool.executor == "{executor}"
	some entry in object.get(input, "paths", [])
	not _is_followed(entry)
}}
{more_holds}
_is_followed(entry) if is_array(entry.places)

# Where the executor finds that a path leads, also through a symlink.
_places contains place if {{
	input.tool.executor == "{executor}"
	some entry in object.get(input, "paths", [])
	some place in entry.places
}}

_texts contains text if some text in _as_written

# A server decodes a URI, and may drop its tabs and line breaks, or take a backslash for a slash.
_texts contains urlquery.decode(replace(concat("", parts), "+", "%2B")) if {{
	some text in _as_written
	regex.match(`^\\s*[A-Za-z][\\w+.-]*:\\S`, text)
	parts := regex.find_n(`%[[:xdigit:]]{{2}}|[^%\\t\\r\\n]+`, replace(text, `\\`, "/"), -1)
}}

_as_written contains text if {{
	input.tool.executor == "{executor}"
	walk(input.call, [_, text])
	is_string(text)
}}
"""
_RELATIVE = """
# A path can be spelt in many ways, such as with `..` or `~`, but each has one of these names in it.
hold contains {{"code": "gate_files", "message": "This path may lead to the gateway's own files."}} if {{
	some text in _texts
	regex.match({pattern}, text)
}}
"""
_EVERY_CALL = """
# The server is given a folder that holds the gate's files, and might search them.
hold contains {{"code": "gate_files", "message": "This server can read the gateway's own files."}} if {{
	input.tool.executor == "{executor}"
}}
"""


def package_of(executor: str) -> str:
    """Return the name of a server's package, and of its folder."""
    return f"mcp_{executor}".replace("-", "_")


async def files(plan: Plan, config: Config) -> tuple[dict[Path, bytes], settings.Edit]:
    """Return the policy files to write, and what changes in the settings. `config` has the new executors and pins.

    Raises `SetupError` if the policy would not build. Rules and scenarios that exist are someone's work, and stay.
    """
    folder, new = config.policy.folder, dict[Path, bytes]()
    if not folder.is_dir():
        raise SetupError(f"{folder} is missing, and the rules for these servers go there; set policy.folder")
    steps = [step for step in plan.steps if step.manifest and step.manifest.operations]
    guards = {step.executor: exposure.of(plan, step.server.settings) for step in steps}
    sql_tools: list[str] = []
    for step in steps:
        executor, package, guard = step.executor, package_of(step.executor), guards[step.executor]
        if not (folder / (path := Path("regogate/policy", package))).exists():
            new[path / f"{package}.rego"] = _RULES.format(executor=executor, package=package).encode()
            sql_tools += (own := settings.sql_tools_of(step) if (folder / "regogate/policy/sql").is_dir() else [])
            waiting = _WRITES_WAIT.format(package=package) + NEEDS_NOBODY + _SQL_READS * bool(own)
            new[path / WRITES_WAIT] = waiting.encode()
        if guard.paths:
            new[path / "gate_files.rego"] = _guard(executor, package, guard).encode()
    opa = await OPA.find()
    edit = settings.planned(plan, config, _built(Workspace(folder, config, opa), folder), sql_tools)
    if edit.content:
        new[Path(shipped.SETTINGS)] = edit.content
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(shutil.copytree(folder, Path(scratch, "policy"), ignore=shutil.ignore_patterns(".git")))
        for path, content in new.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        workspace = Workspace(draft, config, opa)
        async with judging(_built(workspace, folder), opa) as judge:
            for step in steps:
                path, found = Path(SCENARIOS, f"mcp_{step.executor}.yaml"), dict[str, str]()
                for title, scenario in _candidates(step, guards[step.executor], workspace, edit):
                    # Made-up arguments don't fit every tool, and the folder's other rules have their say too.
                    case = None if title in found else _case(scenario, workspace)
                    if case and not case.fault(await case.trial.ruling(judge)):
                        found[title] = as_yaml(title, scenario)
                if found and not (folder / path).exists():
                    new[path] = "\n".join(found.values()).encode()
    return {folder / path: content for path, content in new.items()}, edit


def _built(workspace: Workspace, folder: Path) -> Bundle:
    try:
        return workspace.bundle
    except SetupError as error:
        problem = str(error).replace(str(workspace.source), str(folder))
        raise SetupError(f"nothing was changed, because the policy would not build:\n{problem}") from None


def _guard(executor: str, package: str, guard: Exposure) -> str:
    paths = "\n".join(f"\t\t{_quoted(str(path))}," for path in guard.paths)
    holds = ""
    if guard.names:
        names = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) for name in guard.names)
        # A bare word is a path only to a server that is given such a folder.
        pattern = f"(?i)(^|/)({names})(/|$)" if guard.root else f"(?i)(^|/)({names})/|/({names})$"
        holds += _RELATIVE.format(pattern=f"`{pattern}`" if "`" not in pattern else _quoted(pattern))
    holds += _EVERY_CALL.format(executor=executor) * guard.holds_reads
    return _OWN_FILES.format(executor=executor, package=package, paths=paths, more_holds=holds)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _candidates(
    step: Step, guard: Exposure, workspace: Workspace, edit: settings.Edit
) -> Iterator[tuple[str, JsonObject]]:
    """Return scenarios, several under each title. They name no agent, so that they outlast an agent's own bounds."""
    name, local = step.executor, edit.local
    source = next((each for each in local if each != name), None)
    tools = [tool for tool in workspace.pinned.values() if tool.executor == name]
    for tool in (tool for tool in tools if tool.definition.method == "tools/call"):
        call: JsonObject = {"tool": tool.name, "arguments": example(tool.arguments)}
        if not tool.writes:
            yield f"A read on {name} runs", call | {"expect": "allow"}
        elif not suggesting.bound(tool.operation, tool.definition.arguments):  # So it outlasts `WRITES_WAIT`.
            outcome: JsonObject = {"session": {"standing": True, "read_untrusted": True}, "expect": "hold"}
            yield f"A write on {name} waits for a person after untrusted text", call | outcome
        for path in guard.paths[-1:]:
            outcome = {"expect": "deny", "reason": "gate_files"}
            for changed in _with_text(call, str(path)):
                yield f"The gate's own files are closed to {name}", changed | outcome
        for changed in _with_text(call, "<email:ada@example.com>") if source else ():
            changed["session"] = {"returned_by": {"ada@example.com": source}}
            if name not in local:
                outcome = {"expect": "hold", "reason": "token_from_elsewhere"}
                yield f"A token from {source} does not pass to {name}", changed | outcome
            elif not tool.writes:
                yield f"A token from {source} passes to {name}", changed | {"expect": "allow"}


def _with_text(call: JsonObject, text: str) -> Iterator[JsonObject]:
    for name, value in (call["arguments"] or {}).items():
        if isinstance(value, str):
            yield call | {"arguments": call["arguments"] | {name: text}}


def _case(scenario: JsonObject, workspace: Workspace) -> Case | None:
    try:
        parsed = Scenario.model_validate(scenario)
        return Case("", parsed, Trial(parsed, workspace))
    except ValueError:
        return None
