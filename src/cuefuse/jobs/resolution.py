"""Whether a data set's images call for tiles, and how far an experiment shrinks them."""

import math

import numpy as np

from cuefuse.config.experiments import Experiment
from cuefuse.networks.tiles import TileTokens

# The geometric mean of the sides at which a network's usual view shrinks an image to half.
_LARGE_SIDE = 448
# In grey levels, between thumbnails. Photos differ by 30 to 45, and inspection images by about 5.
_ALIKE, _IMAGES_TO_COMPARE = 20, 32
_WORTH_SAYING, _WORTH_TILES = 1.1, 3


def calls_for_tiles(facts: np.ndarray) -> bool:
    """Tell whether images are large, and grey or much alike. Their classes may then lie in detail.

    `facts` are those of training images. No label is read.
    """
    if math.prod(_usual_size(facts)) < _LARGE_SIDE**2:
        return False
    some = facts[np.argsort(facts["content"], kind="stable")[:_IMAGES_TO_COMPARE]]
    values = (
        np.frombuffer(some["thumbnail"].tobytes(), np.uint8).reshape(len(some), -1).astype(float)
    )
    values -= values.mean(axis=1, keepdims=True)
    distances = np.sqrt(np.square(values[:, None] - values).mean(axis=2))
    np.fill_diagonal(distances, np.inf)
    return bool(facts["is_grey"].mean() > 0.5 or np.median(distances.min(axis=1)) < _ALIKE)


def shrinking_notes(experiment: Experiment, facts: np.ndarray, is_chosen: bool) -> list[str]:
    """Say how far a usual image is shrunk. `is_chosen` is whether `calls_for_tiles` added tiles."""
    own = _usual_size(facts)
    working, steps = experiment.size.of(*own), list(experiment.classifier.walk())
    tiles = next((step for step in steps if isinstance(step, TileTokens)), None)
    views = [step.seen_size(*working) for step in steps if step is not tiles]
    seen = max(filter(None, views), key=math.prod, default=working)

    def shrunk(size: tuple[int, int]) -> float:
        return (math.prod(own) / math.prod(size)) ** 0.5

    if shrunk(seen) < _WORTH_SAYING:
        return []
    note = (
        f"A usual image, of {own[0]} by {own[1]} pixels, is shrunk {shrunk(seen):.1f} times, to "
        f"{seen[0]} by {seen[1]}."
    )
    if not tiles:
        advice = " If the classes differ in small things, try --preset detail."
        return [note + advice * (shrunk(seen) >= _WORTH_TILES)]
    count, factor = math.prod(tiles.sampler.counts(*working)), shrunk(tiles.seen_size(*working))
    scale = f"shrunk {factor:.1f} times" if factor >= _WORTH_SAYING else "not shrunk"
    note += f" It is also seen as {count} {'tile' if count == 1 else 'tiles'}, {scale}"
    return [note + (", since the images are large, and grey or much alike." if is_chosen else ".")]


def _usual_size(facts: np.ndarray) -> tuple[int, int]:
    """Return the width and height of the image with the median area."""
    middle = facts[np.argsort(facts["width"].astype(int) * facts["height"])[len(facts) // 2]]
    return int(middle["width"]), int(middle["height"])
