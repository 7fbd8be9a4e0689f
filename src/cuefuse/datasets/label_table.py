"""Data sets that one table lists, or several."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuefuse.datasets.label_rows import HASH, Finder
from cuefuse.datasets.labelled import Entry, Labelled, places, refuse_rows
from cuefuse.datasets.locator import Locator
from cuefuse.datasets.names import part_named
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.photos import PhotoSearch, exclusion_note, is_excluded
from cuefuse.datasets.records import EmbeddedImages
from cuefuse.datasets.table_rows import read_table
from cuefuse.errors import InputError, listing
from cuefuse.hashing import digest


def by_tables(
    given: Path,
    files: Sequence[Path],
    settings: LabelTableSettings,
    exclude: Sequence[str],
    scratch: Path,
) -> Labelled:
    """Read the table that was `given`, or those in that folder. `scratch` takes their images."""
    stamps = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    embedded = EmbeddedImages(scratch.absolute() / f"embedded-{digest(stamps)}")
    tables = [_located(file, settings, exclude, embedded) for file in files]
    _refuse_other_splits(given, tables)
    start = given if given.is_dir() else given.parent
    is_embedded = all(table.root == embedded.folder for table in tables)
    root = embedded.folder if is_embedded else Path(settings.folder or start)
    entries = [entry for table in tables for entry in _seen_from(root, given, table)]
    if not entries:
        raise InputError(f"{given} has no rows with labels below its headings.")
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    listed = {os.path.normpath(os.path.join(root, entry.path)) for entry in entries}  # noqa: PTH118
    # A table of absolute paths may lie anywhere, among other photos.
    is_apart = is_embedded or not any(path.startswith(os.path.normpath(root)) for path in listed)
    photos = [] if is_apart else map("/".join, PhotoSearch(exclude, True).photos(root))
    if left := [p for p in photos if os.path.normpath(os.path.join(root, p)) not in listed]:  # noqa: PTH118
        notes.append(
            f"{len(left)} photos are not in the table, and are left out:{listing(left, 5)}"
        )
    layout = tables[0].layout
    if given.is_dir():
        names = [file.relative_to(given).as_posix() for file in files]
        layout += f" ({', '.join(names[:3])}{', ...' if names[3:] else ''})"
    is_multilabel = any(table.multilabel for table in tables)
    return Labelled(given, root, entries, layout, is_multilabel, notes, tables[0].headings)


def _part_of(table: Path) -> str | None:
    return next(filter(None, map(part_named, (table.stem, *table.parts[-2::-1]))), None)


def _refuse_other_splits(given: Path, tables: list[Labelled]) -> None:
    """Tables that are named as a split's parts must be of one data set, and all be named so."""
    if len(tables) < 2:
        return
    files = [t.given.relative_to(given) for t in tables if not any(e.part for e in t.entries)]
    named, others = ([f for f in files if bool(_part_of(f)) is side] for side in (True, False))
    if named and others:
        raise InputError(
            f"Of the tables in {given}, {named[0]} is named as a part of a split, and these are "
            f"not. Rename them to train, val or test, or leave them out with exclude:"
            + listing(others, 5)
        )
    sets = {Path(*(part for part in file.parts[:-1] if not part_named(part))) for file in named}
    if len(sets) > 1 and len({_part_of(file) for file in named}) < len(named):
        raise InputError(
            f"{given} holds several data sets, each with a split. Give the folder of one:"
            + listing(sorted(sets), 10)
        )


def _seen_from(root: Path, given: Path, table: Labelled) -> list[Entry]:
    """A table in a folder gives the split by its place or its name, as `test/metadata.csv` does."""
    if table.given == given:
        return table.entries
    origin, prefix = table.given.relative_to(given), Path(os.path.relpath(table.root, root))
    part, parts = _part_of(origin), [entry.part for entry in table.entries]
    if not any(parts):
        above = [
            part_named(entry.path.rpartition("/")[0].partition("/")[0]) for entry in table.entries
        ]
        is_divided = all(above) and "train" in above
        parts = [each if is_divided and each else part or "train" for each in above]
    return [
        entry._replace(path=(prefix / entry.path).as_posix(), part=part, origin=origin.as_posix())
        for entry, part in zip(table.entries, parts, strict=True)
    ]


def _located(
    file: Path, settings: LabelTableSettings, exclude: Sequence[str], embedded: EmbeddedImages
) -> Labelled:
    """Give each entry its photo's path, with a note if any had to be sought."""
    locator = Locator(Path(settings.folder or file.parent))
    table = read_table(file, settings, lambda cell: bool(locator.candidates(cell)), embedded)
    locator = Locator(table.root) if table.root == embedded.folder else locator
    refuse_rows(file, "have no path", [entry.place for entry in table.entries if not entry.path])
    entries = [e for e in table.entries if not is_excluded(e.path.replace("\\", "/"), exclude)]
    entries = _by_content(entries, locator.root, file)
    written = [locator.as_written(entry.path) for entry in entries]
    sought = [entry for entry, path in zip(entries, written, strict=True) if not path]
    found = {entry.path: locator.candidates(entry.path) for entry in sought}
    missing = places([entry for entry in sought if not found[entry.path]])
    refuse_rows(
        file, f"name no file in {locator.root} (table.folder sets where paths start)", missing
    )
    uses = Counter(photo for photos in found.values() for photo in photos)
    uses.update(path for path in filter(None, written) if path in uses)
    unclear = [e for e in sought if len(found[e.path]) > 1 or uses[found[e.path][0]] > 1]
    meanings = [f"{e.place}: {e.path} may be {' or '.join(found[e.path][:3])}" for e in unclear]
    refuse_rows(file, "name no file as written, and do not tell the photos apart", meanings)
    examples = listing([f"{e.path} as {found[e.path][0]}" for e in sought[:3]])
    note = f"{len(sought)} rows name no file as written, and were found by name:{examples}"
    notes = [note if sought else "", exclusion_note(len(table.entries) - len(entries), exclude)]
    pairs = zip(entries, written, strict=True)
    entries = [entry.having(path=path or found[entry.path][0]) for entry, path in pairs]
    return replace(table, root=locator.root, entries=entries, notes=[*table.notes, *notes])


def _by_content(entries: list[Entry], root: Path, file: Path) -> list[Entry]:
    """A row with a hash labels that image, wherever it now lies, and no other of its name."""
    if not any(HASH in entry.others for entry in entries[:1]):
        return entries
    finder, found, lost = Finder(root=root), [], []
    for entry in entries:
        path, others = entry.path, dict(entry.others)
        # A spreadsheet may have taken a hash for a number.
        if re.fullmatch("[0-9a-f]{16}", image := others.pop(HASH)):
            written = os.path.join(root, path)  # noqa: PTH118
            if not (now := finder.find(written, image)):
                lost.append(entry)
            path = path if now in (None, written) else str(now)
        found.append(entry._replace(path=path, others=others))
    fault = "label an image that is gone, or that another has replaced. Put it back beside the "
    fault += f"table, or delete the row; to label the file as it is now, clear its {HASH}"
    refuse_rows(file, fault, places(lost))
    return found
