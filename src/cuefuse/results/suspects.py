"""Training images whose labels the other images contradict."""

from typing import Any

import numpy as np
import pandas as pd

from cuefuse.datasets.corrections import label_cell
from cuefuse.hashing import digest
from cuefuse.jobs.lists import as_unicode
from cuefuse.results.outcomes import Dataset, HeldOut

_MOST_TO_SHOW = 60


class Suspects:
    """For each image: the class that most contradicts its labels, and how probably."""

    def __init__(self, dataset: Dataset, held_out: HeldOut, separator: str) -> None:
        self._dataset, self._held_out, self._separator = dataset, held_out, separator
        labels, probabilities = held_out.labels, held_out.probabilities
        if held_out.is_balanced and not labels.multilabel:
            # Among these very images, a small class is that much less likely.
            probabilities = probabilities * labels.positive.sum(axis=0)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        # Of several labels, any may be missing or wrongly there. A single one yields to another.
        absence = 1 - probabilities if labels.multilabel else np.full_like(probabilities, -1)
        doubts = np.where(labels.positive, absence, probabilities) * (labels.matrix != 0)
        self._doubted, self._confidence = doubts.argmax(axis=1), doubts.max(axis=1)
        self._order = np.argsort(-self._confidence, kind="stable")
        bar = 0.5 if labels.multilabel else (probabilities * labels.positive).sum(axis=1)
        #: The images that the model would label otherwise, likeliest mistake first.
        self.likely = self._order[(self._confidence > bar)[self._order]]

    def frame(self) -> pd.DataFrame:
        rows = [
            [self._path(index), *self._cells(index), round(self._confidence[index], 4)]
            for index in self._order
        ]
        return pd.DataFrame(rows, columns=["path", "label", "suggested", "confidence"])

    def form(self) -> dict[str, Any]:
        """Return what the report needs to show the likeliest, and to write their corrections."""
        dataset, held_out = self._dataset, self._held_out
        earlier = dataset.description.corrections
        members = np.where(held_out.labels.positive, held_out.probabilities, -1)
        typical = held_out.rows[members.argmax(axis=0)]
        pairs = np.column_stack([held_out.labels.indices, self._doubted])
        cards = []
        for index in self.likely[:_MOST_TO_SHOW]:
            classes = dict.fromkeys(pairs[index][int(not held_out.labels.positive[index].any()) :])
            labels, suggested = self._names(index)
            cards.append(
                {
                    "path": self._path(index),
                    "row": held_out.rows[index],
                    "confidence": self._confidence[index],
                    "labels": labels,
                    "suggested": suggested,
                    "typical": [
                        (dataset.classes[c], typical[c])
                        for c in classes
                        if c != dataset.images.anomaly_class
                    ],
                }
            )
        task = {
            # The browser keeps marks under this, so that none is laid over other images or labels.
            "key": digest(dataset.description.root, dataset.images.content_key, earlier),
            "classes": dataset.classes if dataset.images.anomaly_class is None else [],
            "multilabel": held_out.labels.multilabel,
            "separator": self._separator,
            "earlier": list(zip(as_unicode(earlier), earlier.values(), strict=True)),
        }
        return {"count": len(self.likely), "cards": cards, "task": task}

    def _path(self, index: int) -> str:
        return as_unicode([self._dataset.images.paths[self._held_out.rows[index]]])[0]

    def _names(self, index: int) -> list[list[str]]:
        """Return an image's labels, and the suggested ones."""
        labels, classes = self._held_out.labels, self._dataset.classes
        given = set(np.flatnonzero(labels.positive[index]))
        suggested = {self._doubted[index]} ^ (given if labels.multilabel else set())
        return [[classes[column] for column in sorted(some)] for some in (given, suggested)]

    def _cells(self, index: int) -> list[str]:
        multilabel = self._held_out.labels.multilabel
        return [label_cell(names, multilabel, self._separator) for names in self._names(index)]
