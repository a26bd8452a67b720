"""Runs a back end's own command-line tool."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE

from regogate.executor import Failed, Unknown


@dataclass(frozen=True, slots=True)
class Finished:
    """What a program that ran to its end left. Either text may hold secrets."""

    status: int
    output: str
    errors: str


async def run(
    command: Sequence[str], *, seconds: float, stdin: str = "", env: Mapping[str, str] | None = None
) -> Finished:
    """Run `command` with no shell, and with only `PATH` and `env` as its environment.

    Raises `Failed` if it can't be started, and `Unknown` if it had to be killed.
    """
    environment = {"PATH": os.environ.get("PATH", os.defpath), **(env or {})}
    try:
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment)
    except OSError as error:
        raise Failed(f"`{command[0]}` can't be run: {error.strerror}.", code="backend_unreachable") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(stdin.encode()), seconds)
    except TimeoutError:
        raise Unknown(f"`{command[0]}` did not finish within {seconds:g} seconds.") from None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            process.kill()
    return Finished(await process.wait(), output.decode(errors="replace"), errors.decode(errors="replace"))
