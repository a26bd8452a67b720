"""LangChain's agent, which is a LangGraph graph, over MCP. Needs: langchain[mcp], langchain-anthropic."""

import asyncio
import os
import sys

from fastmcp import Client
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter


async def main(request: str) -> None:
    url, key = os.environ["REGOGATE_URL"], os.environ["REGOGATE_KEY"]
    async with MCPAdapter(Client(f"{url}/mcp", auth=key, timeout=60)) as gateway:
        agent = create_agent("anthropic:claude-sonnet-5-5", await gateway.list_tools())
        result = await agent.ainvoke({"messages": [{"role": "user", "content": request}]})
    print(result["messages"][-1].text)


asyncio.run(main(sys.argv[1]))
