"""Third-party programs, each in a folder of its own, since their requirements may clash with ours."""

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

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        install_with_uv(folder, "--require-hashes", "-r", pinned)

    return made_once(f"{name}-{hashlib.sha256(pinned.read_bytes()).hexdigest()[:12]}", install) / "bin"


def install_with_uv(environment, *what):
    """It takes seconds where pip takes most of a minute."""
    command = [
        Path(sys.executable).with_name("uv"),
        "pip",
        "install",
        "--quiet",
        "--python",
        environment / "bin/python",
    ]
    subprocess.run([*command, *what], check=True)


def node_modules_for(name, node):
    """Return a `node_modules` with what `tests/environments/NAME/` locks. No package's install scripts are run."""
    pinned = REPOSITORY / "tests" / "environments" / name

    def install(folder):
        shutil.copytree(pinned, folder)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        env = os.environ | {"PATH": f"{node.parent}:{os.environ['PATH']}"}
        subprocess.run([node.with_name("npm"), "ci", *options], cwd=folder, env=env, check=True, timeout=300)

    digest = hashlib.sha256((pinned / "package-lock.json").read_bytes()).hexdigest()[:12]
    return made_once(f"{name}-{digest}", install) / "node_modules"


def unpacked(*packages):
    """Return a folder with the files of these Debian packages. None of their install scripts is run."""

    def unpack(folder):
        folder.mkdir()
        subprocess.run(["apt-get", "download", "-qq", *packages], cwd=folder, check=True)
        for archive in folder.glob("*.deb"):
            subprocess.run(["dpkg", "-x", archive, folder], check=True)
            archive.unlink()

    return made_once(f"debian-{packages[0]}", unpack)


def made_once(name, make):
    tools = Path(os.environ.get("REGOGATE_TOOLS") or REPOSITORY / ".tools").resolve()
    tools.mkdir(parents=True, exist_ok=True)
    with (tools / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tools / name / ".ready").exists():
            shutil.rmtree(tools / name, ignore_errors=True)
            make(tools / name)
            (tools / name / ".ready").touch()
    return tools / name
