"""Manages the WireGuard interfaces that have a wg-quick config in one folder."""

from regogate_agents.wireguard.tools import executor

__all__ = ["executor"]
