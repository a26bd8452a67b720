"""`regogate up`, `serve` and `executor`."""

import contextlib
import logging
import os
import sys
from typing import Annotated

import typer

from regogate.cli.common import DEFAULT_CONFIG, ConfigPath, load

log = logging.getLogger(__name__)


def _until_stopped(service: contextlib.AbstractAsyncContextManager[object], name: str, ready: str = "") -> None:
    from regogate.runtime import serving

    async def main() -> None:
        stop = serving.stop_signal()
        async with service:
            if ready:
                log.info(ready)
            await stop.wait()

    serving.run(main(), name=name)


def up(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Run OPA, the executors and the gateway on this machine.

    Each is a process of its own, and is started again if it dies.
    """
    from regogate.deployment import processes

    settings = load(config)
    ready = f"ready: agents connect to {settings.agent_port.url}/mcp. Ctrl-C stops everything"
    _until_stopped(processes.running(config, settings), "up", ready)


def serve(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Run the gateway alone.

    It starts an OPA of its own unless the config has policy.url.
    """
    from regogate.deployment.processes import credential_names
    from regogate.server import gateway

    settings = load(config)
    if given := credential_names(settings) & os.environ.keys():
        # Deleting a variable would leave it in the process's memory, and in /proc.
        print(f"warning: the gateway must not hold {', '.join(sorted(given))}; starting without", file=sys.stderr)
        clean = {name: value for name, value in os.environ.items() if name not in given}
        os.execve(sys.executable, sys.orig_argv, clean)  # noqa: S606
    _until_stopped(gateway(settings), "gateway")


def executor(
    name: Annotated[str, typer.Argument(help="Its name in the config.")],
    config: ConfigPath = DEFAULT_CONFIG,
    manifest: Annotated[bool, typer.Option("--manifest", help="Print its manifest as JSON, and exit.")] = False,
) -> None:
    """Run one executor."""
    from regogate.deployment import executors

    settings = load(config)
    if manifest:
        with contextlib.redirect_stdout(sys.stderr):  # The executor's code may print as it loads.
            loaded = executors.load(config, settings, name)
        print(loaded.manifest().model_dump_json(indent=2))
    else:
        _until_stopped(executors.serving(config, settings, name), name)
