"""Further gateways on a site's store."""

import asyncio
import copy
import json
import signal
from contextlib import asynccontextmanager

from regogate.config import Config
from regogate_agents.demo.ports import free_port
from support.commands import is_ready, started


def another(site):
    """Return the site as seen through a further gateway, which is not started yet. Only its ports differ."""
    twin, port = copy.copy(site), free_port()
    twin._parts, twin.config_path = {}, site.folder / f"regogate-{port}.yaml"
    ports = {"agent_port": {"listen": port}, "operator_port": {"listen": free_port()}}
    twin.config_path.write_text(json.dumps(json.loads(site.config_path.read_text()) | ports))
    twin.config = Config.load(twin.config_path)
    return twin


@asynccontextmanager
async def joined(site):
    await (twin := another(site)).start("gateway")
    try:
        yield twin
    finally:
        await twin.stop("gateway")


@asynccontextmanager
async def served(site):
    """Run the site's gateway as a process of its own, which the test can signal."""
    url = site.config.agent_port.url
    serving = started("serve", "--config", site.config_path, cwd=site.folder, ready=lambda: is_ready(url))
    process = await asyncio.to_thread(serving.__enter__)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGCONT)
        await asyncio.to_thread(serving.__exit__, None, None, None)
