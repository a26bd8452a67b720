"""Sends mail through an SMTP server."""

from regogate_agents.mail.tools import executor

__all__ = ["executor"]
