"""`claims.md`: each of a paper's claims with its verdict, and a count of its scores reproduced."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cuefuse.config.schema import Claim
from cuefuse.datasets.published import title_of
from cuefuse.reporting.tables import status_of, table_frame
from cuefuse.results.intervals import lead_of
from cuefuse.results.outcomes import Result
from cuefuse.results.run import Run
from cuefuse.text import for_markdown, markdown_table

_NEAR = 3.0
_FORMS = {"score": ("{:+.1f}", ""), "speed": ("{:.0f}", " times"), "zeros": ("{:.1f}", "%")}
_METHOD = """\
A claim holds if the whole interval reaches what it needs, fails if none of it does, and is
otherwise unclear. Leads are in points, paired on the same splits, with a 95% interval for
the luck of the images. Speeds and shares of weights have their range over the splits."""


def claims_page(run: Run) -> str:
    lines = [f"# {for_markdown(run.settings.name)}: claims and scores", "", _METHOD]
    rows = list(_judged(run))
    for title, is_ours in (("The paper's claims", False), ("Other readings, and ours", True)):
        if chosen := [cells for claim, cells in rows if claim.ours == is_ours]:
            heading = ["Claim", "Data set", "Verdict", "Needs", "Measured", "Interval"]
            lines += ["", f"## {title}", "", *markdown_table([heading, *chosen], 3)]
    return "\n".join([*lines, *_tally(run), ""])


def verdict(low: float, high: float, needed: float) -> str:
    return "holds" if low > needed else "fails" if high < needed else "unclear"


def _judged(run: Run) -> Iterator[tuple[Claim, list[str]]]:
    for claim in run.settings.claims:
        form, unit = _FORMS[claim.measure]
        for number, name in enumerate(claim.datasets or run.sizes):
            results = run.datasets[name].uncorrected.results if name in run.datasets else {}
            found = [results[e] for e in claim.experiments if e in results]
            cells = ["" if number else claim.text, title_of(name)]
            needs = form.format(claim.by) + unit
            if len(found) < len(claim.experiments):
                yield claim, [*cells, "not run", needs, "", ""]
                continue
            if claim.measure == "score":
                value, low, high, _ = lead_of(*found)
            else:
                values = _speeds(*found) if claim.measure == "speed" else _zeros(found[0])
                value, low, high = values.mean(), values.min(), values.max()
            obstacles = {status_of(run, result, claim.ours) for result in found} - {"comparable"}
            is_own = run.datasets[name].description.status in ("own", "synthetic")
            judged = min(obstacles) if obstacles and not is_own else verdict(low, high, claim.by)
            span = f"{form.format(low)} to {form.format(high)}"
            yield claim, [*cells, judged, needs, form.format(value) + unit, span]


def _speeds(faster: Result, slower: Result) -> np.ndarray:
    first, second = (
        np.array([sum(fit.seconds for fit in o.fit.compressors) for o in result.outcomes])
        for result in (faster, slower)
    )
    return second / np.where(first, first, np.nan)


def _zeros(result: Result) -> np.ndarray:
    used = [o.fit.choices.get("share_of_weights_used", np.nan) for o in result.outcomes]
    return 100 * (1 - np.array(used))


def _tally(run: Run) -> list[str]:
    tables = {name: table for name, table in run.settings.tables.items() if not table.contest}
    frames = [table_frame(run, table).assign(table=name) for name, table in tables.items()]
    if not frames:
        return []
    frame = pd.concat(frames, ignore_index=True)
    printed = frame[(frame["settings"] == "paper") & frame["paper"].notna()]
    # To the one decimal that the tables show.
    gap, is_whole = printed["difference"].round(1), printed["class"] == ""
    marked = {
        "Printed": printed["paper"].notna(),
        "Measured comparably": gap.notna(),
        f"Within {_NEAR:g} points": gap.abs() <= _NEAR,
        f"No more than {_NEAR:g} points below": gap >= -_NEAR,
    }
    counts = [["Scores", "Of a data set", "Of one class"]]
    counts += [
        [k, str((v & is_whole).sum()), str((v & ~is_whole).sum())] for k, v in marked.items()
    ]
    lines = [
        "",
        "## The printed scores",
        "",
        "A score counts each time that a table prints it.",
        "",
    ]
    lines += markdown_table(counts, 1)
    short = [
        [row["table"], title_of(row["dataset"]), row["label"], f"{row['difference']:+.1f}"]
        for row in printed[is_whole & (gap < -_NEAR)].to_dict("records")
    ]
    if short:
        lines += ["", f"More than {_NEAR:g} points below the paper:", ""]
        lines += markdown_table([["Table", "Data set", "Method", "Difference"], *short], 3)
    return lines
