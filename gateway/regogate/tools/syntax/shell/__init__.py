"""Reads a shell command."""

from regogate.tools.syntax.shell_types import Script
from regogate.tools.values import JsonPath


def read(text: str, path: JsonPath) -> Script:
    """Return what a shell would run."""
    return {"path": path, "commands": [], "variables": [], "unknown": ["not_parsed"]}
