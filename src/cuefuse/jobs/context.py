"""What every job's script does around its work."""

import itertools
import logging
import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from cuefuse._native.memory import peak_megabytes, tune_memory
from cuefuse._native.threads import in_batches, without_blas_threads
from cuefuse.config.registry import from_settings
from cuefuse.errors import InputError
from cuefuse.hashing import file_digest
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.storage.files import DamagedFileError, read_json, write_json

Item = TypeVar("Item")
Result = TypeVar("Result")

#: The main process's messages. Below warnings are the events that only `cuefuse train` follows.
main_logger = logging.getLogger("cuefuse.workflow")
main_logger.setLevel(logging.INFO)
main_logger.addHandler(_shown := logging.StreamHandler())
_shown.setLevel(logging.WARNING)
main_logger.propagate = False


def _preprocessing(param: list[Any]) -> tuple[WorkingSize, PixelRule]:
    return WorkingSize(*param[0]), PixelRule.model_validate(param[1])


_DECODE: dict[str, Callable[[Any], Any]] = {"step": from_settings, "preprocessing": _preprocessing}


@contextmanager
def job(snakemake: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the inputs as lists of paths, the outputs as paths, and the params with `step` built.

    Keep a log, and turn a failure into one message. Lines for the user start `cuefuse: `.
    """
    tune_memory()
    # Users' steps may lie in the working folder.
    sys.path.append(str(Path.cwd()))
    logger, shown = logging.getLogger("cuefuse"), logging.StreamHandler()
    try:
        log = snakemake.log[0]
        logging.basicConfig(filename=log, filemode="w", format="%(message)s", encoding="utf-8")
        shown.setLevel(logging.WARNING)
        logger.addHandler(shown)
        logger.setLevel(logging.INFO)
        logger.info("Started")
        # Snakemake fails a job whose output is older than an input, even an ancient one.
        for file in paths(snakemake.input):
            if file.stat().st_mtime > time.time():
                file.touch()
        with warnings.catch_warnings(record=True) as caught:
            inputs = {name: paths(files) for name, files in snakemake.input.items()}
            outputs = {name: Path(file) for name, file in snakemake.output.items() if file}
            params = dict(snakemake.params.items())
            params |= {name: _DECODE[name](params[name]) for name in _DECODE.keys() & params}
            yield SimpleNamespace(**inputs), SimpleNamespace(**outputs), SimpleNamespace(**params)
            if "key" in outputs:
                _record_key(outputs.pop("key"), params["key"], outputs.values())
        for kind, text in dict.fromkeys((w.category.__name__, str(w.message)) for w in caught):
            if kind == "ConvergenceWarning":
                logger.warning("cuefuse: %s", text)
            else:
                logger.info("%s: %s", kind, text)
        logger.info("Finished, with a peak of %d MB", peak_megabytes())
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        logger.info("Failed", exc_info=True)
        logger.error("cuefuse: error: %s", cause)
        sys.exit(1)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Spread images over a job's threads, a few at a time. Results do not depend on how many."""
    if threads == 1:
        yield from map(work, items)
        return
    with without_blas_threads():
        yield from itertools.chain.from_iterable(in_batches(work, items, threads))


def logged_messages(log: Path) -> list[str]:
    """Return what a job had to tell the user. A message's further lines are indented."""
    text = log.read_text("utf-8", "replace") if log.is_file() else ""
    return re.findall(r"^cuefuse: .*(?:\n  .*)*", text, re.MULTILINE)


def paths(files: Iterable[str]) -> list[Path]:
    return list(map(Path, files))


def _record_key(record: Path, key: str, files: Iterable[Path]) -> None:
    """Note for which settings and data the results at fixed paths were written."""
    hashes = {os.path.relpath(file, record.parent): file_digest(file) for file in files}
    write_json(record, {"key": key, "files": hashes})


def is_current(record: Path, key: str) -> bool:
    """Tell by content, since dates survive neither copying nor a skewed clock."""
    try:
        noted = read_json(record)
        hashes = {
            name: file_digest(Path(os.path.normpath(record.parent / name)))
            for name in noted["files"]
        }
    except (OSError, DamagedFileError):
        return False
    return noted == {"key": key, "files": hashes}
