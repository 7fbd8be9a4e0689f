"""Finishing a run: its saved model, and the record that marks it finished."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from cuefuse.datasets.training_images import FILE_NAME
from cuefuse.model.file import copy_model
from cuefuse.model.training_record import Score, TrainingRecord, versions
from cuefuse.reporting.summary import corrected_score, measured_on, metric_name
from cuefuse.results import scores
from cuefuse.results.intervals import score_of
from cuefuse.results.outcomes import Dataset
from cuefuse.results.provenance import provenance
from cuefuse.results.run import Run
from cuefuse.storage.files import read_json, write_json
from cuefuse.storage.npz import verify_arrays, write_arrays


def write_model(run: Run, target: Path, training_images: Path) -> None:
    (dataset,) = run.datasets.values()
    verify_arrays(model := dataset.file("model"))
    copy_model(model, target, _training_record(run, dataset))
    write_arrays(training_images, [], after=dataset.file("training_images"))


def _training_record(run: Run, dataset: Dataset) -> TrainingRecord:
    assert dataset.held_out
    value, low, high, n_scored = score_of(dataset.given.main)
    metric = metric_name(dataset)
    # Without the data set's name, which is that of the user's folder.
    basis = f"{measured_on(dataset, run.settings.score_on)}. {corrected_score(dataset)}".strip()
    return TrainingRecord(
        experiment=dataset.main.name,
        choice=str(dataset.audit("choice")["reason"]),
        n_images=len(dataset.held_out.rows),
        score=Score(metric=metric, value=value, low=low, high=high, images=n_scored, basis=basis),
        versions=versions(),
    )


def write_record(run: Run, key: str, files: Collection[Path], configs: list[str]) -> None:
    record = run.folder / "run.json"
    names = sorted({file.relative_to(run.folder).as_posix() for file in files})
    earlier = read_json(record)["files"] if record.exists() else []
    # A table that the config no longer has would pass for current. A model stays.
    for name in set(earlier) - {*names, "model.cuefuse", FILE_NAME}:
        if (run.folder / name).resolve().is_relative_to(run.folder.resolve()):
            (run.folder / name).unlink(missing_ok=True)
    records = [dataset.record for dataset in run.datasets.values()]
    summary = scores.summary_frame(scores.every_result(run)).drop(columns="sd")
    content = {
        "key": key,
        "files": names,
        "provenance": provenance(records),
        "summary": summary.to_dict("records"),
        "configs": configs,
        "settings": run.settings.model_dump(mode="json"),
        "classes": {name: dataset.given.classes for name, dataset in run.datasets.items()},
        "plan": run.record["plan"] | {"datasets": {each.name: asdict(each) for each in records}},
    }
    write_json(record, content)
