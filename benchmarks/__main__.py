"""`python -m benchmarks [NAME ...]` prints a Markdown table, and exits 1 if a target is missed."""

import argparse
import asyncio
import os
import platform
import sys

from benchmarks.approvals import bulk, by_rule
from benchmarks.fleet import fleet
from benchmarks.flood import flood
from benchmarks.footprint import footprint
from benchmarks.gate import gate
from benchmarks.history import postgres_history, sqlite_history
from benchmarks.large_cluster import large_cluster, small_cluster
from benchmarks.live_updates import live_updates
from benchmarks.one_change import one_change
from benchmarks.policy_reload import policy_reload
from benchmarks.probing import probing
from benchmarks.soak import soak
from joinwatch.sandbox.control_plane import ControlPlane

BENCHMARKS = {
    "bulk": bulk,
    "rule": by_rule,
    "gate": gate,
    "small": small_cluster,
    "large": large_cluster,
    "change": one_change,
    "live": live_updates,
    "reload": policy_reload,
    "flood": flood,
    "probe": probing,
    "fleet": fleet,
    "footprint": footprint,
    "sqlite": sqlite_history,
    "postgres": postgres_history,
}


async def run(names: list[str], soak_minutes: float) -> bool:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | joinwatch | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|")
    all_met = True
    for name in names:
        with ControlPlane() as plane:
            figures = soak(plane, soak_minutes) if name == "soak" else BENCHMARKS[name](plane)
            async for figure in figures:
                print(f"| {' | '.join(figure.cells)} |", flush=True)
                all_met = all_met and figure.met is not False
    return all_met


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}, soak; default: all but soak"
    )
    parser.add_argument("--minutes", type=int, default=60, help="the soak's length; default: 60")
    arguments = parser.parse_args()
    names = arguments.names or list(BENCHMARKS)
    if arguments.minutes < 6:
        parser.error("--minutes must be at least 6, so that the warm-up outlasts retention")
    if unknown := set(names) - {*BENCHMARKS, "soak"}:
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    sys.exit(0 if asyncio.run(run(names, arguments.minutes)) else 1)


main()
