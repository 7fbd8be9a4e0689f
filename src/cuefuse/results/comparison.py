"""Two finished runs side by side, from their `run.json` alone."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

_NAMES = ["dataset", "experiment", "metric"]


def compare(
    first: dict[str, Any], second: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, tuple[Any, Any]]]:
    """Return the leading scores in percent, and the provenance and settings that differ."""
    left, right = (
        pd.DataFrame(record["summary"], columns=[*_NAMES, "mean"]).query("metric != 'accuracy'")
        for record in (first, second)
    )
    scores = left.rename(columns={"mean": "first"}).merge(
        right.rename(columns={"mean": "second"}), "outer", _NAMES
    )
    ours, theirs = (
        dict(_flattened(record["provenance"] | {"settings": record["settings"]}))
        for record in (first, second)
    )
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    differing = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return scores.assign(difference=scores["second"] - scores["first"]).round(2), differing


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
