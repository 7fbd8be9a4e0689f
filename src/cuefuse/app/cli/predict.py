"""`cuefuse predict`: labels as CSV."""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from cuefuse._native.memory import tune_memory
from cuefuse.app.cli.batches import encoded_files, photo_paths
from cuefuse.app.cli.deciding import decision_rule, drift_note
from cuefuse.app.cli.sorting import Sorter
from cuefuse.errors import InputError
from cuefuse.model.decision import UNSURE_LABEL, DecisionRule
from cuefuse.model.file import read_model
from cuefuse.model.prediction import Prediction, predictions
from cuefuse.text import for_spreadsheet


def main(options: argparse.Namespace) -> int:
    tune_memory()
    if options.find is not None and options.top:
        raise InputError("--find gives each image one answer, so it takes no --top.")
    model = read_model(options.model)
    rule = decision_rule(model, options)
    labels = [*model.classes, UNSURE_LABEL, rule.unknown_label, ""]
    sorter = Sorter(options.sort_into, labels) if options.sort_into else None
    paths = photo_paths(options.paths, sorter)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table, is_whole = csv.writer(sys.stdout, lineterminator="\n"), True
    shows_novelty, novelties = options.unknown is not None and model.neighbours is not None, []
    table.writerow(["path", "label", "score", *(["novelty"] if shows_novelty else [])])

    for readable, encoded, faults in encoded_files(model, paths, options.cores):
        for fault in faults:
            print(f"cuefuse: cannot read {fault}", file=sys.stderr)
            is_whole = False
        found = predictions(rule, model.outputs(encoded)) if encoded else []
        for path, prediction in zip(readable, found, strict=True):
            novelties.append(prediction.novelty)
            novelty = [f"{prediction.novelty:.4f}"] if shows_novelty else []
            for label, score in _rows(rule, prediction, options.top):
                table.writerow([*map(for_spreadsheet, (path, label)), f"{score:.4f}", *novelty])
            if sorter:
                for label, _ in _rows(rule, prediction, None):
                    sorter.place(Path(path), label)
        sys.stdout.flush()
    if note := drift_note(rule, np.array(novelties)):
        print(f"cuefuse: {note}", file=sys.stderr)
    return int(not is_whole)


def _rows(rule: DecisionRule, prediction: Prediction, top: int | None) -> list[tuple[str, float]]:
    """Return an image's rows: at least one, the likeliest class first."""
    by_class = dict(zip(rule.classes, prediction.probabilities.tolist(), strict=True))
    first, *others = (prediction.label or [""]) if rule.multilabel else [prediction.label]
    if not top:
        return [(first, prediction.score), *((label, by_class[label]) for label in others)]
    ranked = sorted(by_class.items(), key=lambda pair: -pair[1])[:top]
    is_class = not first or (first in by_class and by_class[first] == prediction.score)
    return ranked if is_class else [(first, prediction.score), *ranked]
