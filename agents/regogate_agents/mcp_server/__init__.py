"""Puts an existing MCP server behind the gate."""

from regogate_agents.mcp_server.tools import executor_type

__all__ = ["executor_type"]
