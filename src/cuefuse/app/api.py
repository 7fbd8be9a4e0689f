"""`train`, for Python. It hands what it is given to the workflow as files."""

import csv
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.app.trainer import Request, default_work_folder, train_model
from cuefuse.app.work_folder import take_lock
from cuefuse.datasets.columns import label_heading, path_heading
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.errors import InputError, unknown
from cuefuse.home import PRESETS
from cuefuse.images.loading import ImageLike, UnreadableImageError, save_image
from cuefuse.model.trained import Model, several
from cuefuse.steps.validation import validated

PathLike = str | os.PathLike[str]


def train(
    images: PathLike | pd.DataFrame | Iterable[ImageLike],
    labels: Iterable[Any] | None = None,
    *,
    preset: str | None = None,
    out: PathLike | None = None,
    workdir: PathLike | None = None,
    cores: int | None = None,
    **settings: Any,
) -> Model:
    """Score a classifier and fit it to all the images, as `cuefuse train` does.

    Parameters
    ----------
    images : path, DataFrame, or sequence of images
        Class folders or a label table; a frame with such a table's columns; or, with `labels`,
        whatever `Model.predict` takes.
    labels : sequence, optional
        Each image's class, or its list of classes. If they are numbers, so are the answers.
    preset : str, optional
        By default "auto".
    out : path, optional
        Where to save the model.
    workdir : path, optional
        For the cache and the report. By default `out` with ".work" added; without either, nothing
        is saved.
    cores : int, optional
        By default all.
    **settings
        Any keys of a config, such as `splits=1` or `table={"label": "species"}`.

    Raises
    ------
    ValueError
        For a mistake in the images, labels or settings, which it names.
    """
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if cores is not None and (not isinstance(cores, int | np.integer) or cores < 1):
        raise InputError(f"cores must be a whole number from 1 up, not {cores!r}.")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(out or Path(scratch, "model")).expanduser()
        work = Path(workdir).expanduser() if workdir else default_work_folder(file)
        if isinstance(images, str | os.PathLike):
            if labels is not None:
                raise InputError(
                    f"{images} brings its own labels. With labels, give a list of images."
                )
            return _trained(Path(images).expanduser(), file, work, preset, cores, settings)
        lock = take_lock(work, "train")
        try:
            # Named alike each time, so that the cache of an earlier call serves again.
            shutil.rmtree(folder := work / ".snakemake/given", ignore_errors=True)
            folder.mkdir()
            labels = list(labels) if isinstance(labels, Iterator) else _flat(labels)
            table = _write_table(images, labels, folder / "images.csv", settings.get("table") or {})
            settings |= {"table": table}
            model = _trained(folder / "images.csv", file, work, preset, cores, settings)
            if isinstance(images, pd.DataFrame):
                named = validated(LabelTableSettings, table, "table")
                labels = images.get(label_heading(list(map(str, images)), named))
            return model if labels is None else _with_numbers(model, labels, file)
        finally:
            lock.release()


def _trained(
    images: Path,
    out: Path,
    work: Path,
    preset: str | None,
    cores: int | None,
    settings: dict[str, Any],
) -> Model:
    pairs = [
        f"{key}={json.dumps(value, ensure_ascii=False, default=_plain)}"
        for key, value in settings.items()
    ]
    train_model(Request(images, out, work, preset, (), pairs, ["--cores", str(cores or "all")]))
    model = Model.load(out, work)
    # Read now, since the work folder may be a temporary one.
    _ = model.training_images
    return model


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | os.PathLike):
        return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()
    raise InputError(f"A setting cannot be {value!r}; give text, numbers, lists or dicts.")


def _write_table(images: Any, labels: Any, file: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    """Write a label table, and return the settings under which it is read as it was meant."""
    frame, columns = pd.DataFrame(), {}
    known = {key: value for key, value in table.items() if key != "folder"}
    if isinstance(images, pd.DataFrame):
        frame = images.rename(columns=str)
        named = validated(LabelTableSettings, known, "table")
        path, label = (find(list(frame), named) or "" for find in (path_heading, label_heading))
        # The images themselves win over a column of their names.
        held = [
            name
            for name in frame
            if not all(isinstance(c, str | os.PathLike) for c in frame[name][:1])
        ]
        if (holder := path_heading(held, named)) and frame[holder].dtype == object:
            path = known["path"] = holder
        if labels is not None or not path or len(frame.columns) < 2:
            raise InputError(
                f"A frame needs the columns '{named.path}' and '{named.label}', and no labels."
            )
        images, labels = list(frame[path]), frame.get(label)
    else:
        path, label = table.get("path", "path"), table.get("label", "label")
    # Without a column of labels, a frame may have one for each class.
    if label:
        columns[label], multilabel = _label_cells(labels)
        known = {"multilabel": multilabel} | known
    start = Path(table.get("folder") or "")
    sources = images if len(frame.columns) else several(images)
    paths = [_as_file(source, file.parent, n, start) for n, source in enumerate(sources)]
    if len(paths) != len(columns.get(label, paths)) or not paths:
        raise InputError(f"There are {len(paths)} images and {len(columns.get(label, ()))} labels.")
    frame.assign(**{path: paths}, **columns).to_csv(file, index=False, quoting=csv.QUOTE_ALL)
    return known


def _as_file(source: Any, folder: Path, index: int, start: Path) -> str:
    # As Hugging Face holds an image.
    if isinstance(source, Mapping):
        source = source.get("bytes") or source.get("path")
    if isinstance(source, str | os.PathLike):
        if not (path := start / Path(source).expanduser()).is_file():
            raise InputError(f"Image {index}: {path} is no file.")
        return str(path.absolute())
    try:
        return save_image(source, folder / str(index)).name
    except UnreadableImageError as error:
        raise InputError(f"Image {index}: {str(error).partition(': ')[2]}") from error


def _flat(labels: Any) -> Any:
    """A single column is a sequence of classes, as in scikit-learn."""
    is_column = getattr(labels, "ndim", 1) == 2 and labels.shape[1] == 1
    return np.asarray(labels)[:, 0] if is_column else labels


def _with_numbers(model: Model, labels: Any, out: Path) -> Model:
    """Where the classes were given as numbers, the model answers with those."""
    entries = (
        each if isinstance(each, list | tuple | set | frozenset | np.ndarray) else [each]
        for each in labels
    )
    values = {
        str(v): v.item() if isinstance(v, np.generic) else v for each in entries for v in each
    }
    if all(isinstance(value, int | float) for value in values.values()):
        model.classes = [values.get(name, name) for name in model.classes]
        model.save(out)
    return model


def _label_cells(labels: Any) -> tuple[list[str], bool]:
    """Return each image's cell, and whether the cells hold lists."""
    if labels is None or isinstance(labels, str | Mapping) or not isinstance(labels, Iterable):
        raise InputError("labels must be a sequence with an entry for each image.")
    entries = [] if getattr(labels, "ndim", 1) > 1 else list(labels)
    are_lists = [
        isinstance(entry, list | tuple | set | frozenset | np.ndarray) for entry in entries
    ]
    lists = [
        list(entry) if is_list else [entry]
        for entry, is_list in zip(entries, are_lists, strict=True)
    ]
    is_marks = any(are_lists) and len({*map(len, lists)}) == 1 and len(lists[0]) > 1
    if getattr(labels, "ndim", 1) > 1 or (is_marks and all(v in (0, 1) for e in lists for v in e)):
        raise InputError("labels is a matrix. Give each image's class, or its list of classes.")
    for index, names in enumerate(lists):
        if any(pd.isna(name) is True or not str(name).strip() for name in names):
            raise InputError(f"Image {index} has no label.")
    if not any(are_lists):
        return [str(name) for (name,) in lists], False
    return [json.dumps(sorted(map(str, names)), ensure_ascii=False) for names in lists], True
