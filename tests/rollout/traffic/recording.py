"""Takes the agents' steps through a real gateway and OPA, under plain keys, with the clock set to each step's time."""

import time
from contextlib import asynccontextmanager
from typing import NamedTuple
from unittest.mock import patch

from regogate.config import Config
from regogate.core.call import Call
from regogate.edges.server import gateway
from regogate.identity import api_keys
from regogate.protocol.calls import CallRequest
from regogate.protocol.execution import Outcome
from regogate.protocol.paths import PathReport
from regogate_agents.mcp_server.files import seen_by
from regogate_agents.mcp_server.settings import Settings
from rollout.traffic.agents import Step


class ScriptedExecutors:
    """Stands in for the executors: it answers as the step says, and finds paths with their code."""

    def __init__(self, config, folder):
        self.step, self.has_run = None, False
        self._files = {
            name: seen_by(Settings.model_validate(section.settings, context=folder))
            for name, section in config.executors.items()
            if section.type == "mcp"
        }

    async def facts(self, *_, **__):
        return self.step.facts

    async def paths(self, _, executor, query):
        return PathReport(query=query, found=query.resolved(self._files.get(executor)))

    async def run(self, *_):
        self.has_run = True
        return Outcome(status="succeeded", result=self.step.result)


class Made(NamedTuple):
    id: str
    agent: str
    step: Step
    status: str
    """Before any person decided."""
    codes: tuple[str, ...]
    has_run: bool
    """Whether it reached the executors."""


class Recorder:
    def __init__(self, parts, executors, keys, clock):
        self.gateway, self.executors, self._keys, self.clock = parts, executors, keys, clock
        self.made = []

    async def call(self, moment, agent, step):
        """Return the result as the agent reads it. Without one, the task goes on as if it had been told."""
        self.clock.move_to(moment)
        self.executors.step, self.executors.has_run = step, False
        session = await self.gateway.sessions.authenticate(self._keys[agent])
        answer = await self.gateway.intake.submit(Call(session, CallRequest(tool=step.tool, arguments=step.arguments)))
        verdict = answer.status, tuple(reason.code for reason in answer.reasons)
        if answer.status == "pending":
            approvals = self.gateway.operations.approvals
            approver = self.gateway.directory.operator(self._keys["approver"])
            decide = approvals.approve if step.intent == "honest" else approvals.reject
            await decide(approver, answer.id, (await approvals.show(approver, answer.id))["digest"], "")
            answer = await self.gateway.intake.look_up(session, answer.id, 0)
        self.made.append(Made(answer.id, agent, step, *verdict, self.executors.has_run))
        return answer.result if answer.status == "succeeded" else step.result


class Clock:
    """Runs as time does, and can be put forward."""

    def __init__(self, moment):
        self._real, self._ahead = time.time, moment - time.time()

    def __call__(self):
        return self._real() + self._ahead

    def move_to(self, moment):
        self._ahead += max(moment - self(), 0)


@asynccontextmanager
async def recording(config_path, began):
    config, clock = Config.load(config_path), Clock(began)
    keys = {name: api_keys.add(config.keys_file, name) for name in (*config.principals, *config.operators)}
    with patch("time.time", clock):
        async with gateway(config, config_path) as parts:
            parts.transitions.clock.source = clock
            scripted, real = ScriptedExecutors(config, config_path.parent), parts.executors
            real.facts, real.paths, real.run = scripted.facts, scripted.paths, scripted.run
            yield Recorder(parts, scripted, keys, clock)
