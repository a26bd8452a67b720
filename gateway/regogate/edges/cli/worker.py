"""One process of `regogate serve --workers`. The supervisor runs it with a config, a number and its descriptors."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from regogate.config import Config
from regogate.edges.cli.running import until_stopped
from regogate.edges.server import gateway
from regogate.protocol.errors import RegogateError
from regogate.runtime.workers.group import joined


@asynccontextmanager
async def _serving(config: Config, path: Path, descriptors: str) -> AsyncIterator[None]:
    async with joined(descriptors) as group, gateway(config, path, group):
        yield


def main(path: Path, number: str, descriptors: str) -> None:
    """Serve until stopped."""
    try:
        config = Config.load(path)
        until_stopped(_serving(config, path, descriptors), config, f"worker-{number}")
    except RegogateError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
