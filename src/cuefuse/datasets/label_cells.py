"""Cells that may hold several labels."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from cuefuse.datasets.labelled import Entry, refuse_rows
from cuefuse.datasets.names import tidy
from cuefuse.datasets.options import LabelTableSettings


def labels_in(cell: str, settings: LabelTableSettings) -> tuple[str, ...]:
    listed = as_list(cell)
    if settings.multilabel:
        names = cell.split(settings.separator) if listed is None else listed
    elif "multilabel" not in settings.model_fields_set and _is_surely_a_list(cell):
        names = [cell] if listed is None or len(set(listed)) > 1 else listed
    else:
        names = [cell]
    return tuple(dict.fromkeys(filter(None, map(tidy, names))))


def as_list(cell: str) -> list[str] | None:
    """Read a list as JSON, Python, NumPy or Label Studio prints it."""
    if not re.fullmatch(r"\[.*\]|[({]['\"].*[)}]", cell, re.DOTALL):
        return None
    try:
        return names_in(json.loads(cell))
    except (ValueError, RecursionError):
        inner = re.sub(r"^\{'choices': (\[.*\])\}$", r"\1", cell)[1:-1]
        items = re.findall(r"""'([^']*)'|"([^"]*)"|([^,'"]+)""", inner)
        return ["".join(item) for item in items if "".join(item).strip()]


def names_in(value: Any) -> list[str]:
    """Flatten JSON. Of an object, take what Label Studio keeps its classes under."""
    if isinstance(value, dict):
        value = [value[key] for key in value if key == "choices" or key.endswith("labels")]
    if isinstance(value, list):
        return [name for item in value for name in names_in(item)]
    return [] if value is None else [str(value)]


def _is_surely_a_list(cell: str) -> bool:
    return cell == "[]" or (as_list(cell) is not None and bool(set(cell) & set("'\",")))


def refuse_joined_labels(entries: list[Entry], file: Path, settings: LabelTableSettings) -> None:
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
            or _is_surely_a_list(name)
        }
        remedy = (
            f"table.separator='{separator}'"
            if settings.multilabel
            else "table.multilabel to true, or to false if not"
        )
        odd = [f"{e.place}: {name}" for e in entries for name in e.labels if name in joined]
        refuse_rows(file, f"seem to hold several labels in one (set {remedy})", odd)
