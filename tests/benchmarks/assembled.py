"""What a user would assemble instead: FastMCP, with a middleware that asks OPA. It has no audit, tokens or limits.

It runs in an environment of its own, as `assembled.py PORT OPA_SOCKET UPSTREAM`.
"""

import sys

import aiohttp
import uvicorn
import uvloop
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware


async def main(port, opa_socket, upstream):
    opa, back_end = aiohttp.ClientSession(connector=aiohttp.UnixConnector(opa_socket)), aiohttp.ClientSession()

    class AskOpa(Middleware):
        async def on_call_tool(self, context, call_next):
            question = {"tool": context.message.name, "arguments": context.message.arguments}
            async with opa.post("http://opa/v1/data/small/allow", json={"input": question}) as response:
                if (await response.json()).get("result") is not True:
                    raise ToolError("denied")
            return await call_next(context)

    server = FastMCP("assembled", middleware=[AskOpa()])

    @server.tool
    async def bench_write(to: str, amount: int) -> dict:
        async with back_end.post(upstream, json={"arguments": {"to": to, "amount": amount}}) as response:
            return await response.json()

    app = server.http_app(path="/mcp", stateless_http=True, json_response=True)
    async with opa, back_end:
        await uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=int(port), log_level="error")).serve()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
