"""Two runs side by side: their scores, whether those agree, and what differs in their making.

Each is a `Run`, whose module imports this one.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.errors import InputError
from cuefuse.results.intervals import lead_of

_NAMES = ["dataset", "experiment", "metric"]
# Processors round differently, which moves a score by up to this over the root of its images:
# 2.5 points on Soccer's 253, and 0.6 on the 4459 of 15 Scenes.
_PROCESSOR_NOISE = 40


def compared_scores(first: Any, second: Any) -> pd.DataFrame:
    """Return the leading scores in percent, and their difference with its 95% interval.

    `agrees` is None unless both scored the same images in as many splits.
    """
    both = _summary(first).merge(_summary(second), "outer", _NAMES, suffixes=("", "2"))
    scores = both[_NAMES].assign(first=both["mean"], second=both["mean2"])
    scores["difference"] = both["mean2"] - both["mean"]
    is_same = np.all([both[n] == both[f"{n}2"] for n in ("hash", "images", "splits")], axis=0)
    paired = [
        _paired_margin(first, second, *names) if same else np.nan
        for names, same in zip(both[_NAMES].to_numpy(), is_same, strict=True)
    ]
    apart = np.hypot(both["high"] - both["low"], both["high2"] - both["low2"]) / 2
    margins = np.where(np.isnan(paired), apart, paired)
    is_near = scores["difference"].abs() <= _PROCESSOR_NOISE / np.sqrt(both["images"])
    return scores.assign(
        low=scores["difference"] - margins,
        high=scores["difference"] + margins,
        images=both[["images", "images2"]].min(axis=1).astype("Int64"),
        paired=~np.isnan(paired),
        agrees=np.where(is_same, is_near.astype(object), None),
    ).round(2)


def _summary(run: Any) -> pd.DataFrame:
    """Older formats record no intervals, and no hashes of their data sets."""
    columns = dict.fromkeys(("mean", "low", "high", "images"), float)
    summary = pd.DataFrame(run.record["summary"], columns=[*_NAMES, *columns]).astype(columns)
    splits = run.scores.groupby(_NAMES[:2])["split"].nunique().rename("splits")
    hashes = summary["dataset"].map(run.provenance.get("datasets", {}))
    return summary.assign(hash=hashes).join(splits, _NAMES[:2]).query("metric != 'accuracy'")


def _paired_margin(first: Any, second: Any, dataset: str, experiment: str, metric: str) -> float:
    """NaN unless each image's scores are at hand, as they are not in a stored run."""
    with suppress(KeyError, OSError, InputError):
        ours, theirs = (run.datasets[dataset].given.results[experiment] for run in (first, second))
        pairs = zip(ours.outcomes, theirs.outcomes, strict=True)
        if metric != "auroc" and all(np.array_equal(a.rows, b.rows) for a, b in pairs):
            lead = lead_of(theirs, ours)
            return max(lead.high - lead.mean, lead.mean - lead.low)
    return np.nan


def differing_origins(first: Any, second: Any) -> dict[str, tuple[Any, Any]]:
    """Return the provenance that differs, and the settings if both runs record theirs."""
    has_settings = "settings" in first.record and "settings" in second.record
    ours, theirs = (
        dict(_flattened(run.provenance | {"settings": has_settings and run.record["settings"]}))
        for run in (first, second)
    )
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
