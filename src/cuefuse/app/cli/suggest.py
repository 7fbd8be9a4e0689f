"""`cuefuse suggest`: the images most worth labelling, as CSV."""

import argparse
import csv
import sys

from cuefuse._native.memory import tune_memory
from cuefuse.app.suggesting import suggest
from cuefuse.model import Model
from cuefuse.text import for_spreadsheet


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = Model.load(options.model, options.workdir) if options.model else None
    picks = suggest(options.images, options.n, model=model, out=options.out, cores=options.cores)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    rows = [list(picks), *picks.map(for_spreadsheet).itertuples(index=False)]
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    if options.out:
        print(f"cuefuse: Label them on {options.out / 'label.html'}", file=sys.stderr)
    return int(bool(picks.attrs["unreadable"]))
