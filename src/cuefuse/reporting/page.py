"""`report.html`: one file, without scripts, that opens offline."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from cuefuse.reporting import findings, tables
from cuefuse.reporting.contents import size_figure
from cuefuse.reporting.scores import describe, every_result, score_frame, score_rows
from cuefuse.reporting.uncertainty import difference_frame, interval, replicates
from cuefuse.runs.outcomes import Dataset
from cuefuse.runs.run import Run

_PACKAGES = ("cuefuse", "snakemake", "numpy", "numba", "opencv-python-headless", "pillow")
_STAGES = {
    "networks": "converting networks",
    "keypoints": "detecting keypoints",
    "descriptors": "extracting descriptors",
    "samples": "sampling descriptors",
    "dictionaries": "learning dictionaries",
    "encodings": "describing and encoding",
    "pyramids": "building pyramids",
    "compressed": "compressing",
    "scores": "fitting and scoring",
    "models": "saving and examining models",
}


def render_report(
    run: Run, pictures: Mapping[str, bytes], benchmarks: Mapping[str, list[Path]]
) -> str:
    """`pictures` holds each figure's PNG, and `benchmarks` Snakemake's files of each stage."""
    scores, differences = score_frame(every_result(run)), difference_frame(run)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cuefuse.reporting", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    frames = [(table, tables.table_frame(run, table)) for table in run.settings.tables.values()]
    settings = run.settings.model_dump(mode="json", exclude={"tables", "figures"})
    return environment.get_template("report.html.jinja").render(
        name=run.settings.name,
        datasets=[_dataset(dataset, run, scores, differences) for dataset in run.datasets.values()],
        tables=[(t.title, tables.cells(frame), tables.footnote(frame, t)) for t, frame in frames],
        figures=run.settings.figures,
        pictures={name: findings.data_url(png, "png") for name, png in pictures.items()},
        stages=stage_costs(benchmarks),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
        settings=yaml.safe_dump(
            settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )


def _dataset(
    dataset: Dataset, run: Run, scores: pd.DataFrame, differences: pd.DataFrame
) -> dict[str, Any]:
    intervals = {name: interval(replicates(dataset, name)) for name in dataset.results}
    heading, *rows = score_rows(scores, dataset)
    shown = {name: f"{low:.1f} to {high:.1f}" for name, (_, low, high) in intervals.items()}
    return {
        "name": dataset.name,
        "description": describe(dataset, run),
        "main": dataset.main.name,
        "headline": intervals[dataset.main.name],
        "metric": heading[2].removesuffix(", %"),
        "scores": [
            [*heading[:3], "95% interval", *heading[3:]],
            *([*row[:3], shown.get(row[0], ""), *row[3:]] for row in rows),
        ],
        "differences": differences[differences["dataset"] == dataset.name].to_dict("records"),
        "confusion": findings.confusion(dataset),
        "classes": findings.classes(dataset),
        "mistakes": findings.worst_mistakes(dataset),
        "files": dataset.description,
        "size_figure": size_figure(dataset.name),
    }


def stage_costs(benchmarks: Mapping[str, list[Path]]) -> list[list[str]]:
    rows = [["stage", "jobs", "seconds", "most memory, MB"]]
    for stage, title in _STAGES.items():
        # Logs can be deleted at any time.
        if files := [f for f in benchmarks.get(stage, ()) if f.exists() and f.stat().st_size]:
            jobs = pd.concat(pd.read_csv(file, sep="\t", na_values="-") for file in files)
            rows.append(
                [title, str(len(jobs)), f"{jobs['s'].sum():.0f}", f"{jobs['max_rss'].max():.0f}"]
            )
    return rows
