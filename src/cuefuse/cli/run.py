"""`cuefuse run`: Snakemake on the packaged workflow."""

import argparse
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cuefuse.core.errors import InputError
from cuefuse.home import HOME

_EXECUTORS = {"slurm": "slurm", "cluster": "cluster_generic"}


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Build the command. Shipped profiles and configs can be named as in a checkout, or alone."""
    words = [part for word in arguments for part in _split_option(word)]
    for index in range(1, len(words)):
        if words[index - 1] == "--profile":
            words[index] = _profile(words[index])
        elif words[index - 1] in ("--configfile", "--configfiles"):
            shipped = HOME.glob(f"config/**/{Path(words[index]).stem}.yaml")
            is_shipped = Path(words[index]).parent.as_posix() in (".", "config", "config/presets")
            if is_shipped and not Path(words[index]).is_file():
                words[index] = str(next(shipped, words[index]))
    return [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(HOME / "workflow/Snakefile"),
        *words,
    ]


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith(("--profile=", "--configfile=")) else [word]


def _profile(name: str) -> str:
    short = name.removeprefix("workflow/profiles/")
    if (Path(name) / "config.yaml").exists() or not (HOME / "workflow/profiles" / short).is_dir():
        return name
    if short in _EXECUTORS and not importlib.util.find_spec(
        f"snakemake_executor_plugin_{_EXECUTORS[short]}"
    ):
        raise InputError(
            f'This profile needs an extra: in the cuefuse checkout, `pip install ".[{short}]"`.'
        )
    return str(HOME / "workflow/profiles" / short)


def main(options: argparse.Namespace) -> int:
    os.execv(sys.executable, snakemake_command(options.for_snakemake))
