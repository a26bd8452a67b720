"""Looks up and refunds charges through Stripe's API."""

from regogate_agents.payments.tools import executor

__all__ = ["executor"]
