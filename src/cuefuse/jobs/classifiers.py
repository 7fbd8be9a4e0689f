"""Scoring a classifier on a split, and the files that hold the scores and what was fitted."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.jobs import costs
from cuefuse.jobs.compression import FitPlan, Splits, plan_fit, split_names
from cuefuse.jobs.distributed import choose_settings, fit_classes, take_over
from cuefuse.jobs.features import Features, FirstSplitFeatures
from cuefuse.jobs.headers import by_step, header
from cuefuse.jobs.lists import Split
from cuefuse.jobs.plan import Job, Plan, paths
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Classifier, in_stage, learned_states
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Training
from cuefuse.storage.npz import write_arrays
from cuefuse.storage.parquet import read_parquet, write_parquet


def fit_classifiers(plan: Plan, step: Classifier, splits: Splits) -> Job:
    first = (plan.splits[0],) if step.reuses_first_split else ()
    fit = plan_classifier(plan, "fit_classifiers", step, splits, *(split.key for split in first))
    inputs = fit.inputs
    if first:
        of_first = plan_fit(plan, "fit_classifiers", step, first)
        inputs = inputs | {"compress": of_first.inputs["compress"]}
    outputs = [f"scores/{fit.name}.parquet", f"fitted/{fit.name}.npz"]
    return plan.add("fit_classifiers", step, outputs, inputs, fit.cost, split_names(splits))


def plan_classifier(
    plan: Plan, rule: str, step: Classifier, splits: Splits, *identity: Any
) -> FitPlan:
    """Plan a job that needs a fitted classifier. It only assembles a distributed fit's parts."""
    fit, split = plan_fit(plan, rule, step, splits, *identity), splits[0]
    if not step.fits_by_class(len(split.train)):
        return fit._replace(inputs=fit.inputs | {"choose_settings": [], "fit_classes": []})
    parts = {
        "choose_settings": choose_settings(plan, step, split).outputs,
        "fit_classes": paths(fit_classes(plan, step, split)),
    }
    return FitPlan(fit.name, fit.inputs | parts, costs.of_distributed_fit(step, split))


def read_training(classifier: Classifier, split: Split, inputs: Any) -> tuple[Features, Training]:
    """Open a job's inputs. The training set starts with any parts that other jobs have fitted."""
    files = by_step([*inputs.encodings, *inputs.pyramids, *inputs.compressed])
    reader = FirstSplitFeatures if classifier.reuses_first_split else Features
    features = reader(files, streamed=bool(inputs.classes))
    training = features.training(split)
    take_over(classifier, training, inputs.choices, inputs.classes)
    return features, training


@dataclass(frozen=True)
class CompressorFit:
    #: The step's key and type.
    step: str
    method: str
    size: int
    #: Mutual information with the classes. Projections have none, not being distributions.
    bits_before: float | None
    bits_after: float | None
    seconds: float


@dataclass(frozen=True)
class Fit:
    """What there is to say about a classifier on one split, besides its scores."""

    classes: list[str]
    #: The length of an image's vector.
    size: int
    choices: dict[str, Any]
    compressors: list[CompressorFit]


@dataclass(frozen=True)
class Scored:
    split: str
    images: list[str]
    #: (images, classes)
    scores: np.ndarray
    fit: Fit
    #: What was fitted here, by `fitted_name`.
    states: dict[str, State]


def fitted_name(step: Step) -> str:
    return "classifier" if isinstance(step, Classifier) else f"{type_name(step)}-{step.key}"


def describe_fit(
    classifier: Classifier, split: Split, features: Features, training: Training, scores: np.ndarray
) -> Scored:
    """Collect what is stored beside a split's scores."""
    best = classifier.best_estimator(training)
    states = learned_states(best, training)
    # Support vectors are large, and only the training images' own, which `rows` lists.
    fitted_here = {
        fitted_name(step): {
            n: a for n, a in states[step.key].items() if not n.startswith("support")
        }
        for step in best.walk()
        if step.key in states and (step is best or step.key in training.seconds)
    }
    fit = Fit(
        classes=split.classes,
        size=best.length_for(len(split.classes)),
        choices=classifier.choices(training) | best.choices(training),
        compressors=list(_compressors(best, split.name, features, training)),
    )
    return Scored(split.name, split.test or split.train, scores, fit, fitted_here)


def _compressors(
    classifier: Classifier, split: str, features: Features, training: Training
) -> Iterator[CompressorFit]:
    for step in in_stage("compressed", classifier.walk()):
        nats = training.state(step).get("information")
        before, after = (None, None) if nats is None else (nats / np.log(2)).tolist()
        seconds = features.fit_seconds(split, step) or training.seconds.get(step.key, 0.0)
        yield CompressorFit(step.key, type_name(step), step.size, before, after, seconds)


def write_scores(file: Path, fitted: Path, classifier: Classifier, splits: list[Scored]) -> None:
    states = ((f"{s.split}/{name}", state) for s in splits for name, state in s.states.items())
    write_arrays(fitted, [header(classifier), *states])
    parts = (
        {"split": [s.split] * len(s.images), "image": s.images, "scores": s.scores.astype(float)}
        for s in splits
    )
    write_parquet(file, parts, {scored.split: asdict(scored.fit) for scored in splits})


def read_scores(file: Path) -> Iterable[tuple[np.ndarray, Fit]]:
    """Yield each split's (images, classes) scores."""
    columns, fits = read_parquet(file, ["split", "scores"])
    pairs = list(zip(columns["split"], columns["scores"], strict=True))
    for split, fit in fits.items():
        compressors = [CompressorFit(**fields) for fields in fit.pop("compressors")]
        scores = np.array([row for name, row in pairs if name == split])
        yield scores, Fit(**fit, compressors=compressors)
