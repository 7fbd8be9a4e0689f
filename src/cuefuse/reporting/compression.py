"""What each compressor kept, and what it cost."""

import pandas as pd

from cuefuse.results.run import Run

_KEYS = ["dataset", "experiment", "step", "method", "size"]
_MEASURES = ["bits_before", "bits_after", "seconds"]


def compression_frame(run: Run) -> pd.DataFrame:
    """Return means over the splits."""
    results = (d.results[name] for d in run.datasets.values() for name in d.record.compressing())
    rows = [
        {"dataset": result.dataset.name, "experiment": result.name}
        | vars(compressor)
        | {"step": result.step_names.get(compressor.step, "")}
        for result in results
        for outcome in result.outcomes
        for compressor in outcome.fit.compressors
    ]
    frame = pd.DataFrame(rows, columns=_KEYS + _MEASURES).astype(dict.fromkeys(_MEASURES, float))
    frame = frame.groupby(_KEYS, sort=False, as_index=False).mean()
    return frame.assign(share_kept=frame["bits_after"] / frame["bits_before"]).round(4)
