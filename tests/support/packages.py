"""The files of pinned packages, without their dependencies. Nothing in them is run."""

import asyncio
import base64
import hashlib
import os
import subprocess
import sys
import tarfile

import rattler
from rattler.package_streaming import download_and_extract

from support.commands import REPOSITORY
from support.environments import made_once

PINS = REPOSITORY / "tests" / "environments"


def from_wheels(name):
    """Return a folder with the wheels of `tests/environments/NAME.txt` unpacked in it."""
    pinned = PINS / f"{name}.txt"

    def install(folder):
        options = ["--quiet", "--require-hashes", "--no-deps", "--only-binary=:all:", "--no-compile"]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", folder, "-r", pinned], check=True)

    return made_once(_versioned(pinned), install)


def from_npm(name, find_node):
    """Return a folder with a subfolder for each line, `PACKAGE@VERSION INTEGRITY`, of `tests/environments/NAME.txt`."""
    pinned = PINS / f"{name}.txt"

    def unpack(folder):
        folder.mkdir()
        programs = find_node().parent
        env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
        for line in pinned.read_text().splitlines():
            release, integrity = line.split()
            pack = [programs / "npm", "pack", "--silent", "--ignore-scripts", release]
            archive = folder / subprocess.check_output(pack, cwd=folder, env=env, text=True).strip()
            if integrity != f"sha512-{base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()}":
                raise ValueError(f"{release} does not have the hash that {pinned.name} gives")
            with tarfile.open(archive) as files:
                files.extractall(folder / release.rpartition("@")[0], filter="data")
            archive.unlink()

    return made_once(_versioned(pinned), unpack)


def from_conda(package, version, sha256):
    """Return a folder with the files of a conda-forge package that is the same on every platform."""

    async def download(folder):
        found = await rattler.Gateway().query(["conda-forge"], ["noarch"], [f"{package} =={version}"], recursive=False)
        digest = bytes.fromhex(sha256)
        urls = {record.sha256: record.url for records in found for record in records}
        await download_and_extract(rattler.Client(), urls[digest], folder, digest)

    return made_once(f"conda-{package}-{version}", lambda folder: asyncio.run(download(folder)))


def _versioned(pinned):
    return f"{pinned.stem}-{hashlib.sha256(pinned.read_bytes()).hexdigest()[:12]}"
