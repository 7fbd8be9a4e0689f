"""Data sets listed in a table or a COCO file, and the slips that such lists have."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuefuse.datasets.entries import Entry, as_list, coco_entries, table_entries
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.locator import Locator
from cuefuse.datasets.names import PART_NAMES, gist, usual_spellings
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.photos import exclusion_note, is_excluded
from cuefuse.errors import InputError, listing


def read_label_table(
    file: Path, settings: LabelTableSettings, exclude: Sequence[str] = (), is_split: bool = True
) -> Listing:
    root = Path(settings.folder) if settings.folder else file.parent
    locator, is_coco = Locator(root), file.suffix.lower() == ".json"
    if is_coco:
        entries, remarks = coco_entries(file), list[str]()
        settings = settings.model_copy(update={"multilabel": True})
    else:
        entries, *remarks = table_entries(
            file, settings, lambda cell: bool(locator.candidates(cell))
        )
        _refuse_joined_labels(entries, file, settings)
    if not entries:
        raise InputError(f"{file} has no rows below its headings.")
    refuse_rows(file, "have no path", [f"row {e.row}" for e in entries if not e.path])
    every = entries
    entries = [e for e in entries if not is_excluded(e.path.replace("\\", "/"), exclude)]
    entries, sought = _located(_one_spelling(entries, file, settings), locator, file)
    if not settings.multilabel:
        refuse_rows(file, "have no label", _rows([entry for entry in entries if not entry.labels]))
    if any(entry.part for entry in entries):
        odd = [f"row {e.row}: '{e.part}'" for e in entries if e.part not in PART_NAMES]
        refuse_rows(file, "have a split other than train, val or test", odd)

    entries = [entry._replace(group=gist(entry.group)) for entry in entries]
    photos = _one_entry_a_photo(entries, locator, file, settings)
    paths, labels = [photo.path for photo in photos], [photo.labels for photo in photos]
    listed = {os.path.normpath(locator.full_path(path)) for path in paths}
    unlisted = [p for p in locator.photos if os.path.normpath(locator.full_path(p)) not in listed]
    unlisted = [photo for photo in unlisted if not is_excluded(photo, exclude)]
    left_out = (
        f"{len(unlisted)} photos are not in the table, and are left out:{listing(unlisted, 5)}"
    )
    found = replace(
        Listing.of_names(root, paths, labels, settings.multilabel),
        groups=[photo.group for photo in photos],
        layout="COCO annotations" if is_coco else "a label table",
    )
    notes = (
        *remarks,
        sought,
        exclusion_note(len(every) - len(entries), exclude),
        left_out if unlisted else "",
    )
    parts = [PART_NAMES.get(photo.part, "train") for photo in photos]
    return found.noting(*notes).split_into(parts if is_split else [])


def _located(entries: list[Entry], locator: Locator, file: Path) -> tuple[list[Entry], str]:
    """Give each entry its photo's path, with a note if any had to be sought."""
    written = {path: locator.as_written(path) for path in {entry.path for entry in entries}}
    found = {path: [file] if file else locator.candidates(path) for path, file in written.items()}
    missing = [entry for entry in entries if not found[entry.path]]
    refuse_rows(
        file,
        f"name no file in {locator.root} (table.folder sets where paths start)",
        _rows(missing),
    )
    sought = [entry for entry in entries if not written[entry.path]]
    uses = Counter(photo for photos in found.values() for photo in photos)
    unclear = [e for e in sought if len(found[e.path]) > 1 or uses[found[e.path][0]] > 1]
    meanings = [f"row {e.row}: {e.path} may be {' or '.join(found[e.path][:3])}" for e in unclear]
    refuse_rows(file, "name no file as written, and do not tell the photos apart", meanings)
    examples = listing([f"{e.path} as {found[e.path][0]}" for e in sought], 3)
    note = f"{len(sought)} rows name no file as written, and were found by name:{examples}"
    return [entry._replace(path=found[entry.path][0]) for entry in entries], note if sought else ""


def _refuse_joined_labels(entries: list[Entry], file: Path, settings: LabelTableSettings) -> None:
    """Refuse what looks like several labels in one, unless the settings have spoken."""
    if ("separator" if settings.multilabel else "multilabel") in settings.model_fields_set:
        return
    labels = {label for entry in entries for label in entry.labels}
    for separator in ";|, ":
        pieces = {name: {p.strip() for p in name.split(separator)} - {""} for name in labels}
        uses = Counter(piece for parts in pieces.values() for piece in parts)
        joined = {
            name
            for name, parts in pieces.items()
            if (len(parts) > 1 and parts <= labels)
            or (len(parts) > 1 and separator in ";|" and any(uses[piece] > 1 for piece in parts))
            or (as_list(name) is not None and ("'" in name or '"' in name or "," in name))
        }
        remedy = (
            f"table.separator='{separator}'"
            if settings.multilabel
            else "table.multilabel to true, or to false if not"
        )
        odd = [f"row {e.row}: {name}" for e in entries for name in e.labels if name in joined]
        refuse_rows(file, f"seem to hold several labels in one (set {remedy})", odd)


def _one_spelling(entries: list[Entry], file: Path, settings: LabelTableSettings) -> list[Entry]:
    if settings.case == "distinct":
        return entries
    usual = usual_spellings(label for entry in entries for label in entry.labels)
    odd = [
        f"row {entry.row}: '{label}' beside '{usual[label]}'"
        for entry in entries
        for label in entry.labels
        if label != usual[label] and settings.case == "refuse"
    ]
    refuse_rows(
        file, "differ from a label only in letter case or a stray mark (see table.case)", odd
    )
    return [e._replace(labels=tuple(usual[name] for name in e.labels)) for e in entries]


def _one_entry_a_photo(
    entries: list[Entry], locator: Locator, file: Path, settings: LabelTableSettings
) -> list[Entry]:
    """Join the rows of each photo, in order of path so that sorting the table changes nothing."""
    by_photo = defaultdict(list)
    for entry in entries:
        by_photo[os.path.normpath(locator.full_path(entry.path))].append(entry)
    rules = {"part": "another split", "group": "another group"}
    if not settings.multilabel:
        rules["labels"] = "another label (set table.multilabel if photos may have several)"
    for field, fault in rules.items():
        clashes = [rows for rows in by_photo.values() if len({getattr(e, field) for e in rows}) > 1]
        refuse_rows(
            file, f"repeat a photo with {fault}", _rows([e for rows in clashes for e in rows])
        )
    return [
        rows[0]._replace(labels=tuple(label for entry in rows for label in entry.labels))
        for _, rows in sorted(by_photo.items(), key=lambda item: item[0].split("/"))
    ]


def _rows(entries: list[Entry]) -> list[str]:
    return [f"row {entry.row}: {entry.path}" for entry in entries]


def refuse_rows(file: Path, fault: str, rows: list[str]) -> None:
    if rows:
        raise InputError(f"{file}: these rows {fault}:{listing(rows, 20)}")
