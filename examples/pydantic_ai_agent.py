"""Pydantic AI, over MCP. Needs: pydantic-ai-slim[anthropic,mcp]."""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

gateway = MCPToolset(
    f"{os.environ['REGOGATE_URL']}/mcp",
    headers={"Authorization": f"Bearer {os.environ['REGOGATE_KEY']}"},
    tool_error_behavior="failed",  # By default a refusal asks the model to retry, and a second one ends the run.
)
agent = Agent("anthropic:claude-sonnet-5-5", toolsets=[gateway])
print(agent.run_sync(sys.argv[1]).output)
