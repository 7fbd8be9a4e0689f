"""A table of `locations` in Markdown."""

import pandas as pd

from cuefuse.config.schema import Locations
from cuefuse.datasets.published import title_of
from cuefuse.reporting.frames import to_markdown
from cuefuse.text import for_markdown

_HEADINGS = {
    "size": ("Size", ".0f"),
    "pointing": ("Pointing", ".1f"),
    "pointing_by_class": ("By class", ".1f"),
    "overlap": ("Overlap", ".1f"),
    "overlap_by_class": ("By class", ".1f"),
    "steps": ("Steps", ".0f"),
    "ms": ("ms", ".1f"),
}
_METHODS = {
    "evidence": "The models learned from whole images' labels alone. Pointing: the attribution "
    "peaks inside a true box. Milliseconds are beyond the encoding.",
    "windows": "A linear SVM on the pyramid inside a window learned from the training boxes. "
    "Milliseconds are for weighing the words and searching.",
    "kernel_windows": "An SVM under the intersection kernel learned from the training boxes, and "
    "searched a tenth of the images on a grid of 16 by 16. Milliseconds are for counting the "
    "words and searching.",
}


def as_markdown(frame: pd.DataFrame, table: Locations) -> str:
    shown = {name: form for name, form in _HEADINGS.items() if frame[name].notna().any()}
    heading = ["Data set", "Method", *(title for title, _ in shown.values()), "Status"]
    rows = []
    for line in frame.to_dict("records"):
        cells = ("" if pd.isna(line[n]) else format(line[n], f) for n, (_, f) in shown.items())
        rows.append([title_of(line["dataset"]), line["label"], *cells, line["status"]])
    counts = frame.dropna(subset="cases").groupby("dataset")["cases"].max()
    cases = ", ".join(f"{count} of {title_of(str(name))}" for name, count in counts.items())
    note = (
        f"A case is an image and a class that it holds: {cases or 'none'}. Figures are percent of "
        "all cases, then the mean over the classes. Overlap: the first box shares at least half of "
        "its union with a true box. Steps are the sets of boxes that a search splits. "
    )
    lines = [f"# {for_markdown(table.title)}", "", to_markdown(heading, rows, 2), ""]
    return "\n".join([*lines, note + _METHODS[table.method], ""])
