"""The last job: everything under `results/NAME/`."""

from pathlib import Path

from cuefuse.reporting import scores
from cuefuse.reporting.run import Run
from cuefuse.storage import write_json, write_text


def write_results(order: Path) -> None:
    run = Run.read(order)
    folder = run.cache.parent / run.settings.name
    frame = scores.score_frame(run)
    scores.write_csv(folder / "scores.csv", frame)
    scores.write_csv(folder / "class_scores.csv", scores.class_score_frame(run))
    scores.write_csv(folder / "choices.csv", scores.choice_frame(run))
    scores.write_parquet(folder / "predictions.parquet", scores.prediction_frame(run))
    scores.write_parquet(folder / "manifest.parquet", scores.manifest_frame(run))
    write_text(folder / "summary.txt", scores.summary(run, frame))
    classes = {name: dataset.classes for name, dataset in run.datasets.items()}
    settings = run.settings.model_dump(mode="json")
    write_json(folder / "run.json", {"key": run.key, "classes": classes, "settings": settings})
