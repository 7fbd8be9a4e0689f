"""Training a model: drives the workflow, and shows only progress and notes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from tqdm import tqdm

from cuefuse.app.command import config_file, snakemake_command
from cuefuse.app.work_folder import take_lock
from cuefuse.config.documents import read_pairs
from cuefuse.config.merge import read_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import FIVE_FOLDS
from cuefuse.errors import InputError
from cuefuse.hashing import file_digest
from cuefuse.home import COMMAND_VARIABLE, PRESETS
from cuefuse.jobs.context import is_current, logged_messages
from cuefuse.storage.files import read_json, replacing, write_text
from cuefuse.storage.npz import is_our_archive
from cuefuse.storage.overwriting import check_outputs
from snakemake_logger_plugin_cuefuse import MARK

_LINES_OF_AN_UNEXPLAINED_FAILURE = 25
_ERROR = "cuefuse: error: "


@dataclass(frozen=True)
class Request:
    """As the arguments of `cuefuse train`."""

    images: Path
    out: Path
    work: Path
    preset: str | None
    configfiles: Sequence[str]
    pairs: Sequence[str]
    for_snakemake: Sequence[str]

    @property
    def is_dry(self) -> bool:
        return bool({"-n", "--dry-run", "--dryrun"}.intersection(self.for_snakemake))


def default_work_folder(out: Path) -> Path:
    return Path(f"{out.absolute()}.work")


def train_model(request: Request) -> Path | None:
    """Write the model, and return the folder of its results; None after a dry run."""
    _check_out(request.out)
    settings, work = _settings(request), request.work.absolute()
    is_new = not work.exists()
    lock = take_lock(work, "train")
    try:
        # All that the settings extend is already in them.
        config = settings.model_dump(mode="json", exclude_unset=True)
        config["extends"] = []
        write_text(file := work / ".snakemake/train.yaml", yaml.safe_dump(config, sort_keys=False))
        arguments = ["--directory", str(work), "--configfile", str(file), *request.for_snakemake]
        keys = _run_quietly(arguments, work, request.is_dry)
        return None if request.is_dry else _deliver(keys, request.out)
    except InputError:
        if is_new and not (work / "results").exists():
            shutil.rmtree(work)
        raise
    finally:
        lock.release()


def _check_out(out: Path) -> None:
    if out.suffix.lower() == ".onnx":
        raise InputError(
            f"train does not write ONNX. Name the model {out.stem}.cuefuse, and then run "
            f"`cuefuse export {out.stem}.cuefuse --out {out.name}`."
        )
    check_outputs([out], is_our_archive, "Give --out another name for the model.")


def _settings(request: Request) -> Settings:
    if not request.images.exists():
        raise InputError(f"{request.images} does not exist. Give class folders or a label table.")
    if "images" in read_pairs(request.pairs):
        raise InputError("The images are train's first argument, and no key of --config.")
    files = [Path(config_file(name)) for name in request.configfiles]
    pairs = [*request.pairs, f"images={request.images.absolute()}"]
    settings = read_settings(files, pairs, first=request.preset, default="auto")
    if not request.preset and settings.only == ["auto"]:
        _check_default_is_meant(settings, request.work)
    if "save_model" in settings.model_fields_set and not settings.save_model:
        raise InputError(
            "train saves a model, and save_model is null. Use `cuefuse run` to score only."
        )
    defaults = {"split": FIVE_FOLDS, "save_model": "all"}
    return settings.model_copy(
        update={k: v for k, v in defaults.items() if k not in settings.model_fields_set}
    )


def _check_default_is_meant(settings: Settings, work: Path) -> None:
    """Refuse settings, or frozen dictionaries, that belong to another preset than `auto`."""
    accurate = read_settings([], [], first="accurate")
    for section in ("steps", "experiments"):
        for name, written in getattr(accurate, section).items():
            if getattr(settings, section)[name] != written:
                raise InputError(
                    f"{section}.{name} belongs to another preset. Add --preset accurate."
                )
    record = work / "results" / settings.name / "run.json"
    if settings.freeze_dictionaries and record.exists():
        from cuefuse.results.run import load_run

        trained = {each.record.main for each in load_run(record.parent).datasets.values()}
        for preset in trained.intersection(PRESETS) - {"auto"}:
            raise InputError(
                f"The frozen dictionaries are another preset's. Add --preset {preset}."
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


def _run_quietly(arguments: list[str], work: Path, is_dry: bool) -> dict[str, str]:
    """Show the events of the logger plug-in. Snakemake's own output shows only after a crash.

    Returns the key that each record of results must have.
    """
    bar = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} jobs, {elapsed} so far, {remaining} left"
    told, printed = list[str](), list[str]()
    keys: dict[str, str] = {}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        subprocess.Popen(
            snakemake_command(["--logger", "cuefuse", *arguments]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            errors="replace",
            env=os.environ | {COMMAND_VARIABLE: shlex.join(sys.argv)},
        ) as process,
        tqdm(
            desc="Training", total=1, bar_format=bar, smoothing=0, leave=False, disable=None
        ) as progress,
    ):
        for line in process.stdout or ():
            text, is_event, content = line.partition(MARK)
            printed.append(text)
            event = json.loads(content) if is_event else {}
            if "record" in event:
                keys[event["record"]] = event["key"]
            if "total" in event:
                progress.total = event["total"]
                progress.update(event["done"] - progress.n)
            messages = [m for log in event.get("logs", ()) for m in logged_messages(work / log)]
            for message in filter(None, [event.get("message"), *messages]):
                if message not in told and not message.startswith(_ERROR):
                    progress.write(message, sys.stderr)
                told.append(message)
        has_failed = process.wait()
        output.seek(0)
        printed += output
        if has_failed:
            errors = (text.removeprefix(_ERROR) for text in told if text.startswith(_ERROR))
            end = "".join(printed[-_LINES_OF_AN_UNEXPLAINED_FAILURE:]).rstrip()
            raise InputError("\n".join(dict.fromkeys(errors)) or f"The workflow failed:\n{end}")
        sys.stdout.writelines(printed if is_dry else ())
    return keys
