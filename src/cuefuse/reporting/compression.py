"""What each compressor kept, and what it cost."""

import numpy as np
import pandas as pd

from cuefuse.compression.steps import Compression
from cuefuse.compression.words import MergedWords
from cuefuse.reporting.run import Run
from cuefuse.settings.registry import type_name

_KEYS = ["dataset", "experiment", "step", "method", "size"]


def compression_frame(run: Run) -> pd.DataFrame:
    """Means over splits. Projections have no mutual information, not being distributions."""
    rows = []
    for dataset in run.datasets.values():
        for result in dataset.results.values():
            walk = result.classifier.walk()
            steps = {s.key: s for s in walk if isinstance(s, Compression | MergedWords)}
            for outcome in result.outcomes:
                for key in (key for key in steps if key in outcome.fit_seconds):
                    bits = outcome.state(key, "information").get("information", np.full(2, np.nan))
                    bits = bits / np.log(2)
                    names = [dataset.name, result.name, result.step_names.get(key, "")]
                    method = [type_name(steps[key]), steps[key].size]
                    rows.append([*names, *method, *bits, outcome.fit_seconds[key]])
    frame = pd.DataFrame(rows, columns=[*_KEYS, "bits_before", "bits_after", "seconds"])
    frame = frame.groupby(_KEYS, sort=False, as_index=False).mean()
    return frame.assign(share_kept=frame["bits_after"] / frame["bits_before"]).round(4)
