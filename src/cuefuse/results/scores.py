"""A run's scores and predictions as data frames."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.jobs.lists import as_unicode
from cuefuse.model.decision import UNSURE_LABEL, unknown_label
from cuefuse.results.intervals import auroc, lead_of, leading_metric, score_of
from cuefuse.results.outcomes import Dataset, Outcome, Result
from cuefuse.results.run import Run

METRIC_NAMES = {"mean_class_accuracy": "mean class accuracy", "accuracy": "accuracy", "map": "mAP"}


def answer_names(dataset: Dataset) -> list[str]:
    """Return the classes and then the other answers, so that `Outcome.predicted` indexes them."""
    return [*dataset.classes, UNSURE_LABEL, unknown_label(dataset.classes)]


def every_result(run: Run) -> list[Result]:
    return [
        result for dataset in run.datasets.values() for result in dataset.given.results.values()
    ]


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
        for metric, value in outcome.metrics().items()
    ]
    columns = ["dataset", "experiment", "split", "size", "metric", "value", "images"]
    return pd.DataFrame(rows, columns=columns).astype({"size": int, "value": float})


def summary_frame(results: Iterable[Result], decimals: int = 2) -> pd.DataFrame:
    """Return percentages over all splits, each experiment's leading metric first."""
    rows = []
    for result in results:
        by_split = pd.DataFrame(o.metrics() for o in result.outcomes)
        size = round(np.mean([outcome.fit.size for outcome in result.outcomes]))
        for metric in filter(by_split.__contains__, METRIC_NAMES):
            mean, *interval = score_of(result, metric)
            names = result.dataset.name, result.name, metric
            rows.append([*names, size, mean, 100 * by_split[metric].std(), *interval])
        if area := auroc(result.outcomes, result.dataset.images.groups):
            rows.append(
                [result.dataset.name, result.name, "auroc", size, area[0], np.nan, *area[1:]]
            )
    columns = ["dataset", "experiment", "metric", "size", "mean", "sd", "low", "high", "images"]
    return pd.DataFrame(rows, columns=columns).round(decimals)


def difference_frame(run: Run) -> pd.DataFrame:
    rows = []
    for dataset in run.datasets.values():
        results, metric = dataset.given.results, leading_metric(dataset.labels)
        for first, second in run.settings.pairs_to_compare(results):
            lead, low, high, _ = lead_of(results[first], results[second])
            verdict = "higher" if low > 0 else "lower" if high < 0 else "no clear difference"
            leaks = dataset.results[first].leaks or dataset.results[second].leaks
            verdict = "" if leaks or dataset.description.status == "sample" else verdict
            rows.append([dataset.name, first, second, metric, lead, low, high, verdict])
    columns = [
        "dataset",
        "experiment",
        "baseline",
        "metric",
        "difference",
        "low",
        "high",
        "verdict",
    ]
    return pd.DataFrame(rows, columns=columns).round(2)


def class_score_frame(results: Iterable[Result]) -> pd.DataFrame:
    rows = []
    for names, dataset, outcome in outcomes(results):
        metric = "ap" if dataset.labels.multilabel else "accuracy"
        values = outcome.class_scores()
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


def prediction_frame(results: Iterable[Result]) -> pd.DataFrame:
    def columns(dataset: Dataset, outcome: Outcome) -> dict[str, Any]:
        return {
            "path": as_unicode(dataset.images.paths[row] for row in outcome.rows),
            "predicted": np.array(answer_names(dataset), object)[outcome.predicted],
            "scores": list(outcome.scores.astype(np.float32)),
        }

    return pd.concat(pd.DataFrame(names | columns(d, o)) for names, d, o in outcomes(results))


def manifest_frame(run: Run) -> pd.DataFrame:
    def frame(dataset: Dataset) -> pd.DataFrame:
        columns = dataset.images.columns()
        columns["labels"] = [[dataset.classes[index] for index in row] for row in columns["labels"]]
        del columns["neutral"]
        return pd.DataFrame(
            {"dataset": dataset.name, "path": as_unicode(dataset.images.paths)} | columns
        )

    return pd.concat(map(frame, run.datasets.values()))


def compression_frame(run: Run) -> pd.DataFrame:
    """Return what each compressor retained, and what it cost, as means over the splits."""
    keys = ["dataset", "experiment", "step", "method", "size"]
    measures = ["bits_before", "bits_after", "seconds"]
    results = (d.results[name] for d in run.datasets.values() for name in d.record.compressing())
    rows = [
        {"dataset": result.dataset.name, "experiment": result.name}
        | vars(compressor)
        | {"step": result.step_names.get(compressor.step, "")}
        for result in results
        for outcome in result.outcomes
        for compressor in outcome.fit.compressors
    ]
    frame = pd.DataFrame(rows, columns=keys + measures).astype(dict.fromkeys(measures, float))
    frame = frame.groupby(keys, sort=False, as_index=False).mean()
    return frame.assign(share_kept=frame["bits_after"] / frame["bits_before"]).round(4)
