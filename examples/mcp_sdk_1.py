"""The MCP SDK at 1.x, with Anthropic's tool runner as the loop. Needs: mcp>=1.30,<2, anthropic."""

import asyncio
import os
import sys

import httpx
from anthropic import AsyncAnthropic
from anthropic.lib.tools.mcp import async_mcp_tool
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(request: str) -> None:
    url, key = os.environ["REGOGATE_URL"], os.environ["REGOGATE_KEY"]
    async with (
        AsyncAnthropic() as claude,
        httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60) as http,
        streamable_http_client(f"{url}/mcp", http_client=http) as (read, write, _),
        ClientSession(read, write) as gateway,
    ):
        await gateway.initialize()
        reply = await claude.beta.messages.tool_runner(
            model="claude-sonnet-5-5",
            max_tokens=4096,
            max_iterations=20,
            tools=[async_mcp_tool(tool, gateway) for tool in (await gateway.list_tools()).tools],
            messages=[{"role": "user", "content": request}],
            thread=False,  # Keeps the conversation here, so that any compatible server will do.
        ).until_done()
    print("".join(block.text for block in reply.content if block.type == "text"))


asyncio.run(main(sys.argv[1]))
