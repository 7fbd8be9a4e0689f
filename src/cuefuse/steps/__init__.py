"""What steps are, and the values that they exchange. docs/extending.md shows how to add one."""

from cuefuse.steps.keypoints import Keypoints, Lattice, Points
from cuefuse.steps.roles import (
    Channel,
    Classifier,
    Cue,
    Dictionary,
    ImageContext,
    ImageStep,
    Sampler,
    SetStep,
    Vectors,
    Words,
)
from cuefuse.steps.step import State, Step

__all__ = [
    "Channel", "Classifier", "Cue", "Dictionary", "ImageContext", "ImageStep", "Keypoints",
    "Lattice", "Points", "Sampler", "SetStep", "State", "Step", "Vectors", "Words",
]  # fmt: skip
