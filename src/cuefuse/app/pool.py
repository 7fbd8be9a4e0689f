"""Unlabelled images through a model's steps, with a network's descriptors cached for next time."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tqdm import tqdm

from cuefuse._native.threads import in_batches
from cuefuse.jobs.descriptors import open_pictures
from cuefuse.jobs.network_cache import DescriptorCache
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext


def encoded_pool(
    model: Predictor, files: Mapping[str, Path], cores: int
) -> Iterator[list[Encoded]]:
    """Yield the images some at a time, in order of id. A stopped run loses only the last few."""
    step, preprocessing = model.classifier, (model.size, model.pixels)
    cache = DescriptorCache(step, model.states, files, preprocessing)
    pictures = cache.fill(open_pictures(step, files, preprocessing))

    def encode(opened: tuple[str, Picture]) -> tuple[Encoded, tuple[str, Picture]]:
        return model.encode(ImageContext(opened[1], model.states)), opened

    with tqdm(None, "Describing images", len(files), False, disable=None, delay=2) as progress:
        for batch in in_batches(encode, pictures, cores):
            cache.add([opened for _, opened in batch])
            progress.update(len(batch))
            yield [encoded for encoded, _ in batch]
