"""The processes that the benchmarks measure: the gateway with its OPA, one executor, and the rivals in front of it."""

import json
import os
import shutil
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
import orjson
import psutil

from benchmarks import servers
from regogate.config import Address, Config
from regogate.identity import api_keys
from regogate.operations.deployment import scaffold
from regogate.operations.deployment.processes import accepts
from regogate.policy import managed
from regogate.runtime.children import Child, regogate_command
from regogate.runtime.programs import OPA
from regogate.tools import pins
from regogate_agents.demo.ports import free_port
from support.environments import environment_for

_SERVERS = [sys.executable, "-m", "benchmarks.servers"]


def deploy(folder, tools=0):
    """Write a deployment, and return its config and the agent's key."""
    settings = {
        "agent_port": {"listen": free_port()},
        "operator_port": {"listen": free_port()},
        "principals": {"agent": {"permissions": ["bench.write", "bench.log"]}},
        "executors": {"bench": {"url": f"http://127.0.0.1:{free_port()}"}},
        "limits": {"requests_per_second": 1_000_000},
    }
    (folder / "regogate.yaml").write_text(json.dumps(settings))
    config = Config.load(folder / "regogate.yaml")
    shutil.copytree(scaffold.SHIPPED_POLICY, config.policy.folder)
    (config.policy.folder / "bench.rego").write_text(servers.POLICY)
    scaffold.generate_secrets(config)
    pins.save(config.tools_file, {"bench": servers.with_tools(tools).manifest()})
    return config, api_keys.add(config.keys_file, "agent")


@dataclass
class Rig:
    folder: Path
    config: Config
    session: aiohttp.ClientSession
    """A client with the agent's key."""
    stack: AsyncExitStack
    gateway: psutil.Process = None

    @property
    def url(self):
        return self.config.agent_port.url

    async def start(self, name, command, address, **variables):
        child = await self.stack.enter_async_context(Child(name, command, os.environ | variables))
        if address:
            await child.until(partial(accepts, address))
        return child

    async def proxy(self):
        """Start a bare aiohttp proxy to the executor, and return its URL."""
        address = Address("127.0.0.1", free_port())
        await self.start("proxy", [*_SERVERS, "proxy", str(address.port), self._upstream], address)
        return f"http://{address}"

    async def assembled(self):
        """Start FastMCP in front of the executor, and return its URL. The gateway's OPA takes no other queries."""
        policy, socket, address = self.folder / "small.rego", self.folder / "opa", Address("127.0.0.1", free_port())
        policy.write_text(servers.SMALL_POLICY)
        options = ["--server", "--skip-version-check", "--log-level=error", "--addr", f"unix://{socket}"]
        await self.start("OPA", [str(await OPA.find()), "run", *options, str(policy)], None, **managed._ENVIRONMENT)
        script = [environment_for("fastmcp") / "python", "-I", Path(__file__).with_name("assembled.py")]
        command = [*map(str, (*script, address.port, socket, self._upstream))]
        await self.start("FastMCP", command, address, FASTMCP_CHECK_FOR_UPDATES="off")
        return f"http://{address}"

    @property
    def _upstream(self):
        return f"{self.config.executors['bench'].url}/plain"


@asynccontextmanager
async def running(folder, tools=0, deployed=None):
    config, key = deployed or deploy(folder, tools)
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    async with AsyncExitStack() as stack:
        rig, path = Rig(folder, config, None, stack), str(folder / "regogate.yaml")
        await rig.start("executor", [*_SERVERS, "executor", path, str(tools)], config.executors["bench"].address)
        gateway = await rig.start("gateway", regogate_command("serve", "--config", path), config.agent_port.listen)
        rig.gateway = psutil.Process(gateway.pid)
        async with aiohttp.ClientSession(headers=headers, json_serialize_bytes=orjson.dumps) as rig.session:
            yield rig
