"""Puts edits of the config and the pins in force while a gateway runs."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from regogate.config import Config
from regogate.core.executors.dispatch import Executors
from regogate.identity.directory import Directory
from regogate.protocol.errors import SetupError
from regogate.protocol.manifest import Manifest
from regogate.protocol.permits import LOCAL
from regogate.runtime.metrics import Metrics
from regogate.tools import catalog, pins
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool

log = logging.getLogger(__name__)

_LIVE = ("executors", "principals")


@dataclass
class Reloader:
    """A mistake about one executor takes only that one out, so that it can't keep a withdrawn permission alive."""

    path: Path
    started_with: Config
    directory: Directory
    catalog: Catalog
    executors: Executors
    metrics: Metrics

    def __post_init__(self) -> None:
        self._config = self.started_with

    def catch_up(self) -> None:
        """Reload if the config was edited while the gateway started, before anything watched it."""
        with suppress(SetupError, OSError):
            if Config.load(self.path) == self.started_with:
                return
        self.reload()

    def reload(self) -> None:
        """Read both files again, and log whatever in them is not in force."""
        problems = self._read_config()
        self.directory.set_principals(self._config)
        manifests = self.catalog.manifests
        try:
            manifests = pins.load(self._config.tools_file)
        except (SetupError, OSError) as error:
            log.error("%s can't be used, and the earlier pins stay: %s", self._config.tools_file.name, error)
        problems += self._offer(manifests)
        self.metrics.config_stale.set(bool(problems))
        for problem in problems:
            log.warning("%s", problem)
        if not problems:
            log.info("%s and %s reloaded", self.path.name, self._config.tools_file.name)

    def _read_config(self) -> list[str]:
        try:
            edited = Config.load(self.path)
        except (SetupError, OSError) as error:
            return [f"{self.path.name} can't be used, and the earlier config stays: {error}"]
        self._config = self.started_with.model_copy(update={key: getattr(edited, key) for key in _LIVE})
        if clash := self._config.principals.keys() & self._config.operators.keys():
            # Until the restart that removes the operator, its key would be good on both ports.
            others = {name: each for name, each in self._config.principals.items() if name not in clash}
            self._config = self._config.model_copy(update={"principals": others})
        return [
            f"`{key}` has changed in {self.path.name}, and is not in force until the gateway is restarted"
            for key in Config.model_fields
            if key not in _LIVE and getattr(edited, key) != getattr(self.started_with, key)
        ]

    def _offer(self, manifests: dict[str, Manifest]) -> list[str]:
        tools: dict[str, Tool] = {}
        problems = []
        # Those in use go first, so that a newcomer loses if two make the same name.
        for name in sorted(self._config.executors, key=lambda name: name not in self.catalog.manifests):
            try:
                own = catalog.tools_of(self._config, name, manifests, beside=tools)
                self.executors.targets.follow(self._config, name)
            except (SetupError, OSError) as error:
                problems.append(f"the tools of `{name}` are not offered: {error}")
            else:
                tools |= own
        try:
            self.catalog.replace(tools, manifests)
        except SetupError as error:
            problems.append(f"the local tools keep their earlier pins: {error}")
            earlier = {name: each for name, each in self.catalog.manifests.items() if name == LOCAL}
            self.catalog.replace(tools, {name: each for name, each in manifests.items() if name != LOCAL} | earlier)
        return problems
