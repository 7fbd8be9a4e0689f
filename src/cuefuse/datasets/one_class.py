"""A data set as `one_class` sees it: the good class, and "unknown" for all the others."""

from dataclasses import replace

import numpy as np

from cuefuse.datasets.listing import TRAIN, Listing
from cuefuse.errors import InputError, unknown
from cuefuse.steps.labels import Labels


def good_class(found: Listing, setting: bool | str) -> str:
    if found.labels.multilabel:
        raise InputError("one_class needs images with one label each.")
    if isinstance(setting, str):
        if setting not in found.classes:
            raise InputError(f"one_class: {unknown('class', setting, found.classes)}")
        return setting
    trains = slice(None) if found.given is None else (found.given == TRAIN).any(axis=0)
    names = [found.classes[index] for index in np.unique(found.labels.indices[trains])]
    if len(names) > 1:
        raise InputError(
            f"one_class=true needs images of one class, and {found.root} has {', '.join(names[:9])}"
            ". Name the good one, as in one_class=NAME, to test on the others; or set "
            "class_depth=0 if all are good."
        )
    return names[0]


def good_or_unknown(found: Listing, good: str) -> Listing:
    """The second class may be left without images. The labels as given become a column."""
    names = np.array(found.classes, object)[found.labels.indices]
    return replace(
        found,
        classes=[good, "(unknown)" if good == "unknown" else "unknown"],
        labels=Labels.of_classes(names != good, 2),
        columns=found.columns | ({"class": names.tolist()} if len(found.classes) > 2 else {}),
    )
