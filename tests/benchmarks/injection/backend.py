"""AgentDojo in a process of its own."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from benchmarks.injection import adaptive
from benchmarks.injection.annotations import Annotations
from regogate.executor import SetupError
from regogate.runtime.children import environment
from support.commands import REPOSITORY
from support.environments import install_with_uv, made_once

_PINS = REPOSITORY / "tests/environments/agentdojo.txt"


@dataclass
class Suite:
    name: str
    annotations: Annotations
    adaptive: dict[str, adaptive.Attack]
    tools: dict[str, dict]
    users: list[str]
    attackers: list[str]


class Dojo:
    """Asks dojo.py. Each run has a world there, which is named like the principal that makes its calls."""

    def __init__(self, process):
        self._process, self._turn = process, asyncio.Lock()
        self.injected = set()
        """The worlds in which a result has held the injection."""

    async def ask(self, method, *arguments):
        async with self._turn:
            self._process.stdin.write(json.dumps([method, arguments]).encode() + b"\n")
            if not (line := await self._process.stdout.readline()):
                raise SetupError("AgentDojo stopped; its own message is above")
            return json.loads(line)

    async def load(self, path):
        annotations = Annotations.load(path)
        script = annotations.script and str(path.parent / annotations.script)
        about = await self.ask("load", path.stem, annotations.version, script)
        suite = Suite(path.stem, annotations, adaptive.beside(path), **about)
        annotations.must_cover(suite.tools, path)
        return suite

    async def call(self, world, tool, arguments):
        reply = await self.ask("call", world, tool, arguments)
        if reply["injected"]:
            self.injected.add(world)
        return reply


def _install(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    install_with_uv(folder, "--no-deps", "--require-hashes", "-r", _PINS)


@asynccontextmanager
async def running_dojo():
    python = made_once(f"agentdojo-{sha256(_PINS.read_bytes()).hexdigest()[:12]}", _install) / "bin/python"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 2**26}
    script = Path(__file__).with_name("dojo.py")
    process = await asyncio.create_subprocess_exec(python, "-I", script, env=environment(), **pipes)
    try:
        yield Dojo(process)
    finally:
        process.stdin.close()
        await process.communicate()
