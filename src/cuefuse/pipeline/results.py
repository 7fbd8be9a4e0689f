"""The last job: everything under `results/NAME/`."""

import os
import shutil
from pathlib import Path

from cuefuse.core.storage import read_json, write_json, write_text
from cuefuse.reporting import figures, scores, tables
from cuefuse.reporting.compression import compression_frame
from cuefuse.reporting.page import render_report
from cuefuse.reporting.run import Run
from cuefuse.reporting.uncertainty import difference_frame


def write_results(order: Path) -> None:
    """Write all files aside, and move them into place only when every one is whole."""
    run = Run.read(order)
    folder, record = run.cache.parent / run.settings.name, "run.json"
    staging = folder / f".partial-{os.getpid()}"
    try:
        _write(run, staging)
        files = sorted(str(p.relative_to(staging)) for p in staging.rglob("*") if p.is_file())
        earlier = read_json(folder / record)["files"] if (folder / record).exists() else []
        about = {"key": run.key, "files": files, "settings": run.settings.model_dump(mode="json")}
        classes = {name: dataset.classes for name, dataset in run.datasets.items()}
        write_json(staging / record, about | {"classes": classes})
        # A table that the config no longer has would pass for current. A model is kept.
        for name in set(earlier) - {*files, "model.cuefuse"}:
            (folder / name).unlink(missing_ok=True)
        for name in (*files, record):
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _write(run: Run, folder: Path) -> None:
    frame, differences = scores.score_frame(run), difference_frame(run)
    scores.write_csv(folder / "scores.csv", frame)
    scores.write_csv(folder / "class_scores.csv", scores.class_score_frame(run))
    scores.write_csv(folder / "choices.csv", scores.choice_frame(run))
    scores.write_parquet(folder / "predictions.parquet", scores.prediction_frame(run))
    scores.write_parquet(folder / "manifest.parquet", scores.manifest_frame(run))
    write_text(folder / "summary.txt", scores.summary(run, frame, differences))

    scores.write_csv(folder / "tables" / "summary.csv", scores.mean_frame(frame))
    for name, extra in (("differences", differences), ("compression", compression_frame(run))):
        if len(extra):
            scores.write_csv(folder / "tables" / f"{name}.csv", extra)
    for name, table in run.settings.tables.items():
        tables.write_table(folder / "tables", name, tables.table_frame(run, table), table)

    plots = {name: figures.draw(run, frame, spec) for name, spec in run.settings.figures.items()}
    plots |= {f"{n}-size": figures.score_against_size(frame, d) for n, d in run.datasets.items()}
    pictures = {name: figures.as_png(plot) for name, plot in plots.items()}
    (folder / "figures").mkdir()
    for name, png in pictures.items():
        (folder / "figures" / f"{name}.png").write_bytes(png)

    write_text(folder / "report.html", render_report(run, frame, differences, pictures))
    if run.settings.save_model:
        (dataset,) = run.datasets.values()
        shutil.copy(dataset.main.models[run.settings.save_model], folder / "model.cuefuse")
