"""What `regogate import` says. It is given no secret to print but the agent's new key."""

import json
import os
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

import typer

from regogate.edges.cli.common import counted, printable
from regogate.operations.importing import exposure, replacement, rules, sections
from regogate.operations.importing.commit import Changes
from regogate.operations.importing.plan import Plan, Step
from regogate.operations.importing.settings import Edit
from regogate.policy import shipped, upgrade
from regogate.protocol.manifest import Manifest
from regogate.protocol.wire import JsonObject
from regogate.tools import differences, pins

_EFFECTS = {"read": "reads, which run", "write": "writes, which wait", "irreversible": "irreversible, which wait"}
_NOT_TOOLS = "resources and prompts, which are reads"
_ACTIONS = {
    "add": "add as `{}`",
    "replace": "replace the connection of `{}`, and pin it again",
    "finish": "pin `{}`, if you have logged in",
    "secrets": "store new secrets for `{}`",
    "adopt": "already runs as `{}`",
}


@dataclass
class Report:
    """Prints each stage."""

    to_stderr: bool

    def say(self, text: str, colour: str | None = None) -> None:
        """Print text that may quote a file or a server."""
        typer.secho(printable(text, keep="\n"), fg=colour, err=self.to_stderr)

    def plan(self, plan: Plan) -> None:
        """Say what becomes of each entry, with every command that would run."""
        self.say(f"{_short(plan.file.path)} lists {counted(len(plan.file.entries), 'server')}.\n")
        for step in plan.steps:
            self.say(f"{printable(step.name)}: {_ACTIONS[step.action].format(step.executor)}", "green")
            for label, text in _details(plan, step).items():
                self.say(f"  {label:8} {printable(text)}")
        for name, reason in plan.skipped.items():
            self.say(f"{printable(name)}: left alone, since {reason}")
        for name, problem in plan.failed.items():
            self.say(f"{printable(name)}: can't be imported, since {problem}", "red")
        for note in plan.file.notes:
            self.say(note, "yellow")

    def tools(self, plan: Plan, started: list[Step]) -> None:
        """Show what each server offers, and for one that is pinned already, what has changed."""
        pinned = pins.load(plan.config.tools_file)
        for step in started:
            if step.name in plan.failed or not step.manifest:
                self.say(f"\n{step.executor} is left out: {plan.failed[step.name]}", "red")
            elif not step.manifest.operations:
                self.say(f"\n{step.executor} {'needs a login' if _needs_login(step) else 'has no tools'}", "yellow")
            else:
                self.say(f"\n{step.executor}", "green")
                self._offer(step.manifest)
                if step.action == "replace":
                    self._differences(differences.between(step.executor, pinned.get(step.executor), step.manifest))
                self._exposure(exposure.of(plan, step.server.settings))
            if step.gone:
                self.say(f"  Its entry names tools that it does not have: {', '.join(step.gone)}.", "yellow")

    def _offer(self, manifest: Manifest) -> None:
        groups: dict[str, list[str]] = {label: [] for label in (*_EFFECTS.values(), _NOT_TOOLS)}
        for name, each in manifest.operations.items():
            groups[_EFFECTS[each.effect] if each.method == "tools/call" else _NOT_TOOLS].append(name)
        for label, names in groups.items():
            if names:
                self.say(textwrap.fill(f"  {label}: {', '.join(names)}", 100, subsequent_indent="    "))
        if manifest.instructions:
            self.say(f"  instructions for the model: {counted(len(manifest.instructions), 'character')}, in the pins")

    def _differences(self, changes: dict[str, differences.Change]) -> None:
        for tool, change in changes.items():
            self.say("\n".join([f"  {change.how}  {tool}", *(f"    {printable(line)}" for line in change.lines)]))

    def _exposure(self, found: exposure.Exposure) -> None:
        if found.root:
            guard = "all its calls wait" if found.holds_reads else "its rules guard them"
            self.say(f"  It is given {found.root}, which holds the gate's own files, so {guard}.", "yellow")
            self.say("  A gate outside that folder is safer.", "yellow")

    def changes(self, plan: Plan, changes: Changes) -> None:
        """Say what would be granted and written."""
        self.say("")
        if added := [step.executor for step in plan.steps if step.action == "add"]:
            self.say("These effects are suggestions, from the servers' own words. Check that each read only reads.")
            self.say(f"`{plan.principal}` gets the read and write permissions of {', '.join(added)}.")
        if local := changes.settings.local:
            self.say(
                f"Tokens pass between the servers that stay on this machine ({', '.join(local)}), and to no other."
            )
        if tools := ", ".join(changes.settings.sql_tools):
            self.say(f"These go into sql.tools, so their SQL runs if it only reads, and otherwise waits: {tools}.")
        self._bounds(changes.settings)
        for path in changes.contents:
            self.say(f"  {'create' if changes.before[path] is None else 'change'} {_short(path)}")

    def _bounds(self, edit: Edit) -> None:
        reasons: dict[str, list[str]] = {}
        for tool, entry in edit.bounded.items():
            reasons.setdefault(entry["why"] + " (Only if the request asks.)" * bool(entry.get("if_asked")), []).append(
                tool
            )
        if reasons:
            self.say("These go into provenance.bounded. Once you let a server's writes run, they need no named target:")
        for why, tools in reasons.items():
            self.say(textwrap.fill(f"  {', '.join(tools)}: {why}", 100, subsequent_indent="    "))
        if edit.unbounded:
            self.say(f"These leave provenance.bounded, where an import put them: {', '.join(edit.unbounded)}.")
        if edit.left_out:
            self.say(
                f"The policy folder's rules are too old for {' and '.join(edit.left_out)}, so nothing goes there. "
                "For that, run `regogate policy upgrade`, and then import each server by name.",
                "yellow",
            )

    def outcome(self, plan: Plan, entry: JsonObject | None) -> None:
        """Say what is left for the user to do."""
        file, config = _short(plan.file.path), plan.config
        waiting = [step for step in plan.steps if _needs_login(step)]
        done = [step.name for step in plan.steps if step not in waiting]
        self.say("\nDone." if plan.steps else "\nNothing was changed.")
        if plan.failed:
            self.say(f"Not imported: {', '.join(plan.failed)}. Correct that, and import again.", "red")
        for step in waiting:
            self.say(f"Run `regogate login {step.executor}`, and then import this file again.", "yellow")
        if replaced := ", ".join(dict.fromkeys([*plan.behind_gate, *done])):
            self.say(f"Remove these from {file}, or the client goes around the gate: {replaced}.")
        if any(step.server.secrets for step in plan.steps):
            self.say("Their secrets were copied, and are still in that file or wherever it takes them from.", "yellow")
        if entry:
            self.say("Put this in their place. Its key is shown only now; keep it out of git.\n")
        elif replaced and not plan.has_gate:
            self.say(f"Put this in their place, with a key from `regogate keys add {plan.principal}`.\n")
            entry = replacement.entry(plan, "KEY")
        if entry:
            self.say(json.dumps(entry, indent=2))
        if not any(step.starts for step in plan.steps):
            return
        if config.policy.bundle or config.policy.url:
            self.say(
                "\nThe gateway does not read the policy folder. Run `regogate policy build`, and ship that.", "yellow"
            )
        tenant = config.principals[plan.principal].tenant
        approvers = [
            name for name, each in config.operators.items() if "approver" in each.roles and each.tenants & {"*", tenant}
        ]
        self.say(f"\nNext: `regogate up`, unless it is running, and restart {plan.file.client}.")
        self.say(f"Approve waiting writes at {config.operator_port.public_url or config.operator_port.url}.")
        if approvers:
            self.say(f"Sign in with the approver's key from `init`. `regogate keys add {approvers[0]}` makes another.")
        elif not config.identity:
            self.say("Nobody can do that yet: add an operator with the role `approver` to the config.", "yellow")
        self._fewer_approvals(plan)

    def _fewer_approvals(self, plan: Plan) -> None:
        folder, project = plan.config.policy.folder, plan.file.workspace or "/path/to/project"
        self.say(f"\nTo let edits in the project's folder run, set this in {_short(folder / shipped.SETTINGS)}:\n")
        self.say(f"  workspace:\n    folders: [{json.dumps(str(project), ensure_ascii=False)}]\n")
        files = [
            folder / "regogate/policy" / rules.package_of(step.executor) / rules.WRITES_WAIT
            for step in plan.steps
            if step.manifest and any(each.effect == "write" for each in step.manifest.operations.values())
        ]
        if file := next(filter(Path.exists, files), None):
            self.say(f"To let the provenance rules judge a server's writes, delete its file, such as {_short(file)}.")
        if upgrade.pending(folder):
            self.say("Run `regogate policy upgrade` first: the folder's rules are older than this release.", "yellow")


def _details(plan: Plan, step: Step) -> dict[str, str]:
    settings = step.server.settings if step.starts else {}
    stored = step.server.secrets and step.action != "adopt"
    details = {
        "runs": shlex.join(settings.get("command", ())),
        "in": settings.get("cwd", ""),
        "with": shlex.join(f"{name}={value}" for name, value in settings.get("env", {}).items()),
        "connects": settings.get("url", ""),
        "sends": "; ".join(f"{name}: {value}" for name, value in settings.get("headers", {}).items()),
        "secrets": f"{', '.join(step.server.secrets)} to {_short(sections.env_file(plan, step))}" if stored else "",
        "ignores": ", ".join(step.server.ignored),
    }
    return {label: text for label, text in details.items() if text}


def _needs_login(step: Step) -> bool:
    return bool(step.manifest and not step.manifest.operations and "oauth" in step.server.settings)


def _short(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
