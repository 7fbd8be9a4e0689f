"""`cuefuse predict`: labels as CSV."""

import argparse
import csv
import sys
from pathlib import Path

from cuefuse._native.memory import tune_memory
from cuefuse.cli.batches import encoded_files, photo_paths
from cuefuse.cli.sorting import Sorter
from cuefuse.errors import InputError
from cuefuse.model.answers import UNSURE, Answer, Answerer
from cuefuse.model.file import read_model
from cuefuse.model.operating_point import OperatingPoint
from cuefuse.model.predictor import Predictor
from cuefuse.text import for_spreadsheet, for_terminal


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = read_model(options.model)
    answerer = _answerer(model, options)
    labels = [*model.classes, UNSURE, model.unknown_label, ""]
    sorter = Sorter(options.sort_into, labels) if options.sort_into else None
    paths = photo_paths(options.paths, sorter)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table, is_whole = csv.writer(sys.stdout, lineterminator="\n"), True
    table.writerow(["path", "label", "score", *(["novelty"] if answerer.measures_novelty else [])])

    for readable, encoded, faults in encoded_files(model, paths, options.cores):
        for fault in faults:
            print(f"cuefuse: cannot read {fault}", file=sys.stderr)
            is_whole = False
        for path, answer in zip(
            readable, answerer.answers(encoded) if encoded else (), strict=True
        ):
            novelty = [] if answer.novelty is None else [f"{answer.novelty:.4f}"]
            for label, score in rows(answer, options.top):
                table.writerow([*map(for_spreadsheet, (path, label)), f"{score:.4f}", *novelty])
            if sorter:
                for label, _ in rows(answer, None):
                    sorter.place(Path(path), label)
        sys.stdout.flush()
    return int(not is_whole)


def _answerer(model: Predictor, options: argparse.Namespace) -> Answerer:
    for answer in (UNSURE,) if model.is_one_class else (UNSURE, "unknown"):
        if getattr(options, answer) and answer in model.classes:
            raise InputError(
                f"--{answer} would be ambiguous: the model has a class called '{answer}'."
            )
    if options.find is not None and (options.top or options.unsure is not None):
        raise InputError("--find gives each image one answer, so it takes no --top or --unsure.")
    rates = options.false_alarms, options.recall
    answerer = Answerer(model, options.unknown, options.find, *rates, unsure=options.unsure)
    if options.find is not None and answerer.point:
        print(for_terminal(f"cuefuse: {_promise(answerer.point, options.find)}"), file=sys.stderr)
    return answerer


def _promise(point: OperatingPoint, name: str) -> str:
    counts = {f"of '{name}'": point.found, "of the others": point.false_alarms}
    parts = (f"{n} of {total} {whose}" for whose, (n, total) in counts.items() if total)
    return f"Among held-out training images, this threshold takes {', and '.join(parts)}."


def rows(answer: Answer, top: int | None) -> list[tuple[str, float]]:
    """Return an image's rows: at least one, the likeliest class first."""
    if top:
        return [*(answer.given if answer.is_withheld else ()), *answer.ranked[:top]]
    return answer.given or [("", 1 - answer.ranked[0][1])]
