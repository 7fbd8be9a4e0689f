"""A table in its paper's own layout, ours beside theirs, as a LaTeX fragment for `\\input`."""

import math
import re
from typing import Any

import pandas as pd

from cuefuse.config.schema import Table
from cuefuse.datasets.published import title_of
from cuefuse.reporting.frames import to_latex
from cuefuse.reporting.tables import footnote, has_paper, note_marks, status_shown
from cuefuse.text import file_name, for_latex, percent

_CLASSES_A_BLOCK = 11

#: One line of `table_frame`, with its `row` and its note's `mark`.
Line = dict[Any, Any]


def as_fragment(frame: pd.DataFrame, table: Table, label: str) -> str:
    if table.across == "methods" and (frame["settings"] == "paper").any():
        # There is no room across the page for rows that the paper lacks.
        frame = frame[frame["settings"] != "ours"]
    marks = note_marks(frame)
    lines = [
        line | {"mark": marks.get(line["note"], "")}
        for line in frame.reset_index().to_dict("records")
        if table.across == "classes" or not line["class"]
    ]
    layouts = {"datasets": _datasets_across, "methods": _methods_across, "classes": _classes_across}
    sides = ["Ours", "Paper"] if has_paper(frame) else ["Ours"]
    tabular = layouts.get(table.across or "", _stacked)(lines, table, sides)
    # LaTeX numbers its tables itself.
    caption = re.sub(r"^Table \w+\. ", "", table.title)
    fragment = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{for_latex(caption)}}}",
        rf"\label{{tab:{file_name(label)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        tabular.rstrip() + "}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {for_latex(_notes(frame, table))}}}",
        r"\end{table}",
    ]
    return "\n".join(fragment) + "\n"


def _datasets_across(lines: list[Line], table: Table, sides: list[str]) -> str:
    datasets, heading = _grouped(lines, "dataset"), [*table.columns, *_if_sizes(table, "Size")]
    rows = []
    for same in _grouped(sorted(lines, key=lambda line: line["row"]), "row").values():
        found = {line["dataset"]: line for line in same}
        scores = (cell for name in datasets for cell in _scores(found.get(name))[: len(sides)])
        rows.append([*_names(same[0], table), *_if_sizes(table, _size(same)), *scores])
    heading += sides * len(datasets)
    groups = [(title_of(name), len(sides)) for name in datasets]
    return to_latex(heading, rows, _column_format(heading, len(table.columns)), groups)


def _methods_across(lines: list[Line], table: Table, sides: list[str]) -> str:
    methods = _grouped(sorted(lines, key=lambda line: line["row"]), "row")
    heading, groups = ["Data set"], []
    for row, (first, *_) in methods.items():
        under = _if_sizes(table, "Size") + (["Score"] if row < 0 else sides)
        heading += under
        groups.append(("Best score (cited)" if row < 0 else first["label"], len(under)))
    rows = []
    for name, same in _grouped(lines, "dataset").items():
        found, cells = {line["row"]: line for line in same}, [title_of(name)]
        for row in methods:
            cells += _if_sizes(table, _size([found[row]]) if row in found else "")
            cells += _scores(found.get(row))[row < 0 : len(sides)]
        rows.append(cells)
    return to_latex(heading, rows, _column_format(heading, 1), groups)


def _classes_across(lines: list[Line], table: Table, sides: list[str]) -> str:
    rows: list[list[str]] = []
    rules: list[int] = []
    for same in _grouped(lines, "dataset").values():
        classes = sorted(_grouped(same, "class"), key=lambda name: not name)
        for start in range(0, len(classes), _CLASSES_A_BLOCK):
            block = classes[start : start + _CLASSES_A_BLOCK]
            # Around each later block's heading. The first is the table's own, and is no row.
            rules += [len(rows) - 1, len(rows)] if rows else []
            rows.append([title_of(same[0]["dataset"]), "", *(name or "mean" for name in block)])
            for method in _grouped(same, "row").values():
                found = {line["class"]: line for line in method}
                ours, paper = zip(*(_scores(found.get(name)) for name in block), strict=True)
                rows.append([" ".join(_names(method[0], table)).strip(), "ours", *ours])
                rows += [["", "paper", *paper]] if "Paper" in sides else []
    width = max(map(len, rows))
    heading, *body = (row + [""] * (width - len(row)) for row in rows)
    return to_latex(heading, body, _column_format(heading, 2), rules_above=rules)


def _stacked(lines: list[Line], table: Table, sides: list[str]) -> str:
    heading = ["Data set", *table.columns, *_if_sizes(table, "Size"), *sides]
    rows: list[list[str]] = []
    rules: list[int] = []
    for name, same in _grouped(lines, "dataset").items():
        rules += [len(rows)] if rows else []
        for line in same:
            cells = [*_names(line, table), *_if_sizes(table, _size([line]))]
            title = title_of(name) if line is same[0] else ""
            rows.append([title, *cells, *_scores(line)[: len(sides)]])
    column_format = _column_format(heading, 1 + len(table.columns))
    return to_latex(heading, rows, column_format, rules_above=rules)


def _grouped(lines: list[Line], key: str) -> dict[Any, list[Line]]:
    groups: dict[Any, list[Line]] = {}
    for line in lines:
        groups.setdefault(line[key], []).append(line)
    return groups


def _names(line: Line, table: Table) -> list[str]:
    given = table.rows[line["row"]].cells if line["row"] >= 0 else None
    first, *rest = given or [line["label"], *[""] * (len(table.columns) - 1)]
    if line["row"] < 0 and table.across == "datasets":
        first = "Best score (cited)"
    return [f"{first} (ours)" if line["settings"] == "ours" and not table.contest else first, *rest]


def _if_sizes(table: Table, cell: str) -> list[str]:
    return [cell] if table.sizes else []


def _size(lines: list[Line]) -> str:
    sizes = (str(line["size"]) for line in lines if not pd.isna(line["size"]))
    return " / ".join(dict.fromkeys(sizes))


def _scores(line: Line | None) -> list[str]:
    """Return our score, with anything that qualifies it, and the paper's."""
    if line is None:
        return ["", ""]
    paper = "" if math.isnan(line["paper"]) else _as_printed(line["paper"])
    if math.isnan(line["ours"]):
        return ["not run" if line["status"] == "not run" else "", paper]
    status = "" if status_shown(line) in ("", "comparable") else f"({line['status']})"
    score = percent(line["ours"], line["sd"]) + ("*" if line["adapted"] else "")
    return [" ".join(filter(None, [score, status, line["mark"]])), paper]


def _as_printed(score: float) -> str:
    return f"{score:.2f}".removesuffix("0")


def _notes(frame: pd.DataFrame, table: Table) -> str:
    sources = [f"{cited.source} for {title_of(name)}" for name, cited in table.cited.items()]
    cited = f" The cited scores: {'; '.join(sources)}." if sources else ""
    return footnote(frame, table) + cited


def _column_format(heading: list[str], n_text: int) -> str:
    return "l" * n_text + "r" * (len(heading) - n_text)
