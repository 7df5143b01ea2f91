"""Installs conda-forge packages where micromamba is absent: conda_install.py PREFIX SPEC..."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    machine = VirtualPackage.detect()
    records = await solve(["conda-forge"], specs, virtual_packages=machine)
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
