"""What the policy commands work on: a bundle, the tools that it may speak of, and the deployment if there is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from regogate.config import Config
from regogate.policy.authoring import local_names
from regogate.policy.bundle import Bundle
from regogate.policy.combined import combine
from regogate.protocol.errors import RegogateError, did_you_mean
from regogate.protocol.manifest import Manifest
from regogate.tools import local
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool


@dataclass
class Workspace:
    """`source` is a policy folder or a built bundle."""

    source: Path
    config: Config | None
    opa: Path
    given_bundles: Sequence[Path] = ()

    @property
    def other_bundles(self) -> Sequence[Path]:
        """Those that were given, or else the config's."""
        return self.given_bundles or (self.config.policy.other_bundles if self.config else ())

    @cached_property
    def bundle(self) -> Bundle:
        """The policy with what it uses of other bundles, if the gateway would load it. Raises `SetupError`."""
        read = Bundle.from_archive if self.source.is_file() else Bundle.from_folder
        return combine(read(self.source), self.other_bundles, self.opa).checked(self.opa)

    @property
    def folder(self) -> Path:
        """The folder, for the commands that need its tests and scenarios."""
        if self.source.is_file():
            raise RegogateError(f"{self.source} is a built bundle, which has no tests or scenarios; name its folder")
        return self.source

    @cached_property
    def pinned(self) -> dict[str, Tool]:
        """The deployment's tools, with the local ones that are pinned."""
        catalog = self.config and Catalog(self.config)
        return catalog.tools | catalog.local_tools if catalog else {}

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """The pinned tools, and the others of the installed executor types, for which the shipped bundle has rules."""
        return self._of_executor_types() | self.pinned

    def tool(self, name: str) -> Tool:
        """Return one of `tools` or any local tool, or raise `ValueError`."""
        if local_names.is_valid(name):
            return self.pinned.get(name) or local.unpinned(name)
        # To load every executor type takes 50 MB, and most are named like their service.
        if tool := self.pinned.get(name) or self._of_executor_types(name).get(name) or self.tools.get(name):
            return tool
        advice = "; is it pinned? One that runs in the agent is named as in `local.send_mail` or `codex.Bash`"
        raise ValueError(f"there is no tool `{name}`{did_you_mean(name, [*self.tools]) or advice}")

    def _of_executor_types(self, only: str | None = None) -> dict[str, Tool]:
        by_path = {(tool.service, tool.operation): tool for tool in self.pinned.values()}
        return {
            name: by_path.get((manifest.service, operation))
            or Tool(manifest.service, manifest, operation, frozenset("*"))
            for entry in _executor_types()
            if (not only or only.startswith(f"{entry.name}_")) and (manifest := _manifest(entry))
            for operation in manifest.operations
            if only in (None, name := f"{manifest.service}_{operation}")
        }


@cache
def _executor_types() -> list[EntryPoint]:
    from regogate.executor.definition import ENTRY_POINTS  # The kit is large, and most commands do without.

    return [*entry_points(group=ENTRY_POINTS)]


@cache
def _manifest(entry: EntryPoint) -> Manifest | None:
    from regogate.executor import Executor, ExecutorType

    found = entry.load()
    if isinstance(found, ExecutorType):
        found = found.with_every_tool and found.with_every_tool()
    return found.manifest() if isinstance(found, Executor) and not found.discovers else None
