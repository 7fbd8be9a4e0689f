"""A run's scores and predictions as data frames."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.classifiers.metrics import class_scores, metrics
from cuefuse.core.storage import FORMAT_VERSION, replacing
from cuefuse.reporting.run import Dataset, Outcome, Run
from cuefuse.reporting.text import aligned, for_spreadsheet, for_terminal, percent

METRIC_NAMES = {"mean_class_accuracy": "mean class accuracy", "accuracy": "accuracy", "map": "mAP"}


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as partial:
        frame.map(for_spreadsheet).to_csv(partial, index=False, errors="backslashreplace")


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    frame.attrs["format"] = FORMAT_VERSION
    with replacing(path) as partial:
        frame.to_parquet(partial, index=False)


def outcomes(run: Run) -> Iterator[tuple[dict[str, Any], Dataset, Outcome]]:
    for dataset in run.datasets.values():
        for result in dataset.results.values():
            for outcome in result.outcomes:
                names = {"dataset": dataset.name, "experiment": result.name, "split": outcome.split}
                yield names, dataset, outcome


def score_frame(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        names | {"size": outcome.size, "metric": metric, "value": value}
        for names, _, outcome in outcomes(run)
        for metric, value in metrics(outcome.labels, outcome.scores).items()
    )


def mean_frame(scores: pd.DataFrame) -> pd.DataFrame:
    """Return means and deviations over splits, in percent."""
    groups = scores.assign(value=100 * scores["value"]).groupby(
        ["dataset", "experiment", "metric"], sort=False
    )
    means = groups.agg(size=("size", "mean"), mean=("value", "mean"), sd=("value", "std"))
    return means.round({"size": 0, "mean": 2, "sd": 2}).astype({"size": int}).reset_index()


def class_score_frame(run: Run) -> pd.DataFrame:
    rows = []
    for names, dataset, outcome in outcomes(run):
        metric = "ap" if dataset.labels.multilabel else "accuracy"
        values = class_scores(outcome.labels, outcome.scores)
        counts = outcome.labels.positive.sum(axis=0)
        rows += [
            names | {"class": name, "images": count, "metric": metric, "value": value}
            for name, count, value in zip(dataset.classes, counts, values, strict=True)
        ]
    return pd.DataFrame(rows)


def choice_frame(run: Run) -> pd.DataFrame:
    rows = [
        names
        | {"setting": setting, "value": value if isinstance(value, str) else json.dumps(value)}
        for names, _, outcome in outcomes(run)
        for setting, value in outcome.choices.items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "experiment", "split", "setting", "value"])


def prediction_frame(run: Run) -> pd.DataFrame:
    paths = {name: np.array(_paths(dataset), object) for name, dataset in run.datasets.items()}
    return pd.concat(
        pd.DataFrame(
            names
            | {
                "path": paths[dataset.name][outcome.rows],
                "predicted": np.array(dataset.classes, object)[outcome.scores.argmax(axis=1)],
                "scores": list(outcome.scores.astype(np.float32)),
            }
        )
        for names, dataset, outcome in outcomes(run)
    )


def manifest_frame(run: Run) -> pd.DataFrame:
    def frame(dataset: Dataset) -> pd.DataFrame:
        record, roles = dataset.record, np.array(["unused", "train", "test"])
        content, width, height = zip(*record["facts"], strict=True)
        labels = [[dataset.classes[c] for c in own] for own in record["labels"]["positive"]]
        columns = {"dataset": dataset.name, "path": _paths(dataset), "labels": labels}
        columns |= {"group": record["groups"], "width": width, "height": height, "hash": content}
        return pd.DataFrame(columns | {"splits": roles[np.array(record["roles"]).T].tolist()})

    return pd.concat(map(frame, run.datasets.values()))


def _paths(dataset: Dataset) -> list[str]:
    # Parquet holds only valid Unicode, and a file's name may be any bytes.
    return [path.encode(errors="backslashreplace").decode() for path in dataset.record["paths"]]


def describe(dataset: Dataset, run: Run) -> str:
    """Say in one line what a data set's scores were measured on."""
    n_splits, status = len(dataset.record["roles"]), dataset.record["status"]
    remark = {"synthetic": " (drawn, synthetic images)", "sample": " (a sample)"}.get(status, "")
    return (
        f"{dataset.name}{remark}: {len(dataset.labels)} images, {len(dataset.classes)} classes, "
        f"{run.settings.score_on} scores over {n_splits} split{'s' * (n_splits > 1)}"
    )


def score_rows(scores: pd.DataFrame, dataset: Dataset) -> list[list[str]]:
    """Return a heading, then each experiment's size, and its metrics' means and deviations."""
    own = scores[scores["dataset"] == dataset.name]
    shown = [metric for metric in METRIC_NAMES if metric in set(own["metric"])]
    rows = [["experiment", "size", *(f"{METRIC_NAMES[metric]}, %" for metric in shown)]]
    for name, group in own.groupby("experiment", sort=False):
        values = [100 * group.loc[group["metric"] == metric, "value"] for metric in shown]
        rows.append(
            [name, f"{group['size'].mean():.0f}", *(percent(v.mean(), v.std()) for v in values)]
        )
    if not dataset.labels.multilabel:
        # What always answering the commonest class would score.
        labels = next(iter(dataset.results.values())).outcomes[0].labels
        answer = np.broadcast_to(dataset.labels.positive.sum(axis=0), labels.matrix.shape)
        baseline = metrics(labels, answer)
        rows.append(["(commonest class)", "", *(f"{100 * baseline[m]:.1f}" for m in shown)])
    return rows


def summary(run: Run, scores: pd.DataFrame, differences: pd.DataFrame) -> str:
    lines = []
    for dataset in run.datasets.values():
        table = aligned(score_rows(scores, dataset), n_left=1)
        lines += ["", describe(dataset, run), *("  " + "   ".join(row) for row in table)]
        own = differences[
            (differences["dataset"] == dataset.name)
            & (differences["baseline"] == run.settings.baseline)
        ]
        lines += [
            f"  {row.experiment} less {row.baseline}: {row.difference:+.1f} points "
            f"(95% interval {row.low:+.1f} to {row.high:+.1f})"
            for row in own.itertuples()
        ]
    return "\n".join(map(for_terminal, lines)) + "\n"
