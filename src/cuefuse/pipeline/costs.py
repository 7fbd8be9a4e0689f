"""Generous guesses at what jobs need. They size the jobs, and what each asks a cluster for."""

from collections.abc import Callable

from cuefuse.compression.sweeps import Compressor
from cuefuse.cues.network.backbone import Backbone
from cuefuse.cues.network.class_names import ClassNames
from cuefuse.dictionary.mixture import Gmm
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.together import Together
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Grid, Tiling
from cuefuse.pipeline.plan import Needs, Plan
from cuefuse.results.cache.lists import Split
from cuefuse.steps.roles import Cue, Dictionary, Vectors, Words, dictionaries, stored_steps
from cuefuse.steps.step import Step, distinct

_PRODUCTS_A_SECOND, _PIXELS_A_SECOND, _BINS_A_SECOND = 1e10, 2e6, 1e5


def n_keypoints(plan: Plan, step: Step) -> float:
    cues = [s for s in step.walk(lambda s: isinstance(s, Cue)) if isinstance(s, Cue)]
    samplers: list[Step] = [cue.sampler for cue in cues]
    steps = distinct(s for root in samplers or [step] for s in root.walk())
    on_grids = sum(len(s.bin_sizes) / s.step**2 for s in steps if isinstance(s, Grid))
    in_cells = sum(count**2 for s in steps if isinstance(s, Tiling) for count in s.divisions)
    found = sum(s.max_points for s in steps if isinstance(s, Detector))
    return on_grids * plan.mean_area + in_cells + found


def image_bytes(plan: Plan, step: Step, n_splits: int = 1) -> float:
    """Return what is stored of a step's result for one image."""
    if isinstance(step, Together):
        return sum(image_bytes(plan, member, n_splits) for member in step.members)
    copies = n_splits if dictionaries(step) else 1
    if isinstance(step, Vectors):
        return 2 * copies * step.length
    each = step.dimension + 16 if isinstance(step, Cue) else 12
    if isinstance(step, Words):
        codes = step.words_a_keypoint
        each = codes * (6 * copies + 2) if codes > 1 else 2 * copies + 6
    return n_keypoints(plan, step) * each


def image_seconds(
    plan: Plan, step: Step, is_read: Callable[[Step], bool] = lambda _: False
) -> float:
    computed = distinct(s for s in step.walk(is_read) if not is_read(s))
    cues = [s for s in computed if isinstance(s, Cue)]
    detectors = [s for s in distinct(step.walk()) if isinstance(s, Detector)]
    n_passes = len(cues) if isinstance(step, Cue | Words | Together) else 2 * len(detectors)
    products = len(plan.pools) * sum(
        n_keypoints(plan, d) * d.cue.dimension * (getattr(d, "candidates", None) or d.size)
        for d in dictionaries(step)
    )
    seconds = n_passes * plan.mean_area / _PIXELS_A_SECOND + products / _PRODUCTS_A_SECOND
    seconds += sum(2 * (s.dimension / 768) ** 2 for s in computed if isinstance(s, Backbone))
    # Nothing is known of a user's vector that is made straight from the image.
    return seconds or float(isinstance(step, Together) and any(not s.inputs for s in step.members))


def fit_seconds(step: Step, splits: list[Split]) -> float:
    length = sum(_lengths(step))
    if isinstance(step, Compressor):
        return sum(len(split.train) for split in splits) * (1e3 + length) / _BINS_A_SECOND
    pairs = sum(min(len(s.train), 10_000) * (len(s.train) + len(s.test)) for s in splits)
    return pairs * (length + 1e5) / _PRODUCTS_A_SECOND


def picture_bytes(plan: Plan) -> float:
    """Return the memory that decoding and describing one image takes."""
    return min(40 * plan.largest_area, 2e9) + 300 * plan.mean_area


def network_bytes(steps: list[Step]) -> float:
    """Return the memory that running the networks among some steps takes."""
    networks = [step for step in steps if isinstance(step, Backbone)]
    # CUDA's libraries take gigabytes of the host's memory too.
    libraries = 3e9 if any(step.is_on_gpu for step in networks) else 0
    return libraries + sum((5000 if step.floats else 2500) * step.dimension**2 for step in networks)


def of_conversion(step: Step) -> Needs:
    width = next(source.dimension for source in step.walk() if isinstance(source, Backbone))
    seconds = 300 + (step.length if isinstance(step, ClassNames) else 0)
    return Needs(5000 * width**2, seconds, 600 * width**2)


def of_dictionaries(plan: Plan, step: Dictionary) -> Needs:
    values, n_splits = step.samples * step.cue.dimension, len(plan.pools)
    memory = (n_splits + (7 if isinstance(step, Gmm) else 0)) * values
    seconds = 30 * n_splits * values * step.size / _PRODUCTS_A_SECOND
    return Needs(memory, seconds, 4 * n_splits * step.size * step.cue.dimension)


def of_pyramids(plan: Plan, step: Pyramid, n_shards: int) -> Needs:
    filled = min(step.length / 3, len(step.regions) * n_keypoints(plan, step))
    each_split = 6 * len(plan.images) * filled
    words = 1.5 * len(plan.images) / n_shards * image_bytes(plan, step.words)
    return Needs(
        each_split + words, len(plan.pools) * each_split / 1e7, len(plan.pools) * each_split
    )


def of_fit(plan: Plan, step: Step, read: list[Step], splits: list[Split]) -> Needs:
    lengths, n_train = _lengths(step), max(len(split.train) for split in splits)
    held = 10 * sum(lengths) + 3 * sum(image_bytes(plan, s) for s in read if isinstance(s, Words))
    memory = n_train * held + 12 * min(n_train, 10_000) ** 2 * (len(lengths) + 2)
    memory += 3 * len(plan.images) * sum(s.length for s in read if isinstance(s, Pyramid))
    disk = len(splits) * (200 * len(plan.images) + 32 * sum(lengths))
    return Needs(memory, fit_seconds(step, splits) + 30 * len(splits), disk)


def of_distributed_fit(step: Step, split: Split, n_svms: int = 0) -> Needs:
    """Of the vectors, only a sample or a block is held. Each image's labels and scores are."""
    n_train, n_images, length = len(split.train), len(split.train + split.test), sum(_lengths(step))
    memory = n_images * (800 + 20 * len(split.classes))
    if n_svms:
        seconds = n_train * length * (500 + 30 * n_svms) / _PRODUCTS_A_SECOND
        return Needs(
            memory + (10 * n_train + 16 * length) * n_svms,
            seconds,
            1.4 * (n_train + length) * n_svms,
        )
    seconds = 100 * n_images * length / _PRODUCTS_A_SECOND + 100
    return Needs(memory + 30_000 * length, seconds, 200 * n_train + 32 * length)


def of_boxes(plan: Plan, step: Step, n_images: int, n_held: int) -> Needs:
    stored = stored_steps(step)
    held = 2 * sum(image_bytes(plan, each) for each in stored) + 16 * _lengths(step)[-1]
    seconds = n_images * (0.1 + sum(image_seconds(plan, each) for each in stored))
    return Needs(200e6 + n_held * held, seconds, 100 * n_images)


def _lengths(step: Step) -> list[int]:
    return [source.length for source in distinct(step.walk()) if isinstance(source, Vectors)]
