"""Runs the `opa` command."""

import json
import subprocess
from functools import cache
from pathlib import Path

from regogate.protocol import wire
from regogate.protocol.errors import SetupError

ENVIRONMENT = {"GOGC": "400"}
"""Nothing of ours, which `opa.runtime()` would show to policies. With so small a heap, Go would keep collecting."""
_SECONDS = 120


def attempt(
    opa: Path, *arguments: str | Path, cwd: Path | None = None, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run it with nothing of our environment, whatever its exit status."""
    try:
        return subprocess.run(
            [opa, *arguments], input=stdin, capture_output=True, cwd=cwd, env=ENVIRONMENT, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"can't run {opa}: {error}") from None


def run(opa: Path, *arguments: str | Path, cwd: Path | None = None, stdin: bytes = b"") -> bytes:
    """Return its output, or raise `SetupError` with what it said."""
    done = attempt(opa, *arguments, cwd=cwd, stdin=stdin)
    if done.returncode:
        said = (done.stderr + done.stdout).decode(errors="replace").replace("policy.tar.gz/", "").strip()
        raise SetupError(said + _advice(opa, said))
    return done.stdout


def deterministic_capabilities(opa: Path) -> bytes:
    """Return a capabilities file without the built-ins that could give a replay another answer."""
    capabilities = _capabilities(opa)
    return wire.dumps(
        capabilities | {"builtins": [each for each in capabilities["builtins"] if not each.get("nondeterministic")]}
    )


@cache
def _capabilities(opa: Path) -> wire.JsonObject:
    capabilities: wire.JsonObject = json.loads(run(opa, "capabilities", "--current"))
    return capabilities


def _advice(opa: Path, said: str) -> str:
    if "undefined function" in said and any(
        each.get("nondeterministic") and f"undefined function {each['name']}" in said
        for each in _capabilities(opa)["builtins"]
    ):
        return "\nBuilt-ins that give a different answer each time are off; for the time, use input.now."
    return ""
