"""`regogate mcp`."""

import sys

from regogate.edges.cli.common import DEFAULT_CONFIG, ConfigPath
from regogate.edges.cli.remote import AgentKey, AgentUrl


def mcp(config: ConfigPath = DEFAULT_CONFIG, url: AgentUrl = None, key: AgentKey = None) -> None:
    """Bridge a desktop client's MCP over stdio to a running gateway."""
    from regogate.edges.cli.relay import Relay

    Relay(config, url, key, sys.stdout.buffer).run(sys.stdin.buffer)
