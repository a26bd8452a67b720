"""The processes that the benchmarks measure: the gateway with its OPA, one executor, and a bare proxy to it."""

import json
import os
import shutil
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import aiohttp
import orjson

from benchmarks import servers
from regogate.catalog import pins
from regogate.config import Address, Config
from regogate.deployment import scaffold
from regogate.deployment.processes import accepts
from regogate.identity import api_keys
from regogate.runtime.children import Child, regogate_command
from support.site import free_port


def deploy(folder, tools):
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


@asynccontextmanager
async def running(folder, tools=2):
    """Yield the config, the proxy's URL, and a client with the agent's key."""
    config, key = deploy(folder, tools)
    proxy, executor = Address("127.0.0.1", free_port()), config.executors["bench"]
    script = [sys.executable, "-m", "benchmarks.servers"]
    plan = {
        "executor": ([*script, "executor", str(folder / "regogate.yaml"), str(tools)], executor.address),
        "proxy": ([*script, "proxy", str(proxy.port), f"{executor.url}/plain"], proxy),
        "gateway": (regogate_command("serve", "--config", folder / "regogate.yaml"), config.agent_port.listen),
    }
    async with AsyncExitStack() as stack:
        for name, (command, address) in plan.items():
            child = await stack.enter_async_context(Child(name, command, os.environ))
            await child.until(partial(accepts, address))
        session = aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}, json_serialize_bytes=orjson.dumps)
        yield config, f"http://{proxy}", await stack.enter_async_context(session)
