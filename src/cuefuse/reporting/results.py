"""The files that sum up a whole run, and the record that marks it finished."""

from collections.abc import Collection
from pathlib import Path

from cuefuse.core.storage import read_json, write_json, write_text
from cuefuse.reporting import scores
from cuefuse.reporting.uncertainty import difference_frame
from cuefuse.runs.run import Run


def write_scores(run: Run) -> None:
    folder, frame = run.folder, scores.score_frame(scores.every_result(run))
    scores.write_csv(folder / "scores.csv", frame)
    scores.write_csv(folder / "class_scores.csv", scores.class_score_frame(run))
    scores.write_csv(folder / "choices.csv", scores.choice_frame(run))
    scores.write_parquet(folder / "predictions.parquet", scores.prediction_frame(run))
    scores.write_parquet(folder / "manifest.parquet", scores.manifest_frame(run))
    write_text(folder / "summary.txt", scores.summary(run, frame, difference_frame(run)))
    if "summary" not in run.settings.tables:
        scores.write_csv(folder / "tables" / "summary.csv", scores.mean_frame(frame))


def write_record(run: Run, key: str, files: Collection[Path], configs: list[str]) -> None:
    record = run.folder / "run.json"
    names = sorted({file.relative_to(run.folder).as_posix() for file in files} - {record.name})
    earlier = read_json(record)["files"] if record.exists() else []
    # A table that the config no longer has would pass for current. A model is kept.
    for name in set(earlier) - {*names, "model.cuefuse"}:
        if (run.folder / name).resolve().is_relative_to(run.folder.resolve()):
            (run.folder / name).unlink(missing_ok=True)
    plan = {
        "settings": run.settings.model_dump(mode="json", exclude_unset=True),
        "sizes": run.sizes,
        "datasets": {name: dataset.plan.as_json() for name, dataset in run.datasets.items()},
    }
    classes = {name: dataset.classes for name, dataset in run.datasets.items()}
    about = {"key": key, "files": names, "settings": run.settings.model_dump(mode="json")}
    write_json(record, about | {"classes": classes, "configs": configs, "plan": plan})
