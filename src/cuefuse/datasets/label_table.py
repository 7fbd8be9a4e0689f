"""Data sets listed in a CSV, TSV or xlsx file, as spreadsheets save them."""

import csv
import io
import os
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cuefuse.core.errors import InputError, listing
from cuefuse.datasets.folders import find_photos
from cuefuse.datasets.listing import PART_NAMES, Listing, given_split
from cuefuse.datasets.options import LabelTableSettings

MAX_MEGABYTES = 200
_ROWS_ABOVE_HEADINGS = 50


class Entry(NamedTuple):
    row: int
    path: str
    labels: tuple[str, ...]
    part: str
    group: str


def read_label_table(file: Path, settings: LabelTableSettings) -> Listing:
    root = Path(settings.folder) if settings.folder else file.parent
    entries = _one_spelling(list(_entries(file, settings)), file, settings)
    _refuse(file, "have no path", [f"row {e.row}" for e in entries if not e.path])
    if not entries:
        raise InputError(f"{file} has no rows below its headings.")
    entries = [entry._replace(path=_as_found(root, entry.path)) for entry in entries]
    missing = [entry for entry in entries if not os.path.isfile(root / entry.path)]  # noqa: PTH113
    _refuse(file, f"name no file in {root} (table.folder sets where paths start)", _rows(missing))
    if not settings.multilabel:
        _refuse(file, "have no label", _rows([entry for entry in entries if not entry.labels]))
    if any(entry.part for entry in entries):
        odd = [f"row {e.row}: '{e.part}'" for e in entries if e.part not in PART_NAMES]
        _refuse(file, "have a split other than train, val or test", odd)

    photos = _one_entry_a_photo(entries, root, file, settings)
    paths, labels = [photo.path for photo in photos], [photo.labels for photo in photos]
    listed = {os.path.normpath(root / path) for path in paths}
    unlisted = [photo for photo in find_photos(root) if os.path.normpath(photo) not in listed]
    note = f"{len(unlisted)} photos are not in the table, and are left out:{listing(unlisted, 5)}"
    return replace(
        Listing.of_names(root, paths, labels, settings.multilabel),
        groups=[photo.group.casefold() for photo in photos],
        given=given_split([PART_NAMES[photo.part] for photo in photos if photo.part]),
        notes=[note] if unlisted else [],
    )


def _grids(file: Path, settings: LabelTableSettings) -> Iterator[Iterator[list[str]]]:
    """Yield each way of reading the file as rows of cells: its sheets, or its separators."""
    if file.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{file} is larger than the limit of {MAX_MEGABYTES} MB for a table.")
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{file}: save the table as xlsx or CSV.")
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        import openpyxl

        for sheet in openpyxl.load_workbook(io.BytesIO(file.read_bytes()), data_only=True):
            yield (
                [_as_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows
            )
        return
    from charset_normalizer import from_bytes

    encodings = [settings.encoding] if settings.encoding else ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(file.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise InputError(f"{file} is not text in {', '.join(encodings)}. Set table.encoding.")
    for separator in ",;\t|":
        yield csv.reader(
            io.StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True
        )


def _as_shown(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)
    return "" if value is None else str(value)


def _entries(file: Path, settings: LabelTableSettings) -> Iterator[Entry]:
    wanted = [name.strip().casefold() for name in (settings.path, settings.label)]
    try:
        for grid in _grids(file, settings):
            rows = enumerate(([cell.strip() for cell in row] for row in grid), 1)
            for number, row in rows:
                headings = [cell.casefold() for cell in row]
                if set(wanted) <= set(headings):
                    yield from _below(headings, rows, file, settings)
                    return
                if number > _ROWS_ABOVE_HEADINGS:
                    break
    except (csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{file} cannot be read as a table: {error}.") from error
    raise InputError(
        f"{file} has no row with the headings '{settings.path}' and '{settings.label}'. Add them, "
        "or name your columns in table.path and table.label."
    )


def _below(
    headings: list[str],
    rows: Iterator[tuple[int, list[str]]],
    file: Path,
    settings: LabelTableSettings,
) -> Iterator[Entry]:
    columns = {
        key: getattr(settings, key).strip().casefold()
        for key in ("path", "label", "split", "group")
    }
    for key, name in columns.items():
        if headings.count(name) > 1 or (name not in headings and key in settings.model_fields_set):
            raise InputError(f"{file} has {headings.count(name)} columns headed '{name}', not 1.")
    for number, row in rows:
        if any(row[len(headings) :]):
            raise InputError(f"{file}, row {number}: more cells than headings. Is a quote missing?")
        cells = dict(zip(headings, row, strict=False))
        path, label, part, group = (cells.get(name, "") for name in columns.values())
        if (path or label) and [path.casefold(), label.casefold()] != list(columns.values())[:2]:
            names = label.split(settings.separator) if settings.multilabel else [label]
            labels = tuple(
                unicodedata.normalize("NFC", " ".join(n.split())) for n in names if n.strip()
            )
            yield Entry(number, path, labels, part.casefold(), group)


def _as_found(root: Path, path: str) -> str:
    """Allow for Windows' separators, and for macOS's way of storing accents."""
    slashed = path.replace("\\", "/")
    forms = (path, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    # Unlike Path.is_file, this does not raise on a cell too long to be a name.
    return next((form for form in forms if os.path.isfile(root / form)), path)  # noqa: PTH113


def _gist(label: str) -> str:
    """Return a label without case, full-width forms, unseen marks or a last stop."""
    plain = unicodedata.normalize("NFKC", label).casefold()
    return "".join(filter(str.isprintable, plain)).rstrip(".,") or label


def _one_spelling(entries: list[Entry], file: Path, settings: LabelTableSettings) -> list[Entry]:
    if settings.case == "distinct":
        return entries
    usual: dict[str, str] = {}
    for label, _ in Counter(label for entry in entries for label in entry.labels).most_common():
        usual.setdefault(_gist(label), label)
    odd = [
        f"row {entry.row}: '{label}' beside '{usual[_gist(label)]}'"
        for entry in entries
        for label in entry.labels
        if label != usual[_gist(label)] and settings.case == "refuse"
    ]
    _refuse(file, "differ from a label only in letter case or a stray mark (see table.case)", odd)
    return [e._replace(labels=tuple(usual[_gist(name)] for name in e.labels)) for e in entries]


def _one_entry_a_photo(
    entries: list[Entry], root: Path, file: Path, settings: LabelTableSettings
) -> list[Entry]:
    """Join the rows of each photo, in order of path so that sorting the table changes nothing."""
    by_photo = defaultdict(list)
    for entry in entries:
        by_photo[os.path.normpath(root / entry.path)].append(entry)
    rules = {"part": "another split", "group": "another group"}
    if not settings.multilabel:
        rules["labels"] = "another label (set table.multilabel if photos may have several)"
    for field, fault in rules.items():
        clashes = [rows for rows in by_photo.values() if len({getattr(e, field) for e in rows}) > 1]
        _refuse(file, f"repeat a photo with {fault}", _rows([e for rows in clashes for e in rows]))
    return [
        rows[0]._replace(labels=tuple(label for entry in rows for label in entry.labels))
        for _, rows in sorted(by_photo.items(), key=lambda item: Path(item[0]))
    ]


def _rows(entries: list[Entry]) -> list[str]:
    return [f"row {entry.row}: {entry.path}" for entry in entries]


def _refuse(file: Path, fault: str, rows: list[str]) -> None:
    if rows:
        raise InputError(f"{file}: these rows {fault}:{listing(rows, 20)}")
