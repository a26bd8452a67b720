"""Collects executors' manifests into the pins file."""

import asyncio
import logging
import subprocess
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

from pydantic import ValidationError

from regogate.config import Config
from regogate.core.executors.dispatch import Executors
from regogate.operations.deployment import local_pins
from regogate.operations.deployment.executors import FOUND, named
from regogate.protocol.errors import RegogateError, SetupError
from regogate.protocol.manifest import LEFT_OUT, Manifest
from regogate.protocol.permits import LOCAL
from regogate.runtime import children, grant_keys
from regogate.tools import catalog, differences, pins
from regogate.tools.differences import Change


async def pin(
    config_path: Path, config: Config, names: Sequence[str] = (), *, write: bool = True, suggest: bool = True
) -> dict[str, Change]:
    """Pin the executors `names`, or all, and return how each tool changed.

    Local tools are pinned only if `names` has them, since any agent can send a definition.
    """
    chosen = [name for name in names if local_pins.is_meant_by(config, name)]
    names = [name for name in names or config.executors if name not in chosen]
    for name in names:
        named(config, name)
    if write:
        for name in config.executors:
            grant_keys.create_if_missing(config.secrets_folder, name)
    old = pins.load(config.tools_file)
    fresh = await asyncio.gather(*(_manifest(config_path, config, name) for name in names))
    new = {name: old[name] for name in config.executors if name in old} | dict(zip(names, fresh, strict=True))
    own = local_pins.entry_in(config, old)
    if chosen:
        own = await asyncio.to_thread(local_pins.updated, config, own, chosen, suggest=suggest)
    new |= {LOCAL: own} if own else {}
    catalog.build(config, new)
    if write:
        pins.save(config.tools_file, new)
    changes: dict[str, Change] = {}
    for name in old | new:
        changes |= differences.between(name, old.get(name), new.get(name), is_local=bool(own) and name == LOCAL)
    return changes


async def published(executors: Executors, name: str) -> Manifest:
    """Return the manifest of a running executor, or raise `RegogateError`."""
    try:
        return Manifest.model_validate(await executors.inspect(name, "manifest"))
    except ValidationError as error:
        raise RegogateError(f"Its manifest is malformed at {error.errors()[0]['loc']}.") from None


async def _manifest(config_path: Path, config: Config, name: str) -> Manifest:
    section = config.executors[name]
    if not section.type:
        async with Executors(config) as executors:
            try:
                return await published(executors, name)
            except RegogateError as error:
                raise SetupError(
                    f"can't pin `{name}`, which has no `type` and so is asked at {section.url}: {error}"
                ) from None
    return (await declared(config_path, config, name))[0]


async def declared(config_path: Path, config: Config, name: str, *flags: str) -> tuple[Manifest, str]:
    """Return the manifest in an executor's code and, with `--check`, what its check found. Raises `SetupError`."""
    # In a process of its own, so that an executor's code never runs beside another's credentials.
    command = children.regogate_command("executor", name, "--manifest", *flags, "--config", config_path)
    env = children.environment(config.executors[name].env)
    with subprocess.Popen(command, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:  # noqa: ASYNC220
        try:
            manifest, errors = await asyncio.to_thread(process.communicate)
        finally:
            process.kill()  # On a cancellation, or the command would wait for a server that is still starting.
    said = errors.decode(errors="replace").strip()
    if process.returncode:
        raise SetupError(said.removeprefix("error: "))
    for line in said.splitlines():
        if line.startswith(LEFT_OUT):
            logging.getLogger(__name__).warning("%s", line)
    found = next((line.removeprefix(FOUND) for line in reversed(said.splitlines()) if line.startswith(FOUND)), "")
    return Manifest.model_validate_json(manifest), found
