"""The units in which steps estimate what they need. The estimates size the workflow's jobs."""

from typing import NamedTuple

#: Generous rates for one core.
MULTIPLY_ADDS_A_SECOND, PIXELS_A_SECOND, BINS_A_SECOND = 1e10, 2e6, 1e5


class Workload(NamedTuple):
    #: An image's mean number of pixels, at the working size.
    area: float
    #: How many splits have dictionaries of their own.
    n_splits: int = 1


class Cost(NamedTuple):
    """Bytes of memory, seconds and bytes of disk, beyond those of an idle job."""

    memory: float
    seconds: float
    disk: float
