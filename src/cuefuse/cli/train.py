"""`cuefuse train`: drives the workflow, and shows only progress, notes and the result."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml
from tqdm import tqdm

from cuefuse.cli.run import snakemake_command
from cuefuse.core.errors import InputError
from cuefuse.core.storage import replacing, write_text
from cuefuse.pipeline.job import logged_messages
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
    if not _run_quietly(arguments + options.for_snakemake, work):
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


def _run_quietly(arguments: list[str], work: Path) -> bool:
    """Show the events of the logger plug-in. Snakemake's own output only explains a strange end."""
    reader, writer = os.pipe()
    logger = ["--logger-cuefuse-descriptor", str(writer), "--logger", "cuefuse"]
    bar = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} jobs, {elapsed} so far, {remaining} left"
    shown: set[str] = set()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        subprocess.Popen(
            snakemake_command(logger + arguments), stdout=output, stderr=output, pass_fds=[writer]
        ) as process,
        os.fdopen(reader) as events,
        tqdm(
            desc="Training", total=1, bar_format=bar, smoothing=0, leave=False, disable=None
        ) as progress,
    ):
        os.close(writer)
        for event in map(json.loads, events):
            if "total" in event:
                progress.total = event["total"]
                progress.update(event["done"] - progress.n)
            messages = [m for log in event.get("logs", ()) for m in logged_messages(work / log)]
            for message in filter(None, [event.get("message"), *messages]):
                if message not in shown:
                    progress.write(message, sys.stderr)
                    shown.add(message)
        if process.wait() and not any(message.startswith("cuefuse: error: ") for message in shown):
            output.seek(0)
            sys.stderr.writelines(output.readlines()[-_LINES_OF_A_STRANGE_FAILURE:])
    return not process.returncode
