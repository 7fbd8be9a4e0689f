"""A run's scores in words, as `train`, `evaluate`, `info` and the report give them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from cuefuse.reporting.verdicts import auroc_sentence, best_result, verdicts
from cuefuse.results.intervals import are_folds, estimate, leading_metric, score_of
from cuefuse.results.outcomes import Dataset, Result
from cuefuse.results.run import Run
from cuefuse.results.scores import METRIC_NAMES, difference_frame, summary_frame
from cuefuse.text import aligned, for_terminal


def headline(result: Result) -> str:
    mean, low, high, images = score_of(result)
    metric = metric_name(result.dataset)
    return f"{mean:.1f}% {metric} on {images} images (95% interval {low:.1f} to {high:.1f})"


def metric_name(dataset: Dataset) -> str:
    if dataset.images.has_only_good_images:
        return "of good images passed"
    return METRIC_NAMES[leading_metric(dataset.labels)]


def corrected_score(dataset: Dataset) -> str:
    """Give the score after corrections, if there are any."""
    if dataset.given is dataset:
        return ""
    is_higher = score_of(dataset.main).mean > score_of(dataset.given.main).mean
    return (
        "That is with the labels as first given. With the corrections"
        f"{', as an upper bound' if is_higher else ' it is no higher'}: {headline(dataset.main)}."
    )


def describe(dataset: Dataset, score_on: str) -> str:
    """Say in one line what a data set's scores were measured on."""
    remarks = {"synthetic": " (drawn, synthetic images)", "sample": " (a sample)"}
    remark = remarks.get(dataset.description.status, "")
    return f"{dataset.name}{remark}: {measured_on(dataset, score_on)}"


def measured_on(dataset: Dataset, score_on: str) -> str:
    dataset = dataset.given
    outcomes = dataset.main.outcomes
    splits = f"averaged over {len(outcomes)} splits" if len(outcomes) > 1 else "of 1 split"
    splits = f"pooled over {len(outcomes)} folds" if are_folds(outcomes) else splits
    n_classes = len(dataset.classes) - dataset.images.has_only_good_images
    n_tested = np.count_nonzero(sum(o.labels.positive.sum(axis=0) for o in outcomes))
    tested = f", in which {n_tested} of the classes are tested" if n_tested < n_classes else ""
    return (
        f"{len(dataset.labels)} images, {n_classes} {'class' if n_classes == 1 else 'classes'}, "
        f"{score_on} scores {splits}{tested}"
    )


def score_rows(dataset: Dataset) -> list[list[str]]:
    """Return a heading, then each experiment's size, leading score, interval and plain accuracy."""
    frame, rows = summary_frame(dataset.results.values(), 9).query("metric != 'auroc'"), []
    for name, metrics in frame.groupby("experiment", sort=False):
        first, *others = metrics.to_dict("records")
        interval = f"{first['low']:.1f} to {first['high']:.1f}"
        cells = [str(first["size"]), f"{first['mean']:.1f}", interval]
        rows.append([str(name), *cells, *(f"{other['mean']:.1f}" for other in others)])
    shown = list(frame["metric"].unique())
    if not dataset.labels.multilabel and dataset.images.anomaly_class is None:
        leading, plain = (f"{_commonest_class(dataset, metric):.1f}" for metric in shown)
        rows.append(["(commonest class)", "", leading, "", plain])
    leading, *headings = (f"{METRIC_NAMES[metric]}, %" for metric in shown)
    return [["experiment", "size", leading, "95% interval", *headings], *rows]


def _commonest_class(dataset: Dataset, metric: str) -> float:
    """Return what always answering the commonest class would score."""
    counts = dataset.labels.positive.sum(axis=0)
    answers = [
        replace(outcome, scores=np.broadcast_to(counts, outcome.scores.shape), decisions=None)
        for outcome in dataset.main.outcomes
    ]
    return estimate(answers, dataset.images.groups, metric).mean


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


def score_lines(dataset: Dataset, description: str) -> list[str]:
    table = ("  " + "   ".join(row) for row in aligned(score_rows(dataset.given), n_left=1))
    first = dataset.given.main if dataset.trial else best_result(dataset.given)
    return [
        *filter(None, [f"{headline(first)} for {first.name}", corrected_score(dataset)]),
        *verdicts(dataset.given),
        *filter(None, [auroc_sentence(dataset.given)]),
        description,
        *table,
    ]


def summary(run: Run) -> str:
    lines, differences = [], difference_frame(run)
    differences = differences[differences["baseline"] == run.settings.baseline]
    for dataset in run.datasets.values():
        lines += ["", *score_lines(dataset, describe(dataset, run.settings.score_on))]
        lines += map("  {}".format, choices(dataset))
        lines += [
            f"  {row.experiment} less {row.baseline}: {row.difference:+.1f} points "
            f"(95% interval {row.low:+.1f} to {row.high:+.1f}; {row.verdict or 'a sample'})"
            for row in differences[differences["dataset"] == dataset.name].itertuples()
        ]
    return "\n".join(map(for_terminal, lines)) + "\n"
