"""The OpenAI Agents SDK, over MCP. Needs: openai-agents."""

import asyncio
import os
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def main(request: str) -> None:
    url, key = os.environ["REGOGATE_URL"], os.environ["REGOGATE_KEY"]
    async with MCPServerStreamableHttp(
        {"url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {key}"}},
        client_session_timeout_seconds=60,  # The default of 5 would cut a long regogate_wait short.
    ) as gateway:
        result = await Runner.run(Agent(name="Support", mcp_servers=[gateway]), request, max_turns=20)
    print(result.final_output)


asyncio.run(main(sys.argv[1]))
