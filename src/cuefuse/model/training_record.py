"""What a saved model records of the run that made it."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from cuefuse.steps.validation import Section

_PACKAGES = ["cuefuse", "snakemake", "numpy", "scipy", "numba", "pillow", "onnxruntime"]
_PACKAGES += ["onnxruntime-gpu", "opencv-python-headless", "opencv-python", "opencv-contrib-python"]


class Score(Section):
    """The run's headline, in percent, with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    #: How many were scored; earlier releases say so in `basis`.
    images: int | None = None
    #: What it was measured on, in words.
    basis: str


class TrainingRecord(Section):
    #: A preset's experiment has its name.
    experiment: str
    #: What it chose and why, if it chooses among others.
    choice: str
    n_images: int
    score: Score
    versions: dict[str, str]


def versions() -> dict[str, str]:
    found = {"Python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
