"""The pinned tools, and which of them a principal can see."""

import re
from collections.abc import Callable, Iterable, Mapping

from regogate.config import Config
from regogate.identity.callers import Principal
from regogate.protocol import permits
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import Missing, SetupError, did_you_mean
from regogate.protocol.manifest import Manifest, Method
from regogate.tools import local, pins
from regogate.tools.shape import keywords_in
from regogate.tools.tool import Tool

WAIT_TOOL, REPEAT_TOOL = "regogate_wait", "regogate_repeat"
_LOCAL_NAME = re.compile(rf"(?:{'|'.join((permits.LOCAL, *permits.HOOKS))})\.{permits.NAME}")


def build(config: Config, manifests: Mapping[str, Manifest]) -> dict[str, Tool]:
    """Return the tools of the configured executors by name, or raise `SetupError`."""
    tools: dict[str, Tool] = {}
    for executor in config.executors:
        tools |= tools_of(config, executor, manifests, beside=tools)
    return tools


def tools_of(
    config: Config, executor: str, manifests: Mapping[str, Manifest], *, beside: Mapping[str, Tool]
) -> dict[str, Tool]:
    """Return one executor's tools by name, or raise `SetupError`. None may have the name of one `beside` them."""
    if executor not in manifests:
        raise SetupError(f"{config.tools_file}: the executor `{executor}` is not pinned; run `regogate tools pin`")
    tools = {}
    for operation in manifests[executor].operations:
        tool = Tool(executor, manifests[executor], operation, config.executors[executor].tenants)
        if tool.name in (WAIT_TOOL, REPEAT_TOOL):
            raise SetupError(f"{tool.name} is the name of a built-in tool; rename the executor `{executor}`")
        if twin := beside.get(tool.name):
            raise SetupError(f"`{twin.executor}` and `{executor}` both make the tool {tool.name}; rename one")
        tools[tool.name] = tool
    return tools


class Catalog:
    """The tools in the pins file."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.watchers: set[Callable[[], None]] = set()
        """Each is called when the tools are replaced, as they also are after an edit of the permissions."""
        manifests = pins.load(self._config.tools_file)
        self.replace(build(self._config, manifests), manifests)

    def replace(self, tools: dict[str, Tool], manifests: dict[str, Manifest]) -> None:
        """Offer these tools from now on."""
        is_taken = any(permits.LOCAL in (each.executor, each.service) for each in tools.values())
        self.local_tools = {} if is_taken else local.pinned(manifests)
        """Those that are pinned. They are neither listed nor called like the others."""
        self.tools, self.manifests, self.is_local_taken = tools, manifests, is_taken
        definitions = [each.definition for each in (tools | self.local_tools).values()]
        schemas = [[each.arguments, each.result, each.facts] for each in definitions]
        self.kinds = frozenset(keywords_in(schemas, "x-kind"))
        """Every kind that a tool declares."""
        self.keeping = {
            each.executor
            for each in self.tools.values()
            if "keep" in keywords_in(each.definition.arguments, "x-tokens")
        }
        """The executors that are sent tokens as they are, and so may return them."""
        self.readers = {each.executor: each for each in tools.values() if each.definition.method == "resources/read"}
        """For each executor that has resources, the operation that reads one."""
        for watcher in self.watchers:
            watcher()

    def open_to(self, principal: Principal, method: Method = "tools/call") -> list[Tool]:
        """Return the tools that the principal can list and call, or else the operations for another MCP request."""
        return [tool for tool in self.tools.values() if tool.definition.method == method and tool.open_to(principal)]

    def get(self, name: str) -> Tool | None:
        """Return the tool of a stored call, if there still is one."""
        if not permits.is_local(name):
            return self.tools.get(name)
        return None if self.is_local_taken else self.local_tools.get(name) or local.unpinned(name)

    def find_local(self, principal: Principal, name: str) -> Tool:
        """Return a local tool by its full name, or raise `Refusal`."""
        if permits.CALL not in principal.permissions:
            message = f"This agent lacks the permission `{permits.CALL}`, so none of its own tools may run."
            detail = f"{self._source_of_permissions(principal)} lacks {permits.CALL}"
            raise Refusal("missing_permission", f"{message} Tell the user.", detail=detail)
        if not _LOCAL_NAME.fullmatch(name):
            message = "A tool's name must not hold a value that is kept from logs, such as an IP address or a key."
            raise Refusal("unknown_tool", f"{message} Tell the user to rename it.")
        if not (tool := self.get(name)):  # Rules and tokens could not tell the two apart.
            message = f"An executor or its service is named `{permits.LOCAL}`, which local tools need for themselves."
            raise Refusal("unknown_tool", f"{message} Tell the user to rename it.")
        if not tool.open_to(principal):
            raise Refusal("unknown_tool", "This session was opened without this tool. Tell the user.")
        return tool

    def find(self, principal: Principal, name: str) -> Tool:
        """Return a tool, or raise `Refusal`. One that the principal may not call looks like one that doesn't exist."""
        tool = self.tools.get(name)
        if tool and tool.open_to(principal):
            return tool
        detail = None
        if tool and tool.definition.permission not in principal.permissions:
            detail = f"the tool exists, but {self._source_of_permissions(principal)} lacks {tool.definition.permission}"
        elif tool and not tool.serves(principal.tenant):
            detail = f"the tool exists, but executors.{tool.executor}.tenants lacks {principal.tenant}"
        elif tool:
            detail = "the tool exists, but the session was opened without it"
        raise Refusal("unknown_tool", "There is no such tool. List the tools, and call one of those.", detail=detail)

    def chosen(self, principal: Principal, names: Iterable[str]) -> frozenset[str]:
        """Return the names for a session's list of tools, or raise `Missing` at one that the principal lacks."""
        own = [name for name, tool in self.tools.items() if tool.open_to(principal)]
        wanted = frozenset(names) - {WAIT_TOOL, REPEAT_TOOL}  # A list that is copied from an MCP client has these.
        if permits.CALL in principal.permissions:
            own += filter(_LOCAL_NAME.fullmatch, wanted)
        if strangers := sorted(wanted.difference(own)):
            name = strangers[0][:100]
            # People know a wrapped tool by its server's name for it, which lacks the executor's.
            alike = [each for each in own if each in self.tools and self.tools[each].operation == name]
            if permits.CALL in principal.permissions and f"{permits.LOCAL}.{name}" in self.local_tools:
                alike.append(f"{permits.LOCAL}.{name}")
            advice = f"; did you mean `{alike[0]}`?" if alike else did_you_mean(name, own)
            raise Missing(f"`{principal.id}` has no tool `{name}`{advice or '; `regogate tools list` has the names'}")
        return wanted

    def _source_of_permissions(self, principal: Principal) -> str:
        if not (principal.subject and self._config.identity and (agents := self._config.identity.agents)):
            return f"principals.{principal.id}.permissions"
        # The subject is left out: it can be an email address that `name_claim` keeps out of the audit log.
        if principal.subject in (agents.subjects or ()):
            return "its entry in identity.agents.subjects"
        return f"its token's claim `{' > '.join(agents.permissions_claim)}` (identity.agents.permissions_claim)"
