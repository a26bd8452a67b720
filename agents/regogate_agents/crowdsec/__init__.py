"""Bans and unbans addresses through CrowdSec's Local API, and looks after its host through `cscli`."""

from regogate_agents.crowdsec.tools import executor_type

__all__ = ["executor_type"]
