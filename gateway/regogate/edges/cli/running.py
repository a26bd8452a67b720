"""`regogate up`, `serve` and `executor`."""

import contextlib
import logging
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, ConfigPath, load, run_async

if TYPE_CHECKING:
    from regogate.config import Config

log = logging.getLogger(__name__)


def _until_stopped(
    service: contextlib.AbstractAsyncContextManager[object], settings: "Config", name: str, ready: str = ""
) -> None:
    from regogate.privacy.vault.scanner import Scanner
    from regogate.runtime import serving

    async def main() -> None:
        stop = serving.stop_signal()
        async with service:
            if ready:
                log.info(ready)
            await stop.wait()

    serving.run(main(), name=name, mask=Scanner(settings.tokens.model_copy(update={"word_files": {}})).mask)


def up(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Run OPA, the executors and the gateway on this machine.

    Each is a process of its own, and is started again if it dies.
    """
    from regogate.operations.deployment import processes

    settings = load(config)
    ready = f"ready: agents connect to {settings.agent_port.url}/mcp. Ctrl-C stops everything"
    _until_stopped(processes.running(config, settings), settings, "up", ready)


def serve(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Run the gateway alone.

    It starts an OPA of its own unless the config has policy.url.
    """
    from regogate.edges.server import gateway
    from regogate.operations.deployment.processes import shed_credentials

    settings = load(config)
    shed_credentials(settings)
    _until_stopped(gateway(settings, config), settings, "gateway")


def executor(
    name: Annotated[str, typer.Argument(help="Its name in the config.")],
    config: ConfigPath = DEFAULT_CONFIG,
    manifest: Annotated[bool, typer.Option("--manifest", help="Print its manifest as JSON, and exit.")] = False,
    check: Annotated[bool, typer.Option("--check", help="See that it could start and reach its back end.")] = False,
) -> None:
    """Run one executor."""
    from regogate.operations.deployment import executors

    settings = load(config)
    if manifest or check:
        with contextlib.redirect_stdout(sys.stderr):  # The executor's code may print as it loads.
            loaded = executors.load(config, settings, name)
            found = run_async(executors.manifest_of(loaded, config, name))
        if check:
            executors.server_for(loaded, config, settings, name)
            with contextlib.redirect_stdout(sys.stderr):
                if said := run_async(executors.try_back_end(loaded, config, name)):
                    print(f"{executors.FOUND}{said}")
        print(found.model_dump_json(indent=2) if manifest else f"{name} can start")
    else:
        os.dup2(2, 1)  # Under `up`, standard output may be the audit stream, and the executor's code may print.
        _until_stopped(executors.serving(config, settings, name), settings, name)
