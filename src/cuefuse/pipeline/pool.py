"""Unlabelled images through a model's steps, with a network's descriptors kept for next time."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from tqdm import tqdm

from cuefuse._native.threads import in_batches
from cuefuse.hashing import digest
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.results.cache.earlier import described_folder, networks_of, with_earlier_tokens
from cuefuse.results.cache.images import open_pictures, write_descriptors
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext
from cuefuse.storage.user_cache import trim_cache, update_cache


def encoded_pool(
    model: Predictor, files: Mapping[str, Path], cores: int
) -> Iterator[list[Encoded]]:
    """Yield the images some at a time, in order of id. A stopped run loses only the last few."""
    step, reading = model.classifier, (model.size, model.pixels)
    networks = networks_of(step)
    folders = {each.key: described_folder(each, model.states, reading) for each in networks}
    pictures = with_earlier_tokens(
        open_pictures(step, files, reading), step, model.states, files, reading
    )

    def encode(opened: tuple[str, Picture]) -> tuple[Encoded, set[str], tuple[str, Picture]]:
        known = set(opened[1].results)
        return model.encode(ImageContext(opened[1], model.states)), known, opened

    with tqdm(None, "Describing images", len(files), False, disable=None, delay=2) as progress:
        for batch in in_batches(encode, pictures, cores):
            for network in networks:
                if new := [opened for _, known, opened in batch if network.key not in known]:
                    name = f"{digest([image for image, _ in new])}.npz"
                    file = folders[network.key] / name
                    update_cache(partial(write_descriptors, file, network, new, model.states))
            progress.update(len(batch))
            yield [encoded for encoded, _, _ in batch]
    trim_cache()
