"""`cuefuse evaluate`: a saved model on labelled images."""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from cuefuse._native.memory import tune_memory
from cuefuse.cli.batches import encoded_files
from cuefuse.config.documents import read_pairs
from cuefuse.config.merge import load_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import images_name, own_images
from cuefuse.datasets.manifest import build_manifest
from cuefuse.errors import InputError, listing, unknown
from cuefuse.hashing import file_digest
from cuefuse.model.file import read_model
from cuefuse.model.predictor import Predictor
from cuefuse.reporting.frames import write_csv, write_parquet
from cuefuse.reporting.page import render_evaluation
from cuefuse.reporting.summary import score_lines
from cuefuse.results import scores
from cuefuse.results.by_column import part_frame
from cuefuse.results.evaluation import (
    Evaluation,
    absence_note,
    in_known_classes,
    without_training_images,
)
from cuefuse.storage.files import DamagedFileError, read_json, write_json, write_text
from cuefuse.text import for_terminal

_READING_KEYS = (
    "table",
    "class_depth",
    "class_in_name",
    "exclude",
    "skip_unreadable",
    "group_near_copies",
    "group_folders",
)
_FILES = (
    "scores.csv",
    "class_scores.csv",
    "tables/summary.csv",
    "tables/by_column.csv",
    "predictions.parquet",
    "report.html",
)
_RECORD = "evaluation.json"


def main(options: argparse.Namespace) -> int:
    tune_memory()
    if options.out:
        _check_out(options.out)
    model = read_model(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        _report(_evaluate(model, _settings(options, model), options.cores, Path(scratch)), options)
    return 0


def _report(dataset: Evaluation, options: argparse.Namespace) -> None:
    results, n_classes = [dataset.main], dataset.labels.positive.any(axis=0).sum()
    description = f"{options.model.name} on {dataset.name}: {len(dataset.labels)} images of "
    description += f"{n_classes} of its {len(dataset.images.classes)} classes"
    print("\n".join(map(for_terminal, score_lines(dataset, description))))
    if out := options.out:
        write_csv(out / "scores.csv", scores.score_frame(results))
        write_csv(out / "class_scores.csv", scores.class_score_frame(results))
        write_csv(out / "tables/summary.csv", scores.summary_frame(results))
        write_csv(out / "tables/by_column.csv", part_frame(dataset))
        write_parquet(out / "predictions.parquet", scores.prediction_frame(results))
        write_text(out / "report.html", render_evaluation(dataset, description))
        write_json(out / _RECORD, {"files": {name: file_digest(out / name) for name in _FILES}})
        print(f"Report: {out / 'report.html'}")


def _check_out(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"--out names a folder, and {out} is a file.")
    written = {}
    with suppress(OSError, DamagedFileError, KeyError):
        written = read_json(out / _RECORD)["files"]
    names = _FILES if written else (*_FILES, _RECORD)
    present = {name: out / name for name in names if os.path.lexists(out / name)}
    theirs = [f for n, f in present.items() if not f.is_file() or file_digest(f) != written.get(n)]
    if theirs:
        raise InputError(f"--out would replace files that evaluate did not write:{listing(theirs)}")


def _settings(options: argparse.Namespace, model: Predictor) -> Settings:
    given = read_pairs(options.config)
    for key in given.keys() - set(_READING_KEYS):
        raise InputError(f"--config: {unknown('setting for reading images', key, _READING_KEYS)}")
    if model.multilabel and isinstance(given.setdefault("table", {}), dict):
        given["table"].setdefault("multilabel", True)
    return load_settings(given | {"images": options.images})


def _evaluate(model: Predictor, settings: Settings, cores: int, scratch: Path) -> Evaluation:
    assert settings.images
    found = own_images(Path(settings.images), settings, scratch, is_split=False)
    found = in_known_classes(found, model)
    reading = model.pixels.choice, settings.group_near_copies
    manifest = build_manifest(
        found,
        None,
        settings.skip_unreadable,
        1,
        *reading,
        min_classes=1,
        group_folders=settings.group_folders,
    )
    manifest = without_training_images(manifest, model)
    scores, n_unknown = _scores(model, manifest.listing.files, cores)
    note = (
        f"predict answers 'unknown' for {n_unknown} of the images; their likeliest class is scored."
    )
    manifest = manifest.noting(absence_note(manifest.listing, model), note if n_unknown else "")
    for note in manifest.listing.notes:
        print(f"cuefuse: {note}", file=sys.stderr)
    return Evaluation(images_name(settings.images), manifest, model, scores)


def _scores(model: Predictor, files: list[str], cores: int) -> tuple[np.ndarray, int]:
    """Also count the images that are unknown."""
    rows, n_unknown = [], 0
    for _, encoded, faults in encoded_files(model, files, cores):
        for fault in faults:
            raise fault
        batch = model.batch(encoded)
        rows.append(batch.output(model.classifier))
        n_unknown += int(model.are_unknown(encoded, batch).sum())
    return np.concatenate(rows), n_unknown
