"""What is known of one data set's main experiment, as plain values."""

from typing import Any

import numpy as np

from cuefuse.classifiers.metrics import class_scores
from cuefuse.results.intervals import pooled
from cuefuse.results.outcomes import Dataset

_N_MISTAKES, _N_CONFUSIONS = 18, 10
_MOST_CLASSES_TO_DRAW = 150


def confusion(dataset: Dataset) -> dict[str, Any] | None:
    """Count true against predicted classes, over all splits."""
    if dataset.labels.multilabel:
        return None
    names = dataset.classes
    counts = np.zeros((len(names), len(names)), int)
    for outcome in dataset.main.outcomes:
        np.add.at(counts, (outcome.labels.indices, outcome.scores.argmax(axis=1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    wrong = shares - np.diag(np.diag(shares))
    worst = zip(
        *np.divmod(np.argsort(-wrong, None, "stable")[:_N_CONFUSIONS], len(names)), strict=True
    )
    drawn = len(names) <= _MOST_CLASSES_TO_DRAW
    return {
        "counts": counts.tolist() if drawn else None,
        "shares": shares.tolist() if drawn else None,
        "worst": [(names[i], names[j], counts[i, j], wrong[i, j]) for i, j in worst if wrong[i, j]],
    }


def classes(dataset: Dataset) -> dict[str, Any]:
    """Describe each class: its images, its score, its cues' contributions and its patches."""
    main, counts = dataset.main, dataset.labels.positive.sum(axis=0)
    values = np.ma.masked_invalid([class_scores(o.labels, o.scores) for o in pooled(main.outcomes)])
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
        "channels": channels,
        "largest_part": np.abs(contributions).max(initial=1e-9),
        "dictionaries": [main.step_names.get(key, "words") for key in patches],
    }


def _precision_and_recall(dataset: Dataset) -> list[list[float | None]]:
    """Pool all splits. Of several labels, those with a score above 0 count as given."""
    hits, given, members = np.zeros((3, len(dataset.classes)))
    for outcome in dataset.main.outcomes:
        scores, labels = outcome.scores, outcome.labels
        best = np.arange(labels.n_classes) == scores.argmax(axis=1)[:, None]
        answers = (scores > 0) & (labels.matrix != 0) if labels.multilabel else best
        hits += (answers & labels.positive).sum(axis=0)
        given += answers.sum(axis=0)
        members += labels.positive.sum(axis=0)
    return [np.ma.divide(hits, total).tolist() for total in (given, members)]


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
    """Return the images for which a wrong class most outscored a right one, each once."""
    worst: dict[int, tuple[float, int]] = {}
    for outcome in dataset.main.outcomes:
        right = np.where(outcome.labels.positive, outcome.scores, np.inf).min(axis=1)
        wrong = np.where(outcome.labels.matrix < 0, outcome.scores, -np.inf)
        for row, lead, guess in zip(
            outcome.rows, wrong.max(1) - right, wrong.argmax(1), strict=True
        ):
            if worst.get(row, (0,))[0] < lead < np.inf:
                worst[row] = (lead, guess)
    mistakes = []
    for row in sorted(worst, key=lambda row: -worst[row][0])[:_N_MISTAKES]:
        path = dataset.images.paths[row]
        truth = [dataset.classes[index] for index in np.flatnonzero(dataset.labels.positive[row])]
        guess = dataset.classes[worst[row][1]]
        mistakes.append({"row": row, "path": path, "truth": truth, "guess": guess})
    return mistakes
