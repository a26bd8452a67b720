"""The gateway and its executors as separate processes on one machine."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from regogate.config import Address, Config
from regogate.identity.directory import Directory
from regogate.privacy.names import process as name_model
from regogate.runtime.children import START_SECONDS, Child, environment, regogate_command
from regogate.runtime.programs import OPA
from regogate.runtime.serving import background, cannot_listen
from regogate.tools import pins
from regogate.tools.catalog import Catalog


def shed_credentials(config: Config) -> None:
    """If this process was given a back end's credential, start it again without."""
    credentials = {name for manifest in pins.load(config.tools_file).values() for name in manifest.credentials}
    if given := credentials & os.environ.keys():
        # Deleting a variable would leave it in the process's memory, and in /proc.
        print(f"warning: this process must not hold {', '.join(sorted(given))}; starting without", file=sys.stderr)
        clean = {name: value for name, value in os.environ.items() if name not in given}
        os.execve(sys.executable, sys.orig_argv, clean)  # noqa: S606


@asynccontextmanager
async def running(
    config_path: Path, config: Config, *, restart: bool = True, logs: Path | None = None, workers: int = 1
) -> AsyncIterator[dict[str, Child]]:
    """Run the gateway and each executor that has a `type`, and yield them by name once all are listening."""
    Directory(config), Catalog(config)  # The usual mistakes show before anything starts.
    plan = {
        f"{name} executor": (("executor", name), environment(each.env), each.address)
        for name, each in config.executors.items()
        if each.type
    }
    opa = {} if config.policy.url else {OPA.variable: str(await OPA.find())}
    for *_, address in plan.values():
        _require_free(address)
    _require_free(config.agent_port.listen)

    async with AsyncExitStack() as stack:
        children: dict[str, Child] = {}

        async def start(name: str, arguments: tuple[str, ...], env: dict[str, str]) -> None:
            output = stack.enter_context((logs / f"{name.replace(' ', '-')}.log").open("ab")) if logs else None
            command = regogate_command(*arguments, "--config", config_path.absolute())
            children[name] = await stack.enter_async_context(Child(name, command, env, output))

        # The gateway starts last and so stops first, while the executors can still finish its calls.
        for name, (arguments, env, _) in plan.items():
            await start(name, arguments, env)
        for name, (*_, address) in plan.items():
            await children[name].until(partial(accepts, address))
        listed = [name for name in os.environ if name.startswith("OTEL_")]
        listed += name_model.hub_variables() if config.tokens.names else []
        await start("gateway", ("serve", "--workers", str(workers)), environment(listed) | opa)
        seconds = START_SECONDS + name_model.START_SECONDS if config.tokens.names else None
        await children["gateway"].until(partial(accepts, config.agent_port.listen), seconds)
        await stack.enter_async_context(background(*(each.supervise(restart=restart) for each in children.values())))
        yield children


def _require_free(address: Address) -> None:
    """Otherwise a stranger on the port would pass for our child."""
    try:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        socket.create_server((address.host, address.port), family=family).close()
    except OSError as error:
        raise cannot_listen(address.host, address.port, error) from None


async def accepts(address: Address) -> bool:
    """Whether something is listening at `address`."""
    try:
        _, writer = await asyncio.open_connection(address.host, address.port)
    except OSError:
        return False
    writer.close()
    return True
