"""The cache of network outputs, by image, which all of a user's runs and `suggest` share.

A job's output is named by all the images of its shard, so a new image makes it a new job. With this
cache, that job runs the network only on the new image. It holds a network's descriptors, and the
vectors that are made from them where the descriptors are not stored.
"""

import itertools
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError
from cuefuse.hashing import array_digest, digest
from cuefuse.jobs.descriptors import Pictures, Preprocessing, write_descriptors
from cuefuse.jobs.encodings import row_counts, vector_places, write_encodings
from cuefuse.jobs.together import Together
from cuefuse.networks.tokens import Network
from cuefuse.steps.picture import Picture
from cuefuse.steps.step import State, Step, distinct
from cuefuse.storage.npz import read_arrays, verify_arrays
from cuefuse.storage.rows import StoredRows
from cuefuse.storage.user_cache import add_to_cache, outputs_folder

_IMAGES_A_FILE, _HELD_PIXELS = 64, 20_000_000

logger = logging.getLogger("cuefuse.cache")


class DescriptorCache:
    """The descriptors of the networks that a step reads, for some images."""

    def __init__(
        self,
        step: Step,
        states: Mapping[str, State],
        images: Collection[str],
        preprocessing: Preprocessing,
    ) -> None:
        self._states = states
        # A file's pictures are held until it is written, and those for tiles are large.
        n_held = _HELD_PIXELS // max(preprocessing[0].least_side, 1) ** 2
        self._images_a_file = min(max(n_held, 1), _IMAGES_A_FILE)
        self._folders = {
            network: _network_folder(network, states[network.key], preprocessing)
            for network in networks_of(step)
            if "onnx" in states.get(network.key, ())
        }
        #: By a network's key and an image: an array, and the image's place in it.
        self._places: dict[tuple[str, str], tuple[StoredRows, int]] = {}
        for network, folder in self._folders.items():
            for file, items in _holders(folder, images):
                counts = read_arrays(file, "", ["counts"])["counts"]
                rows = StoredRows([file], "descriptors", [counts])
                self._places |= {(network.key, image): (rows, n) for image, n in items.items()}

    def fill(self, pictures: Pictures) -> Pictures:
        """Give pictures the descriptors that are cached."""
        for image, picture in pictures:
            for key in (each.key for each in self._folders if (each.key, image) in self._places):
                rows, item = self._places[key, image]
                # Another run may have trimmed the cache since.
                with suppress(InputError, OSError):
                    picture.results[key] = rows.read(np.array([item]))
            yield image, picture

    def recording(self, pictures: Pictures) -> Pictures:
        """Pass described pictures on, and cache them some at a time."""
        pictures, size = iter(pictures), self._images_a_file if self._folders else 1
        while batch := list(itertools.islice(pictures, size)):
            self.add(batch)
            yield from batch

    def add(self, pictures: Sequence[tuple[str, Picture]]) -> None:
        """Cache the descriptors that pictures have been given since."""
        for network, folder in self._folders.items():
            if new := [each for each in pictures if (network.key, each[0]) not in self._places]:
                write = partial(write_descriptors, cue=network, pictures=new, states=self._states)
                add_to_cache(folder / f"{digest([image for image, _ in new])}.npz", write)


class VectorCache:
    """The results of an `encode_images` job that runs a network, by image."""

    def __init__(self, output: Path, step: Together, splits: Sequence[str]) -> None:
        # The name of the output's folder is a hash of all that decides its content but the images.
        self._folder, self._step, self._splits = outputs_folder() / output.parent.name, step, splits

    def read(self, images: Collection[str]) -> dict[str, list[Any]]:
        """Return what `write_encodings` takes, for the images that are cached."""
        found: dict[str, list[Any]] = {}
        with suppress(InputError, OSError):
            for file, items in _holders(self._folder, images):
                found |= self._read_file(file, items)
        return found

    def add(self, encoded: Mapping[str, list[Any]]) -> None:
        if encoded:
            results = sorted(encoded.items())
            write = partial(write_encodings, step=self._step, splits=self._splits, encoded=results)
            add_to_cache(self._folder / f"{digest(sorted(encoded))}.npz", write)

    def _read_file(self, file: Path, items: Mapping[str, int]) -> dict[str, list[Any]]:
        n_members, splits = len(self._step.members), self._splits or [""]
        found: dict[str, list[Any]] = {i: [[None] * n_members for _ in splits] for i in items}
        for name, (split, member) in vector_places(self._step, self._splits).items():
            counts = row_counts([file], self._step.members[member], name)
            vectors = StoredRows([file], name, counts).each(np.array(list(items.values())))
            for image, vector in zip(items, vectors, strict=True):
                found[image][split][member] = vector
        return found


def networks_of(step: Step) -> list[Network]:
    return distinct(source for source in step.walk() if isinstance(source, Network))


def _network_folder(network: Network, state: State, preprocessing: Preprocessing) -> Path:
    """Go by the graph itself, since a stranger's model may give any weights a known name."""
    views = network.code_key(), network.side, network.view_names, network.middle_layers
    graph, pixels = array_digest(state["onnx"]), preprocessing[1].model_dump(mode="json")
    return outputs_folder() / digest(graph, views, preprocessing[0], pixels)


def _holders(folder: Path, images: Collection[str]) -> Iterator[tuple[Path, dict[str, int]]]:
    """Yield undamaged files, each with the places of the images that no earlier one has."""
    wanted, files = set(images), []
    # The cache may be another user's.
    with suppress(OSError):
        files = sorted(folder.glob("[!.]*.npz"))
    for file in files:
        with suppress(InputError, OSError):
            held = read_arrays(file, "", ["images"])["images"].tolist()
            if items := {image: item for item, image in enumerate(held) if image in wanted}:
                verify_arrays(file)
                wanted -= items.keys()
                logger.info("Reused %d images of %s", len(items), file)
                yield file, items
