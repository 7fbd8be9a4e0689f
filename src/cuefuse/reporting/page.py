"""`report.html`: one file, without scripts, that opens offline."""

import platform
from collections import defaultdict
from importlib.metadata import version
from typing import Any

import jinja2
import pandas as pd
import yaml

from cuefuse.pipeline.cache import Job
from cuefuse.reporting import findings, tables
from cuefuse.reporting.run import Dataset, Run
from cuefuse.reporting.scores import describe, score_rows
from cuefuse.reporting.uncertainty import interval, replicates

_PACKAGES = ("cuefuse", "snakemake", "numpy", "numba", "opencv-python-headless", "pillow")
_STAGES = {
    "samples": "sampling descriptors",
    "dictionaries": "learning dictionaries",
    "encodings": "describing and encoding",
    "scores": "compressing, fitting and scoring",
    "models": "saving and examining models",
}


def render_report(
    run: Run, scores: pd.DataFrame, differences: pd.DataFrame, pictures: dict[str, bytes]
) -> str:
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
        datasets=[_dataset(own, run, scores, differences) for own in run.datasets.values()],
        tables=[(t.title, tables.cells(frame), tables.footnote(frame, t)) for t, frame in frames],
        figures=run.settings.figures,
        pictures={name: findings.data_url(png, "png") for name, png in pictures.items()},
        stages=stage_costs(run),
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
        **{key: dataset.record[key] for key in ("notes", "skipped", "duplicates")},
    }


def stage_costs(run: Run) -> list[list[str]]:
    """Add up Snakemake's benchmark files of every job that the results rest on."""
    files = next(iter(run.datasets.values())).files.values()
    waiting, seen = {(file.parent.name, file.stem) for file in files}, set()
    measured = defaultdict(list)
    while waiting:
        stage, name = waiting.pop()
        seen.add((stage, name))
        inputs = Job.read(run.cache / "jobs" / stage / f"{name}.json").inputs
        waiting |= {
            (file.partition("/")[0], file.partition("/")[2].removesuffix(".npz")) for file in inputs
        } - seen
        benchmark = run.cache.parent / "_logs" / stage / f"{name}.tsv"
        if benchmark.exists() and benchmark.stat().st_size:
            measured[stage].append(pd.read_csv(benchmark, sep="\t", na_values="-"))
    rows = [["stage", "jobs", "seconds", "most memory, MB"]]
    for stage in filter(measured.__contains__, _STAGES):
        jobs = pd.concat(measured[stage])
        rows.append(
            [
                _STAGES[stage],
                str(len(jobs)),
                f"{jobs['s'].sum():.0f}",
                f"{jobs['max_rss'].max():.0f}",
            ]
        )
    return rows
