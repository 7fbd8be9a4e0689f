"""How often found boxes and peaks of attribution agree with the annotated boxes."""

import numpy as np
import pandas as pd

from cuefuse.config.schema import Locations
from cuefuse.jobs.boxes import Found, TrueBoxes, read_found, read_true_boxes
from cuefuse.location.search import holds, overlaps
from cuefuse.results.outcomes import Dataset
from cuefuse.results.run import Run

_NO_BOX = dict.fromkeys(("left", "top", "right", "bottom"), np.nan)
_BASELINES = {
    "The image's centre": _NO_BOX | {"peak_x": 0.5, "peak_y": 0.5},
    "The whole image": {"left": 0, "top": 0, "right": 1, "bottom": 1, "peak_x": np.nan},
}


def location_frame(run: Run, table: Locations) -> pd.DataFrame:
    lines: list[dict[str, object]] = []
    for dataset in (run.datasets[name] for name in table.among(run.datasets)):
        true = read_true_boxes(dataset.file("objects"), with_difficult=True)
        found: list[Found] = []
        for label, name in table.experiments.items():
            line: dict[str, object] = {"dataset": dataset.name, "experiment": name, "label": label}
            if name not in dataset.results:
                lines.append(line | {"status": "not run"})
                continue
            files = dataset.results[name].files(table.method)
            found = [case for file in files for case in read_found(file)]
            size = np.nan if table.method == "evidence" else run.sizes[dataset.name][name]
            lines.append(line | {"size": size} | _measures(found, true, dataset))
        for label, guess in _BASELINES.items():
            if found and (table.method == "evidence" or guess["right"] == 1):
                guesses = [case._replace(**guess, steps=np.nan, seconds=np.nan) for case in found]  # type: ignore[arg-type]
                line = {"dataset": dataset.name, "experiment": "", "label": label}
                lines.append(line | _measures(guesses, true, dataset))
    columns = ["dataset", "experiment", "label", "size", "pointing", "pointing_by_class"]
    columns += ["overlap", "overlap_by_class", "steps", "ms", "cases", "status"]
    return pd.DataFrame(lines, columns=columns).astype({"size": "Int64", "cases": "Int64"}).round(2)


def _measures(found: list[Found], true: TrueBoxes, dataset: Dataset) -> dict[str, object]:
    """A case without a box is a miss."""
    cases = pd.DataFrame(found, columns=list(Found._fields))
    boxes = [true[case.image, case.label] for case in found]
    sides, peaks = cases[list(_NO_BOX)].to_numpy(float), cases[["peak_x", "peak_y"]].to_numpy(float)
    hits = {
        "pointing": (peaks, list(map(holds, boxes, peaks))),
        "overlap": (sides, [o.max() >= 0.5 for o in map(overlaps, sides[:, None], boxes)]),
    }
    line: dict[str, object] = {"steps": cases["steps"].mean(), "ms": 1e3 * cases["seconds"].mean()}
    for name, (places, is_hit) in hits.items():
        if not np.isnan(places[:, 0]).all():
            points = 100 * pd.Series(is_hit)
            by_class = points.groupby(cases["label"]).mean().mean()
            line |= {name: points.mean(), f"{name}_by_class": by_class}
    status = dataset.description.status if dataset.record.splits[0].n_test else "training images"
    return line | {"cases": len(found), "status": "" if status == "comparable" else status}
