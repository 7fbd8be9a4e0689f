"""`cuefuse predict`: labels as CSV."""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from cuefuse._native.memory import tune_memory
from cuefuse.cli.batches import encoded_files, photo_paths
from cuefuse.cli.sorting import Sorter
from cuefuse.errors import InputError
from cuefuse.model.file import read_model
from cuefuse.model.predictor import Predictor
from cuefuse.text import for_spreadsheet

UNSURE, UNKNOWN = "unsure", "unknown"


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = read_model(options.model)
    for answer in (UNSURE, UNKNOWN):
        if getattr(options, answer) and answer in model.classes:
            raise InputError(
                f"--{answer} would be ambiguous: the model has a class called '{answer}'."
            )
    if options.unknown:
        model.required_store()
    shows_novelty = options.unknown is not None and model.store is not None
    labels = [*model.classes, UNSURE, model.unknown_label, ""]
    sorter = Sorter(options.sort_into, labels) if options.sort_into else None
    paths = photo_paths(options.paths, sorter)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table, is_whole = csv.writer(sys.stdout, lineterminator="\n"), True
    table.writerow(["path", "label", "score", *(["novelty"] if shows_novelty else [])])

    for readable, encoded, faults in encoded_files(model, paths, options.cores):
        for fault in faults:
            print(f"cuefuse: cannot read {fault}", file=sys.stderr)
            is_whole = False
        if not readable:
            continue
        batch = model.batch(encoded)
        probabilities = model.probabilities(batch.output(model.classifier))
        are_unknown = model.are_unknown(encoded, batch, options.unknown)
        extras = model.novelty(batch)[:, None] if shows_novelty else [()] * len(readable)
        for path, row, is_unknown, extra in zip(
            readable, probabilities, are_unknown, extras, strict=True
        ):
            for label, score in answers(model, row, options.top, options.unsure, is_unknown):
                figures = (f"{value:.4f}" for value in (score, *extra))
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
        return [(model.unknown_label if is_unknown else UNSURE, ranked[0][1]), *ranked[: top or 0]]
    if top or not model.multilabel:
        return ranked[: top or 1]
    likely = [row for row in ranked if row[1] >= (0.5 if unsure is None else unsure)]
    return likely or [("", 1 - ranked[0][1])]
