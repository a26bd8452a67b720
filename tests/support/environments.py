"""Separate Python environments for third-party programs, whose requirements may clash with ours."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.commands import REPOSITORY


def environment_for(name):
    """Return the `bin` folder of an environment with `tests/environments/NAME.txt` installed, made once and kept."""
    pinned = REPOSITORY / "tests" / "environments" / f"{name}.txt"
    tools = Path(os.environ.get("REGOGATE_TOOLS") or REPOSITORY / ".tools").resolve()
    folder = tools / f"{name}-{hashlib.sha256(pinned.read_bytes()).hexdigest()[:12]}"
    tools.mkdir(parents=True, exist_ok=True)
    with (tools / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "--quiet", "--require-hashes", "-r", pinned], check=True)
            (folder / ".ready").touch()
    return folder / "bin"
