"""Installs conda-forge's micromamba into a folder, through py-rattler, for a machine that has pip and no conda."""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(prefix):
    cache = prefix.with_name("rattler-cache")
    records = await solve(
        ["conda-forge"], ["micromamba"], gateway=Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
    )
    await install(records, target_prefix=prefix, cache_dir=cache, show_progress=False)


asyncio.run(main(Path(sys.argv[1])))
