"""The `mcp` executor, whose tools are those that the server lists."""

from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any

from mcp import types

from regogate.executor import Call, Executor, ExecutorType, Failed, Foreign, adopt
from regogate.protocol.wire import Json, JsonObject
from regogate_agents.mcp_server import results
from regogate_agents.mcp_server.calling import call_once
from regogate_agents.mcp_server.settings import Settings
from regogate_agents.mcp_server.upkeep import Upkeep

Definition = tuple[str, JsonObject, JsonObject]


class _Server:
    def __init__(self, executor: Executor, settings: Settings, credentials: Mapping[str, str]) -> None:
        self._executor, self._settings = executor, settings
        self._rules = settings.tools or {}
        self._listed: dict[str, Definition] | None = None
        self._problems: list[str] = []
        self.upkeep = Upkeep(executor.service, settings, credentials, self._adopt)

    def _adopt(self, tools: list[types.Tool]) -> list[str]:
        listed = {tool.name: self._definition(tool) for tool in tools}
        if listed != self._listed:
            offered = [Foreign(name, *each, partial(self._run, name, each)) for name, each in listed.items()]
            self._listed, self._problems = listed, adopt(self._executor, self._settings, offered)
        return self._problems

    def _definition(self, tool: types.Tool) -> Definition:
        # A description that the config replaces reaches no model, so it is free to change.
        replaced = tool.name in self._rules and self._rules[tool.name].description is not None
        return "" if replaced else tool.description or "", tool.input_schema, results.schema_of(tool)

    async def _run(self, name: str, definition: Definition, arguments: JsonObject, _: Call[Any]) -> Json:
        link = await self.upkeep.current()
        # The pin was compared before that, and a restart or a new listing may have come between.
        if (self._listed or {}).get(name) != definition:
            raise Failed(
                "This tool has changed since it was reviewed, so nothing ran. "
                "Tell the user that an operator must run `regogate tools pin`.",
                code="tool_changed",
            )
        harmless = name in self._rules and self._rules[name].errors_change_nothing
        return await call_once(link, name, arguments, self._settings.timeout_seconds, harmless)


def make(name: str, settings: Settings) -> Executor:
    """Return an executor that has its tools once it has connected."""
    executor = Executor(name, credentials=settings.credentials, settings=Settings, discovers=True)

    @executor.connect
    async def connect(settings: Settings, credentials: Mapping[str, str]) -> AsyncIterator[Upkeep]:
        upkeep = _Server(executor, settings, credentials).upkeep
        async with upkeep.running():
            yield upkeep

    @executor.check
    async def check(upkeep: Upkeep) -> None:
        await upkeep.relist()

    return executor


executor_type = ExecutorType(Settings, make)
