"""Runs a back end's own command-line tool."""

import asyncio
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
        # In a thread, because uvloop's children get a socket for standard input, which `/dev/stdin` can't open.
        done = await asyncio.to_thread(
            subprocess.run, command, input=stdin.encode(), capture_output=True, env=environment, timeout=seconds
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        # Only a failure to start names a file. Killing a program that runs under sudo fails too.
        if isinstance(error, OSError) and error.filename:
            raise Failed(f"`{command[0]}` can't be run: {error.strerror}.", code="backend_unreachable") from None
        raise Unknown(f"`{command[0]}` did not finish within {seconds:g} seconds.") from None
    return Finished(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
