"""Looks up and refunds charges through Stripe's API."""

from regogate_agents.payments.tools import executor_type

__all__ = ["executor_type"]
