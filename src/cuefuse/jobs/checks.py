"""Whether experiments suit a data set, found out before any long job."""

import traceback
from pathlib import Path

from cuefuse.config.experiments import Experiment
from cuefuse.datasets.manifest import Manifest
from cuefuse.errors import InputError
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.steps.names import STEP_TYPES, type_name
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import Cue, Dictionary, ImageContext, ImageStep, loaded_states
from cuefuse.steps.step import distinct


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
    most = min(n_train, step.images) * step.cue.sampler.most_keypoints(width, height)
    if min(most, step.samples) < step.size:
        remedy = "raise its samples" if step.samples < most else "raise image_size"
        raise InputError(
            f"steps.{name}.size is {step.size}, but at most {min(most, step.samples):.0f} "
            f"descriptors can be had to learn from. Lower the size, or {remedy}."
        )


def try_own_steps(experiments: list[Experiment], image: Path, pixels: PixelRule) -> None:
    """Apply each of a user's image steps to one image, so that a wrong shape or type shows now.

    A step that needs a dictionary or a network has to wait for those.
    """
    for size in dict.fromkeys(experiment.size for experiment in experiments):
        steps = distinct(s for e in experiments if e.size == size for s in e.classifier.walk())
        if own := [step for step in steps if isinstance(step, ImageStep) and _can_be_tried(step)]:
            context = ImageContext(Picture(load_image(image, size, pixels)), loaded_states(own))
            for step in own:
                _try(step, context, image)


def _can_be_tried(step: ImageStep) -> bool:
    is_waiting = step.varies_by_split or any(each.needs_conversion for each in step.walk())
    return type_name(step) not in STEP_TYPES and not is_waiting


def _try(step: ImageStep, context: ImageContext, image: Path) -> None:
    try:
        step.check_result(context.output(step), context)
    except InputError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"The step {type_name(step)} failed on {image}, in line {place.lineno} of "
            f"{place.filename}. {type(error).__name__}: {error}"
        ) from error
