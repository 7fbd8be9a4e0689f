"""Time each stage beside its fastest peer, and then whole runs. Prints two Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import (
    attribution,
    checking,
    commands,
    copies,
    decisions,
    default,
    deployment,
    distilling,
    draws,
    few_labels,
    inspection,
    limits,
    networks,
    runs,
    stages,
)
from benchmarks.processes import own_cache
from cuefuse._native.memory import tune_memory

_MODULES = default, commands, runs, checking, copies, decisions, attribution, few_labels, inspection
_MODULES += deployment, distilling, draws, limits, networks
RUNS = {name: run for module in _MODULES for name, run in module.ALL.items()}


def print_stages(names: list[str], inputs: stages.Inputs) -> None:
    print("| Stage | Peer | Ours, ms | Peer's, ms | Times as fast | Remark |")
    print("|---|---|--:|--:|--:|---|")
    with threadpool_limits(1):
        for row in (row for name in names for row in stages.ALL[name](inputs)):
            peer = f"{1e3 * row.theirs:.1f} | {row.theirs / row.ours:.1f}" if row.peer else " | "
            cells = (row.stage, row.peer, f"{1e3 * row.ours:.1f}", peer, row.remark)
            print(f"| {' | '.join(cells)} |", flush=True)


def print_runs(names: list[str], data: Path, work: Path) -> None:
    print("\n| Run | Measured |\n|---|---|")
    for name in names:
        os.environ.update(own_cache(work / "caches" / name))
        for what, figure in RUNS[name](data, work / name):
            print(f"| {what} | {figure} |", flush=True)


def main() -> None:
    known = [*stages.ALL, *RUNS]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("CUEFUSE_DATA"))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the runs in this folder")
    options = parser.parse_args()
    names = options.names or known
    if not options.data or set(names) - set(known):
        parser.error("needs known names, and the data folder in --data or CUEFUSE_DATA")
    tune_memory()
    with tempfile.TemporaryDirectory() as spare:
        data, work = options.data.absolute(), Path(options.keep or spare).absolute()
        if used := [name for name in names if (work / name).exists()]:
            parser.error(f"{work / used[0]} exists, and a run from its cache would time nothing")
        if chosen := [name for name in names if name in stages.ALL]:
            print_stages(chosen, stages.Inputs(data, work))
        if chosen := [name for name in names if name in RUNS]:
            print_runs(chosen, data, work)


main()
