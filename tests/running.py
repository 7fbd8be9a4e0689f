"""Running the workflow and the command line as a user does."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from cuefuse.config.experiments import experiments_by_dataset
from cuefuse.config.merge import amend, load_settings
from cuefuse.jobs.dataset import plan_dataset

CHECKOUT = Path(__file__).parents[1]

#: Two of the default config's cues through every stage, at a size that takes seconds.
SMALL = {
    "name": "small",
    "image_size": 96,
    "splits": 1,
    "classifier": {"C": 10},
    "steps": {
        "grid": {"bin_sizes": [3, 5]},
        **{name: {"size": 40, "samples": 3000} for name in ("shape_words", "hue_words")},
        "compact_shape": {"size": 30},
    },
    "experiments": {
        "compact": {"channels": ["compact_shape"]},
        "late_fusion": {"channels": ["shape", "hues"]},
    },
    "tables": {"shape": {"title": "Shape alone", "rows": [{"experiment": "compact"}]}},
}

#: A choice between two SVMs on Fisher vectors, whose low `max_exact` makes its fit distributed.
DISTRIBUTED = {
    "name": "divided",
    "extends": [],
    "image_size": 96,
    "splits": 1,
    "keep_descriptors": False,
    "steps": {
        "cue": {"type": "colour_statistics", "keypoints": {"type": "grid", "bin_sizes": [3]}},
        "mixture": {"type": "gmm", "cue": "cue", "size": 8, "components": 10, "samples": 3000},
        "fisher": {"type": "fisher", "mixture": "mixture"},
    },
    "classifier": {"type": "svm", "max_exact": 30},
    "experiments": {
        "svm": {"channels": ["fisher"], "choose": {"classifier.C": [1e-6, 3]}, "subsample": 25}
    },
    "tables": {"all": {"title": "All", "rows": [{"experiment": "svm"}]}},
}


#: The cache's folders that jobs write, in the pipeline's order.
STAGES = (
    *("keypoints", "descriptors", "samples", "dictionaries", "encodings"),
    *("pyramids", "compressed", "scores", "models"),
)


def call(command, fails=False, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert bool(done.returncode) == fails, done.stdout[-2000:] + done.stderr[-6000:]
    return done


def snakemake_command(directory, *arguments, cores=2):
    start = [sys.executable, "-m", "snakemake", "--snakefile", CHECKOUT / "Snakefile"]
    return [*start, "--cores", str(cores), "--directory", directory, *arguments]


def snakemake(directory, *arguments, fails=False, cores=2, **options):
    done = call(
        snakemake_command(directory, *arguments, cores=cores), fails, cwd=CHECKOUT, **options
    )
    return done.stdout + done.stderr


def write_config(directory, config, name="settings"):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{name}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return directory / f"{name}.yaml"


def small_run(directory, images, *arguments, fails=False, cores=2, **config):
    file = write_config(directory, amend(SMALL, config | {"images": str(images)}))
    return snakemake(directory, *arguments, "--configfile", file, fails=fails, cores=cores)


def cuefuse(*arguments, fails=False, **options):
    return call([Path(sys.executable).with_name("cuefuse"), *arguments], fails, **options)


def planned(results, **config):
    """Plan a config's one data set, and return its record, its jobs and its lists' writers."""
    ((name, (settings, experiments)),) = experiments_by_dataset(load_settings(config)).items()
    return plan_dataset(name, settings, experiments, results)


def jobs(output):
    """Count the jobs of each rule in Snakemake's output."""
    names = re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)
    return {name: names.count(name) for name in names if name not in ("default", "all")}


def mean_scores(folder, metric="accuracy"):
    scores = pd.read_csv(folder / "scores.csv").query("metric == @metric")
    return scores.groupby("experiment")["value"].mean()


def predictions(directory, name="small"):
    frame = pd.read_parquet(directory / "results" / name / "predictions.parquet")
    return frame.assign(scores=frame["scores"].map(list))


def stored_files(directory, stage="*"):
    """Return the paths of a stage's files, relative to the cache."""
    cache = directory / "results/_cache"
    files = (path for path in cache.glob(f"[!_]*/{stage}/**/*") if path.is_file())
    return sorted(str(path.relative_to(cache)) for path in files)
