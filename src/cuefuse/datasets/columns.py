"""What a label table or a COCO file says of each photo, before any is looked for."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cuefuse.datasets.names import PART_NAMES, tidy
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.sheets import Sheet, read_bytes, sheets
from cuefuse.errors import InputError

_ROWS_ABOVE_HEADINGS = 50
_COLUMNS = ("path", "label", "split", "group")
_MARKS = {"true": True, "yes": True, "x": True, "false": False, "no": False, "": False}
# Headings of groups, the widest first: a patient has several lesions.
_GROUP_HEADINGS = [
    re.compile(r"(patient|subject|participant|donor|specimen)(id|no|nr|number|name|code)?"),
    re.compile(
        r"(group|person|individual|animal|plant|case|study|session|slide|lesion|sample|video|scene"
        r"|series|sequence|burst)(id|uid|instanceuid|no|nr|number)"
    ),
]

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
) -> tuple[list[Entry], str, str]:
    """Return the rows under the headings, and notes on how the file and its columns were read."""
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
                used = _with_found_columns(settings, headings, body)
                if (entries := list(read(file, headings, body, used))) or label in wanted:
                    others = headings if label in wanted else []
                    return entries, sheet.note, _column_note(settings, used, others)
    raise InputError(
        f"{file} has no row with the headings '{settings.path}' and '{settings.label}'. Add them, "
        "or name your columns in table.path and table.label."
    )


def _with_found_columns(
    settings: LabelTableSettings, headings: list[str], body: Rows
) -> LabelTableSettings:
    """Find the group by its heading and the split by its cells, unless they are given."""
    plain = {re.sub(r"[\W_]", "", heading.casefold()): heading for heading in headings[::-1]}
    groups = (plain[name] for form in _GROUP_HEADINGS for name in plain if form.fullmatch(name))
    splits = (heading for index, heading in enumerate(headings) if _holds_split(body, index))
    taken, found = {settings.path.casefold(), settings.label.casefold(), ""}, {}
    for key, candidates in (("group", groups), ("split", splits)):
        if key not in settings.model_fields_set and key not in map(str.casefold, headings):
            free = (heading for heading in candidates if heading.casefold() not in taken)
            if heading := next(free, None):
                found[key] = heading
    return settings.model_copy(update=found)


def _holds_split(body: Rows, column: int) -> bool:
    cells = {row[column].casefold() for _, row in body if row[column:] and row[column]}
    parts = Counter(PART_NAMES.get(cell) for cell in cells)
    # One other cell may be a repeated heading, or a slip that is then named.
    return "train" in parts and len(parts.keys() - {None}) > 1 and parts[None] <= 1


def _column_note(given: LabelTableSettings, used: LabelTableSettings, headings: list[str]) -> str:
    columns = {key: getattr(used, key) or "" for key in _COLUMNS}
    notes = [
        f"The column '{name}' gives the {key} (table.{key} names another)."
        for key, name in columns.items()
        if name and name != getattr(given, key)
    ]
    read = {name.strip().casefold() for name in ("", *columns.values())}
    if unused := [f"'{heading}'" for heading in headings if heading.casefold() not in read]:
        notes.append(f"These columns are not used: {', '.join(unused[:20])}.")
    return " ".join(notes)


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
    folded = [heading.casefold() for heading in headings]
    named = ((key, getattr(settings, key)) for key in _COLUMNS)
    columns = {key: name.strip().casefold() for key, name in named if name is not None}
    for key, name in columns.items():
        if folded.count(name) > 1 or (name not in folded and key in settings.model_fields_set):
            raise InputError(f"{file} has {folded.count(name)} columns headed '{name}', not 1.")
    for number, row in body:
        if any(row[len(headings) :]):
            raise InputError(f"{file}, row {number}: more cells than headings. Is a quote missing?")
        cells = dict(zip(folded, row, strict=False))
        path, label, part, group = (
            cells.get(columns[k], "") if k in columns else "" for k in _COLUMNS
        )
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
        name.strip().casefold()
        for name in (settings.path, settings.split, settings.group or "", "")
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
