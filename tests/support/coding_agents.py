"""Real Claude Code, Codex and Gemini CLI, each with an empty home and environment, on a host that has only loopback."""

import asyncio
import json
import os
import shutil
import signal
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE, STDOUT

from aiohttp import web

from differential.servers import node
from support.environments import environment_for, node_modules_for
from support.namespaces import host
from support.scripted_models import Call, ScriptedModel
from support.streams import splice

MODEL_PORT = 1024
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"


class Agent:
    """It is allowed every tool, so that only a hook can stop one."""

    def __init__(self, folder, host, model):
        self.home, self.project, self.host, self.model = folder / "home", folder / "project", host, model
        self.environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "TMPDIR": str(folder / "tmp")}
        for each in (self.home / self.settings.partition("/")[0], self.project, folder / "tmp"):
            each.mkdir(parents=True)
        (self.home / self.settings).write_text(self.first_settings)

    async def run(self, prompt, *turns):
        """Have the model answer a prompt with these turns, and return the results that it read."""
        self.model.scripts = {prompt: turns} | self.model.scripts
        command = [shutil.which("ip"), *self.host.prefix[1:], *await asyncio.to_thread(self.command, prompt)]
        streams = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
        process = await asyncio.create_subprocess_exec(
            *command, cwd=self.project, env=self.environment | self.variables, start_new_session=True, **streams
        )
        try:
            self.output = (await asyncio.wait_for(process.communicate(), 120))[0].decode()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0, self.output
        assert prompt in self.model.results, self.output
        return self.model.results[prompt]


class ClaudeCode(Agent):
    name, settings, first_settings = "claude-code", ".claude/settings.json", "{}"
    variables = {  # noqa: RUF012
        "ANTHROPIC_BASE_URL": MODEL_URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def command(self, prompt):
        (program,) = environment_for("claude-code").parent.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
        return [program, "-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Write,Agent"]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def write(self, name, line):
        return Call("Write", {"file_path": str(self.project / name), "content": f"{line}\n"})


class Codex(Agent):
    name, settings, variables = "codex", ".codex/config.toml", {"MODEL_KEY": "dummy"}
    first_settings = f"""model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{MODEL_URL}/v1"
env_key = "MODEL_KEY"
"""

    def command(self, prompt):
        program = node_modules_for("codex", node()) / ".bin/codex"
        return [node(), program, "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", prompt]

    def shell(self, command, **more):
        return Call("exec_command", {"cmd": command, "login": False} | more)

    def write(self, name, line):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+{line}\n*** End Patch\n")


class Gemini(Agent):
    name, settings = "gemini", ".gemini/settings.json"
    variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": MODEL_URL, "GEMINI_CLI_NO_RELAUNCH": "true"}  # noqa: RUF012
    first_settings = json.dumps(
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
    )

    def command(self, prompt):
        program = node_modules_for("gemini-cli", node()) / ".bin/gemini"
        return [node(), program, "--model", "gemini-2.5-pro", "--yolo", "--skip-trust", "--prompt", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, name, line):
        return Call("write_file", {"file_path": name, "content": f"{line}\n"})


AGENTS = {each.name: each for each in (ClaudeCode, Codex, Gemini)}


@asynccontextmanager
async def coding_agent(name, folder, *ports):
    """Yield an agent that reaches its scripted model, these ports of our own loopback, and nothing else."""
    model = ScriptedModel()
    runner = web.AppRunner(model.application(), shutdown_timeout=0.1)
    await runner.setup()

    async def relay(reader, writer):
        try:
            outer = await asyncio.open_connection(*writer.get_extra_info("sockname"))
        except OSError:
            return writer.close()
        return await splice((reader, writer), outer)

    with host() as isolated:

        def bound(port):
            (socket := isolated.socket()).bind(("127.0.0.1", port))
            return socket

        await web.SockSite(runner, bound(MODEL_PORT)).start()
        relays = [await asyncio.start_server(relay, sock=bound(port)) for port in ports]
        try:
            yield AGENTS[name](folder, isolated, model)
        finally:
            for each in relays:
                each.close()
            await runner.cleanup()
