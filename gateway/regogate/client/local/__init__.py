"""Governing a function that runs in the agent's own process."""
