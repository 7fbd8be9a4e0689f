"""A run's scores and predictions as data frames."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.classifiers.metrics import class_scores, metrics
from cuefuse.core.storage import FORMAT_VERSION, replacing
from cuefuse.core.text import aligned, for_spreadsheet, for_terminal, percent
from cuefuse.runs.lists import as_unicode
from cuefuse.runs.outcomes import Dataset, Outcome, Result
from cuefuse.runs.run import Run

METRIC_NAMES = {"mean_class_accuracy": "mean class accuracy", "accuracy": "accuracy", "map": "mAP"}


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as partial:
        frame.map(for_spreadsheet).to_csv(partial, index=False, errors="backslashreplace")


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    frame.attrs["format"] = FORMAT_VERSION
    with replacing(path) as partial:
        frame.to_parquet(partial, index=False)


def every_result(run: Run) -> list[Result]:
    return [result for dataset in run.datasets.values() for result in dataset.results.values()]


def outcomes(results: Iterable[Result]) -> Iterator[tuple[dict[str, Any], Dataset, Outcome]]:
    for result in results:
        for outcome in result.outcomes:
            names = {"dataset": result.dataset.name, "experiment": result.name}
            yield names | {"split": outcome.split}, result.dataset, outcome


def score_frame(results: Iterable[Result]) -> pd.DataFrame:
    rows = [
        names
        | {"size": outcome.fit.size, "metric": metric, "value": value}
        | {"images": len(outcome.rows)}
        for names, _, outcome in outcomes(results)
        for metric, value in metrics(outcome.labels, outcome.scores).items()
    ]
    columns = ["dataset", "experiment", "split", "size", "metric", "value", "images"]
    return pd.DataFrame(rows, columns=columns).astype({"size": int, "value": float})


def mean_frame(scores: pd.DataFrame) -> pd.DataFrame:
    """Return means and deviations over splits, in percent."""
    groups = scores.assign(value=100 * scores["value"]).groupby(
        ["dataset", "experiment", "metric"], sort=False
    )
    means = groups.agg(size=("size", "mean"), mean=("value", "mean"), sd=("value", "std"))
    return means.round({"size": 0, "mean": 2, "sd": 2}).astype({"size": int}).reset_index()


def class_score_frame(results: Iterable[Result]) -> pd.DataFrame:
    rows = []
    for names, dataset, outcome in outcomes(results):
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
        for names, _, outcome in outcomes(every_result(run))
        for setting, value in outcome.fit.choices.items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "experiment", "split", "setting", "value"])


def prediction_frame(run: Run) -> pd.DataFrame:
    paths = {
        name: np.array(as_unicode(dataset.images.paths), object)
        for name, dataset in run.datasets.items()
    }
    return pd.concat(
        pd.DataFrame(
            names
            | {
                "path": paths[dataset.name][outcome.rows],
                "predicted": np.array(dataset.classes, object)[outcome.scores.argmax(axis=1)],
                "scores": list(outcome.scores.astype(np.float32)),
            }
        )
        for names, dataset, outcome in outcomes(every_result(run))
    )


def manifest_frame(run: Run) -> pd.DataFrame:
    def frame(dataset: Dataset) -> pd.DataFrame:
        columns = dataset.images.columns()
        columns["labels"] = [[dataset.classes[index] for index in row] for row in columns["labels"]]
        del columns["neutral"]
        return pd.DataFrame(
            {"dataset": dataset.name, "path": as_unicode(dataset.images.paths)} | columns
        )

    return pd.concat(map(frame, run.datasets.values()))


def describe(dataset: Dataset, score_on: str) -> str:
    """Say in one line what a data set's scores were measured on."""
    n_splits, status = len(dataset.main.outcomes), dataset.description.status
    remark = {"synthetic": " (drawn, synthetic images)", "sample": " (a sample)"}.get(status, "")
    return (
        f"{dataset.name}{remark}: {len(dataset.labels)} images, {len(dataset.classes)} classes, "
        f"{score_on} scores over {n_splits} split{'s' * (n_splits > 1)}, "
        f"which rest on {dataset.main.n_scored} of the images"
    )


def score_rows(scores: pd.DataFrame, dataset: Dataset) -> list[list[str]]:
    """Return a heading, then each experiment's size, and its metrics' means and deviations."""
    of_dataset = scores[scores["dataset"] == dataset.name]
    shown = [metric for metric in METRIC_NAMES if metric in set(of_dataset["metric"])]
    rows = [["experiment", "size", *(f"{METRIC_NAMES[metric]}, %" for metric in shown)]]
    for name, group in of_dataset.groupby("experiment", sort=False):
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


def choices(dataset: Dataset) -> list[str]:
    """Say what the main experiment chose among others, and why."""
    made = [outcome.fit.choices for outcome in dataset.main.outcomes]
    if "reason" not in made[0]:
        return []
    counts = Counter(each["chosen"] for each in made).most_common()
    tally = ", ".join(f"{name} in {count}" for name, count in counts)
    saved = dataset.audit("choice")
    whose = f"The saved model: {saved['reason']}" if saved else f"Split 1: {made[0]['reason']}"
    return [f"{dataset.main.name} chose anew in each split: {tally}.", whose]


def summary(run: Run, scores: pd.DataFrame, differences: pd.DataFrame) -> str:
    lines = []
    for dataset in run.datasets.values():
        table = aligned(score_rows(scores, dataset), n_left=1)
        lines += ["", describe(dataset, run.settings.score_on)]
        lines += [*("  " + "   ".join(row) for row in table), *map("  {}".format, choices(dataset))]
        against_baseline = differences[
            (differences["dataset"] == dataset.name)
            & (differences["baseline"] == run.settings.baseline)
        ]
        lines += [
            f"  {row.experiment} less {row.baseline}: {row.difference:+.1f} points "
            f"(95% interval {row.low:+.1f} to {row.high:+.1f})"
            for row in against_baseline.itertuples()
        ]
    return "\n".join(map(for_terminal, lines)) + "\n"
