"""Reads and changes an OPNsense firewall through its API."""

from typing import get_args

from regogate.executor import Executor, ExecutorType
from regogate_agents.opnsense.settings import Group, Settings


def _make(_: str, settings: Settings) -> Executor:
    # Imported late: the tables build some 150 models, which the sandbox has no use for.
    from regogate_agents.opnsense.assembly import assemble

    return assemble(settings)


def _with_every_tool() -> Executor:
    return _make("opnsense", Settings.model_validate({"url": "https://unused.invalid", "groups": get_args(Group)}))


executor_type = ExecutorType(Settings, _make, _with_every_tool)

__all__ = ["executor_type"]
