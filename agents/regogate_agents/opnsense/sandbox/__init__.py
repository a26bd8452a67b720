"""A stand-in for an OPNsense firewall on loopback: its API and its traps, with no real packet filter behind it."""

from regogate_agents.opnsense.sandbox.server import OpnsenseSandbox

__all__ = ["OpnsenseSandbox"]
