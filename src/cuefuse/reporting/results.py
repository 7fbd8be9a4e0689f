"""The tables that sum up a whole run."""

from cuefuse.reporting.frames import write_csv, write_parquet
from cuefuse.reporting.summary import summary
from cuefuse.results import scores
from cuefuse.results.by_column import part_frame
from cuefuse.results.run import Run
from cuefuse.results.suspects import Suspects
from cuefuse.storage.files import write_text


def write_scores(run: Run) -> None:
    folder, results = run.folder, scores.every_result(run)
    write_csv(folder / "scores.csv", scores.score_frame(results))
    write_csv(folder / "class_scores.csv", scores.class_score_frame(results))
    write_csv(folder / "choices.csv", scores.choice_frame(run))
    write_parquet(folder / "predictions.parquet", scores.prediction_frame(results))
    write_parquet(folder / "manifest.parquet", scores.manifest_frame(run))
    write_text(folder / "summary.txt", summary(run))
    if "summary" not in run.settings.tables:
        frame = scores.summary_frame(results)
        if run.settings.corrections:
            corrected = (r for dataset in run.datasets.values() for r in dataset.results.values())
            frame["corrected"] = scores.summary_frame(corrected)["mean"]
        write_csv(folder / "tables" / "summary.csv", frame)
    for dataset in run.datasets.values():
        if run.settings.scores_by_column:
            write_csv(folder / "tables" / "by_column.csv", part_frame(dataset.given))
        if run.settings.lists_suspects and dataset.held_out:
            suspects = Suspects(dataset, dataset.held_out, run.settings.table.separator)
            write_csv(folder / "tables" / "suspects.csv", suspects.frame())
