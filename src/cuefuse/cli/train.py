"""`cuefuse train`: drives the workflow, and shows only progress, notes and the result."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from tqdm import tqdm

from cuefuse.cli.run import snakemake_command
from cuefuse.core.errors import InputError
from cuefuse.core.storage import replacing, write_text
from cuefuse.settings.files import amend, defines_experiments, load_settings, read_config

_LINES_OF_A_STRANGE_FAILURE = 25


def main(options: argparse.Namespace) -> int:
    if options.out.is_dir():
        raise InputError(f"--out names the model's file, and {options.out} is a folder.")
    if not Path(options.images).exists():
        raise InputError(f"{options.images} does not exist. Give class folders or a label table.")
    settings = load_settings(_config(options), [options.configfile] if options.configfile else [])
    work = (options.workdir or options.out.with_name(f"{options.out.name}.work")).absolute()
    config = settings.model_dump(mode="json", exclude_unset=True)
    is_new = not work.exists()
    # All that the settings extend is already in them.
    write_text(work / "train.yaml", yaml.safe_dump(config | {"extends": []}, sort_keys=False))

    arguments = ["--directory", str(work), "--configfile", str(work / "train.yaml")]
    arguments += ["--profile", options.profile] if options.profile else []
    arguments += ["--cores", str(options.cores)] if options.profile in (None, "workstation") else []
    if not _run_quietly(snakemake_command(arguments + options.for_snakemake)):
        if is_new and not (work / "results").exists():
            shutil.rmtree(work)
        return 1
    results = work / "results" / settings.name
    with replacing(options.out) as partial:
        shutil.copy(results / "model.cuefuse", partial)
    print((results / "summary.txt").read_text(encoding="utf-8").lstrip())
    print(f"Model:  {options.out}\nReport: {results / 'report.html'}")
    return 0


def _config(options: argparse.Namespace) -> dict[str, Any]:
    given = read_config(options.configfile) if options.configfile else {}
    for pair in options.config:
        key, equals, text = pair.partition("=")
        try:
            value = yaml.safe_load(text if equals else "[")
        except yaml.YAMLError:
            raise InputError(f"--config takes KEY=VALUE with a YAML value, not '{pair}'.") from None
        for part in reversed(key.split(".")):
            value = {part: value}
        given = amend(given, value)
    extends = given.get("extends") or []
    extends = extends if isinstance(extends, list) else [extends]
    if options.preset or not (extends or defines_experiments(given)):
        given["extends"] = [options.preset or "accurate", *extends]
    defaults = {"split": {"folds": 5}, "save_model": "all"}
    return defaults | given | {"images": str(Path(options.images).absolute())}


def _run_quietly(command: list[str]) -> bool:
    """Pass on cuefuse's own messages, and turn Snakemake's count of jobs into a progress bar."""
    output, ours, explained = [], False, False
    bar = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} jobs, {elapsed} so far, {remaining} left"
    with (
        subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as process,
        tqdm(
            desc="Training", total=1, bar_format=bar, smoothing=0, leave=False, disable=None
        ) as progress,
    ):
        for line in process.stderr or ():
            output.append(line)
            # A message's further lines are indented by two spaces, and Snakemake's by four.
            ours = line.startswith("cuefuse: ") or (ours and re.match(r"  \S", line) is not None)
            if ours and output.count(line) == 1:
                explained |= line.startswith("cuefuse: error: ")
                progress.write(line, sys.stderr, end="")
            elif counted := re.match(r"(\d+) of (\d+) steps|total +()(\d+)", line):
                progress.total = int(counted[2] or counted[4])
                progress.update(int(counted[1] or 0) - progress.n)
    if process.returncode and not explained:
        sys.stderr.writelines(output[-_LINES_OF_A_STRANGE_FAILURE:])
    return not process.returncode
