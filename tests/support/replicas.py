"""Further gateways on a site's store."""

import copy
import json
from contextlib import asynccontextmanager

from regogate.config import Config
from support.site import free_port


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
