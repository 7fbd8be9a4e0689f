"""Whether experiments suit a data set, found out before any long job."""

from cuefuse.config.experiments import Experiment
from cuefuse.datasets.manifest import Manifest
from cuefuse.errors import InputError
from cuefuse.images.loading import WorkingSize
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.foreground import Foreground
from cuefuse.keypoints.samplers import Grid, Mix, Tiling
from cuefuse.steps.roles import Cue, Dictionary, ImageStep
from cuefuse.steps.step import Step


def check_experiments(experiments: list[Experiment], manifest: Manifest, n_train: int) -> list[str]:
    """Refuse what cannot work, and return notes on what may not."""
    checked, colour = set(), False
    for experiment in experiments:
        for step in experiment.classifier.walk():
            if (step.key, experiment.size) in checked or not isinstance(step, ImageStep):
                continue
            checked.add((step.key, experiment.size))
            step.check()
            colour |= isinstance(step, Cue) and step.needs_colour
            if isinstance(step, Dictionary):
                name = experiment.step_names.get(step.key, experiment.name)
                _check_dictionary(step, name, experiment.size, manifest, n_train)
    n_grey = manifest.facts["is_grey"].sum()
    note = f"{n_grey} of {len(manifest.facts)} images are grey, so colour cues see no colour."
    return [note] if colour and n_grey else []


def _check_dictionary(
    step: Dictionary, name: str, size: WorkingSize, manifest: Manifest, n_train: int
) -> None:
    shapes = {size.of(*shape) for shape in manifest.shapes[0]}
    width, height = max(shapes, key=lambda shape: min(shape) * max(shape))
    most = min(n_train, step.images) * _most_keypoints(step.cue.sampler, width, height)
    if min(most, step.samples) < step.size:
        remedy = "raise its samples" if step.samples < most else "raise image_size"
        raise InputError(
            f"steps.{name}.size is {step.size}, but at most {min(most, step.samples):.0f} "
            f"descriptors can be had to learn from. Lower the size, or {remedy}."
        )


def _most_keypoints(sampler: Step, width: int, height: int) -> float:
    if isinstance(sampler, Mix | Foreground):
        return sum(_most_keypoints(part, width, height) for part in sampler.inputs)
    if isinstance(sampler, Grid):
        sampler.check_size(width, height)
        return sum(len(part.xs) * len(part.ys) for part in sampler.lattices(width, height))
    if isinstance(sampler, Tiling):
        return sum(count**2 for count in sampler.divisions)
    return sampler.max_points if isinstance(sampler, Detector) else float("inf")
