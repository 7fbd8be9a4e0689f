"""Tables of experiments beside published figures, as CSV, Markdown and LaTeX."""

import math
from typing import Any

import pandas as pd

from cuefuse.config.schema import Table
from cuefuse.datasets.published import drawn_splits_note, title_of
from cuefuse.reporting.frames import interval_cell, number_cell, to_latex, to_markdown
from cuefuse.results.scores import METRIC_NAMES
from cuefuse.results.tables import LEAKS
from cuefuse.text import for_latex, for_markdown, percent

_STATUS_NOTES = {
    "sample": "measured on part of the data set, so not comparable",
    "other protocol": "not the paper's training and test images, so not comparable",
    "substitute cue": "parametric colour names in place of the learned table, so not comparable",
    "pretrained": "with a network that learned from other images, so not on the papers' terms",
    LEAKS: "fitted once and reused in every split, so too high; no verdict uses it",
    "not run": "the data set was absent, or the experiment was left out",
    "cited": "the best earlier score, as the paper quotes it",
}
_ABOUT_THE_PAPER = "comparable", "other protocol", "substitute cue"
_N_TEXT_COLUMNS = 2


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """Return a heading and the rows, as plain text."""
    is_benchmark, marks = "verdict" in frame, note_marks(frame)
    lines = [["Data set", "Method", "Size", "Ours", "Paper", "Difference"]]
    lines[0] += (
        ["95% interval", "Model, MB", "ms", "Verdict", "Status"] if is_benchmark else ["Status"]
    )
    for row in frame.to_dict("records"):
        mark = " (ours)" if row["settings"] == "ours" and not is_benchmark else ""
        mark += "*" if row["adapted"] else ""
        mark += f" {marks[row['note']]}" if row["note"] else ""
        line = [title_of(row["dataset"]), ": ".join(filter(None, (row["label"], row["class"])))]
        line[1] += mark
        line += [
            number_cell(row["size"], ".0f"),
            "" if math.isnan(row["ours"]) else percent(row["ours"], row["sd"]),
        ]
        line += [number_cell(row["paper"], "g"), number_cell(row["difference"], "+.1f")]
        if is_benchmark:
            verdict = "" if row["status"] == "pretrained" else row["verdict"]
            line.append(interval_cell(row["low"], row["high"], ".1f"))
            line += [number_cell(row["model_mb"], ".1f"), number_cell(row["ms"], ".0f"), verdict]
        lines.append([*line, status_shown(row)])
    return lines if has_paper(frame) else [line[:4] + line[6:] for line in lines]


def has_paper(frame: pd.DataFrame) -> bool:
    return bool(frame["paper"].notna().any())


def status_shown(line: dict[Any, Any]) -> str:
    """Without a printed score, there is no need to say whether ours can be compared."""
    is_idle = math.isnan(line["paper"]) and line["status"] in _ABOUT_THE_PAPER
    return "" if is_idle else line["status"]


def note_marks(frame: pd.DataFrame) -> dict[str, str]:
    return {note: f"({n})" for n, note in enumerate(filter(None, frame["note"].unique()), 1)}


def footnote(frame: pd.DataFrame, table: Table) -> str:
    is_voc = frame["dataset"].str.startswith("voc")
    measures = [] if is_voc.all() else [METRIC_NAMES[table.metric]]
    measures += ["11-point mAP on VOC"] if is_voc.any() else []
    spread = "; mean ± deviation over the splits" if frame["sd"].notna().any() else ""
    notes = [f"In percent: {', or '.join(measures)}{spread}."]
    counts = frame.dropna(subset="images").groupby("dataset", sort=False)["images"].max()
    scored = ", ".join(f"{count} of {title_of(str(name))}" for name, count in counts.items())
    notes += [f"Images scored: {scored}."] if scored else []
    if "verdict" in frame:
        notes.append("Model size and milliseconds an image, on one thread, are the first split's.")
    if not table.contest and (frame["settings"] == "ours").any():
        notes.append("Rows marked (ours) are not in the paper, or not in its settings.")
    notes += _remarks_on_the_paper(frame)
    used = set(map(status_shown, frame.to_dict("records")))
    notes += [f"{s.capitalize()}: {note}." for s, note in _STATUS_NOTES.items() if s in used]
    return " ".join(notes + [f"{mark} {note}" for note, mark in note_marks(frame).items()])


def _remarks_on_the_paper(frame: pd.DataFrame) -> list[str]:
    remarks = []
    if "verdict" in frame and has_paper(frame):
        remarks.append("The paper is beaten where its score lies below our whole interval.")
    if added := dict.fromkeys(filter(None, frame["adapted"].str.split("; ").explode())):
        remarks.append(f"* Adapted, with what the paper does not mention: {'; '.join(added)}.")
    compared = frame["dataset"][frame["difference"].notna()].unique()
    return list(filter(None, [*remarks, drawn_splits_note(compared)]))


def as_markdown(frame: pd.DataFrame, table: Table) -> str:
    (heading, *rows), notes = cells(frame), for_markdown(footnote(frame, table))
    body = to_markdown(heading, rows, _N_TEXT_COLUMNS)
    return f"# {for_markdown(table.title)}\n\n{body}\n\n{notes}\n"


def as_latex(frame: pd.DataFrame, table: Table) -> str:
    """Return a whole document; its `longtable` can be pasted into another."""
    heading, *rows = cells(frame)
    column_format = "l" * _N_TEXT_COLUMNS + "r" * (len(heading) - 3) + "l"
    lines = [
        r"\documentclass{article}",
        r"\usepackage[landscape,margin=15mm]{geometry}",
        r"\usepackage{booktabs,longtable}",
        r"\begin{document}",
        # In one chunk, and without pandas' running head, the columns line up after a single pass.
        r"\setcounter{LTchunksize}{1000}",
        rf"\centerline{{{for_latex(table.title)}}}",
        to_latex(heading, rows, column_format).replace("{tabular}", "{longtable}"),
        r"\noindent " + for_latex(footnote(frame, table)),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
