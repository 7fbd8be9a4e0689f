"""Each stage beside its fastest peer: the same real input, one thread, processor time."""

import argparse
import os
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import stages
from cuefuse.memory import keep_freed_memory


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STAGE", help=f"of {', '.join(stages.ALL)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("CUEFUSE_DATA"))
    parser.add_argument("--models", type=Path, nargs="*", default=[], help="also time these")
    options = parser.parse_args()
    if not options.data or set(options.names) - stages.ALL.keys():
        parser.error("needs known stages, and flower17/ and scene15/ in --data or CUEFUSE_DATA")
    keep_freed_memory()
    inputs = stages.Inputs(options.data, options.models)
    print("| Stage | Peer | Ours, ms | Peer's, ms | Times as fast | Remark |")
    print("|---|---|--:|--:|--:|---|")
    with threadpool_limits(1):
        for name in options.names or stages.ALL:
            for row in stages.ALL[name](inputs):
                peer = (
                    f"{1e3 * row.theirs:.1f} | {row.theirs / row.ours:.1f}" if row.peer else " | "
                )
                cells = (row.stage, row.peer, f"{1e3 * row.ours:.1f}", peer, row.remark)
                print(f"| {' | '.join(cells)} |", flush=True)


main()
