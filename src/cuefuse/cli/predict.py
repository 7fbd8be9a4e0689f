"""`cuefuse predict`: labels as CSV."""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from cuefuse.cli.batches import batches, photo_paths
from cuefuse.cli.sorting import Sorter
from cuefuse.core.errors import InputError
from cuefuse.core.memory import tune_memory
from cuefuse.core.text import for_spreadsheet
from cuefuse.model.file import read_model
from cuefuse.model.neighbours import embedded
from cuefuse.model.predictor import Predictor

UNSURE, UNKNOWN = "unsure", "unknown"


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = read_model(options.model)
    for answer in (UNSURE, UNKNOWN):
        if getattr(options, answer) and answer in model.classes:
            raise InputError(
                f"--{answer} would be ambiguous: the model has a class called '{answer}'."
            )
    store = None if options.unknown is None else model.required_store()
    threshold = store.threshold(options.unknown) if store else np.inf
    labels = [*model.classes, UNSURE, UNKNOWN, ""]
    sorter = Sorter(options.sort_into, labels) if options.sort_into else None
    paths = photo_paths(options.paths, sorter)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table, is_whole = csv.writer(sys.stdout, lineterminator="\n"), True
    table.writerow(["path", "label", "score"] + ["novelty"] * bool(store))

    for readable, batch, faults in batches(model, paths, options.cores):
        for fault in faults:
            print(f"cuefuse: cannot read {fault}", file=sys.stderr)
            is_whole = False
        if not readable:
            continue
        probabilities = model.probabilities(batch.output(model.classifier))
        novelties = (
            store.novelty(embedded(model.classifier, batch)) if store else [0] * len(readable)
        )
        for path, row, novelty in zip(readable, probabilities, novelties, strict=True):
            is_unknown = novelty > threshold
            for label, score in answers(model, row, options.top, options.unsure, is_unknown):
                figures = [f"{score:.4f}"] + [f"{novelty:.4f}"] * bool(store)
                table.writerow([*map(for_spreadsheet, (path, label)), *figures])
            if sorter:
                for label, _ in answers(model, row, None, options.unsure, is_unknown):
                    sorter.place(Path(path), label)
        sys.stdout.flush()
    return int(not is_whole)


def answers(
    model: Predictor,
    probabilities: np.ndarray,
    top: int | None,
    unsure: float | None,
    is_unknown: bool = False,
) -> list[tuple[str, float]]:
    """Return an image's rows: at least one, the likeliest class first."""
    ranked = [
        (model.classes[index], probabilities[index])
        for index in np.argsort(-probabilities, kind="stable")
    ]
    if is_unknown or (unsure is not None and ranked[0][1] < unsure):
        return [(UNKNOWN if is_unknown else UNSURE, ranked[0][1]), *ranked[: top or 0]]
    if top or not model.multilabel:
        return ranked[: top or 1]
    likely = [row for row in ranked if row[1] >= (0.5 if unsure is None else unsure)]
    return likely or [("", 1 - ranked[0][1])]
