"""Writing tables: CSV, Parquet, Markdown and LaTeX. Users' text stays text in each."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cuefuse.storage.files import FORMAT_VERSION, replacing
from cuefuse.text import for_latex, for_markdown, for_spreadsheet


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as partial:
        frame.map(for_spreadsheet).to_csv(partial, index=False, errors="backslashreplace")


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    frame.attrs["format"] = FORMAT_VERSION
    with replacing(path) as partial:
        frame.to_parquet(partial, index=False)


def to_markdown(heading: Sequence[str], rows: Iterable[Sequence[str]], n_text: int) -> str:
    """Return a table of plain text. The first `n_text` columns are set left, and the rest right."""
    frame = pd.DataFrame(list(rows), columns=list(map(for_markdown, heading))).map(for_markdown)
    sides = ["left" if index < n_text else "right" for index in range(len(heading))]
    return frame.to_markdown(index=False, disable_numparse=True, colalign=sides)


def to_latex(
    heading: Sequence[str],
    rows: Iterable[Sequence[str]],
    column_format: str,
    groups: Sequence[tuple[str, int]] = (),
    rules_above: Collection[int] = (),
) -> str:
    """Return a table of plain text, with booktabs' rules.

    `groups` are the titles and widths of groups of the last columns. `rules_above` are indices of
    rows.
    """
    frame = pd.DataFrame(list(rows), columns=range(len(heading))).map(for_latex)
    frame.loc[list(rules_above), 0] = r"\midrule " + frame.loc[list(rules_above), 0]
    names = list(map(for_latex, heading))
    frame.columns = _grouped_columns(names, groups) if groups else pd.Index(names)
    return frame.style.hide(axis="index").to_latex(
        column_format=column_format, hrules=True, multicol_align="c"
    )


def _grouped_columns(names: list[str], groups: Sequence[tuple[str, int]]) -> pd.MultiIndex:
    titles, rules = [""] * (len(names) - sum(width for _, width in groups)), ""
    for index, (title, width) in enumerate(groups):
        rules += rf"\cmidrule(lr){{{len(titles) + 1}-{len(titles) + width}}}"
        # pandas would join neighbouring groups that have the same title.
        titles += [for_latex(title) + " " * (index % 2)] * width
    return pd.MultiIndex.from_arrays([titles, [f"{rules} {names[0]}", *names[1:]]])


def number_cell(value: Any, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def interval_cell(low: Any, high: Any, form: str) -> str:
    return " to ".join(filter(None, (number_cell(low, form), number_cell(high, form))))
