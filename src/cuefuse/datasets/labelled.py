"""The table that every source of labels becomes, and the one check that makes it a listing."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from cuefuse.datasets.label_rows import LabelRows
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import PART_NAMES, letters, normalised_label, usual_spellings
from cuefuse.errors import InputError, listing

#: The class of an image in which a set of boxes has none.
BACKGROUND = "background"
NO_CELLS: Mapping[str, str] = MappingProxyType({})


class Entry(NamedTuple):
    """What a row of a table, or the place in a folder, says of one photo."""

    path: str
    labels: tuple[str, ...]
    part: str = ""
    group: str = ""
    #: The cells of the table's other columns, by heading.
    others: Mapping[str, str] = NO_CELLS
    #: The row's number; and the folder that gives the label, or which of several tables does.
    row: int = 0
    origin: str = ""
    #: The classes that it is neither in nor outside.
    uncertain: tuple[str, ...] = ()

    def having(self, **fields: Any) -> "Entry":
        """As `_replace`, but no copy is made where nothing changes."""
        return self if (changed := self._replace(**fields)) == self else changed

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.origin, f"row {self.row}" if self.row else ""]))


@dataclass(frozen=True)
class Labelled:
    #: The file or folder that the user gave, and where the entries' paths start.
    given: Path
    root: Path
    entries: list[Entry]
    #: How it was read, in a few words.
    layout: str
    multilabel: bool = False
    notes: list[str] = field(default_factory=list)
    #: The headings that a next table should give its `path`, `label`, `split` and `group`.
    headings: Mapping[str, str] = field(default_factory=dict)


def checked(
    source: Labelled, case: str = "refuse", is_split: bool = True, keeps_untrained: bool = False
) -> Listing:
    """Refuse typos, join each photo's entries, and order the photos by path."""
    given, entries = source.given, source.entries
    odd = {f"{e.place}: {name}": None for e in entries for name in e.labels if not _is_text(name)}
    refuse_rows(given, "have names that are not UTF-8", [ascii(text)[1:-1] for text in odd])
    entries = _one_spelling(entries, given, case)
    if not source.multilabel:
        refuse_rows(given, "have no label", places([e for e in entries if not e.labels]))
    if not any(entry.labels for entry in entries):
        raise InputError(f"{given} gives no image a label.")
    if any(entry.part for entry in entries):
        typos = [f"{e.place}: '{e.part}'" for e in entries if e.part not in PART_NAMES]
        refuse_rows(given, "have a split other than train, val or test", typos)
    groups = {group: normalised_label(group) for group in {entry.group for entry in entries}}
    as_written = {entry.path: entry.group for entry in entries if entry.group}
    photos = _one_entry_a_photo([e.having(group=groups[e.group]) for e in entries], source)
    paths, labels = [photo.path for photo in photos], [photo.labels for photo in photos]
    headings = dict.fromkeys(heading for photo in photos for heading in photo.others)
    parts = [PART_NAMES.get(photo.part, "train") for photo in photos]
    sides = f", in {' and '.join(sorted(set(parts)))}" if len(set(parts)) > 1 else ""
    uncertain = [photo.uncertain for photo in photos]
    found = replace(
        Listing.of_names(source.root, paths, labels, source.multilabel, uncertain),
        groups=[photo.group for photo in photos],
        columns={name: [photo.others.get(name, "") for photo in photos] for name in headings},
        layout=source.layout + sides,
    )
    found = replace(found, rows=_as_rows(found, photos, as_written, source.headings))
    return found.noting(*source.notes).split_into(parts if is_split else [], keeps_untrained)


def _as_rows(
    found: Listing, photos: list[Entry], groups: dict[str, str], given: Mapping[str, str]
) -> LabelRows:
    headings, cells = {"path": "path", "label": "label", **given}, {}
    if groups:
        cells[headings.get("group", "group")] = [groups.get(photo.path, "") for photo in photos]
    if "split" in headings or len({photo.part for photo in photos}) > 1:
        cells[headings.setdefault("split", "split")] = [photo.part for photo in photos]
    # Such a column would be taken for the paths, the labels, the split or the groups.
    taken = {*map(letters, headings.values()), "path", "label", "split", "group"}
    for name, column in found.columns.items():
        cells[f"original {name}" if letters(name) in taken else name] = column
    return LabelRows(
        files=found.paths,
        labels=[list(dict.fromkeys(photo.labels)) for photo in photos],
        uncertain=[list(photo.uncertain) for photo in photos],
        cells=cells,
        headings=headings,
    )


def _is_text(name: str) -> bool:
    return name == name.encode(errors="replace").decode()


def _one_spelling(entries: list[Entry], given: Path, case: str) -> list[Entry]:
    usual = usual_spellings(label for entry in entries for label in entry.labels)
    if case == "distinct" or all(label == name for label, name in usual.items()):
        return entries
    odd = {
        f"{entry.place}: '{label}' beside '{usual[label]}'": None
        for entry in entries
        for label in entry.labels
        if label != usual[label] and case == "refuse"
    }
    fault = "differ from a label only in letter case or a stray mark"
    refuse_rows(given, f"{fault} (mend them, or set table.case to merge or distinct)", list(odd))
    return [e._replace(labels=tuple(usual[name] for name in e.labels)) for e in entries]


def _one_entry_a_photo(entries: list[Entry], source: Labelled) -> list[Entry]:
    def in_order(entry: Entry) -> str:
        return os.path.normpath(os.path.join(source.root, entry.path)).replace(os.sep, "\0")  # noqa: PTH118

    photos, repeated = [], {}
    for _, (first, *others) in itertools.groupby(sorted(entries, key=in_order), in_order):
        photos.append(first)
        if others:
            repeated[len(photos) - 1] = [first, *others]
    rules = {"part": "another split", "group": "another group"}
    if not source.multilabel:
        rules["labels"] = "another label (set table.multilabel if photos may have several)"
    for name, fault in rules.items():
        clashes = [
            e
            for rows in repeated.values()
            if len({getattr(e, name) for e in rows}) > 1
            for e in rows
        ]
        refuse_rows(source.given, f"repeat a photo with {fault}", places(clashes))
    for index, rows in repeated.items():
        photos[index] = rows[0]._replace(labels=tuple(name for e in rows for name in e.labels))
    return photos


def places(entries: Sequence[Entry]) -> list[str]:
    return [f"{entry.place}: {entry.path}" for entry in entries]


def refuse_rows(given: Path, fault: str, rows: list[str]) -> None:
    if rows:
        raise InputError(f"{given}: these {fault}:{listing(rows, 20)}")
