"""The base classes of users' own steps. See docs/extending.md."""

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

#: The released name.
Image = ImageContext

__all__ = [
    "Channel", "Classifier", "Cue", "Dictionary", "Image", "ImageContext", "ImageStep", "Sampler",
    "SetStep", "State", "Step", "Vectors", "Words",
]  # fmt: skip
