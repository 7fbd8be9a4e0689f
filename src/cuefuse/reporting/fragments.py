"""A table in its paper's own layout, ours beside theirs, as a LaTeX fragment for `\\input`."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from cuefuse.config.schema import Table
from cuefuse.datasets.published import title_of
from cuefuse.reporting.frames import to_latex
from cuefuse.reporting.tables import footnote, has_paper, note_marks, status_shown
from cuefuse.text import file_name, for_latex, percent

_CLASSES_A_BLOCK = 11
# As many rows and rules as fit on a page of the `article` class, with a caption and notes.
# It is even, so that a row of our scores stays with the paper's row below it.
_LINES_A_PAGE = 36

T = TypeVar("T")

#: One line of `table_frame`, with its `row` and its note's `mark`.
Line = dict[Any, Any]


class Block(NamedTuple):
    """Rows that stay together on a page, with their heading."""

    heading: list[str]
    rows: list[list[str]]


class Layout(NamedTuple):
    """A table's blocks, how many of its columns hold text, and the titles of groups of columns."""

    blocks: list[Block]
    n_text: int
    groups: Sequence[tuple[str, int]] = ()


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
    layout = layouts.get(table.across or "", _stacked)(lines, table, sides)
    # LaTeX numbers its tables itself.
    caption = for_latex(re.sub(r"^Table \w+\. ", "", table.title))
    first_caption = [rf"\caption{{{caption}}}", rf"\label{{tab:{file_name(label)}}}"]
    later_caption = [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (continued)}}"]
    notes = for_latex(_notes(frame, table))
    fragment, pages = [r"% Needs \usepackage{booktabs,graphicx}."], _pages(layout.blocks)
    for page in pages:
        fragment += [r"\begin{table}[htbp]", r"\centering\small"]
        fragment += first_caption if page is pages[0] else later_caption
        fragment += [
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            _tabular(page, layout).rstrip() + "}",
        ]
        if page is pages[-1]:
            fragment.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
        fragment.append(r"\end{table}")
    return "\n".join(fragment) + "\n"


def _pages(blocks: list[Block]) -> list[list[Block]]:
    """A float cannot break across pages, so a long table needs several."""
    pages: list[list[Block]] = []
    for block in blocks:
        if pages and _height([*pages[-1], block]) <= _LINES_A_PAGE:
            pages[-1].append(block)
        else:
            pages.append([block])
    return pages


def _height(page: list[Block]) -> int:
    rows, rules = _body(page)
    return len(rows) + len(rules)


def _body(page: list[Block]) -> tuple[list[list[str]], list[int]]:
    """Return the rows below the first block's heading, and the indices of those with a rule."""
    rows, rules = list(page[0].rows), []
    for before, block in pairwise(page):
        if block.heading != before.heading:
            rules.append(len(rows))
            rows.append(block.heading)
        rules.append(len(rows))
        rows += block.rows
    return rows, rules


def _tabular(page: list[Block], layout: Layout) -> str:
    body, rules = _body(page)
    width = max(len(block.heading) for block in page)
    heading, *rows = (row + [""] * (width - len(row)) for row in [page[0].heading, *body])
    column_format = "l" * layout.n_text + "r" * (width - layout.n_text)
    return to_latex(heading, rows, column_format, layout.groups, rules)


def _datasets_across(lines: list[Line], table: Table, sides: list[str]) -> Layout:
    datasets, heading = _grouped(lines, "dataset"), [*table.columns, *_if_sizes(table, "Size")]
    rows = []
    for same in _grouped(sorted(lines, key=lambda line: line["row"]), "row").values():
        found = {line["dataset"]: line for line in same}
        scores = (cell for name in datasets for cell in _scores(found.get(name))[: len(sides)])
        rows.append([*_names(same[0], table), *_if_sizes(table, _size(same)), *scores])
    heading += sides * len(datasets)
    groups = [(title_of(name), len(sides)) for name in datasets]
    return Layout(_blocks(heading, rows), len(table.columns), groups)


def _methods_across(lines: list[Line], table: Table, sides: list[str]) -> Layout:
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
    return Layout(_blocks(heading, rows), 1, groups)


def _classes_across(lines: list[Line], table: Table, sides: list[str]) -> Layout:
    blocks = []
    for name, same in _grouped(lines, "dataset").items():
        every_class = sorted(_grouped(same, "class"), key=lambda label: not label)
        for classes in _batches(every_class, _CLASSES_A_BLOCK):
            rows = []
            for method in _grouped(same, "row").values():
                found = {line["class"]: line for line in method}
                ours, paper = zip(*(_scores(found.get(label)) for label in classes), strict=True)
                rows.append([" ".join(_names(method[0], table)).strip(), "ours", *ours])
                rows += [["", "paper", *paper]] if "Paper" in sides else []
            blocks += _blocks([title_of(name), "", *(label or "mean" for label in classes)], rows)
    return Layout(blocks, 2)


def _stacked(lines: list[Line], table: Table, sides: list[str]) -> Layout:
    heading = ["Data set", *table.columns, *_if_sizes(table, "Size"), *sides]
    blocks = []
    for name, same in _grouped(lines, "dataset").items():
        rows = [
            [
                "",
                *_names(line, table),
                *_if_sizes(table, _size([line])),
                *_scores(line)[: len(sides)],
            ]
            for line in same
        ]
        for block in _blocks(heading, rows):
            block.rows[0][0] = title_of(name)
            blocks.append(block)
    return Layout(blocks, 1 + len(table.columns))


def _blocks(heading: list[str], rows: list[list[str]]) -> list[Block]:
    return [Block(heading, batch) for batch in _batches(rows, _LINES_A_PAGE)]


def _batches(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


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
    # A fragment shows no costs and no verdicts, so it does not explain them.
    return footnote(frame.drop(columns="verdict", errors="ignore"), table) + cited
