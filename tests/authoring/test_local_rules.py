"""Checking and testing rules for local tools, with no gateway."""

import shutil

import pytest

from regogate.policy import shipped
from regogate.policy.authoring import scenarios, testing
from regogate.policy.authoring.check import check
from regogate.policy.authoring.workspace import Workspace
from regogate.protocol.errors import SetupError
from regogate.runtime.programs import OPA
from regogate.tools import local
from support.local_pins import PINS

PACKAGE = "package regogate.policy.team\n\ntools := input.call.local\n\n"
SOUND = [
    'input.shell[_].commands[_].name == "rm"',
    "input.shell[_].commands[_].arguments[_].value == null",
    'input.shell[_].commands[_].environment.PAGER.value == "less"',
    'input.shell[_].commands[_].redirections[_].mode == "write"',
    "count(input.sql[_].unknown) > 0",
    'input.local.hook == "codex"',
    'input.local.own_files[_] == "/etc/key"',
    "input.tool.local == true",
    'input.values[_].sources.user[_] == "message"',
    'input.tool.permission in {"local.call", "local.reveal", "sessions.user"}',
    'input.tool.name in {"local.send_letter", "local.anything", "claude-code.Bash"}',
    'input.tool.operation in {"anything", "resend_letter"}',
    'input.tool.executor == "local"',
    "input.call.local.anything.arguments.at.all",
    'tools["another-one"].arguments.size > 1',
    "tools.send_letter.arguments.copies > 1",
    "data.regogate.policy.team.programs.harmless[_]",
]
MISSPELT = {
    "input.shell[_].comands": "`commands`",
    "input.shell[_].commands[_].arguments[_].valu": "`value`",
    'input.shell[_].commands[_].piped == "yes"': "different types",
    "input.sql[_].unknwn": "`unknown`",
    "input.local.projct": "`project`",
    'input.local.hook == "claude"': "`claude-code`",
    '"local.revel" in input.principal.permissions': "`local.reveal`",
    "input.call.local.send_leter": "`send_letter`",
    "tools.sendLetter": "`send_letter`",
    "input.call.local.send_letter.arguments.copys": "`copies`",
    "input.call.local.unpinned.argumnts": "`arguments`",
    'input.tool.name == "local.send_lettre"': "`local.send_letter`",
    'input.tool.name == "send_letter"': "`local.send_letter`",
    'input.tool.operation == "sned_letter"': "`send_letter`",
    "data.regogate.policy.team.progams": "`programs`",
}
RULES = """
package regogate.policy.team

allow contains "own" if input.tool.name in {"local.send_letter", "local.save", "codex.note", "local.run"}

deny contains "elsewhere" if {
	input.call.local.save
	not _in_the_project
}

_in_the_project if data.regogate.check.resolved_inside(input.paths[0], input.local.project)

hold contains "from_codex" if {
	input.local.hook == "codex"
	input.call.local.note.arguments.text == "<email:ann@example.com>"
}

hold contains "parsed" if input.shell[0].path == ["command"]
"""
SCENARIOS = """
A file in the project:
  tool: local.save
  arguments: {path: notes/a.txt}
  context: {cwd: /work, project: /work, own_files: [/work/.key]}
  expect: allow
A link that leads out of it:
  tool: local.save
  arguments: {path: ~/work/a.txt}
  context: {home: /home/ann, project: /home/ann/work}
  disk: {links: {/home/ann/work/a.txt: /etc/passwd}}
  expect: deny
  reason: elsewhere
A hook's arguments have no tokens:
  tool: codex.note
  arguments: {text: "<email:ann@example.com>"}
  expect: hold
  reason: from_codex
A command is parsed:
  tool: local.run
  arguments: {command: ls}
  expect: hold
  reason: parsed
The user named the address:
  tool: local.send_letter
  arguments: {to: "<email:ann@example.com>"}
  session: {standing: true, read_untrusted: true, origins: {ann@example.com: user}}
  expect: allow
An outsider did:
  tool: local.send_letter
  arguments: {to: "<email:ann@example.com>"}
  session: {standing: true, origins: {ann@example.com: untrusted}}
  expect: hold
  reason: unknown_destination
An executor's value stays hidden:
  tool: local.send_letter
  arguments: {to: "<email:ann@example.com>"}
  session: {standing: true, returned_by: {ann@example.com: crm}}
  expect: deny
  reason: reveal_not_permitted
Unless the agent may see it:
  principal: {permissions: [local.call, local.reveal]}
  tool: local.send_letter
  arguments: {to: "<email:ann@example.com>"}
  session: {standing: true, returned_by: {ann@example.com: crm}}
  expect: allow
No permission:
  principal: {permissions: []}
  tool: local.save
  expect: deny
  reason: missing_permission
No rule:
  tool: local.other
  expect: deny
A misspelt name is denied by accident:
  tool: local.send_leter
  expect: deny
"""


@pytest.fixture
async def folder(tmp_path):
    """Returns a workspace on the shipped rules and these files, in which some local tools are pinned."""
    opa, ignored = await OPA.find(), shutil.ignore_patterns("*_test.rego", "scenarios")
    shutil.copytree(shipped.FOLDER, tmp_path / "policy", ignore=ignored)

    def with_files(files):
        for name, text in files.items():
            (tmp_path / "policy" / name).parent.mkdir(exist_ok=True)
            (tmp_path / "policy" / name).write_text(text)
        workspace = Workspace(tmp_path / "policy", None, opa)
        workspace.pinned = local.pinned(PINS)
        return workspace

    return with_files


async def test_check_finds_the_line_of_a_shipped_rule_whose_helper_was_deleted(folder):
    workspace, name = folder({}), "regogate/policy/coding/coding.rego"
    rules = workspace.folder / "regogate/coding/coding.rego"
    for path in rules.parent.glob("*.rego"):
        path.write_text(path.read_text().replace("denials", "refusals"))
    line = (workspace.folder / name).read_text().partition("coding.denials")[0].count("\n") + 1
    errors = (await check(workspace)).errors
    assert [each for each in errors if each.startswith(f"{name}:{line}: `data.regogate.coding.denials` does not")]


async def test_check_takes_any_local_tool_and_finds_each_slip(folder):
    rules = "".join(f'deny contains "x" if {condition}\n' for condition in (*MISSPELT, *SOUND))
    files = {"team.rego": PACKAGE + rules, "regogate/policy/team/data.yaml": "programs: {harmless: [ls]}"}
    errors = (await check(folder(files))).errors
    assert [error.partition(": ")[0] for error in errors] == [f"team.rego:{5 + n}" for n in range(len(MISSPELT))]
    assert [advice for error, advice in zip(errors, MISSPELT.values(), strict=True) if advice not in error] == []


async def test_scenarios_call_local_tools_as_the_gateway_would(folder):
    results = await testing.run_all(folder({"team.rego": RULES, "scenarios/team.yaml": SCENARIOS}))
    (failure,) = results.failures
    assert results.scenarios == SCENARIOS.count("expect:")
    assert "denied by accident: expected deny by a rule" in failure
    assert "did you mean `local.send_letter`?" in failure


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("tool: Bash", "`codex.Bash`"),
        ("tool: local.a b", "there is no tool"),
        ("tool: local.save, context: {hook: codex}", "name the tool `codex.save`"),
        ("tool: local.save, context: {cwd: work}", "context.cwd"),
        ("tool: local.save, context: {cdw: /work}", "context.cdw"),
        ("tool: mail_send, context: {cwd: /work}", "only a local tool has a `context`"),
    ],
)
def test_a_slip_in_a_local_scenario_is_named(folder, keys, message):
    with pytest.raises(SetupError, match=message):
        scenarios.load(folder({"scenarios/team.yaml": f"A: {{{keys}, expect: deny}}"}))
