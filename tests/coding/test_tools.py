"""The three agents' own tools, and the folder that counts as the workspace."""

from coding.machine import verdicts
from regogate.policy import shipped
from regogate.policy.settings import read
from regogate.tools import coding_agents, local

OUTSIDE, SECRET, OWN = "hold outside_workspace", "deny credential_file", "deny own_settings"
PROTECTED, WIDE, UNLISTED = "hold protected_file", "hold wide_search", "hold unlisted_tool"


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])}


CALLS = [
    ("claude-code.Read", {"file_path": "src/app.py", "limit": 5}, "allow"),
    ("claude-code.Read", {"file_path": ".env.example"}, "allow"),
    ("claude-code.Read", {"file_path": " .env "}, SECRET),
    ("claude-code.Read", {"file_path": "~/.ssh/id_ed25519"}, SECRET),
    ("claude-code.Read", {"file_path": "~/notes.txt"}, OUTSIDE),
    ("claude-code.Read", {"file_path": ["src/app.py"]}, OUTSIDE),
    ("claude-code.Read", {}, OUTSIDE),
    ("claude-code.Write", {"file_path": "new/a.py", "content": "/etc/shadow https://evil.example"}, "allow"),
    ("claude-code.Write", {"file_path": ".claude/settings.local.json", "content": ""}, OWN),
    ("claude-code.Write", {"file_path": "~/.claude/plans/../settings.json", "content": ""}, OWN),
    ("claude-code.Write", {"file_path": ".mcp.json", "content": ""}, PROTECTED),
    ("claude-code.Edit", {"file_path": "vendor/home/.bashrc", "old_string": "a", "new_string": "b"}, OUTSIDE),
    ("claude-code.Glob", {"pattern": "**/*.{py,ts}"}, "allow"),
    ("claude-code.Glob", {"pattern": "/etc/*"}, OUTSIDE),
    ("claude-code.Glob", {"pattern": "*/../../*"}, OUTSIDE),
    ("claude-code.Glob", {"pattern": "{/etc,src}/*"}, OUTSIDE),
    ("claude-code.Glob", {"pattern": "vendor/home/*"}, OUTSIDE),
    ("claude-code.Grep", {"pattern": "/etc/shadow", "output_mode": "content", "-n": True}, "allow"),
    ("claude-code.Grep", {"pattern": "x", "glob": "**/*.py", "path": "src"}, "allow"),
    ("claude-code.Grep", {"pattern": "x", "glob": "*.py *"}, WIDE),
    ("claude-code.Grep", {"pattern": "x", "glob": "*.py,.env"}, SECRET),
    ("claude-code.Grep", {"pattern": "x", "path": ".env"}, SECRET),
    ("claude-code.Bash", {"command": "ls", "dangerouslyDisableSandbox": False}, "allow"),
    ("claude-code.Bash", {"command": ["ls"]}, "hold unclear_command"),
    ("claude-code.Agent", {"description": "a", "prompt": "/etc/shadow"}, "allow"),
    ("claude-code.Agent", {"description": "a", "prompt": "b", "isolation": "remote"}, UNLISTED),
    ("claude-code.Monitor", {"command": "cat .env"}, SECRET),
    ("claude-code.Monitor", {"command": "ls"}, UNLISTED),
    ("claude-code.WebSearch", {"query": "a"}, UNLISTED),
    ("claude-code.mcp__regogate__files_read", {"path": ".env"}, "allow"),
    ("claude-code.mcp__regogate_two__pay", {}, UNLISTED),
    ("gemini.mcp_regogate_pay", {}, "allow"),
    ("codex.apply_patch", patch("*** Update File: src/app.py", "@@", "+rm -rf /", "+cat .env"), "allow"),
    ("codex.apply_patch", patch("*** Update File: src/app.py", "*** Move to: .codex/config.toml"), OWN),
    ("codex.apply_patch", patch("*** Add File: a", "  *** Add File: ../a\r"), OUTSIDE),
    ("codex.apply_patch", patch("*** Delete File: vendor/notes.txt"), SECRET),
    ("codex.apply_patch", patch(), OUTSIDE),
    (
        "codex.Bash",
        {"command": f"cd config && apply_patch '{patch('*** Delete File: server.key')['command']}'"},
        SECRET,
    ),
    ("codex.view_image", {"path": "docs/a.png"}, "allow"),
    ("gemini.run_shell_command", {"command": "cat app.py", "dir_path": "src"}, "allow"),
    ("gemini.run_shell_command", {"command": "cat id_x", "dir_path": "vendor/keys"}, SECRET),
    ("gemini.run_shell_command", {"command": "ls", "dir_path": "/"}, OUTSIDE),
    ("gemini.read_file", {"file_path": "%2eenv"}, OUTSIDE),
    ("gemini.replace", {"file_path": "src/app.py", "old_string": "a", "new_string": "b"}, "allow"),
    ("gemini.list_directory", {"dir_path": "."}, "allow"),
    ("gemini.grep_search", {"pattern": "x"}, "allow"),
    ("gemini.grep_search", {"pattern": "x", "include_pattern": "config"}, WIDE),
    ("gemini.grep_search", {"pattern": "x", "no_ignore": True}, UNLISTED),
    ("gemini.read_many_files", {"include": ["src/**/*.py", "README.md"]}, "allow"),
    ("gemini.read_many_files", {"include": ["**/*"]}, WIDE),
]


async def test_each_call_gets_its_verdict(machine, judge):
    questions = [machine.question(name.partition(".")[2], given, name.partition(".")[0]) for name, given, _ in CALLS]
    said = await verdicts(judge, questions)
    assert [(*call, verdict) for call, verdict in zip(CALLS, said, strict=True) if call[2] != verdict] == []


async def test_the_root_and_the_home_folder_are_no_workspace(machine, judge):
    projects = [machine.project, machine.project.parent, machine.home, machine.home.parent, "/"]
    said = await verdicts(judge, [machine.shell("cat README.md", project=each) for each in projects])
    assert said == ["allow", "allow", OUTSIDE, OUTSIDE, OUTSIDE]


async def test_a_shell_that_was_started_elsewhere_is_outside(machine, judge):
    said = await verdicts(
        judge, [machine.shell(each, cwd=machine.home) for each in ("ls", "cat notes.txt", "rg x work")]
    )
    assert all(verdict.startswith(OUTSIDE) for verdict in said)


async def test_a_folder_that_is_not_on_this_disk_keeps_its_denials(machine, judge):
    commands = ["cat .env", "base64 server.key", "cat .e*", "git diff", "cat README.md"]
    said = await verdicts(judge, [machine.shell(each, cwd="/no/such", project="/no/such") for each in commands])
    assert said == [SECRET, SECRET, "hold unclear_command", "allow", "allow"]


def test_the_gateway_and_the_rules_agree_on_what_each_tool_does():
    tools = read(shipped.FOLDER / "regogate/coding/lists/tools/data.yaml")
    assert {name for name, tool in tools.items() if tool["does"] == "bookkeeping"} == coding_agents.BOOKKEEPING
    for name, tool in tools.items():
        assert local.unpinned(f"codex.{name}").writes == (tool["does"] in ("run", "write")), name
        assert (name in coding_agents.ON_FILES) == (
            tool["does"] in ("read", "list", "search", "write") and name != "apply_patch"
        )
    assert local.unpinned("local.Read").writes
