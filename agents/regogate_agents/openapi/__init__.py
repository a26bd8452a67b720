"""Puts chosen operations of an OpenAPI 3 document behind the gate."""

from regogate_agents.openapi.tools import executor_type

__all__ = ["executor_type"]
