"""`cuefuse evaluate`: a saved model on labelled images."""

import argparse
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from cuefuse._native.memory import tune_memory
from cuefuse.app.cli.batches import encoded_files
from cuefuse.app.cli.deciding import decision_rule, drift_note
from cuefuse.config.documents import read_pairs
from cuefuse.config.merge import load_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import images_name, own_images
from cuefuse.datasets.manifest import opened_images
from cuefuse.errors import InputError, unknown
from cuefuse.hashing import file_digest
from cuefuse.images.rasters import PixelSettings
from cuefuse.model import Model
from cuefuse.model.decision import DecisionRule, Outputs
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
from cuefuse.storage.files import (
    DamagedFileError,
    read_json,
    write_json,
    write_text,
)
from cuefuse.storage.overwriting import check_outputs
from cuefuse.text import for_terminal

_INPUT_KEYS = (
    "table",
    "class_depth",
    "class_in_name",
    "exclude",
    "skip_unreadable",
    "group_near_copies",
    "group_folders",
    "group_dicom",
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
    model = Model.load(options.model, options.workdir)
    rule, settings = decision_rule(model.predictor, options), _settings(options, model.predictor)
    with tempfile.TemporaryDirectory() as scratch:
        _report(_evaluate(model, rule, settings, options.cores, Path(scratch)), options)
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
    written = {}
    with suppress(OSError, DamagedFileError, KeyError):
        written = read_json(out / _RECORD)["files"]
    paths = [out / name for name in (_FILES if written else (*_FILES, _RECORD))]

    def is_ours(file: Path) -> bool:
        return file_digest(file) == written.get(file.relative_to(out).as_posix())

    check_outputs(paths, is_ours, "Give --out another folder.")


def _settings(options: argparse.Namespace, model: Predictor) -> Settings:
    given = read_pairs(options.config)
    for key in given.keys() - set(_INPUT_KEYS):
        raise InputError(f"--config: {unknown('setting for reading images', key, _INPUT_KEYS)}")
    if model.multilabel and isinstance(given.setdefault("table", {}), dict):
        given["table"].setdefault("multilabel", True)
        given["table"].setdefault("unannotated", "refuse")
    return load_settings(given | {"images": options.images})


def _evaluate(
    model: Model, rule: DecisionRule, settings: Settings, cores: int, scratch: Path
) -> Evaluation:
    assert settings.images
    predictor = model.predictor
    listing = settings.model_copy(update={"one_class": predictor.is_one_class})
    found = own_images(Path(settings.images), listing, scratch, is_split=False)
    manifest = opened_images(
        in_known_classes(found, predictor),
        predictor.pixels.choice or PixelSettings(),
        has_signatures=settings.group_near_copies,
        skip_unreadable=settings.skip_unreadable,
    )
    manifest = without_training_images(manifest, model, settings.grouping)
    outputs = _outputs(predictor, manifest.listing.files, cores)
    manifest = manifest.noting(
        absence_note(manifest.listing, predictor), drift_note(rule, outputs.novelty)
    )
    for note in manifest.listing.notes:
        print(f"cuefuse: {note}", file=sys.stderr)
    return Evaluation(images_name(settings.images), manifest, predictor, rule, outputs)


def _outputs(model: Predictor, files: list[str], cores: int) -> Outputs:
    batches = []
    for _, encoded, faults in encoded_files(model, files, cores):
        for fault in faults:
            raise fault
        batches.append(model.outputs(encoded))
    return Outputs(*map(np.concatenate, zip(*batches, strict=True)))
