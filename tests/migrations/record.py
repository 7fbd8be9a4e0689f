"""Records what a release stores and answers: `python record.py ARCHIVE [EXPERIMENT...]`.

Run it from the tests of that version's checkout. The archive holds drawn images, a small model of
each experiment (or of all) with its scores, a work folder with what `load_run` gives of it, and the
version's config keys.
"""

import json
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from cuefuse import Model, load_run
from cuefuse.datasets.demo import draw_image

# The work folder records where its images were, so that is the same on every machine.
FOLDER = Path("/tmp/cuefuse-release")
KINDS = [("red", "star"), ("red", "disc"), ("blue", "star")]
STEPS = {
    "grid": {"type": "grid", "step": 6, "bin_sizes": [3, 5]},
    "keypoints": {"type": "mix", "samplers": ["grid", {"type": "harris_laplace"}]},
    "sift": {"type": "sift", "keypoints": "keypoints"},
    "hue": {"type": "hue", "keypoints": "keypoints"},
    "shape_words": {"type": "kmeans", "cue": "sift", "size": 12, "samples": 2000},
    "hue_words": {"type": "kmeans", "cue": "hue", "size": 8, "samples": 2000},
    "shape": {"type": "pyramid", "words": "shape_words", "levels": 1},
    "hues": {"type": "pyramid", "words": "hue_words"},
    "compact": {"type": "ditc", "input": "shape", "size": 10},
    "compound": {"type": "merged_words", "words": ["shape_words", "hue_words"], "size": 10},
    "mixture": {"type": "gmm", "cue": "hue", "size": 3, "components": 4, "samples": 2000},
}
BOTH = ["shape", "hues"]
EXPERIMENTS = {
    "svm": {"channels": BOTH, "classifier": {"C": [1, 10], "weights": "tuned"}},
    "kernels": {
        "channels": [
            {"type": "chi_squared", "input": "shape"},
            {"type": "hellinger", "input": "hues"},
        ]
    },
    "product": {"channels": BOTH, "classifier": {"combine": "product"}},
    "streaming": {"channels": BOTH, "classifier": {"max_exact": 1}},
    "logistic": {"channels": BOTH, "classifier": {"type": "logistic"}},
    "lrff": {"channels": BOTH, "classifier": {"type": "lrff"}},
    "choice": {"channels": ["compact", "hues"], "choose": {"compact.size": [5, 10]}},
    "compressors": {
        "channels": [{"type": kind, "input": "shape", "size": 5} for kind in ("aib", "pca", "pls")]
    },
    "words": {
        "channels": [
            {"type": "attention", "words": "shape_words", "attend": ["hue_words"]},
            {"type": "pyramid", "words": "compound"},
        ]
    },
    "residuals": {
        "channels": [
            {"type": "fisher", "mixture": "mixture"},
            {"type": "vlad", "words": "hue_words"},
        ]
    },
}
CONFIG = {
    "extends": [],
    "image_size": 64,
    "split": {"folds": 2},
    "steps": STEPS,
    "experiments": EXPERIMENTS,
    "main": "svm",
    "baseline": "svm",
    "tables": {"some": {"title": "Some", "rows": [{"experiment": "svm"}, {"experiment": "lrff"}]}},
    "figures": {"sizes": {"title": "Sizes", "kind": "size", "experiments": {"SVM": "svm"}}},
}


def draw(folder, seeds):
    for colour, shape in KINDS:
        (FOLDER / folder / f"{colour}_{shape}").mkdir(parents=True)
        for seed in seeds:
            image = Image.fromarray(draw_image(colour, shape, seed)[0]).resize((64, 64))
            image.quantize(64).save(FOLDER / folder / f"{colour}_{shape}/{seed}.png")


def train(name, work, *settings):
    command = [Path(sys.executable).with_name("cuefuse"), "train", "photos", "--workdir", work]
    command += ["--out", f"models/{name}.cuefuse", "--configfile", "settings.yaml"]
    subprocess.run([*command, "--config", *settings], cwd=FOLDER, check=True)
    return Model.load(FOLDER / f"models/{name}.cuefuse")


def config_keys():
    reference = runpy.run_path(str(Path(__file__).parents[2] / "docs/reference.py"))["page"]()
    keys, heading = {}, None
    for line in reference.splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif line.startswith("| `"):
            keys.setdefault(heading, []).append(line.split("`")[1])
    return keys


def intermediates(folder):
    """Return a sum that depends on the order of the values, for each thing that can be loaded."""
    run = load_run(folder)
    arrays = {
        "pyramid": run.features("shape", split=2),
        "compressed": run.features("compact"),
        "kernel": run.kernel("hues"),
        "dictionary": run.dictionary("shape_words", split=2)["centroids"],
        "descriptors": run.descriptors("hue", "red_star/3.png"),
    }
    return {name: float(a.ravel() @ np.cos(np.arange(a.size))) for name, a in arrays.items()}


def main(archive, *kinds):
    draw("photos", range(8))
    draw("new", [50])
    (FOLDER / "settings.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    new, answers = sorted(FOLDER.glob("new/*/*.png")), {}
    for name in kinds or EXPERIMENTS:
        model = train(name, "scratch", f"only={name},svm", f"main={name}")
        answers[name] = {
            "classes": model.classes,
            "scores": model.decision_function(new).tolist(),
            "probabilities": model.predict_proba(new).tolist(),
        }
    train("svm", "work", "main=svm")
    answers["intermediates"] = intermediates(FOLDER / "work/results/photos")
    (FOLDER / "answers.json").write_text(json.dumps(answers))
    (FOLDER / "config_keys.json").write_text(json.dumps(config_keys()))
    for unneeded in ("scratch", "work/.snakemake", "work/results/_logs"):
        shutil.rmtree(FOLDER / unneeded)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as zipped:
        for path in sorted(FOLDER.rglob("*")):
            if path.is_file():
                zipped.write(path, path.relative_to(FOLDER))
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main(*sys.argv[1:])
