"""What labels the images in a folder: their paths, or tables that lie among them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuefuse.datasets.folders import by_folders
from cuefuse.datasets.label_table import by_tables
from cuefuse.datasets.labelled import Labelled
from cuefuse.datasets.locator import Locator
from cuefuse.datasets.names import normalised_label, part_named
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.photos import PhotoSearch, is_excluded
from cuefuse.datasets.records import RECORD_SUFFIXES
from cuefuse.datasets.table_rows import NoLabelsError, read_table
from cuefuse.datasets.yolo import by_yolo, find_description
from cuefuse.errors import InputError, listing

# As Hugging Face, Roboflow and CVAT name the table of the images beside it.
_EXPORTS = re.compile(
    r"metadata\.(csv|jsonl|parquet)|_classes\.csv|_annotations\.(csv|coco\.json)|annotations\.xml"
)
_SUFFIXES = {".csv", ".tsv", ".xlsx", *RECORD_SUFFIXES}
# A folder with more files of one kind has one for each image.
_MOST_TABLES = 20


def detect_layout(
    root: Path, settings: LabelTableSettings, exclude: Sequence[str], scratch: Path
) -> Labelled:
    """Read a folder in the one way that fits it, or refuse and name the ways."""
    search = PhotoSearch(exclude)
    has_photos = bool(search.photos(root))
    others = [
        file
        for file in search.other_files
        if file.is_file() and file.name[0] not in ".~"
        if not is_excluded(file.relative_to(root).as_posix(), exclude)
    ]
    if description := find_description(root, others):
        return by_yolo(description, root, exclude)
    files = [file for file in others if file.suffix.lower() in _SUFFIXES]
    if not has_photos and (shards := [f for f in files if f.suffix.lower() == ".parquet"]):
        return by_tables(root, shards, settings, exclude, scratch)
    tables = _tables(files, settings)
    if exports := [file for file in tables if _EXPORTS.fullmatch(file.name.lower())]:
        return by_tables(root, exports, settings, exclude, scratch)
    try:
        folders = by_folders(root, search)
    except InputError:
        if not tables:
            raise
        folders = None
    is_asked = bool(settings.model_fields_set & {"path", "label", "headings"})
    if folders and not (tables and (is_asked or len({e.labels for e in folders.entries}) < 2)):
        return _unless_contradicted(folders, tables)
    parts = {part_named(file.relative_to(root).as_posix()) for file in tables}
    if len(tables) > 1 and (None in parts or len(parts) < len(tables)):
        raise InputError(
            f"Several tables label the images of {root}. Give one:{listing([*tables])}"
        )
    return by_tables(root, list(tables), settings, exclude, scratch)


def _tables(files: list[Path], settings: LabelTableSettings) -> dict[Path, set[str]]:
    """Return the labels of each file that is a table of the images here."""
    kinds, tables = Counter((file.parent, file.suffix) for file in files), {}
    # A half-finished export is still a table, and is refused when it is read for its labels.
    lenient = settings.model_copy(update={"unannotated": "leave_out"})
    for file in files:
        is_export = bool(_EXPORTS.fullmatch(file.name.lower()))
        if not is_export and kinds[file.parent, file.suffix] > _MOST_TABLES:
            continue
        locator = Locator(Path(settings.folder or file.parent))
        try:
            entries = read_table(file, lenient, lambda _: False).entries
        except NoLabelsError as error:
            if is_export and error.headings:
                remedy = "Or set class_depth, such as 1, if the folders are the classes."
                raise InputError(f"{error} {remedy}") from error
        except InputError:
            # An export's fault is named when it is read for its labels.
            if is_export:
                tables[file] = set[str]()
        else:
            tried = entries[:: len(entries) // 20 + 1]
            n_found = sum(bool(locator.candidates(entry.path)) for entry in tried)
            if is_export or 2 * n_found >= max(1, len(tried)):
                tables[file] = {
                    normalised_label(label) for entry in entries for label in entry.labels
                }
    return tables


def _unless_contradicted(folders: Labelled, tables: dict[Path, set[str]]) -> Labelled:
    """A table of the folders' own classes, by name or by number, may be corrections or answers."""
    classes = {normalised_label(entry.labels[0]) for entry in folders.entries}
    for file, labels in tables.items():
        are_numbered = len(labels) == len(classes) and all(map(str.isdecimal, labels))
        if 2 * len(labels & classes) < len(labels) and not are_numbered:
            depth = folders.entries[0].origin.count("/") + 1
            raise InputError(
                f"{folders.root} can be read in two ways. Give {file} instead for the classes "
                f"{', '.join(sorted(labels)[:3])}, or set class_depth={depth} for the folders "
                f"{', '.join(sorted(classes)[:3])}."
            )
    note = f"The folders give the labels, and not these tables:{listing([*tables], 5)}"
    return replace(folders, notes=[*folders.notes, note if tables else ""])
