"""What was understood of a user's data set, in the lines that a run prints before any job."""

import numpy as np

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest
from cuefuse.errors import listing
from cuefuse.images.intensity import PixelRule

_CLASSES_TO_NAME = 20


def overview(manifest: Manifest, splits: np.ndarray, rule: PixelRule) -> str:
    found, n_groups = manifest.listing, manifest.groups.max() + 1
    counts = zip(found.classes, found.labels.positive.sum(axis=0), strict=True)
    named = [f"{name} ({count})" for name, count in counts]
    rest = f", and {len(named) - _CLASSES_TO_NAME} more" if named[_CLASSES_TO_NAME:] else ""
    kind = "as given" if found.given is not None else f"{len(splits)} drawn"
    train, test = ((splits[0] == role).sum() for role in (TRAIN, TEST))
    lines = [
        f"{len(named)} {'classes' if named[1:] else 'class'}"
        f"{', several an image' if found.labels.multilabel else ''}: "
        + ", ".join(named[:_CLASSES_TO_NAME])
        + rest,
        f"splits: {kind}, of {train} training and {test} test images",
        f"groups: {n_groups}, each on one side of every split"
        if n_groups < len(found.paths)
        else "groups: none",
    ]
    lines += [
        f"{kind} values: black is {black:g} and white is {white:g} (see pixels.range)"
        for kind, (black, white) in rule.ranges.items()
    ]
    if n_blank := sum(_outside(manifest.facts, *each) for each in rule.ranges.items()):
        lines.append(f"{n_blank} images lie wholly outside that range, and come out blank")
    return f"Read {len(found.paths)} images, from {found.layout}:{listing(lines)}"


def _outside(facts: np.ndarray, kind: str, ends: tuple[float, float]) -> int:
    is_outside = (facts["high"] < ends[0]) | (facts["low"] > ends[1])
    return int(np.sum(is_outside & (facts["kind"] == kind.encode())))
