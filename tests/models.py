"""Models of every kind of channel, fitted in this process on the drawn images."""

import itertools
from functools import cache

import numpy as np

from cuefuse import Model
from cuefuse.classifiers.fusion import Fusion
from cuefuse.config.experiments import build_experiments, with_class_names
from cuefuse.config.merge import read_settings
from cuefuse.config.registry import StepBuilder
from cuefuse.datasets.demo import COLOURS, SHAPES, SIDE, draw_image
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.home import HOME
from cuefuse.images.loading import WorkingSize
from cuefuse.model.predictor import Predictor
from cuefuse.networks.backbone import Converted
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import dictionaries, loaded_states
from cuefuse.steps.training import Training

KINDS = list(itertools.product(COLOURS, SHAPES))
STEPS = {
    "grid": {"type": "grid", "step": 8, "bin_sizes": [4, 6]},
    "sift": {"type": "sift", "keypoints": "grid"},
    "shape": {"type": "kmeans", "cue": "sift", "size": 30},
    "colour": {"type": "kmeans", "cue": {"type": "hue", "keypoints": "grid"}, "size": 20},
    "pyramid": {"type": "pyramid", "words": "shape", "levels": 1},
    "colours": {"type": "pyramid", "words": "colour"},
    "codes": {"type": "sparse_codes", "words": "shape"},
    "pooled": {"type": "pyramid", "words": "codes", "levels": 1, "pooling": "max"},
    "fisher": {"type": "fisher", "mixture": "mixture"},
    "statistics": {"type": "colour_statistics", "keypoints": "grid"},
    "mixture": {
        "type": "gmm",
        "cue": "statistics",
        "size": 32,
        "components": 20,
        "coordinates": False,
    },
}
ADDITIVE = {
    "fusion": {"channels": ["pyramid", "colours"], "weights": [0.5, 2]},
    "kernels": {
        "channels": [
            {"type": "chi_squared", "input": "pyramid"},
            {"type": "hellinger", "input": "colours"},
        ]
    },
    "ditc": {"channels": [{"type": "ditc", "input": "pyramid", "size": 15}, "colours"]},
    "attention": {"channels": [{"type": "attention", "words": "shape", "attend": ["colour"]}]},
    "compound": {
        "channels": [
            {
                "type": "pyramid",
                "words": {"type": "merged_words", "words": ["shape", "colour"], "size": 30},
            }
        ]
    },
    "fisher": {"channels": ["fisher"]},
    "regions": {"channels": [{"type": "vlad", "words": "shape", "layout": ["1x1", "2x2"]}]},
    "codes": {"channels": [{"type": "cosine", "input": "pooled"}]},
    "merged_codes": {
        "channels": [
            STEPS["pooled"] | {"words": {"type": "merged_words", "words": ["codes"], "size": 6}}
        ]
    },
    "streaming": {"channels": ["pyramid", "colours"], "max_exact": 10},
}
OTHERS = {
    "pca": {"channels": [{"type": "pca", "input": "fisher", "size": 20}]},
    "lrff": {"type": "lrff", "channels": ["colours"], "l1_ratio": 1, "strengths": 0.03},
    "product": {"channels": ["colours", "colours"], "combine": "product"},
}


def fit(settings, each=4, multilabel=False):
    return fit_classifier(StepBuilder(STEPS).build({"type": "svm"} | settings), each, multilabel)


def fit_preset(name, **amended):
    """A preset's own steps, with small dictionaries. Of a choice, every option in turn."""
    settings = read_settings([HOME / f"config/presets/{name}.yaml"], [], HOME)
    small = {"size": 4, "iterations": 2}
    steps = {
        n: s | small if s["type"] in ("gmm", "kmeans") else s for n, s in settings.steps.items()
    }
    steps |= {n: steps[n] | changes for n, changes in amended.items() if n in steps}
    classes = ["_".join(kind) for kind in KINDS[:3]]
    settings = with_class_names(settings.model_copy(update={"steps": steps}), classes)
    (experiment,) = build_experiments(settings, "drawn")
    options = getattr(experiment.classifier, "options", [experiment.classifier])
    # With every cue, however little a tiny network's are worth.
    options = [o.replaced(least_share=0) if isinstance(o, Fusion) else o for o in options]
    return [fit_classifier(option, 2, kinds=KINDS[:3]) for option in options]


def fit_classifier(classifier, each, multilabel=False, kinds=KINDS, remembers=False):
    states, names = loaded_states([classifier]), ["_".join(kind) for kind in kinds]
    states |= {s.key: _converted(s) for s in classifier.walk() if isinstance(s, Converted)}
    size = WorkingSize(SIDE, least_side=max(step.least_side for step in classifier.walk()))
    blank = Predictor(classifier, states, {}, names, False, size, {})
    images = [blank.open(draw_image(*kind, seed)[0]) for kind in kinds for seed in range(each)]
    for step in dictionaries(classifier):
        states[step.key] = step.learn(
            np.concatenate([draw_descriptors(i, step.cue, 100, 0) for i in images])
        )
    matrix = Labels.of_classes(np.arange(len(images)) // each, len(kinds)).matrix
    source = blank.batch(list(map(blank.encode, images)))._source
    training = Training(source, Labels(matrix, multilabel), np.arange(len(images)))
    predictor = Predictor.fit(classifier, training, states, names, size, {})
    ids = [f"{0xABC + number:016x}" for number in range(len(images))]
    return Model(predictor.remembering(training, ids) if remembers else predictor)


_converted = cache(lambda step: step.convert())


def reloaded(model, folder):
    model.save(folder / "model")
    return Model.load(folder / "model")
