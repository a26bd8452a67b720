"""Programs from conda-forge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import rattler

from support.environments import made_once


def installed(package, version):
    """Return the `bin` folder of an environment with this package, made once and kept."""

    async def install(folder):
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"{package} =={version}"], virtual_packages=machine)
        await rattler.install(records, folder, show_progress=False)

    def make(folder):
        with ThreadPoolExecutor(1) as thread:  # The caller's thread may have a loop running.
            thread.submit(asyncio.run, install(folder)).result()

    return made_once(f"conda-{package}-{version}", make) / "bin"
