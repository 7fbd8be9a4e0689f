"""What a table's rows say of each photo, before any is looked for."""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from cuefuse.datasets.cell_formats import Unclear
from cuefuse.datasets.columns import (
    Columns,
    Rows,
    is_label_studio,
    label_heading,
    path_heading,
    plain_headings,
    refuse_rival_labels,
    with_split_and_group,
)
from cuefuse.datasets.label_cells import labels_in, refuse_joined_labels
from cuefuse.datasets.label_rows import HASH, UNCERTAIN
from cuefuse.datasets.labelled import NO_CELLS, Entry, Labelled, places, refuse_rows
from cuefuse.datasets.names import letters, means_unlabelled, tidy
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.records import RECORD_SUFFIXES, EmbeddedImages, record_sheet
from cuefuse.datasets.sheets import Sheet, sheets
from cuefuse.errors import InputError, listing
from cuefuse.text import from_spreadsheet

_ROWS_ABOVE_HEADINGS = 50
_OURS = {letters(heading): heading for heading in (HASH, UNCERTAIN)}
_MARKS = {"true": True, "yes": True, "x": True, "false": False, "no": False, "": False}

IsFile = Callable[[str], bool]


class NoLabelsError(InputError):
    """A file without the headings of paths and labels. `headings` are those beside its paths."""

    def __init__(self, file: Path, settings: LabelTableSettings, headings: list[str]) -> None:
        self.headings = headings
        super().__init__(
            f"{file} has no column of labels. Set table.label to one of {', '.join(headings[:20])}."
            if headings
            else f"{file} has no row with the headings '{settings.path}' and '{settings.label}'. "
            "Add them, or name your columns in table.path and table.label. If it is a plain list, "
            "name all its columns in order, as in table.headings=path,label,remark."
        )


def read_table(
    file: Path,
    settings: LabelTableSettings,
    is_file: IsFile,
    embedded: EmbeddedImages | None = None,
) -> Labelled:
    """Read the first sheet with a column of labels, or else with a column for each class."""
    is_records = file.suffix.lower() in RECORD_SUFFIXES
    records = record_sheet(file, settings, embedded) if is_records else None
    if records:
        stated = {k: v for k, v in records.headings.items() if k not in settings.model_fields_set}
        settings = settings.model_copy(update=stated)
    beside_paths: list[str] = []
    # One of Roboflow's classes may be called `label`.
    for is_one_hot in (True,) if file.name == "_classes.csv" else (False, True):
        for sheet in [records] if records else sheets(file, settings):
            if not (found := _below_headings(sheet, settings, is_one_hot)):
                continue
            path, label, headings, body = found
            _check_quotes(file, sheet, headings.index(path), body, is_file)
            columns = with_split_and_group(path, label, headings, body, settings)
            _check_columns(file, headings, columns, settings)
            refuse_rival_labels(file, columns, headings, body, settings)
            plain = plain_headings(columns, headings, body)
            rows = list(_entries(file, headings, body, columns))
            if read := (_one_hot if is_one_hot else _labelled)(file, sheet, rows, settings):
                others = [
                    name for entry in read.entries[:1] for name in entry.others if name != HASH
                ]
                unused = ", ".join(f"'{name}'" for name in others[:20])
                remark = f" These columns are not trained on: {unused}." if unused else ""
                read.notes[:0] = [sheet.note, (columns.note(settings) + remark).strip()]
                return replace(read, headings=plain)
            beside_paths = [name for name in headings if name not in (path, "")]
    raise NoLabelsError(file, settings, beside_paths)


def _below_headings(
    sheet: Sheet, settings: LabelTableSettings, is_one_hot: bool
) -> tuple[str, str | None, list[str], Rows] | None:
    """Return the headings of the paths, of the labels and of all columns, and the rows below."""
    stripped = (list(map(_stripped, row)) for row in sheet.rows)
    rows = ((number, row) for number, row in enumerate(stripped, sheet.first_row) if any(row))
    above = (row for _, row in itertools.islice(rows, _ROWS_ABOVE_HEADINGS + 1))
    if settings.headings:
        first = list(itertools.islice(rows, 1))
        is_parted = any(len(list(filter(None, row))) > 1 for _, row in first)
        above = (row for row in [settings.headings] if is_parted)
        rows = (row for row in itertools.chain(first, rows))
    for headings in above:
        path = path_heading(headings, settings)
        label = None if is_one_hot else label_heading(headings, settings)
        if path and (label or (is_one_hot and headings[1:] and sheet.separator != " ")):
            return path, label, [_OURS.get(letters(h), h) for h in headings], list(rows)
    return None


def _stripped(cell: str) -> str:
    """Equal cells become one object, since most of a large table's are repeated."""
    return cell if isinstance(cell, Unclear) else sys.intern(cell.strip())


def _check_quotes(file: Path, sheet: Sheet, column: int, body: Rows, is_file: IsFile) -> None:
    """A cell may hold several lines, but none that is a row of its own."""
    for number, row in body if sheet.separator else ():
        for line in (line for cell in row for line in cell.split("\n")[1:]):
            if any(is_file(cell.strip(' "')) for cell in line.split(sheet.separator)[column:][:1]):
                raise InputError(
                    f"{file}, row {number}: a quote is not closed, and takes in the next rows."
                )


def _check_columns(
    file: Path, headings: list[str], columns: Columns, settings: LabelTableSettings
) -> None:
    folded = [heading.casefold() for heading in headings]
    for key, found in columns._asdict().items():
        name = found or (getattr(settings, key) if key in settings.model_fields_set else None)
        if name and (count := folded.count(name.strip().casefold())) != 1:
            raise InputError(f"{file} has {count} columns headed '{name}', not 1.")


def _entries(file: Path, headings: list[str], body: Rows, columns: Columns) -> Iterator[Entry]:
    """Yield each row, with its label's cell as it is. This empties `body`, to free its memory."""
    headed = columns.path.casefold(), (columns.label or "").casefold()
    as_labels = cache(lambda cell: (from_spreadsheet(cell),))
    body.reverse()
    while body:
        number, row = body.pop()
        if any(row[len(headings) :]):
            raise InputError(f"{file}, row {number}: more cells than headings. Is a quote missing?")
        cells = dict(zip(headings, row + [""] * (len(headings) - len(row)), strict=False))
        path, label, part, group = (cells[name] if name else "" for name in columns)
        for cell in (cell for cell in (path, label) if isinstance(cell, Unclear)):
            raise InputError(
                f"{file}, row {number}: we cannot tell how {cell} is shown under its cell's "
                "format. Format the column as text, or save the sheet as CSV."
            )
        is_heading = (path.casefold(), label.casefold()) == headed
        if (path or label) and not is_heading:
            others = {name: cell for name, cell in cells.items() if name and name not in columns}
            part = sys.intern(part.casefold())
            yield Entry(path, as_labels(label), part, group, others or NO_CELLS, number)


def _labelled(
    file: Path, sheet: Sheet, rows: list[Entry], settings: LabelTableSettings
) -> Labelled:
    if any(HASH in entry.others for entry in rows[:1]):
        return _saved_by_the_page(file, sheet, rows, settings)
    if sheet.multilabel and "multilabel" not in settings.model_fields_set:
        settings = settings.model_copy(update={"multilabel": True})
    # These tools export the images that have no label yet.
    is_export = sheet.marks_unlabelled or any(is_label_studio(list(e.others)) for e in rows[:1])
    unlabelled = [entry.path for entry in rows if is_export and not entry.labels[0]]
    parsed = {cell: labels_in(cell[0], settings) for cell in {entry.labels for entry in rows}}
    entries = [
        entry.having(labels=parsed[entry.labels])
        for entry in rows
        if entry.labels[0] or not is_export
    ]
    if not sheet.multilabel:
        refuse_joined_labels(entries, file, settings)
    return _as_read(file, sheet, entries, settings, unlabelled)


def _saved_by_the_page(
    file: Path, sheet: Sheet, rows: list[Entry], settings: LabelTableSettings
) -> Labelled:
    """`label.html` writes labels as lists, and guards every cell from spreadsheets."""
    as_lists, entries = LabelTableSettings(multilabel=True), []
    for entry in rows:
        others = {from_spreadsheet(name): from_spreadsheet(c) for name, c in entry.others.items()}
        uncertain = labels_in(others.pop(UNCERTAIN, ""), as_lists)
        labels, group = labels_in(entry.labels[0], as_lists), from_spreadsheet(entry.group)
        entries.append(
            entry._replace(labels=labels, group=group, others=others, uncertain=uncertain)
        )
    refuse_rows(file, "have no label", places([entry for entry in rows if not entry.labels[0]]))
    if any(len(entry.labels) != 1 or entry.uncertain for entry in entries):
        settings = settings.model_copy(update={"multilabel": True})
    return _as_read(file, sheet, entries, settings, [])


def _one_hot(
    file: Path, sheet: Sheet, rows: list[Entry], settings: LabelTableSettings
) -> Labelled | None:
    """Read a column for each class, if the table has such columns."""
    headings = list(rows[0].others) if rows else []
    odd = {name: [e.row for e in rows if _mark(e.others[name]) is None] for name in headings}
    # A column of other things, such as remarks, is mostly not marks; one typo is a fault.
    classes = [n for n in headings if 2 * len(odd[n]) < sum(bool(e.others[n]) for e in rows)]
    if len(classes) < 2:
        return None
    for name in (name for name in classes if odd[name]):
        raise InputError(f"{file}, row {odd[name][0]}, '{name}': a class's column takes 1 or 0.")
    # Where 0 or a blank says no, as in CheXpert, -1 says that it is uncertain.
    marks = {entry.others[name] for entry in rows for name in classes}
    minus_ones = {mark for mark in marks if mark.startswith("-1")}
    doubts = minus_ones if any(_mark(mark) is False for mark in marks - minus_ones) else set()
    entries, unlabelled = [], []
    for entry in rows:
        labels = tuple(tidy(name) for name in classes if _mark(entry.others[name]))
        uncertain = tuple(tidy(name) for name in classes if entry.others[name] in doubts)
        others = {name: cell for name, cell in entry.others.items() if name not in classes}
        if any(map(means_unlabelled, labels)):
            unlabelled.append(entry.path)
        elif (len(labels) == 1 and not uncertain) or settings.multilabel:
            entries.append(entry._replace(labels=labels, others=others, uncertain=uncertain))
        else:
            raise InputError(
                f"{file} has a column for each class, and row {entry.row} marks "
                f"{len(labels) + len(uncertain)}. "
                "Set table.multilabel=true if a photo may have several labels, or none."
            )
    return _as_read(file, sheet, entries, settings, unlabelled)


def _as_read(
    file: Path, sheet: Sheet, entries: list[Entry], settings: LabelTableSettings, left: list[str]
) -> Labelled:
    note = f"Left out {len(left)} images that {file.name} has as unlabelled:{listing(left, 3)}"
    return Labelled(
        given=file,
        root=sheet.root or file.parent,
        entries=entries,
        layout=sheet.layout,
        multilabel=settings.multilabel,
        notes=[note if left else ""],
    )


def _mark(cell: str) -> bool | None:
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell))
    except ValueError:
        return _MARKS.get(cell.casefold())
