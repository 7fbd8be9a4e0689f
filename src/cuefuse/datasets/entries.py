"""What a label table or a COCO file says of each photo, before any is looked for."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cuefuse.core.errors import InputError
from cuefuse.datasets.names import tidy
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.sheets import Sheet, read_bytes, sheets

_ROWS_ABOVE_HEADINGS = 50
_MARKS = {"true": True, "yes": True, "x": True, "false": False, "no": False, "": False}

Rows = list[tuple[int, list[str]]]


class Entry(NamedTuple):
    row: int
    path: str
    labels: tuple[str, ...]
    part: str = ""
    group: str = ""


def coco_entries(file: Path) -> list[Entry]:
    """Label each image by the categories of its annotations."""
    content = read_bytes(file)
    try:
        coco = json.loads(content)
        names = {category["id"]: tidy(category["name"]) for category in coco["categories"]}
        labels: dict[object, list[str]] = {image["id"]: [] for image in coco["images"]}
        for annotation in coco["annotations"]:
            labels[annotation["image_id"]].append(names[annotation["category_id"]])
        if not all(names.values()):
            raise ValueError("a category has no name")
        if len(labels) < len(coco["images"]) or len(names) < len(coco["categories"]):
            raise ValueError("an id is used twice")
        return [
            Entry(number, str(image["file_name"]), tuple(labels[image["id"]]))
            for number, image in enumerate(coco["images"], 1)
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} is not COCO's images, annotations and categories: {cause}."
        ) from error


def table_entries(
    file: Path, settings: LabelTableSettings, is_file: Callable[[str], bool]
) -> tuple[list[Entry], str]:
    """Return the rows under the headings, and a note on how the file was read."""
    path, label = (name.strip().casefold() for name in (settings.path, settings.label))
    for wanted, read in (({path, label}, _labelled), ({path}, _one_hot)):
        for sheet in sheets(file, settings):
            rows = enumerate(([cell.strip() for cell in row] for row in sheet.rows), 1)
            above = (row for _, row in itertools.islice(rows, _ROWS_ABOVE_HEADINGS + 1))
            if headings := next(
                (row for row in above if wanted <= {*map(str.casefold, row)}), None
            ):
                body = [(number, row) for number, row in rows if any(row)]
                _check_quotes(
                    file, sheet, [*map(str.casefold, headings)].index(path), body, is_file
                )
                if (entries := list(read(file, headings, body, settings))) or label in wanted:
                    return entries, sheet.note
    raise InputError(
        f"{file} has no row with the headings '{settings.path}' and '{settings.label}'. Add them, "
        "or name your columns in table.path and table.label."
    )


def _check_quotes(
    file: Path, sheet: Sheet, column: int, body: Rows, is_file: Callable[[str], bool]
) -> None:
    """A cell may hold several lines, but none that is a row of its own."""
    for number, row in body if sheet.separator else ():
        for line in (line for cell in row for line in cell.split("\n")[1:]):
            if any(is_file(cell.strip(' "')) for cell in line.split(sheet.separator)[column:][:1]):
                raise InputError(
                    f"{file}, row {number}: a quote is not closed, and takes in the next rows."
                )


def _cells(
    file: Path, headings: list[str], body: Rows, settings: LabelTableSettings
) -> Iterator[tuple[Entry, str, list[str]]]:
    """Yield each row's entry without labels, its label's cell, and all its cells."""
    folded, keys = [heading.casefold() for heading in headings], ("path", "label", "split", "group")
    columns = {key: getattr(settings, key).strip().casefold() for key in keys}
    for key, name in columns.items():
        if folded.count(name) > 1 or (name not in folded and key in settings.model_fields_set):
            raise InputError(f"{file} has {folded.count(name)} columns headed '{name}', not 1.")
    for number, row in body:
        if any(row[len(headings) :]):
            raise InputError(f"{file}, row {number}: more cells than headings. Is a quote missing?")
        cells = dict(zip(folded, row, strict=False))
        path, label, part, group = (cells.get(name, "") for name in columns.values())
        is_heading = path.casefold() == columns["path"] and label.casefold() in (
            columns["label"],
            "",
        )
        if (path or label) and not is_heading:
            yield Entry(number, path, (), part.casefold(), group), label, row


def _labelled(
    file: Path, headings: list[str], body: Rows, settings: LabelTableSettings
) -> Iterator[Entry]:
    for entry, cell, _ in _cells(file, headings, body, settings):
        names = [cell]
        if settings.multilabel:
            names = (
                listed if (listed := as_list(cell)) is not None else cell.split(settings.separator)
            )
        yield entry._replace(labels=tuple(filter(None, map(tidy, names))))


def _one_hot(
    file: Path, headings: list[str], body: Rows, settings: LabelTableSettings
) -> list[Entry]:
    """Read a column for each class, if the table has such columns."""
    rows = [
        (entry, cells + [""] * len(headings))
        for entry, _, cells in _cells(file, headings, body, settings)
    ]
    taken = {
        name.strip().casefold() for name in (settings.path, settings.split, settings.group, "")
    }
    columns = [index for index, name in enumerate(headings) if name.casefold() not in taken]
    odd = {i: [e.row for e, cells in rows if _mark(cells[i]) is None] for i in columns}
    # A column of other things, such as remarks, is mostly not marks; one slip is a fault.
    columns = [
        index for index in columns if 2 * len(odd[index]) < sum(bool(c[index]) for _, c in rows)
    ]
    if len(columns) < 2:
        return []
    if not settings.multilabel:
        raise InputError(
            f"{file} seems to have a column for each class. Set table.multilabel=true."
        )
    if slips := [f"row {odd[index][0]}, '{headings[index]}'" for index in columns if odd[index]]:
        raise InputError(f"{file}, {slips[0]}: a class's column takes only 1 or 0.")
    return [
        entry._replace(labels=tuple(tidy(headings[i]) for i in columns if _mark(cells[i])))
        for entry, cells in rows
    ]


def _mark(cell: str) -> bool | None:
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell))
    except ValueError:
        return _MARKS.get(cell.casefold())


def as_list(cell: str) -> list[str] | None:
    """Read a list as JSON, Python or NumPy prints it."""
    if not re.fullmatch(r"\[.*\]|[({]['\"].*[)}]", cell, re.DOTALL):
        return None
    try:
        return [str(item) for item in json.loads(cell)]
    except (ValueError, RecursionError):
        items = re.findall(r"""'([^']*)'|"([^"]*)"|([^,'"]+)""", cell[1:-1])
        return ["".join(item) for item in items if "".join(item).strip()]
