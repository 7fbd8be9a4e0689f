"""What is known of one data set's main experiment, as plain values."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuefuse.results.intervals import pooled
from cuefuse.results.outcomes import Dataset
from cuefuse.results.scores import answer_names
from cuefuse.steps.labels import Labels

_N_MISTAKES, _N_CONFUSIONS = 18, 10
_MOST_CLASSES_TO_DRAW = 150


def confusion(dataset: Dataset) -> dict[str, Any] | None:
    """Count true against predicted classes, over all splits."""
    if dataset.labels.multilabel:
        return None
    names, n_classes = answer_names(dataset), len(dataset.classes)
    counts = np.zeros((n_classes, len(names)), int)
    for outcome in dataset.main.outcomes:
        np.add.at(counts, (outcome.labels.indices, outcome.predicted), 1)
    is_shown = counts.any(axis=0) | (np.arange(len(names)) < n_classes)
    names, counts = list(itertools.compress(names, is_shown)), counts[:, is_shown]
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    wrong = fractions * (1 - np.eye(*fractions.shape))
    worst = zip(
        *np.divmod(np.argsort(-wrong, None, "stable")[:_N_CONFUSIONS], len(names)), strict=True
    )
    drawn = n_classes <= _MOST_CLASSES_TO_DRAW
    return {
        "answers": names,
        "counts": counts.tolist() if drawn else None,
        "fractions": fractions.tolist() if drawn else None,
        "worst": [(names[i], names[j], counts[i, j], wrong[i, j]) for i, j in worst if wrong[i, j]],
    }


def classes(dataset: Dataset) -> dict[str, Any]:
    """Describe each class: its images, its score, its cues' contributions and its patches."""
    main, counts = dataset.main, dataset.labels.positive.sum(axis=0)
    values = np.ma.masked_invalid([o.class_scores() for o in pooled(main.outcomes)])
    rows: list[dict[str, Any]] = [
        {"name": name, "images": count, "score": score, "parts": [], "patches": []}
        for name, count, score in zip(
            dataset.classes, counts, values.mean(axis=0).tolist(), strict=True
        )
    ]
    scored = np.unique(np.concatenate([outcome.rows for outcome in main.outcomes]))
    for row, count in zip(rows, dataset.labels.positive[scored].sum(axis=0), strict=True):
        row["scored"] = count
    for row, precision, recall in zip(rows, *_precision_and_recall(dataset), strict=True):
        row |= {"precision": precision, "recall": recall}
    trained = dataset.first_classes
    channels, contributions = _contributions(dataset, trained)
    patches = main.insights("patches")
    for position, index in enumerate(trained):
        rows[index]["parts"] = contributions[:, position].tolist()
        rows[index]["patches"] = [each[position] for each in patches.values()]
    return {
        "rows": rows,
        "has_answers": any(row["recall"] is not None for row in rows),
        "channels": channels,
        "largest_part": np.abs(contributions).max(initial=1e-9),
        "dictionaries": [main.step_names.get(key, "words") for key in patches],
    }


def cue_shares(dataset: Dataset) -> list[dict[str, Any]]:
    """Return how much each cue counts in the saved model, or else the first split's; most first."""
    found = dataset.audit("cues") or dataset.main.insights("cues")
    rows = [
        {"name": dataset.main.step_names.get(key, "channel"), "meaning": meaning, "share": share}
        for key, meaning, share in zip(
            *(found.get(name, ()) for name in ("steps", "meanings", "shares")), strict=True
        )
    ]
    return sorted(rows, key=lambda row: -row["share"])


def _precision_and_recall(dataset: Dataset) -> list[list[float | None]]:
    """Pool all splits. Several labels need a calibration, which only a saved model has."""
    hits, given, members = np.zeros((3, len(dataset.classes)))
    for labels, answers, columns in _answers(dataset):
        hits[columns] += (answers & labels.positive).sum(axis=0)
        given[columns] += (answers & (labels.matrix != 0)).sum(axis=0)
        members[columns] += labels.positive.sum(axis=0)
    return [np.ma.divide(hits, total).tolist() for total in (given, members)]


def _answers(dataset: Dataset) -> Iterator[tuple[Labels, np.ndarray, np.ndarray]]:
    """Yield labels, the classes given to those images, and the indices of both's columns."""
    if not dataset.labels.multilabel:
        columns = np.arange(len(dataset.classes))
        for outcome in dataset.main.outcomes:
            yield outcome.labels, outcome.predicted[:, None] == columns, columns
    elif trial := dataset.trial:
        columns = np.array(list(map(dataset.classes.index, trial.rule.classes)))
        yield trial.labels, trial.rule.decide(trial.outputs).given, columns


def _contributions(dataset: Dataset, trained: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return how much more each channel gives a class's own test images than the others."""
    found = dataset.main.insights("channels")
    if not found:
        return [], np.zeros((0, len(trained)))
    labels = dataset.main.outcomes[0].labels.matrix[found["rows"]][:, trained]
    members, others = (
        (labels == sign) / np.maximum((labels == sign).sum(axis=0), 1) for sign in (1, -1)
    )
    leads = (found["scores"] * (members - others)).sum(axis=1) * members.any(axis=0)
    return [dataset.main.step_names.get(key, "channel") for key in found["steps"]], leads


def worst_mistakes(dataset: Dataset) -> list[dict[str, Any]]:
    """Return the wrong answers, each image once, by how far a wrong class outscored a right one."""
    worst: dict[int, tuple[float, int]] = {}
    for outcome in dataset.main.outcomes:
        right = np.where(outcome.labels.positive, outcome.scores, np.inf).min(axis=1)
        wrong = np.where(outcome.labels.matrix < 0, outcome.scores, -np.inf)
        leads, guesses = wrong.max(axis=1) - right, outcome.predicted
        is_mistake = guesses != outcome.labels.indices
        if outcome.labels.multilabel:
            is_mistake = (leads > 0) | (guesses < 0)
            guesses = np.where(guesses < 0, guesses, wrong.argmax(axis=1))
        for index in np.flatnonzero(is_mistake & np.isfinite(leads)):
            row, mistake = outcome.rows[index], (leads[index], guesses[index])
            worst[row] = max(worst.get(row, mistake), mistake)
    mistakes = []
    for row in sorted(worst, key=lambda row: -worst[row][0])[:_N_MISTAKES]:
        path = dataset.images.paths[row]
        truth = [dataset.classes[index] for index in np.flatnonzero(dataset.labels.positive[row])]
        guess = answer_names(dataset)[worst[row][1]]
        mistakes.append({"row": row, "path": path, "truth": truth, "guess": guess})
    return mistakes
