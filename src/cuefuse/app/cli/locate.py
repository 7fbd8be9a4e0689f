"""`cuefuse locate`: boxes as CSV, and drawn."""

import argparse
import csv
import sys
from pathlib import Path

from cuefuse._native.memory import tune_memory
from cuefuse.app.cli.batches import in_chunks, photo_paths
from cuefuse.app.cli.drawings import Drawings
from cuefuse.model.file import read_model
from cuefuse.model.locate import Box, find_boxes
from cuefuse.text import for_spreadsheet


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = read_model(options.model)
    if options.label is not None:
        model.rule.class_index(options.label)
    drawings = Drawings(options.draw, model.pixels) if options.draw else None
    paths = photo_paths(options.paths, drawings)
    model = model.sharing_cores(len(paths), options.cores)
    targets = drawings.targets(paths) if drawings else {}
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table, is_whole = csv.writer(sys.stdout, lineterminator="\n"), True
    table.writerow(["path", *Box._fields])

    def find(path: str) -> list[Box]:
        _, boxes = find_boxes(model, model.rule, path, options.label, options.top)
        if drawings:
            drawings.draw(Path(path), boxes, targets[path])
        return boxes

    for readable, found, faults in in_chunks(find, paths, options.cores):
        for fault in faults:
            print(f"cuefuse: cannot read {fault}", file=sys.stderr)
            is_whole = False
        for path, boxes in zip(readable, found, strict=True):
            for label, score, *sides in boxes:
                table.writerow([*map(for_spreadsheet, (path, label)), f"{score:.4f}", *sides])
        sys.stdout.flush()
    return int(not is_whole)
