"""`cuefuse compare`: two runs' scores side by side, what differs, and whether they agree."""

import argparse
from typing import Any

import pandas as pd

from cuefuse.reporting.frames import interval_cell, number_cell
from cuefuse.results.run import is_stored, load_finished_or_stored
from cuefuse.results.scores import METRIC_NAMES
from cuefuse.text import aligned, for_terminal

_HEADING = "data set", "experiment", "in percent", "first", "second", "difference", "95% interval"


def main(options: argparse.Namespace) -> int:
    runs = list(map(load_finished_or_stored, (options.first, options.second)))
    scores, differing = runs[0].compare(runs[1])
    # A stored run has a whole paper's experiments, of which the other may have only a few.
    if len(own := [n for n in ("first", "second") if not is_stored(getattr(options, n))]) == 1:
        scores = scores.dropna(subset=own)
    rows = [[*_HEADING, "images", ""], *map(_cells, scores.to_dict("records"))]
    lines = [f"first:  {options.first}", f"second: {options.second}", ""]
    lines += ["   ".join(row).rstrip() for row in aligned(rows, n_left=3)]
    lines += ["", "What differs:" if differing else "Their provenance and settings are the same."]
    for name, values in differing.items():
        first, second = ("(none)" if value is None else value for value in values)
        lines.append(f"  {name}: {first} -> {second}")
    print("\n".join(map(for_terminal, [*lines, "", _verdict(scores)])))
    return 0


def _cells(row: dict[Any, Any]) -> list[str]:

    metric = METRIC_NAMES.get(row["metric"], row["metric"].upper())
    values = [number_cell(row[name], ".1f") for name in ("first", "second")]
    values.append(number_cell(row["difference"], "+.1f"))
    interval = interval_cell(row["low"], row["high"], "+.1f")
    marks = {
        "paired": row["paired"],
        "differs": row["agrees"] is False,
        "other images": row["agrees"] is None and values[2],
    }
    remark = ", ".join(mark for mark, holds in marks.items() if holds)
    return [
        row["dataset"],
        row["experiment"],
        metric,
        *values,
        interval,
        number_cell(row["images"], "d"),
        remark,
    ]


def _verdict(scores: pd.DataFrame) -> str:
    if (judged := scores[scores["agrees"].notna()]).empty:
        return "There is no verdict: no experiment was scored on the same images in both runs."
    shared = f"of the {len(judged)} scores on the same images"
    if (apart := judged[~judged["agrees"].astype(bool)]).empty:
        return f"The runs agree: {shared}, none differs by more than processors do."
    worst = apart.loc[apart["difference"].abs().idxmax()]
    count = "1 differs" if len(apart) == 1 else f"{len(apart)} differ"
    return (
        f"The runs do not agree: {shared}, {count} by more than processors do. The largest gap is "
        f"{worst['difference']:+.1f} points, for {worst['experiment']} on {worst['dataset']}."
    )
