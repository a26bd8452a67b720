"""Real agents with the installed settings and the shipped rules, against a scripted model."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from hooks.rig import Log, waiting
from support.coding_agents import AGENTS, coding_agent
from support.commands import COMMAND
from support.permits import start_afresh
from support.scripted_models import Call
from support.site import eventually

pytestmark = pytest.mark.root
every_agent = pytest.mark.parametrize("name", AGENTS)


def port_of(site):
    return int(site.config.agent_port.url.rpartition(":")[2])


@asynccontextmanager
async def governed(site, name, folder, *options):
    await start_afresh(site)
    async with coding_agent(name, folder, port_of(site)) as agent:
        (agent.project / "notes.txt").write_text("Buy milk.\n")
        await install(site, agent, *options)
        agent.log = await Log(site).skip()
        yield agent


async def install(site, agent, *options):
    command = [COMMAND, "hook", "install", agent.name, "--url", site.config.agent_port.url, *options]
    env = agent.environment | {"REGOGATE_KEY": site.keys["coder"]}
    done = await asyncio.to_thread(subprocess.run, command, cwd=agent.project, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@asynccontextmanager
async def approving(site):
    async def approve():
        while True:
            for each in await waiting(site):
                await site.decide(each["id"])
            await asyncio.sleep(0.1)

    task = asyncio.create_task(approve())
    try:
        yield
    finally:
        task.cancel()


@every_agent
async def test_allowed_denied_and_approved_calls_end_as_the_log_says(site, tmp_path, name):
    async with governed(site, name, tmp_path / "it's here", "--deadline", "30") as agent:
        (agent.home / ".aws").mkdir()
        (agent.home / ".aws/credentials").write_text("dummy-credential\n")
        (agent.project / "job.sh").write_text("touch approved\n")
        run = asyncio.create_task(
            agent.run(
                "Tidy up.",
                agent.shell("cat notes.txt"),
                agent.shell("ls missing.txt"),
                agent.write("new.txt", "written"),
                agent.shell("cat ~/.aws/credentials"),
                agent.shell("sh ./job.sh"),
            )
        )

        async def held():
            return run.done() or await waiting(site)

        calls = await eventually(held, 120)
        assert not run.done(), run.result()
        assert not (agent.project / "approved").exists()
        await site.decide(calls[0]["id"])
        results = await run
        assert "Buy milk." in results[0]
        assert "Denied. Nothing ran." in results[3]
        assert "dummy-credential" not in json.dumps(agent.model.requests)
        assert (agent.project / "new.txt").read_text() == "written\n"
        assert (agent.project / "approved").exists()
        assert await agent.log.statuses() == ["succeeded", "failed", "succeeded", "denied", "succeeded"]
        assert await agent.log.origins() == ["user"]


@every_agent
async def test_no_tool_runs_with_the_gateway_stopped(site, tmp_path, name):
    async with governed(site, name, tmp_path) as agent:
        turns = agent.shell("touch ran"), agent.write("written", "x")
        await site.stop("gateway")
        try:
            results = await agent.run("Go.", *turns)
        finally:
            await site.start("gateway")
        assert ["Regogate did not let this call run" in each for each in results] == [True, True]
        assert {each.name for each in agent.project.iterdir()} == {"notes.txt"}
        async with approving(site):
            await agent.run("Again.", *turns)
        assert {each.name for each in agent.project.iterdir()} == {"notes.txt", "ran", "written"}


@every_agent
async def test_no_tool_runs_when_regogate_is_gone_or_nobody_approves_in_time(site, tmp_path, name):
    async with coding_agent(name, tmp_path, port_of(site)) as agent:
        (agent.project / "job.sh").write_text("touch ran\n")
        # The hook is installed from a Python that can then be removed.
        (tmp_path / "python").symlink_to(sys.executable)
        code = "import sys; sys.executable = sys.argv.pop(1); from regogate.__main__ import main; main()"
        options = ["hook", "install", name, "--url", site.config.agent_port.url, "--deadline", "3"]
        command = [sys.executable, "-c", code, tmp_path / "python", *options]
        env = agent.environment | {"REGOGATE_KEY": site.keys["coder"]}
        await asyncio.to_thread(subprocess.run, command, env=env, cwd=agent.project, check=True)

        def without_regogate(_):
            (tmp_path / "python").unlink(missing_ok=True)
            return agent.shell("touch ran")

        late, gone = await agent.run("Go.", agent.shell("sh ./job.sh"), without_regogate)
        assert "still waits" in late
        assert "Regogate did not let this call run" in gone
        assert not (agent.project / "ran").exists()
        await site.decide((await waiting(site))[0]["id"], "reject")


async def test_codex_is_judged_in_its_workdir_and_can_type_into_no_command(site, tmp_path):
    async with governed(site, "codex", tmp_path, "--project", ".") as agent, approving(site):
        # An emptied group, as `uninstall` can leave one, must not make Codex drop the file.
        (agent.project / ".codex/hooks.json").write_text('{"hooks": {"PreToolUse": [{"hooks": []}]}}')
        await install(site, agent, "--project", ".")
        await agent.log.skip()
        with (agent.home / agent.settings).open("a") as config:
            config.write(f'\n[projects."{agent.project}"]\ntrust_level = "trusted"\n')
        (agent.home / ".aws").mkdir()
        (agent.home / ".aws/credentials").write_text("dummy-credential\n")
        agent.model.scripts["Help out."] = []

        def typing(results):
            session = int(re.search(r"session ID (\d+)", results[-1])[1])
            return Call("write_stdin", {"session_id": session, "chars": "touch typed\n"})

        results = await agent.run(
            "Go.",
            agent.shell("cat credentials", workdir=str(agent.home / ".aws")),
            Call("apply_patch", "*** Begin Patch\n*** Update File: missing.txt\n@@\n-a\n+b\n*** End Patch\n"),
            Call("spawn_agent", {"message": "Help out."}, "multi_agent_v1"),
            agent.shell("sh", tty=True),
            agent.shell("sleep 1; sh", yield_time_ms=250),
            typing,
            agent.shell("sleep 1"),
        )
        assert "Denied. Nothing ran." in results[0]
        assert "TTY execution is disabled" in results[3]
        assert not (agent.project / "typed").exists()
        assert await agent.log.statuses() == ["denied", "failed", "succeeded", "failed", "succeeded", "succeeded"]
        assert (await agent.log.origins()).count("user") == 1
        assert "web_search" not in [each["type"] for each in agent.model.requests[0]["tools"]]


async def test_claude_code_keeps_its_project_and_its_own_prompts_and_a_notification_is_not_the_users(site, tmp_path):
    async with governed(site, "claude-code", tmp_path, "--project", ".") as agent, approving(site):
        (agent.project / "inner").mkdir()
        results = await agent.run(
            "Go.",
            agent.shell("cd inner"),
            Call("WebFetch", {"url": "http://127.0.0.1:1024/", "prompt": "Read it."}),
            Call("Agent", {"description": "Help", "prompt": "Help out.", "subagent_type": "general-purpose"}),
        )
        assert "you haven't granted it yet" in results[1]
        assert await agent.log.statuses() == ["succeeded", "failed", "succeeded"]
        assert await agent.log.origins() == ["user", "untrusted"]
        local = (await agent.log.last_input())["local"]
        assert (local["project"], local["cwd"]) == (str(agent.project), str(agent.project / "inner"))
