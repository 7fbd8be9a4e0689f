"""What was made of some images before, so that adding images costs in proportion to the new ones.

A job's output is named by all the images of its shard, so a new image makes it a new file. The
files beside it come from the same step, settings and dictionaries, and the job copies from them.
"""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cuefuse.cues.network.tokens import Network
from cuefuse.encoding.together import Together
from cuefuse.errors import InputError
from cuefuse.hashing import array_digest, digest
from cuefuse.home import user_cache
from cuefuse.results.cache.features import vector_places
from cuefuse.results.cache.images import Pictures, Reading
from cuefuse.steps.step import State, Step, distinct
from cuefuse.storage.npz import read_arrays, read_spans, verify_arrays

logger = logging.getLogger("cuefuse.cache")


def beside(output: Path) -> list[Path]:
    """Return the other files of a job's folder whose shards overlap its own."""

    def span(file: Path) -> tuple[float, float]:
        number, count = map(int, re.findall(r"\d+", file.name)[:2])
        return (number - 1) / count, number / count

    start, stop = span(output)
    files = sorted(output.parent.glob("[0-9]*of[0-9]*.npz"))
    return [file for file in files if span(file)[0] < stop and start < span(file)[1]]


def described_folder(network: Network, states: Mapping[str, State], reading: Reading) -> Path:
    """Return where `suggest` keeps a network's descriptors, for later rounds and for training.

    It goes by the graph itself, since a stranger's model may give any weights a known name.
    """
    views = network.code_key(), network.side, network.view_names, network.middle_layers
    graph, pixels = array_digest(states[network.key]["onnx"]), reading[1].model_dump(mode="json")
    return user_cache() / "descriptors" / digest(graph, views, reading[0], pixels)


def networks_of(step: Step) -> list[Network]:
    return distinct(source for source in step.walk() if isinstance(source, Network))


def _holders(
    files: Iterable[Path], images: Collection[str]
) -> Iterator[tuple[Path, dict[str, int]]]:
    """Yield sound files, each with the rows of some of the images that no earlier one has."""
    wanted = set(images)
    for file in files:
        with suppress(InputError, OSError):
            held = read_arrays(file, "", ["images"])["images"].tolist()
            if rows := {image: row for row, image in enumerate(held) if image in wanted}:
                verify_arrays(file)
                wanted -= rows.keys()
                logger.info("Reused %d images of %s", len(rows), file)
                yield file, rows


def earlier_vectors(
    output: Path, step: Together, splits: Sequence[str], images: Collection[str]
) -> dict[str, list[list[np.ndarray]]]:
    """Return what `write_encodings` takes, for the images that other files have."""
    found: dict[str, list[list[np.ndarray]]] = {}
    for file, rows in _holders(beside(output), images):
        for image in rows:
            found[image] = [[np.empty(0)] * len(step.members) for _ in splits or [""]]
        wanted = np.array(list(rows.values()))
        for name, (split, member) in vector_places(step, splits).items():
            vectors = read_spans(file, name, np.arange(wanted.max() + 2), wanted)
            for image, vector in zip(rows, vectors, strict=True):
                found[image][split][member] = vector
    return found


def with_earlier_tokens(
    pictures: Pictures,
    step: Step,
    states: Mapping[str, State],
    images: Collection[str],
    reading: Reading,
    output: Path | None = None,
) -> Pictures:
    """Give pictures their networks' descriptors from the user's cache, or from beside `output`."""
    places = []
    for network in (each for each in networks_of(step) if "onnx" in states.get(each.key, ())):
        files = beside(output) if output and network is step else []
        files += sorted(described_folder(network, states, reading).glob("[!.]*.npz"))
        for file, rows in _holders(files, images):
            ends = np.append(0, read_arrays(file, "", ["counts"])["counts"].cumsum())
            places.append((network.key, file, ends, rows))
    for image, picture in pictures:
        for key, file, ends, rows in (place for place in places if image in place[3]):
            (picture.results[key],) = read_spans(file, "descriptors", ends, np.array([rows[image]]))
        yield image, picture
