"""Replays AgentDojo through the gateway. docs/injection.md has the method."""
