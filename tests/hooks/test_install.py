"""`regogate hook install`, and the command that it installs."""

import asyncio
import json
import shutil
import tomllib

import json5
import pytest
from typer.testing import CliRunner

from hooks.rig import Events
from regogate.edges.cli import hook
from regogate.edges.hooks import agents
from regogate.edges.hooks.documents import TomlDocument
from regogate.protocol.errors import SetupError

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint // this"}]}


@pytest.fixture
def agent(site, tmp_path, monkeypatch):
    agent = Events(tmp_path, site.config.agent_port.url, site.keys["coder"])
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "REGOGATE_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    for name, value in agent.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(agent.project)
    return agent


async def install(*arguments, verb="install"):
    done = await asyncio.to_thread(CliRunner().invoke, hook.app, [verb, *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def gate(path):
    return json.loads(path.read_bytes())["hooks"]["PreToolUse"][-1]["hooks"][0]


async def test_comments_other_hooks_links_and_modes_stay_and_a_second_run_changes_nothing(agent, tmp_path):
    before = (
        f'// Mine.\r\n{{\r\n\t"hooks": {{"BeforeTool": [{json.dumps(THEIRS)} /* ] */]}}, "n": 1.0 // Last.\r\n}}\r\n'
    )
    (real := saved(tmp_path / "dotfiles/gemini.json", before)).chmod(0o640)
    (agent.home / ".gemini").mkdir()
    (agent.home / ".gemini/settings.json").symlink_to(real)
    await install("gemini", "--deadline", 10)
    await install("gemini")
    text = real.read_bytes().decode()
    rest = iter(text)
    assert all(each in rest for each in before)
    assert "\n" not in text.replace("\r\n", "")
    theirs, ours = json5.loads(text)["hooks"]["BeforeTool"]
    assert (theirs, ours["hooks"][0]["timeout"], real.stat().st_mode & 0o777) == (THEIRS, 330_000, 0o640)
    first = files(tmp_path)
    assert "\nchanged" not in (await install("gemini")).output
    assert files(tmp_path) == first


@pytest.mark.parametrize("content", ["", "\ufeff{}", "{ }\r\n"])
async def test_a_project_gets_no_key(site, agent, content):
    path = saved(agent.project / ".claude/settings.local.json", content)
    await install("claude-code", "--project", ".")
    assert gate(path)["onFailure"] == "block"
    assert path.read_bytes().startswith("\ufeff".encode()) == content.startswith("\ufeff")
    assert site.keys["coder"].encode() not in b"".join(files(agent.project).values())
    (key,) = (agent.home / ".config/regogate/hooks").iterdir()
    assert key.stat().st_mode & 0o777 == 0o600


async def test_a_second_project_leaves_the_firsts_key_alone(site, agent, tmp_path, monkeypatch):
    await install("claude-code", "--project", ".")
    first = files(agent.home)
    monkeypatch.setenv("REGOGATE_KEY", site.keys["acme"])
    await install("claude-code", "--project", tmp_path)
    assert first.items() < files(agent.home).items()


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("claude-code", "settings.json", '\ufeff{\r\n  "a": 1\r\n}\r\n'),
        ("codex", "hooks.json", json.dumps({"hooks": {"PreToolUse": [THEIRS]}}, indent=2)),
        ("gemini", "settings.json", '// Mine.\n{\n  "a": 1 // Last, too.\n}\n'),
    ],
)
async def test_uninstall_leaves_the_settings_as_they_were(agent, name, file, content):
    path = saved(agent.home / agents.FOLDERS[name] / file, content)
    await install(name)
    await install(name, verb="uninstall")
    assert path.read_bytes().decode() == content
    assert b"regogate-hook" not in b"".join(files(agent.home).values())
    assert not (agent.home / ".gemini/extensions/regogate").exists()
    assert "No hook is in" in (await install(name, verb="uninstall")).output


async def test_a_hook_or_an_extension_that_only_shares_our_name_is_kept(agent):
    theirs = {"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "logger -t regogate-hook ran"}]}]}}
    extension, manifest = agent.home / ".gemini/extensions/regogate", {"name": "regogate", "version": "7", "a": 1}
    for path in (agent.home / ".gemini/settings.json", extension / "hooks/hooks.json"):
        saved(path, json.dumps(theirs, indent=2))
    saved(extension / "gemini-extension.json", json.dumps(manifest))
    saved(extension / "GEMINI.md", "Mine.")
    before = files(agent.home / ".gemini")
    await install("gemini")
    await install("gemini", verb="uninstall")
    assert files(agent.home / ".gemini") == before


async def test_the_check_of_a_key_records_nothing(site, agent):
    before = await site.records()
    assert "count as untrusted" not in (await install("claude-code")).output
    assert [each for each in await site.records() if each not in before and each["event"] == "message"] == []


async def test_uninstall_moves_no_hook_that_codex_trusts_by_its_place(agent):
    await install("codex")
    hooks = json.loads((path := agent.home / ".codex/hooks.json").read_text())
    hooks["hooks"]["Stop"].append(THEIRS)
    path.write_text(json.dumps(hooks))
    await install("codex", verb="uninstall")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": []}, THEIRS]}}


@pytest.mark.parametrize(
    ("name", "file", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1,\n}', "line . is not valid JSON"),
        ("claude-code", ".claude/settings.json", "{} // Mine.", "it has comments"),
        ("claude-code", ".claude/settings.json", "{}".encode("utf-16"), "not in UTF-8"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "`hooks` must be an object"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": 1}}', "`Stop` must be a list"),
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "switches all hooks off"),
        ("codex", ".codex/config.toml", "features.hooks = false", "switches all hooks off"),
        ("codex", ".codex/config.toml", "features = {a = true}", "inline table"),
        ("gemini", ".gemini/settings.json", "[]", "must hold a JSON object"),
    ],
)
async def test_a_file_that_cannot_be_edited_is_named_and_nothing_is_written(agent, name, file, content, cause):
    path = saved(agent.home / file, content)
    before = files(agent.home)
    with pytest.raises(SetupError, match=cause) as raised:
        await install(name)
    assert str(path) in str(raised.value)
    assert files(agent.home) == before


@pytest.mark.parametrize(
    "before",
    ["", "# Mine.\r\n[features] # Too.\r\na = 1", "features.a = 1\n", "[features]\ntty = true\n[b]\ntty = 1\n"],
)
def test_an_edit_of_toml_changes_one_value(tmp_path, before):
    document, wanted = TomlDocument(saved(tmp_path / "config.toml", before), False), tomllib.loads(before)
    document.put(["features", "tty"], False)
    wanted.setdefault("features", {})["tty"] = False
    assert (tomllib.loads(document.text), document.text.count("#")) == (wanted, before.count("#"))


async def test_the_key_is_checked(site, agent, monkeypatch):
    for key, cause in {site.keys["reader"]: "lacks the permission `local.call`", "wrong": "takes this key"}.items():
        monkeypatch.setenv("REGOGATE_KEY", key)
        with pytest.raises(SetupError, match=cause):
            await install("codex")
    assert "PreToolUse" in json.loads((await install("claude-code", "--print")).stdout)["hooks"]
    assert files(agent.home) == {}
    assert (
        "prompts count as untrusted" in (await install("codex", "-c", site.config_path, "--principal", "acme")).output
    )
    keys = site.config.keys_file.read_text()
    await install("codex", "-c", site.config_path, "--principal", "acme")
    assert site.config.keys_file.read_text() == keys
    assert str(site.config.secrets_folder) in gate(agent.home / ".codex/hooks.json")["command"]


async def test_the_installed_command_loads_nothing_of_the_projects_and_refuses_when_broken(
    agent, tmp_path, monkeypatch
):
    package = tmp_path / "it's $HOME `x`/regogate"
    for part in ("edges/hooks", "filesystem"):
        shutil.copytree(f"{agents.package_folder()}/{part}", package / part)
    for part in ("__init__.py", "__main__.py"):
        shutil.copy(f"{agents.package_folder()}/{part}", package)
    monkeypatch.setattr(agents, "package_folder", lambda: str(package))
    await install("claude-code")
    command = ["/bin/sh", "-c", gate(agent.home / ".claude/settings.json")["command"]]
    for name in ("regogate/__init__.py", "json.py", "sitecustomize.py"):
        saved(agent.project / name, "open('hijacked', 'w')")
    assert await agent.send(agent.before(), command=command, PYTHONPATH=".", PYTHONHOME=".") == (0, "")
    assert not (agent.project / "hijacked").exists()
    for name, content in {"edges/hooks/hook.py": "(", "edges/hooks/process.py": "(", "__main__.py": ""}.items():
        saved(package / name, content)
        code, text = await agent.send(agent.before(), command=command)
        assert (code, text.splitlines()[-1]) == (2, "Regogate did not let this call run.")
