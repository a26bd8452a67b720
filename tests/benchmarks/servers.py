"""The benchmark's own servers: `executor CONFIG TOOLS`, and `proxy PORT UPSTREAM`."""

import sys
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import aiohttp
from aiohttp import web

from regogate.config import Config
from regogate.executor import Executor, Foreign, Kind, Role, WrapperSettings, adopt, application
from regogate.runtime import grant_keys, serving

executor = Executor("bench")
ADDRESS = "jane@example.com"

POLICY = """package regogate.policy.bench

import data.regogate.check

write := input.call.bench.write

allow contains "write" if check.positive_integer(write.arguments.amount)

limit contains {"key": "writes", "amount": 1, "max": 1000000000, "window_seconds": 86400} if write

allow contains "checked" if check.own(input.call.bench.checked.facts.account)

allow contains "log" if input.call.bench.log

allow contains "contact" if input.call.bench.contact
"""
SMALL_POLICY = """package small

allow if {
	input.tool == "bench_write"
	input.arguments.amount > 0
}
"""
Address = Annotated[str, Kind("email"), Role("destination")]


@executor.tool
async def write(to: Address, amount: int) -> dict[str, int]:
    """A write with no back end, so that what is measured is the path to it."""
    return {"amount": amount if to == ADDRESS else 0}


async def account() -> dict[str, str]:
    return {"tenant": "default"}


@executor.tool(permission="bench.write", facts=[account])
async def checked(to: Address, amount: int) -> dict[str, int]:
    """The same, judged on a fact."""
    return await write(to, amount)


@executor.tool(effect="read", permission="bench.log")
async def contact() -> Annotated[str, Kind("email")]:
    """An address, so that the agent has a token to send."""
    return ADDRESS


@executor.tool(effect="read")
async def log(first: int, lines: int) -> str:
    """An sshd log with about 100 bytes and one new address on each line."""
    users = ("root", "admin", "deploy7", "oracle", "jsmith")
    line = "Mar 14 09:26:53 gw sshd[{}]: Failed password for invalid user {} from {} port 52144 ssh2\n"
    numbers = range(first, first + lines)
    return "".join(line.format(n % 9000 + 1000, users[n % 5], IPv4Address(0x0A000000 + n)) for n in numbers)


def with_tools(count):
    """Return an executor with `count` tools, each with a schema of its own, of which `write` is the last."""

    def filler(number):
        schema = {"type": "object", "properties": {f"field_{number}": {"type": "integer", "maximum": number}}}
        return Foreign(f"tool_{number}", f"Tool number {number}.", schema, {}, None)

    padded = Executor("bench")
    adopt(padded, WrapperSettings(), map(filler, range(count - len(executor.tools))))
    padded.tools |= {name: executor.tools[name] for name in ("log", "contact", "checked", "write")}
    return padded


def executor_app(config_path, tools):
    config = Config.load(Path(config_path))
    key = grant_keys.load(config.secrets_folder, "bench")
    app = application(with_tools(int(tools)), name="bench", grant_key=key, settings=executor.settings(), environment={})

    async def without_grant(request):
        return web.json_response({"status": "succeeded", "result": await write(**(await request.json())["arguments"])})

    app.router.add_post("/plain", without_grant)
    return app, config.executors["bench"].address.port


def proxy_app(port, upstream):
    session = aiohttp.ClientSession()

    async def forward(request):
        async with session.post(upstream, data=await request.read()) as response:
            return web.Response(body=await response.read(), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/calls", forward)
    app.on_cleanup.append(lambda _: session.close())
    return app, int(port)


async def main(role, *arguments):
    stop = serving.stop_signal()
    app, port = {"executor": executor_app, "proxy": proxy_app}[role](*arguments)
    async with serving.listening(app, "127.0.0.1", port):
        await stop.wait()


if __name__ == "__main__":
    serving.run(main(*sys.argv[1:]), name=sys.argv[1])
