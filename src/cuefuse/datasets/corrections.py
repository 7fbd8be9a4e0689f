"""A table of `path,label` that is laid over a data set's labels."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cuefuse.datasets.label_cells import as_list
from cuefuse.datasets.labelled import Entry, refuse_rows
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.locator import Locator
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.names import natural_order, normalised_label, tidy
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.table_rows import read_table
from cuefuse.errors import InputError, listing, unknown
from cuefuse.steps.labels import Labels
from cuefuse.text import from_spreadsheet


class Corrected(NamedTuple):
    manifest: Manifest
    #: Marks the earlier manifest's images that remain.
    selected: np.ndarray
    #: The `label_cell` of each path that the table names; empty if it is dropped.
    cells: dict[str, str]


def label_cell(names: Sequence[str], multilabel: bool, separator: str) -> str:
    """Write an image's labels as a table of corrections takes them."""
    joined = separator.join(names)
    is_plain = not multilabel or (joined and _names(joined, True, separator) == list(names))
    return joined if is_plain else json.dumps(list(names), ensure_ascii=False)


def _names(cell: str, multilabel: bool, separator: str) -> list[str]:
    if not multilabel:
        return [cell]
    names = cell.split(separator) if (listed := as_list(cell)) is None else listed
    return list(filter(None, map(tidy, names)))


def correct(manifest: Manifest, file: Path, separator: str) -> Corrected:
    if not file.exists():
        raise InputError(f"corrections: {file} does not exist.")
    found, locator = manifest.listing, Locator(manifest.listing.root)
    table = read_table(
        file, LabelTableSettings(multilabel=False), lambda cell: bool(locator.candidates(cell))
    )
    labels = _labels(_by_row(table.entries, found, locator, file), found, file, separator)
    selected = np.ones(len(found.paths), bool)
    selected[[row for row, names in labels.items() if names is None]] = False

    added = {name for names in labels.values() for name in names or ()} - {*found.classes}
    classes = sorted([*found.classes, *added], key=natural_order)
    matrix = np.full((len(selected), len(classes)), -1, np.int8)
    matrix[:, list(map(classes.index, found.classes))] = found.labels.matrix
    before = matrix.copy()
    for row in (row for row in labels if selected[row]):
        matrix[row] = np.where([name in (labels[row] or ()) for name in classes], 1, -1)
    summary = f"{file.name} changes the labels of {(matrix != before).any(axis=1).sum()} images "
    summary += f"and drops {(~selected).sum()}."
    new = f"These classes are new in {file.name}:{listing(sorted(added))}" if added else ""
    relabelled = replace(found, classes=classes, labels=Labels(matrix, found.labels.multilabel))
    corrected = (
        replace(manifest, listing=relabelled).keeping(selected).noting(table.notes[0], summary, new)
    )
    cells = {
        found.paths[row]: ""
        if names is None
        else label_cell(names, found.labels.multilabel, separator)
        for row, names in labels.items()
    }
    return Corrected(corrected, selected, cells)


def _by_row(
    entries: list[Entry], found: Listing, locator: Locator, file: Path
) -> list[tuple[int, Entry]]:
    """Paths start where the data set's do, or else beside the table."""
    rows = {_as_listed(found.root / path): row for row, path in enumerate(found.paths)}

    def meant(path: str) -> set[int]:
        for cell in (path, from_spreadsheet(path)):
            for start in (found.root, file.parent):
                for form in (cell, cell.replace("\\", "/")):
                    if (row := rows.get(_as_listed(start / form))) is not None:
                        return {row}
        sought = (rows.get(_as_listed(found.root / each)) for each in locator.candidates(path))
        return {row for row in sought if row is not None}

    located = [(meant(entry.path), entry) for entry in entries]
    for fault, count in (("no image", 0), ("several images", 2)):
        odd = [f"row {e.row}: {e.path}" for some, e in located if min(len(some), 2) == count]
        refuse_rows(file, f"name {fault} of the data set in {found.root}", odd)
    return [(some.pop(), entry) for some, entry in located]


def _as_listed(path: Path) -> str:
    """As results write a name that is not Unicode."""
    return os.path.normpath(path).encode(errors="backslashreplace").decode()


def _labels(
    entries: list[tuple[int, Entry]], found: Listing, file: Path, separator: str
) -> dict[int, list[str] | None]:
    """Return each row's classes, spelled as the data set does; None drops it."""
    spellings = {normalised_label(name): name for name in found.classes}

    def spelled(name: str) -> str:
        exact = (form for form in (name, from_spreadsheet(name)) if form in found.classes)
        plain = from_spreadsheet(name)
        return next(exact, None) or spellings.setdefault(normalised_label(plain), plain)

    labels: dict[int, list[str] | None] = {}
    for row, entry in entries:
        cells = (_names(cell, found.labels.multilabel, separator) for cell in entry.labels)
        names = next((sorted(set(map(spelled, cell))) for cell in cells), None)
        if labels.setdefault(row, names) != names:
            raise InputError(
                f"{file}, row {entry.row}: an earlier row gives {entry.path} another label."
            )
    uses = Counter(name for names in labels.values() for name in names or ())
    for name in (name for name in uses if uses[name] < 2 and name not in found.classes):
        raise InputError(
            f"{file}: {unknown('class', name, found.classes)} A new one needs 2 images."
        )
    return labels
