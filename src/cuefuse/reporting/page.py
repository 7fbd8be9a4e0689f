"""`report.html`: one file that opens offline. Its only script saves corrections."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import pandas as pd
import yaml

from cuefuse.jobs.record import CACHE, size_figure
from cuefuse.model.training_record import versions
from cuefuse.reporting import tables
from cuefuse.reporting.pictures import chart, data_url, patch_sheet, preview
from cuefuse.reporting.summary import choices, corrected_score, describe, metric_name, score_rows
from cuefuse.reporting.templates import render
from cuefuse.reporting.verdicts import auroc_sentence, best_result, error_name, verdicts
from cuefuse.results import advice, findings
from cuefuse.results.by_column import parts
from cuefuse.results.intervals import score_of
from cuefuse.results.outcomes import Dataset
from cuefuse.results.run import Run
from cuefuse.results.scores import difference_frame
from cuefuse.results.suspects import Suspects
from cuefuse.results.tables import table_frame

_MEANINGS = {
    "mean class accuracy": "of images get the right class, with every class counting the same",
    "mAP": "is how well it ranks each class's images above the others (mean average precision)",
    "of good images passed": "of good images are passed as good",
}
_STAGES = {
    "networks": "converting networks",
    "keypoints": "detecting keypoints",
    "descriptors": "extracting descriptors",
    "samples": "sampling descriptors",
    "dictionaries": "learning dictionaries",
    "encodings": "describing and encoding",
    "pyramids": "building pyramids",
    "compressed": "compressing",
    "choices": "choosing settings",
    "classes": "fitting classes",
    "scores": "fitting and scoring",
    "models": "saving and examining models",
}


def render_report(run: Run, pictures: Mapping[str, bytes]) -> str:
    """`pictures` holds each figure's PNG."""
    differences = difference_frame(run)

    def section(dataset: Dataset) -> dict[str, Any]:
        held_out, separator = dataset.held_out, run.settings.table.separator
        suspects = Suspects(dataset, held_out, separator).form() if held_out else None
        return _section(dataset, describe(dataset, run.settings.score_on), suspects) | {
            "differences": _difference_rows(differences[differences["dataset"] == dataset.name]),
            "size_figure": size_figure(dataset.name) if len(dataset.results) > 1 else None,
        }

    frames = [(table, table_frame(run, table)) for table in run.settings.tables.values()]
    settings = run.settings.model_dump(mode="json", exclude={"tables", "figures"})
    return _render(
        name=run.settings.name,
        datasets=list(map(section, run.datasets.values())),
        tables=[(t.title, tables.cells(frame), tables.footnote(frame, t)) for t, frame in frames],
        figures=run.settings.figures,
        pictures={name: data_url(png, "png") for name, png in pictures.items()},
        stages=stage_costs(run),
        settings=yaml.safe_dump(
            settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )


def render_evaluation(dataset: Dataset, description: str) -> str:
    section = _section(dataset, description, None)
    absent = dict.fromkeys(("tables", "figures", "stages", "settings"))
    return _render(name=dataset.name, datasets=[section], **absent)


def _render(**values: Any) -> str:
    helpers = {"chart": chart, "patch_sheet": patch_sheet}
    return render("report.html.jinja", "corrections.js", **values, **helpers, versions=versions())


def _difference_rows(frame: pd.DataFrame) -> list[list[str]]:
    rows = [
        [
            r.experiment,
            r.baseline,
            f"{r.difference:+.1f}",
            f"{r.low:+.1f} to {r.high:+.1f}",
            r.verdict,
        ]
        for r in frame.itertuples()
    ]
    return rows and [["experiment", "against", "points", "95% interval", "verdict"], *rows]


def _by_column(dataset: Dataset) -> list[list[list[str]]]:
    """Return a table for each column, with a row for each of its values."""
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for column, value, label, (mean, low, high, n_images) in parts(dataset):
        heading = error_name(dataset, label) if label else metric_name(dataset)
        mean, low, high = (100 - mean, 100 - high, 100 - low) if label else (mean, low, high)
        tables[column][value][f"{heading}, %"] = (
            f"{mean:.1f} ({low:.1f} to {high:.1f}) of {n_images}"
        )
    shown = []
    for column, rows in tables.items():
        headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
        body = [[v or "(blank)", *(row.get(h, "") for h in headings)] for v, row in rows.items()]
        shown.append([[column, *headings], *body])
    return shown


def _section(dataset: Dataset, description: str, suspects: dict[str, Any] | None) -> dict[str, Any]:
    best, scores = best_result(dataset.given), score_rows(dataset.given)
    _, low, high, _ = headline = score_of(best)
    return {
        "name": dataset.name,
        "description": description,
        "main": dataset.main.name,
        "size": dataset.main.outcomes[0].fit.size,
        "best": best.name,
        "is_comparison": len(dataset.results) > 1,
        "headline": headline,
        "metric": metric_name(dataset),
        "meaning": _MEANINGS[metric_name(dataset)],
        "verdicts": verdicts(dataset.given),
        "auroc": auroc_sentence(dataset.given),
        "by_column": _by_column(dataset.given),
        "trade_off": advice.trade_off(dataset.trial),
        "choices": choices(dataset),
        "next_steps": advice.next_steps(dataset, suspects["count"] if suspects else 0, high - low),
        # The vectors' length matters only beside another method's.
        "scores": [[row[0], *row[1 + (len(dataset.results) < 2) :]] for row in scores],
        "corrected": corrected_score(dataset),
        "differences": [],
        "size_figure": None,
        "suspects": suspects,
        "curve": advice.learning_curve(dataset),
        "answered": advice.answered(dataset.trial),
        "confusion": findings.confusion(dataset),
        "cues": findings.cue_shares(dataset),
        "classes": findings.classes(dataset),
        "mistakes": findings.worst_mistakes(dataset),
        "preview": cache(partial(preview, dataset)),
        "files": dataset.description,
    }


def stage_costs(run: Run) -> list[list[str]]:
    """Sum up the benchmark files that Snakemake writes beside each job's log."""
    benchmarks = defaultdict(set)
    # A file that holds several steps is listed for each.
    for artifact in (a for dataset in run.datasets.values() for a in dataset.record.artifacts):
        path = run.folder.parent / artifact.path.replace(CACHE, "_logs", 1)
        benchmarks[artifact.stage].add(path.with_suffix(".tsv"))
    rows = [["stage", "jobs", "seconds", "most memory, MB"]]
    for stage, title in _STAGES.items():
        # Logs can be deleted at any time.
        if files := [f for f in benchmarks.get(stage, ()) if f.exists() and f.stat().st_size]:
            jobs = pd.concat(pd.read_csv(file, sep="\t", na_values="-") for file in files)
            rows.append(
                [title, str(len(jobs)), f"{jobs['s'].sum():.0f}", f"{jobs['max_rss'].max():.0f}"]
            )
    return rows
