"""`cuefuse compare`: two runs' scores side by side, and what differs in how they were made."""

import argparse
import math

from cuefuse.results.run import load_run
from cuefuse.results.scores import METRIC_NAMES
from cuefuse.text import aligned, for_terminal


def main(options: argparse.Namespace) -> int:
    scores, differing = load_run(options.first).compare(load_run(options.second))
    rows = [["data set", "experiment", "in percent", "first", "second", "difference"]]
    for dataset, experiment, metric, *values in scores.itertuples(index=False):
        forms = zip(values, (".1f", ".1f", "+.1f"), strict=True)
        cells = ["" if math.isnan(value) else format(value, form) for value, form in forms]
        rows.append([dataset, experiment, METRIC_NAMES[metric], *cells])
    lines = [f"first:  {options.first}", f"second: {options.second}", ""]
    lines += ["   ".join(row) for row in aligned(rows, n_left=3)]
    lines += ["", "What differs:" if differing else "Their provenance and settings are the same."]
    for name, values in differing.items():
        first, second = ("(none)" if value is None else value for value in values)
        lines.append(f"  {name}: {first} -> {second}")
    print("\n".join(map(for_terminal, lines)))
    return 0
