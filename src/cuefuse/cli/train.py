"""`cuefuse train`: drives the workflow, and shows only progress, notes and the result."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from tqdm import tqdm

from cuefuse.cli.run import config_file, snakemake_command
from cuefuse.core.errors import InputError
from cuefuse.core.storage import file_digest, is_our_archive, read_json, replacing, write_text
from cuefuse.pipeline.job import is_current, logged_messages
from cuefuse.pipeline.lock import take_lock
from cuefuse.settings.documents import read_pairs
from cuefuse.settings.files import read_settings
from cuefuse.settings.schema import Settings
from cuefuse.settings.sources import FIVE_FOLDS

_LINES_OF_A_STRANGE_FAILURE = 25


def main(options: argparse.Namespace) -> int:
    _check_out(options.out)
    settings = _settings(options)
    work = (options.workdir or options.out.with_name(f"{options.out.name}.work")).absolute()
    is_new = not work.exists()
    lock = take_lock(work, "train")
    # All that the settings extend is already in them.
    config = settings.model_dump(mode="json", exclude_unset=True)
    write_text(
        file := work / ".snakemake/train.yaml",
        yaml.safe_dump(config | {"extends": []}, sort_keys=False),
    )

    is_dry = bool({"-n", "--dry-run", "--dryrun"}.intersection(options.for_snakemake))
    arguments = ["--directory", str(work), "--configfile", str(file)]
    arguments += ["--profile", options.profile] if options.profile else []
    arguments += ["--cores", str(options.cores)] if options.profile in (None, "workstation") else []
    keys = _run_quietly(arguments + options.for_snakemake, work, is_dry)
    if keys is None and is_new and not (work / "results").exists():
        shutil.rmtree(work)
    if keys is None or is_dry:
        print(f"A dry run: {options.out} was not written.\n" * is_dry, end="")
        return int(keys is None)
    results = _deliver(keys, options.out)
    lock.release()
    print((results / "summary.txt").read_text(encoding="utf-8").lstrip())
    print(f"Model:  {options.out}\nReport: {results / 'report.html'}")
    return 0


def _check_out(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out names the model's file, and {out} is a folder.")
    if out.exists() and not (out.is_file() and (not out.stat().st_size or is_our_archive(out))):
        raise InputError(f"--out would replace {out}, which is not a cuefuse model.")


def _settings(options: argparse.Namespace) -> Settings:
    images = Path(options.images).absolute()
    if not images.exists():
        raise InputError(f"{options.images} does not exist. Give class folders or a label table.")
    if "images" in read_pairs(options.config):
        raise InputError("The images are train's first argument, and no key of --config.")
    files, pairs = (
        [Path(config_file(name)) for name in options.configfile],
        [*options.config, f"images={images}"],
    )
    settings = read_settings(files, pairs, first=options.preset, preset="accurate")
    if "save_model" in settings.model_fields_set and not settings.save_model:
        raise InputError(
            "train saves a model, and save_model is null. Use `cuefuse run` to score only."
        )
    defaults = {"split": FIVE_FOLDS, "save_model": "all"}
    return settings.model_copy(
        update={k: v for k, v in defaults.items() if k not in settings.model_fields_set}
    )


def _deliver(keys: dict[str, str], out: Path) -> Path:
    """Copy the model, if the workflow's record shows it to be this run's. Return its folder."""
    for record in (Path(path) for path in keys if path.endswith("/keys/results.json")):
        files = read_json(record)["files"] if is_current(record, keys[str(record)]) else {}
        for name in (name for name in files if name.endswith("/model.cuefuse")):
            model = Path(os.path.normpath(record.parent / name))
            _check_out(out)
            with replacing(out) as partial:
                shutil.copy(model, partial)
                if file_digest(partial) != files[name]:
                    raise InputError(f"{model} changed while it was copied. Run again.")
            return model.parent
    raise InputError(f"The workflow made no model with these arguments, so {out} was not written.")


def _run_quietly(arguments: list[str], work: Path, is_dry: bool) -> dict[str, str] | None:
    """Show the events of the logger plug-in. Snakemake's own output only explains a strange end.

    Returns the key that each record of results must have, or None after a failure.
    """
    reader, writer = os.pipe()
    logger = ["--logger-cuefuse-descriptor", str(writer), "--logger", "cuefuse"]
    bar = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} jobs, {elapsed} so far, {remaining} left"
    shown: set[str] = set()
    keys: dict[str, str] = {}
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
            if "record" in event:
                keys[event["record"]] = event["key"]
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
        elif is_dry:
            output.seek(0)
            sys.stdout.writelines(output)
    return None if process.returncode else keys
