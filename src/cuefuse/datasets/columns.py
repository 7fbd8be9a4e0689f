"""Which of a table's columns hold the paths, the labels, the split and the groups."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuefuse.datasets.label_rows import HASH
from cuefuse.datasets.names import PART_NAMES, letters
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.errors import InputError

_PATHS = ["path", "filename", "filepath", "imagepath", "imgpath", "file", "image", "img"]
_PATHS += ["imagename", "imagefile", "imageurl", "filepaths", "url", "imageid"]
_LABELS = {"labels", "class", "classes", "classname", "category", "choice"}
_OF_LABEL_STUDIO = {"annotationid", "annotator", "createdat", "updatedat", "id", "leadtime"}
_OF_LABEL_STUDIO |= {"agreement", "state"}
# The widest first: a patient has several lesions.
_GROUPS = [
    re.compile(r"(patient|subject|participant|donor|specimen)(id|no|nr|number|name|code)?"),
    re.compile(
        r"(group|person|individual|animal|plant|case|study|session|slide|lesion|sample|video|scene"
        r"|series|sequence|burst)(id|uid|instanceuid|no|nr|number)"
    ),
]

#: Each row's number and cells.
Rows = list[tuple[int, list[str]]]


class Columns(NamedTuple):
    """Headings as the table has them. Without a `label`, each class has a column."""

    path: str
    label: str | None
    split: str | None
    group: str | None

    def note(self, settings: LabelTableSettings) -> str:
        return " ".join(
            f"The column '{name}' gives the {key} (table.{key} names another)."
            for key, name in self._asdict().items()
            if name and not _are_alike(name, getattr(settings, key))
        )


def plain_headings(columns: Columns, headings: list[str], body: Rows) -> dict[str, str]:
    """Return the columns' headings; the usual one for each that only a setting would find."""
    plain, others = (
        LabelTableSettings(),
        [h for h in headings if letters(h) not in _OF_LABEL_STUDIO],
    )
    path, label = path_heading(headings, plain) or "", label_heading(others, plain)
    found = with_split_and_group(path, label, headings, body, plain)._asdict()
    return {k: name if name == found[k] else k for k, name in columns._asdict().items() if name}


def _are_alike(heading: str, setting: str | None) -> bool:
    return setting is not None and heading.casefold() == setting.strip().casefold()


def _as_set(key: str, headings: Sequence[str], settings: LabelTableSettings) -> str | None:
    return next((name for name in headings if _are_alike(name, getattr(settings, key))), None)


def path_heading(headings: Sequence[str], settings: LabelTableSettings) -> str | None:
    if "path" in settings.model_fields_set:
        return _as_set("path", headings, settings)
    plain = {letters(heading): heading for heading in headings[::-1]}
    return next((plain[name] for name in _PATHS if name in plain), None)


def label_heading(headings: Sequence[str], settings: LabelTableSettings) -> str | None:
    """Other headings than the setting's count only where there is just one."""
    if (named := _as_set("label", headings, settings)) or "label" in settings.model_fields_set:
        return named
    usual = [heading for heading in headings if letters(heading) in _LABELS]
    if not usual and is_label_studio(headings):
        others = {"", path_heading(headings, settings), settings.split, settings.group}
        usual = [h for h in headings if letters(h) not in _OF_LABEL_STUDIO and h not in others]
    # Label Studio's rivals are refused by name, once the rows are read.
    return usual[0] if len(usual) == 1 or (usual and is_label_studio(headings)) else None


def is_label_studio(headings: Sequence[str]) -> bool:
    return {"annotation_id", "annotator"} <= set(headings) and HASH not in headings


def refuse_rival_labels(
    file: Path, columns: Columns, headings: list[str], body: Rows, settings: LabelTableSettings
) -> None:
    """Label Studio's CSV does not tell its annotators' answers from what was imported."""
    if "label" in settings.model_fields_set or not (columns.label and is_label_studio(headings)):
        return

    def values(heading: str) -> set[str]:
        index = headings.index(heading)
        return {cell for _, row in body for cell in row[index : index + 1] if cell}

    others = (h for h in headings if h and h not in columns and letters(h) not in _OF_LABEL_STUDIO)
    for other in others:
        is_alike = letters(other) in {"label", *_LABELS} or values(other) & values(columns.label)
        # `choice` is the name that Label Studio itself gives to the answers.
        if is_alike or letters(columns.label) != "choice":
            raise InputError(
                f"{file} may have its labels under '{columns.label}' or under '{other}'. Set "
                "table.label to the one that was chosen in Label Studio."
            )


def with_split_and_group(
    path: str, label: str | None, headings: list[str], body: Rows, settings: LabelTableSettings
) -> Columns:
    """Find the group by its heading and the split by its cells, unless they are given."""
    free = [heading for heading in headings if heading not in (path, label, "")]
    candidates = {
        "split": (name for name in free if _holds_split(body, headings.index(name))),
        "group": (name for form in _GROUPS for name in free if form.fullmatch(letters(name))),
    }
    found = {
        key: _as_set(key, headings, settings)
        or (None if key in settings.model_fields_set else next(names, None))
        for key, names in candidates.items()
    }
    return Columns(path, label, **found)


def _holds_split(body: Rows, column: int) -> bool:
    cells = {row[column].casefold() for _, row in body if row[column:] and row[column]}
    parts = Counter(PART_NAMES.get(cell) for cell in cells)
    # One other cell may be a repeated heading, or a typo that is then named.
    return "train" in parts and len(parts.keys() - {None}) > 1 and parts[None] <= 1
