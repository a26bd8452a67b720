"""Reads and changes an OPNsense firewall through its API."""

from regogate.executor import Executor, ExecutorType
from regogate_agents.opnsense.settings import Settings


def _make(_: str, settings: Settings) -> Executor:
    # Imported late: the tables build some 150 models, which the sandbox has no use for.
    from regogate_agents.opnsense.assembly import assemble

    return assemble(settings)


executor_type = ExecutorType(Settings, _make)

__all__ = ["executor_type"]
