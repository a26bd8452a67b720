"""Sends a hook the events that an agent would."""

import asyncio
import json
import subprocess
from itertools import count

from support.commands import COMMAND

_NAMES = {
    "claude-code": ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Bash"),
    "codex": ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Bash"),
    "gemini": ("BeforeTool", "AfterTool", "BeforeAgent", "run_shell_command"),
}


class Events:
    """A stand-in for an agent, with a home and a project of its own."""

    def __init__(self, folder, url, key, agent="claude-code"):
        self.agent, self.home, self.project, self._ids = agent, folder / "home", folder / "project", count()
        self.environment = {"HOME": str(self.home), "REGOGATE_URL": url, "REGOGATE_KEY": key}
        self.project.mkdir(exist_ok=True)
        self.home.mkdir(exist_ok=True)
        (self.project / "job.sh").write_text("true\n")

    def before(self, command="ls", **changes):
        event = self._event(0) | {"tool_name": _NAMES[self.agent][3], "tool_input": {"command": command}}
        return event | ({} if self.agent == "gemini" else {"tool_use_id": f"call_{next(self._ids)}"}) | changes

    def after(self, before, response="", **changes):
        return before | self._event(1) | {"tool_response": response} | changes

    def prompt(self, text, **changes):
        return self._event(2) | {"prompt": text} | changes

    async def start(self, event, *options, command=None, **variables):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = command or [COMMAND, "hook", self.agent, "--deadline", "15", *options]
        process = await asyncio.create_subprocess_exec(
            *command, cwd=self.project, env=self.environment | variables, **streams
        )
        if event is not None:
            process.stdin.write(event if isinstance(event, bytes) else json.dumps(event).encode())
            process.stdin.close()
        return process

    async def send(self, event, *options, **more):
        return await ended(await self.start(event, *options, **more))

    def _event(self, kind):
        return {"session_id": "one", "cwd": str(self.project), "hook_event_name": _NAMES[self.agent][kind]}


async def ended(process):
    """Return the exit code and standard error. Any standard output could be taken for a decision."""
    assert await asyncio.wait_for(process.stdout.read(), 30) == b""
    return await process.wait(), (await process.stderr.read()).decode()


async def waiting(site):
    return (await site.operator("GET", "/v1/approvals", "approver")).json()["approvals"]


class Log:
    """The audit log from now on."""

    def __init__(self, site):
        self._site, self._earlier = site, 0

    async def skip(self):
        self._earlier += len(await self.records())
        return self

    async def records(self):
        return sorted(await self._site.records(), key=lambda each: each["seq"])[self._earlier :]

    async def endings(self):
        """Return each call's last status, by its id."""
        return {each["call"]: each["status"] for each in await self.records() if {"call", "status"} <= each.keys()}

    async def statuses(self):
        return [*(await self.endings()).values()]

    async def origins(self):
        return [each["origin"] for each in await self.records() if each["event"] == "message"]

    async def last_input(self):
        return await self._site.question([*await self.endings()][-1])
