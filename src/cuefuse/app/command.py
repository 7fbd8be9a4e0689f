"""Starting Snakemake on the packaged workflow, here or on a cluster."""

import getpass
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cuefuse.config.documents import read_config, read_pairs
from cuefuse.errors import InputError
from cuefuse.home import HOME

_CONFIG, _CONFIG_FILES = ("--config", "-C"), ("--configfile", "--configfiles")
_EXECUTORS = {"slurm": "slurm", "cluster": "cluster_generic"}


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Build the command. Shipped profiles and configs can be named as in a checkout, or alone."""
    try:
        getpass.getuser()
    except (KeyError, OSError):
        # As in a container whose user has no account. Snakemake asks for a name.
        os.environ["USER"] = "user"
    words: list[str] = []
    files, pairs, option = [], [], ""
    for word in (part for argument in arguments for part in _split_option(argument)):
        option = word if word.startswith("-") else option
        # Snakemake would keep only the last of a repeated option, and refuses `a.b=`.
        if word in (*_CONFIG, *_CONFIG_FILES):
            continue
        if option in _CONFIG_FILES:
            files.append(config_file(word))
        elif option in _CONFIG:
            pairs.append(_for_snakemake(word))
        else:
            words.append(_profile(word) if words[-1:] == ["--profile"] else word)
    start = [sys.executable, "-m", "snakemake", "--snakefile", str(HOME / "workflow/Snakefile")]
    if "--workflow-profile" not in words:
        # Else it would take anything named `default` in the working folder.
        start += ["--workflow-profile", str(HOME / "workflow/profiles/default")]
    end = words.index("--") if "--" in words else len(words)
    settings = ["--configfile", *files] if files else []
    settings += ["--config", *pairs] if pairs else []
    return start + words[:end] + settings + words[end:]


def _split_option(word: str) -> list[str]:
    options = ("--profile", "--workflow-profile", *_CONFIG, *_CONFIG_FILES)
    return word.split("=", 1) if word.partition("=")[0] in options else [word]


def config_file(name: str) -> str:
    shipped = (path for path in HOME.glob("config/**/*.yaml") if path.stem == Path(name).stem)
    if (
        Path(name).parent.as_posix() in (".", "config", "config/presets")
        and not Path(name).is_file()
    ):
        name = str(next(shipped, name))
    # Snakemake reads it first, and would hang on an endless one.
    read_config(Path(name))
    return name


def _for_snakemake(pair: str) -> str:
    ((key, value),) = read_pairs([pair]).items()
    return (
        f"{key}={json.dumps(value, ensure_ascii=False)}" if "." in pair.partition("=")[0] else pair
    )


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


def silent_waiting(executor: Any) -> str | None:
    """Return a warning, given the settings of Snakemake's executor."""
    if getattr(executor, "submit_cmd", None) and not (executor.status_cmd and executor.cancel_cmd):
        return (
            "Give --cluster-generic-status-cmd and --cluster-generic-cancel-cmd too. Without the "
            "first, a job that the scheduler kills outright is waited for for ever; without the "
            "second, jobs outlive a stopped run. docs/cluster.md has examples."
        )
    if getattr(executor, "status_command", None) == "sacct":
        with suppress(OSError, subprocess.SubprocessError):
            shown = subprocess.check_output(["scontrol", "show", "config"], text=True, timeout=20)
            kinds = (
                line for line in shown.splitlines() if line.startswith("AccountingStorageType")
            )
            if any("none" in kind or "null" in kind for kind in kinds):
                return (
                    "This Slurm keeps no accounts, so no job will be seen to end. Stop, and add "
                    "--slurm-status-command squeue --slurm-no-account."
                )
    return None
