"""`label.html`: a page on which to label images by keyboard, and save a table for `train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuefuse.datasets.label_rows import HASH, UNCERTAIN, LabelRows
from cuefuse.datasets.names import natural_order
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.model.predictor import Predictor
from cuefuse.reporting.pictures import jpeg
from cuefuse.reporting.templates import render
from cuefuse.storage.files import write_text
from cuefuse.storage.overwriting import check_outputs

_MARK = b'<meta name="generator" content="cuefuse suggest">'
_SIZE = WorkingSize(480, enlarge=False)


def page_path(folder: Path) -> Path:
    """Return where the page goes, unless a file that is not such a page lies there."""
    page = folder / "label.html"
    check_outputs(
        [page], lambda file: _MARK in file.read_bytes()[:200], "Give --out another folder."
    )
    return page


class Pick(NamedTuple):
    path: str
    hash: str
    suggested: list[str]


def write_page(
    page: Path,
    pool: Path,
    picks: Sequence[Pick],
    model: Predictor,
    earlier: LabelRows,
    notes: Sequence[str],
) -> None:
    """Paths are absolute, so that the table can be saved anywhere."""
    images = [
        pick._asdict() | {"source": jpeg(load_image(pick.path, _SIZE, model.pixels))}
        for pick in picks
    ]
    named = {name for names in (*earlier.labels, *earlier.uncertain) for name in names}
    classes = sorted(named.union(model.classes), key=natural_order)
    rows = [
        {
            "path": earlier.files[row],
            "hash": earlier.hashes[row],
            "labels": earlier.labels[row],
            "uncertain": earlier.uncertain[row],
            "cells": [cells[row] for cells in earlier.cells.values()],
        }
        for row in range(len(earlier.files))
    ]
    task = {
        # The browser keeps a task's labels under this. Another round is another task.
        "key": digest(str(page.resolve()), str(pool), classes, earlier.hashes, earlier.labels),
        "classes": classes,
        "multilabel": model.multilabel,
        "rows": rows,
        "headings": earlier.headings
        | {"others": [*earlier.cells], "uncertain": UNCERTAIN, "hash": HASH},
        "new_cells": ["train" * (name == earlier.headings.get("split")) for name in earlier.cells],
    }
    write_text(page, render("label.html.jinja", "label.js", task=task, images=images, notes=notes))
