"""Running the workflow and the command line as a user does."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from cuefuse.settings.files import amend

CHECKOUT = Path(__file__).parents[2]

#: The default config at a size that takes seconds.
SMALL = {
    "name": "small",
    "image_size": 96,
    "splits": 1,
    "classifier": {"C": 10},
    "steps": {
        "grid": {"bin_sizes": [3, 5]},
        **{
            name: {"size": 40, "samples": 3000}
            for name in ("shape_words", "hue_words", "name_words")
        },
        **{f"compact_{name}": {"size": 30} for name in ("shape", "hues", "names")},
    },
}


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
