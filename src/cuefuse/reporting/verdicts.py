"""The sentences that stand under the leading score: how sure it is, and what it hides."""

import math

import numpy as np

from cuefuse.model.decision import UNKNOWN, UNSURE
from cuefuse.results.advice import rarer_class
from cuefuse.results.by_column import Gap, clear_gaps
from cuefuse.results.intervals import auroc, lead_of, score_of
from cuefuse.results.outcomes import Dataset, Result

# An interval of this many points says little; so does a class that is scored on fewer images.
_TOO_WIDE, _FEWEST_A_CLASS = 30, 2


def verdicts(dataset: Dataset) -> list[str]:
    sentences = [_withheld(dataset), _true_rate(dataset), _too_few(dataset), _best(dataset)]
    return [*filter(None, sentences), *(_gap(gap, dataset) for gap in clear_gaps(dataset))]


def best_result(dataset: Dataset) -> Result:
    return next(iter(_ranked(dataset)), dataset.main)


def _ranked(dataset: Dataset) -> list[Result]:
    """Return the honest methods of a comparison, best first. The main one wins a tie."""
    if len(dataset.results) < 2:
        return []
    honest = (each for each in dataset.results.values() if not each.leaks)
    return sorted(honest, key=lambda r: (-round(score_of(r).mean, 1), r is not dataset.main))


def _withheld(dataset: Dataset) -> str:
    predicted = np.concatenate([outcome.predicted for outcome in dataset.main.outcomes])
    counts = {"unknown": np.sum(predicted == UNKNOWN), "unsure": np.sum(predicted == UNSURE)}
    parts = " and ".join(f"'{name}' for {count}" for name, count in counts.items() if count)
    sentence = f"The answer is {parts} of the {len(predicted)} images, and those count as misses."
    return sentence if parts else ""


def _true_rate(dataset: Dataset) -> str:
    """Say if a model of one class has too few images for the rate that it was asked for."""
    if not (rates := dataset.audit("false_alarms")) or rates["least"] <= rates["asked"] + 1e-9:
        return ""
    needed = math.ceil(1 / rates["asked"] - 1 - 1e-9)
    return (
        f"With so few distinct good images, the threshold flags about {rates['least']:.1%} of new "
        f"good ones, not {100 * rates['asked']:g}%. That rate takes {needed} images."
    )


def _too_few(dataset: Dataset) -> str:
    _, low, high, n_scored = score_of(dataset.main)
    n_classes = dataset.labels.positive.any(axis=0).sum()
    if high - low < _TOO_WIDE and n_scored >= _FEWEST_A_CLASS * n_classes:
        return ""
    n_groups = len(
        {group for o in dataset.main.outcomes for group in dataset.images.groups[o.rows]}
    )
    kind = "groups" if n_groups < n_scored else "images"
    scored = f"{n_scored} images in {n_groups} groups" if n_groups < n_scored else n_scored
    return (
        f"These are too few {kind} to tell how good the model is: {scored} were scored, for "
        f"{n_classes} {'class' if n_classes == 1 else 'classes'}."
    )


def auroc_sentence(dataset: Dataset) -> str:
    if not (area := auroc(dataset.main.outcomes, dataset.images.groups)):
        return ""
    return f"The AUROC is {area.mean:.1f}% (95% interval {area.low:.1f} to {area.high:.1f})."


def _best(dataset: Dataset) -> str:
    if len(ranked := _ranked(dataset)) < 2:
        return ""
    best, second = ranked[:2]
    score, (lead, low, high, _) = score_of(best).mean, lead_of(best, second)
    tied = [each.name for each in ranked if round(score_of(each).mean, 1) == round(score, 1)]
    verdict = "is real" if low > 0 else "may be chance, so call it a tie"
    sentence = (
        f"{', '.join(tied[:-1])} and {tied[-1]} tie, at {score:.1f}%."
        if tied[1:]
        else f"The best is {best.name}, at {score:.1f}%. Its lead of {lead:.1f} points over "
        f"{second.name} {verdict} (95% interval {low:+.1f} to {high:+.1f})."
    )
    if best is dataset.main or "model" not in dataset.record.files:
        return sentence
    return (
        f"{sentence} The saved model is {dataset.main.name}, at {score_of(dataset.main).mean:.1f}%."
    )


def error_name(dataset: Dataset, label: str) -> str:
    """Name the errors on one of two classes. The rarer is taken for the one that is sought."""
    sought = dataset.classes[rarer_class(dataset)]
    if label == sought:
        return f"misses of {sought}"
    return f"false alarms ({label} taken for {sought})" if label else "errors"


def _gap(gap: Gap, dataset: Dataset) -> str:
    return (
        f"The {error_name(dataset, gap.label)} clearly differ by {gap.column}: "
        f"{gap.errors:.1f}% for {gap.value or '(blank)'}, and {gap.elsewhere:.1f}% for the rest."
    )
