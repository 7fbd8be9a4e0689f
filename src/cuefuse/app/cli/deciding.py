"""The options and the notes that `predict` and `evaluate` share."""

import argparse
import sys

import numpy as np

from cuefuse.model.decision import DecisionRule, Found
from cuefuse.model.predictor import Predictor
from cuefuse.text import for_terminal

# Fractions of the images. A model of one class is meant to flag some.
_MANY, _NEARLY_ALL, _FEWEST_TO_MENTION = 0.25, 0.8, 4


def decision_rule(model: Predictor, options: argparse.Namespace) -> DecisionRule:
    """Also say what a threshold gave on the held-out images."""
    rule = model.rule.with_options(
        unknown=options.unknown,
        find=options.find,
        false_alarms=options.false_alarms,
        recall=options.recall,
        unsure=options.unsure,
    )
    if options.find is not None:
        assert rule.held_out
        found = rule.count_found(rule.held_out_outputs(), rule.held_out.labels)
        print(for_terminal(f"cuefuse: {_promise(found, options.find)}"), file=sys.stderr)
    return rule


def _promise(found: Found, name: str) -> str:
    parts = [
        f"{count} of {total} {whose}"
        for count, total, whose in (
            (found.hits, found.n_members, f"of '{name}'"),
            (found.false_alarms, found.n_others, "of the others"),
        )
        if total
    ]
    return f"Among held-out training images, this threshold takes {', and '.join(parts)}."


def drift_note(rule: DecisionRule, novelty: np.ndarray) -> str:
    """Say so if many images are more novel than nearly all training images were."""
    if rule.is_one_class:
        count, share = np.sum(novelty > 1), _NEARLY_ALL
        advice = (
            "pass the model's threshold. Unless they are all bad, the camera, the light or the "
            "files' quality has changed; then add such good images and train again."
        )
    else:
        count, share = (
            np.sum(novelty > (rule.neighbours.usual_limit if rule.neighbours else np.inf)),
            _MANY,
        )
        advice = (
            "are unlike the training images, so the model's score may not hold for them. If they "
            "are of its classes, label some and train again."
        )
    is_many = count >= max(_FEWEST_TO_MENTION, share * len(novelty))
    return f"{count} of the {len(novelty)} images {advice}" if is_many else ""
