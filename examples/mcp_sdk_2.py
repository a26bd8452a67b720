"""The MCP SDK at 2.x, with Anthropic's tool runner as the loop. Needs: mcp>=2, anthropic."""

import asyncio
import os
import sys

import httpx2
from anthropic import AsyncAnthropic
from anthropic.lib.tools.mcp import async_mcp_tool
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(request: str) -> None:
    url, key = os.environ["REGOGATE_URL"], os.environ["REGOGATE_KEY"]
    async with (
        AsyncAnthropic() as claude,
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as gateway,
    ):
        reply = await claude.beta.messages.tool_runner(
            model="claude-sonnet-5-5",
            max_tokens=4096,
            max_iterations=20,
            tools=[async_mcp_tool(tool, gateway.session) for tool in (await gateway.list_tools()).tools],
            messages=[{"role": "user", "content": request}],
            thread=False,  # Keeps the conversation here, so that any compatible server will do.
        ).until_done()
    print("".join(block.text for block in reply.content if block.type == "text"))


asyncio.run(main(sys.argv[1]))
