"""Whether more images would help, where to set thresholds, and what to do next."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.model.decision import Found
from cuefuse.results.intervals import score_of
from cuefuse.results.outcomes import Dataset, Trial

_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FALSE_ALARMS, _USUAL_FALSE_ALARMS = (1, 2, 5, 10, 20, 40), 5
# In points. An accuracy is quoted only if it rests on this many answers.
_WORTH_HAVING, _NEARLY_ALL, _WIDE, _FEWEST_ANSWERS = 0.5, 99, 10, 20


class Curve(NamedTuple):
    images: list[int]
    points: list[float]
    interpretation: str


class Answered(NamedTuple):
    """Coverage and accuracy at a confidence threshold, in percent."""

    threshold: float
    share: float
    accuracy: float
    n_answers: int


class TradeOff(NamedTuple):
    """What `--find` gives for a class, by the percentage of false alarms that is asked for."""

    label: str
    found: dict[int, Found]


def learning_curve(dataset: Dataset) -> Curve | None:
    if not (dataset.held_out and (stored := dataset.audit("curve"))):
        return None
    images = np.rint(stored["shares"] * len(dataset.held_out.rows)).astype(int).tolist()
    points = stored["points"].tolist()
    if len(points) < 2:
        return Curve(images, points, "There are too few images for a learning curve. Add more.")
    gain = points[-1] - points[-2]
    if points[-1] >= _NEARLY_ALL:
        verdict = "More images of the same kind have little left to add"
    elif gain < _WORTH_HAVING:
        verdict = "More images of the same kind may not help"
    else:
        verdict = f"More images {'should' if stored['is_rising'] else 'may'} help"
    change = f"going from {images[-2]} to {images[-1]} moved the score by {gain:+z.1f} points"
    return Curve(images, points, f"{verdict}: {change}.")


def answered(trial: Trial | None) -> list[Answered]:
    if not trial or not trial.rule.has_one_confidence:
        return []
    rows = []
    for threshold in _THRESHOLDS:
        predicted = replace(trial.rule, min_probability=threshold).decide(trial.outputs).predicted
        if len(right := (predicted == trial.labels.indices)[predicted >= 0]):
            share = 100 * len(right) / len(predicted)
            rows.append(Answered(threshold, share, 100 * right.mean(), len(right)))
    return rows


def trade_off(trial: Trial | None) -> TradeOff | None:
    """Count for the class that is sought, the rarer of two, or the one found least often."""
    if not trial:
        return None
    rule, labels, found = trial.rule, trial.labels, {}
    counts = labels.positive.sum(axis=0)
    if not (scored := np.flatnonzero((counts > 0) & (labels.matrix < 0).any(axis=0)).tolist()):
        return None
    if rule.sought_class is not None:
        index = rule.sought_class
    elif labels.n_classes == 2:
        index = min(scored, key=counts.__getitem__)
    else:
        hits = (rule.decide(trial.outputs).given & labels.positive).sum(axis=0)
        index = min(scored, key=lambda index: hits[index] / counts[index])
    for percent in _FALSE_ALARMS if index in scored else ():
        # The model may have too few images to promise the rate.
        with suppress(InputError):
            finding = rule.with_options(rule.unknown_rate, rule.classes[index], percent / 100)
            found[percent] = finding.count_found(trial.outputs, labels.matrix)
    return TradeOff(rule.classes[index], found) if found else None


def rarer_class(dataset: Dataset) -> int:
    return dataset.images.anomaly_class or int(dataset.labels.positive.sum(axis=0).argmin())


def next_steps(dataset: Dataset, n_suspects: int, width: float) -> list[tuple[str, str]]:
    """Return sentences, each with the section that bears it out. `width` is the interval's."""
    steps = []
    if n_suspects:
        steps.append(
            (f"Check the labels that the model doubts: there are {n_suspects}.", "suspects")
        )
    is_flawless = score_of(dataset.given.main).mean >= _NEARLY_ALL
    if (curve := learning_curve(dataset)) and not is_flawless:
        steps.append((curve.interpretation, "curve"))
    if width > _WIDE:
        steps.append(("The score is rough. Label more images to make it surer.", "scores"))
    if dataset.held_out and dataset.images.anomaly_class is None:
        sentence = (
            "Before you rely on it, run cuefuse evaluate on photos from another day or place."
        )
        steps.append((sentence, "scores"))
    if dataset.images.has_only_good_images:
        return [*steps, ("Evaluate it on some bad images, to learn how many it finds.", "scores")]
    if len(dataset.classes) == 2 and (trade := trade_off(dataset.trial)):
        percent = min(trade.found, key=lambda percent: abs(percent - _USUAL_FALSE_ALARMS))
        found = trade.found[percent]
        sentence = (
            f"To set the threshold yourself, predict with --find {shlex.quote(trade.label)} "
            f"--false-alarms {percent / 100:g}: that finds {found.hits} of {found.n_members}, with "
            f"{found.false_alarms} false alarms among {found.n_others}."
        )
        steps.append((sentence, "trade"))
    everything, *fewer = answered(dataset.trial) or [Answered(0, 100, 100, 0)]
    halving = (row for row in fewer if 2 * (100 - row.accuracy) <= 100 - everything.accuracy)
    row = next((row for row in halving if row.n_answers >= _FEWEST_ANSWERS), None)
    if row and everything.accuracy < 100 and not is_flawless:
        sentence = (
            f"To halve the errors, let a person check the doubtful images. With --unsure "
            f"{row.threshold:g}, predict answers {row.share:.0f}% of all, and {row.accuracy:.1f}% "
            "of those rightly."
        )
        steps.append((sentence, "unsure"))
    return steps
