"""`python -m joinwatch.sandbox.fetch PREFIX DOWNLOADS SPEC...`: one install, for `binaries`."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def fetch(prefix: Path, downloads: Path, specs: list[str]) -> None:
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=downloads / "index", show_progress=True),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.umask(0o022)
    prefix, downloads, *specs = sys.argv[1:]
    try:
        asyncio.run(fetch(Path(prefix), Path(downloads), specs))
    except Exception as error:  # rattler's errors have no common base.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)  # Without waiting for rattler's native threads.


if __name__ == "__main__":
    main()
