"""Training images whose labels the other images contradict."""

import csv
import io
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.datasets.corrections import label_cell
from cuefuse.hashing import digest
from cuefuse.results.cache.lists import as_unicode
from cuefuse.results.outcomes import Dataset, HeldOut
from cuefuse.text import for_spreadsheet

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
        earlier = self._dataset.description.corrections
        lines = dict(zip(as_unicode(earlier), earlier.values(), strict=True))
        lines = {path: _line(path, cell) for path, cell in lines.items()}
        shown, held_out = self.likely[:_MOST_TO_SHOW], self._held_out
        members = np.where(held_out.labels.positive, held_out.probabilities, -1)
        typical = held_out.rows[members.argmax(axis=0)]
        pairs = np.column_stack([held_out.labels.indices, self._doubted])
        cards, is_one_class = [], self._dataset.images.one_class
        for index in shown:
            path, (label, suggested) = self._path(index), self._cells(index)
            classes = dict.fromkeys(pairs[index][int(not held_out.labels.positive[index].any()) :])
            cards.append(
                {
                    "path": path,
                    "row": held_out.rows[index],
                    "confidence": self._confidence[index],
                    "typical": [
                        (self._dataset.classes[c], typical[c])
                        for c in classes
                        if not (c and is_one_class)
                    ],
                    "options": [
                        ("Keep", label, lines.pop(path, "")),
                        *(
                            []
                            if is_one_class
                            else [("Change to", suggested, _line(path, suggested))]
                        ),
                        ("Leave the image out", "", _line(path, "")),
                    ],
                }
            )
        # The browser keeps marks under this, so those that a run has taken in are not laid over it.
        key = digest(self._dataset.description.root, self._dataset.name, earlier)
        return {
            "count": len(self.likely),
            "cards": cards,
            "earlier": "".join(lines.values()),
            "key": key,
        }

    def _path(self, index: int) -> str:
        return as_unicode([self._dataset.images.paths[self._held_out.rows[index]]])[0]

    def _cells(self, index: int) -> list[str]:
        """Return an image's labels, and the suggested ones."""
        labels, classes = self._held_out.labels, self._dataset.classes
        given = set(np.flatnonzero(labels.positive[index]))
        suggested = {self._doubted[index]} ^ (given if labels.multilabel else set())
        names = ([classes[column] for column in sorted(some)] for some in (given, suggested))
        return [label_cell(each, labels.multilabel, self._separator) for each in names]


def _line(path: str, label: str) -> str:
    csv.writer(buffer := io.StringIO()).writerow(map(for_spreadsheet, (path, label)))
    return buffer.getvalue()
