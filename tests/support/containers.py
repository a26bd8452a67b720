"""A stand-in for containers: real processes, each in a folder that holds only what is mounted into it.

Paths under /run move into that folder, and each HOST:PORT moves to a free loopback port. Nothing else is changed,
and nothing is isolated.
"""

import re
import shutil
import subprocess
from collections import defaultdict
from contextlib import ExitStack

import httpx

from regogate_agents.demo.ports import free_port
from support.commands import environment, wait_for
from support.manifests import DEPLOY

_IMAGE_CONFIG = re.search(r"REGOGATE_CONFIG=(\S+)", (DEPLOY / "Dockerfile").read_text())[1]
_ADDRESS = re.compile(r"([\w.-]+):(87\d\d|8181|5432)\b")


class Containers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.ports = defaultdict(free_port)
        self._processes = {}

    def mount(self, name, target, source):
        """`source` is a file, a folder, or a file's text."""
        path = self.folder / name / target.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, str):
            path.write_text(source)
        else:
            (shutil.copytree if source.is_dir() else shutil.copy)(source, path)

    def start(self, name, command, hosts):
        """`hosts` maps the host names that this container can use to the containers behind them."""
        root, hosts = self.folder / name, hosts | {"0.0.0.0": name, "127.0.0.1": name}

        def moved(text):
            text = _ADDRESS.sub(lambda found: f"127.0.0.1:{self.ports[hosts[found[1]], int(found[2])]}", text)
            return text.replace("/run/", f"{root}/run/")

        config = root / f"run/regogate/{command[0].name}.yaml"  # regogate.yaml or opa.yaml
        config.write_text(moved(config.read_text()))
        with (root / "log").open("w") as log:
            self._processes[name] = process = subprocess.Popen(
                [command[0], *map(moved, command[1:])],
                cwd=root,
                env=environment(REGOGATE_CONFIG=moved(_IMAGE_CONFIG)),
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait, 60)
        self.callback(process.terminate)

    def url(self, name, port):
        return f"http://127.0.0.1:{self.ports[name, port]}"

    def probe(self, name, port, path):
        def passes():
            for each, process in self._processes.items():
                assert process.poll() is None, (self.folder / each / "log").read_text()
            try:
                return httpx.get(self.url(name, port) + path, trust_env=False).status_code == 200
            except httpx.TransportError:
                return False

        wait_for(passes, 120)
