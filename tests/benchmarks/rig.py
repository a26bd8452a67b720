"""The processes that the benchmarks measure: the gateway with its OPA, one executor, and the rivals in front of it."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import aiohttp
import orjson
import psutil
import psycopg

from benchmarks import servers
from regogate.config import Address, Config
from regogate.identity import api_keys
from regogate.operations.deployment import scaffold
from regogate.operations.deployment.ports import accepts
from regogate.policy import shipped
from regogate.policy.opa import ENVIRONMENT
from regogate.runtime.children import Child, regogate_command
from regogate.runtime.programs import OPA
from regogate.tools import pins
from regogate_agents.demo.ports import free_port
from support import postgres
from support.environments import environment_for

_SERVERS = [sys.executable, "-m", "benchmarks.servers"]
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Release:
    """The code that runs the gateway and the executor: this checkout's, or that in another `folder`."""

    folder: Path | None = None

    @property
    def variables(self):
        parts = ("gateway", "agents", "tests")
        return {"PYTHONPATH": os.pathsep.join(str(self.folder / each) for each in parts)} if self.folder else {}

    def write_files(self, folder, config, tools):
        """Write the shipped policy, the secrets and the pins."""
        if self.folder:
            script = "import sys, pathlib, regogate, benchmarks.rig as rig; rig.deploy(pathlib.Path(sys.argv[1]))"
            command = [sys.executable, "-P", "-c", f"{script}; print(regogate.__file__)", folder]
            used = subprocess.check_output(command, env=os.environ | self.variables, text=True)
            if not used.startswith(str(self.folder)):
                raise SystemExit(f"{used.strip()} was imported in place of the code in {self.folder}")
        else:
            shutil.copytree(shipped.FOLDER, config.policy.folder)
            scaffold.generate_secrets(config)
            pins.save(config.tools_file, {"bench": servers.with_tools(tools).manifest()})


THIS = Release()


@dataclass
class Deployment:
    folder: Path
    settings: dict
    release: Release
    keys: dict = field(default_factory=dict)

    def configure(self, name):
        """Write a config with ports of its own, and return its path."""
        ports = {"agent_port": {"listen": free_port()}, "operator_port": {"listen": free_port()}}
        (path := self.folder / name).write_text(json.dumps(self.settings | ports))
        return path


def deploy(folder, tools=0, *, database=None, principals=("agent",), release=THIS):
    """Write a deployment, on SQLite or the PostgreSQL `database`."""
    settings = {
        "principals": {name: {"permissions": ["bench.write", "bench.log"]} for name in {"agent", *principals}},
        "operators": {"operator": {"roles": ["requester", "auditor", "admin"], "tenants": ["*"]}},
        "executors": {"bench": {"url": f"http://127.0.0.1:{free_port()}"}},
        "limits": {"requests_per_second": 1_000_000},
        "store": {"url": database} if database else {},
    }
    folder.mkdir(parents=True, exist_ok=True)
    deployment = Deployment(folder, settings, release)
    config = Config.load(deployment.configure("regogate.yaml"))
    release.write_files(folder, config, tools)
    (config.policy.folder / "bench.rego").write_text(servers.POLICY)
    deployment.keys = {name: api_keys.add(config.keys_file, name) for name in (*config.principals, "operator")}
    return deployment


@contextmanager
def durable_postgres():
    """Yield a real server, once it is seen to sync each commit to disk as SQLite does."""
    with postgres.running(free_port()) as server:
        with psycopg.connect(server.url()) as link:
            for name in ("fsync", "synchronous_commit", "full_page_writes"):
                if link.execute("SELECT current_setting(%s)", [name]).fetchone() != ("on",):
                    raise SystemExit(f"PostgreSQL's {name} is not on")
        yield server


def cpu_seconds(process, *, with_children=False):
    times = process.cpu_times()
    seconds = times.user + times.system
    if with_children:
        seconds += times.children_user + times.children_system
        for child in process.children():
            with suppress(psutil.NoSuchProcess):
                seconds += cpu_seconds(child)
    return seconds


@dataclass
class Rig:
    """A running deployment, as seen through one of its gateways."""

    deployment: Deployment
    stack: AsyncExitStack
    config: Config = None
    session: aiohttp.ClientSession = None
    """A client with the agent's key."""
    gateway: psutil.Process = None
    executor: psutil.Process = None

    @property
    def folder(self):
        return self.deployment.folder

    @property
    def url(self):
        return self.config.agent_port.url

    @property
    def opa(self):
        (found,) = (each for each in self.gateway.children() if "--server" in each.cmdline())
        return found

    async def client(self, key):
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        return await self.stack.enter_async_context(
            aiohttp.ClientSession(headers=headers, json_serialize_bytes=orjson.dumps)
        )

    async def as_operator(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.deployment.keys['operator']}"}
        async with self.session.request(method, self.config.operator_port.url + path, headers=headers, **options) as it:
            it.raise_for_status()
            return await it.json()

    async def open_session(self, request=""):
        return await self.as_operator("POST", "/v1/sessions", json={"principal": "agent", "request": request})

    async def with_gateway(self, serve=None):
        """Start a gateway, and return the rig as seen through it. `serve` replaces the command `regogate serve`."""
        path = self.deployment.configure(f"gateway-{next(_numbers)}.yaml")
        config, command = Config.load(path), [*(serve or regogate_command("serve")), "--config", str(path)]
        child = await self.start("gateway", command, config.agent_port.listen, **self.deployment.release.variables)
        session = await self.client(self.deployment.keys["agent"])
        return replace(self, config=config, session=session, gateway=psutil.Process(child.pid))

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
        await self.start("OPA", [str(await OPA.find()), "run", *options, str(policy)], None, **ENVIRONMENT)
        script = [environment_for("fastmcp") / "python", "-I", Path(__file__).with_name("assembled.py")]
        command = [*map(str, (*script, address.port, socket, self._upstream))]
        await self.start("FastMCP", command, address, FASTMCP_CHECK_FOR_UPDATES="off")
        return f"http://{address}"

    @property
    def _upstream(self):
        return f"{self.config.executors['bench'].url}/plain"


@asynccontextmanager
async def running(folder, tools=0, deployed=None, serve=None):
    deployment = deployed or deploy(folder, tools)
    async with AsyncExitStack() as stack:
        rig, path = Rig(deployment, stack), deployment.configure("regogate.yaml")
        command, address = [*_SERVERS, "executor", str(path), str(tools)], Config.load(path).executors["bench"].address
        executor = await rig.start("executor", command, address, **deployment.release.variables)
        rig.executor = psutil.Process(executor.pid)
        yield await rig.with_gateway(serve)
