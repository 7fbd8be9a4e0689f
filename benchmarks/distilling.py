"""What `distilled` offers beyond its trivial baseline, the scores of the SVM that it learns from.

On the classes that it was fitted to, those scores are shorter and no less accurate. So this fits
both to eight of the 15 Scenes, and classifies the other seven from their values alone.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.processes import measure, workflow
from benchmarks.runs import Figures
from cuefuse import load_run
from cuefuse.config.experiments import named_steps
from cuefuse.config.registry import step_class
from cuefuse.steps import Step
from cuefuse.steps.labels import Labels
from cuefuse.steps.training import Batch, Source, Training

_DRAWS, _KNOWN, _SIZE = 10, 8, 200


def _given(pyramid: Step, vectors: np.ndarray) -> Source:
    return lambda step: vectors if step.key == pyramid.key else None


def _linear_score(values: np.ndarray, classes: np.ndarray, trains: np.ndarray) -> float:
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-1, 4, 11)))
    found = ridge.fit(values[trains], classes[trains]).predict(values[~trains])
    return 100 * balanced_accuracy_score(classes[~trains], found)


def distilling(data: Path, work: Path) -> Figures:
    measure(workflow(Path(__file__).with_name("scenes.yaml"), f"data={data}"), work)
    run = load_run(work / "results/scenes")
    pyramid, vectors = named_steps(run.settings)["pyramid"], run.features("pyramid")
    classes = pd.factorize(run.manifest["labels"].str[0])[0]
    trains = (run.manifest["splits"].str[0] == "train").to_numpy()
    steps = {
        "The SVM's own scores": step_class("svm")(channels=[pyramid], C=10, balanced=False),
        f"`distilled` to {_SIZE}": step_class("distilled")(input=pyramid, size=_SIZE),
        f"PCA of square roots to {_SIZE}": step_class("pca")(input=pyramid, size=_SIZE),
    }
    scores, megabytes = {name: [] for name in steps}, {}
    for seed in range(_DRAWS):
        is_known = np.random.default_rng(seed).permutation(classes.max() + 1)[classes] < _KNOWN
        fitted, new = is_known & trains, ~is_known
        labels = Labels.of_classes(pd.factorize(classes[fitted])[0], _KNOWN)
        training = Training(_given(pyramid, vectors[fitted]), labels, np.arange(len(labels)))
        batch = Batch(_given(pyramid, vectors[new]), training.state)
        for name, step in steps.items():
            scores[name].append(_linear_score(batch.output(step), classes[new], trains[new]))
            megabytes[name] = sum(array.nbytes for array in training.state(step).values()) / 1e6
    scores = pd.DataFrame(scores)
    for name, each in scores.items():
        lead = each - scores.iloc[:, 0]
        figure = f"{each.mean():.1f}%, {lead.mean():+.1f} ± {2 * lead.sem():.1f}"
        yield name, f"{figure}; {megabytes[name]:.1f} MB"


ALL = {"distilling": distilling}
