"""Compressors that differ only in size, which are fitted together."""

from cuefuse.compression.steps import Compression
from cuefuse.compression.words import MergedWords

Compressor = Compression | MergedWords


def resized(step: Compressor, size: int) -> Compressor:
    fields = {name: getattr(step, name) for name in type(step).model_fields}
    return type(step)(**fields | {"size": size})


def smallest(step: Compressor) -> Compressor:
    """Return the step that stands for all its sizes."""
    return resized(step, step.least_size)
