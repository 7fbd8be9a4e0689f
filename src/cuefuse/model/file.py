"""A model's file. It is data, and may be a stranger's: nothing in it is believed unchecked."""

import io
import json
import logging
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
from pydantic import Field, NonNegativeInt, ValidationError, model_validator

from cuefuse import migrations
from cuefuse.config.registry import (
    as_settings,
    check_module,
    from_settings,
    nested_steps,
    step_class,
)
from cuefuse.config.schema import Side
from cuefuse.errors import InputError
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.model.decision import DecisionRule
from cuefuse.model.neighbours import NeighbourIndex
from cuefuse.model.operating_point import HeldOutScores
from cuefuse.model.predictor import Predictor
from cuefuse.model.states import check_held_out, check_records, check_states
from cuefuse.model.training_record import TrainingRecord
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import State, Step
from cuefuse.steps.validation import Section
from cuefuse.storage.files import check_version
from cuefuse.storage.npz import read_arrays, write_arrays
from cuefuse.text import for_terminal

MAX_ARRAYS, MAX_STEPS, MAX_SETTINGS_MEGABYTES = 10_000, 5000, 20
# Our own files are not compressed at all.
_MOST_INFLATION, _FREE_INFLATION_BYTES = 4, 64_000_000
# Settings that a step would otherwise fill in by reading whatever path or address the file names.
_FILLED_IN: dict[str, dict[str, Any]] = {
    "colour_names": {"table_hash": "saved"},
    "pretrained": {"model_hash": "saved", "width": 1, "patch": 1},
    "network": {"model_hash": "saved", "width": 1, "patch": 1},
}

logger = logging.getLogger("cuefuse.model")


class _Place(Section):
    state: str
    name: str | None


class _About(Section):
    classifier: dict[str, Any]
    #: By place in the graph, since a later version may give the same step another key.
    steps: list[_Place] = Field(max_length=MAX_STEPS)
    classes: list[str] = Field(min_length=1)
    multilabel: bool
    size: tuple[Side, bool] | tuple[Side, bool, NonNegativeInt]
    pixels: PixelRule
    class_values: list[bool | int | float | str] | None = None

    @model_validator(mode="after")
    def _values_are_the_classes(self) -> Self:
        if self.class_values and list(map(str, self.class_values)) != self.classes:
            raise ValueError("its classes and their values differ")
        return self


def write_model(path: Path, predictor: Predictor) -> None:
    steps = list(_graph(predictor.classifier))
    about = {
        "classifier": _without_paths(as_settings(predictor.classifier)),
        "steps": [{"state": s.key, "name": predictor.step_names.get(s.key)} for s in steps],
        "classes": list(predictor.classes),
        "multilabel": predictor.multilabel,
        "size": predictor.size,
        "class_values": predictor.class_values,
        "pixels": predictor.pixels.model_dump(mode="json"),
    }
    groups = {"model": {"about": np.array(json.dumps(about))}, "calibration": predictor.calibration}
    groups |= {step.key: predictor.states.get(step.key, {}) for step in steps}
    groups["store"] = predictor.neighbours.state if predictor.neighbours else {}
    groups["seen"] = {} if predictor.seen is None else {"hashes": predictor.seen}
    groups["held_out"] = vars(predictor.held_out) if predictor.held_out else {}
    write_arrays(path, [*groups.items(), *_origin_group(predictor.origin)])


def _without_paths(classifier: dict[str, Any]) -> dict[str, Any]:
    """A step that was read from the user's disk is known by its hash, and the model holds it."""
    for step in nested_steps(classifier):
        for name in ("model", "table"):
            if step.get(name) and step.get(f"{name}_hash") not in (None, "saved"):
                step[name] = step[f"{name}_hash"]
    return classifier


def copy_model(source: Path, target: Path, origin: TrainingRecord) -> None:
    """Add to an exported model its origin, which its job did not know."""
    write_arrays(target, _origin_group(origin), after=source)


def _origin_group(origin: TrainingRecord | None) -> list[tuple[str, State]]:
    if origin is None:
        return []
    return [("origin", {"json": np.frombuffer(json.dumps(origin.model_dump()).encode(), np.uint8)})]


class Summary(NamedTuple):
    """What a model's file says of itself."""

    format: int
    classes: list[str]
    multilabel: bool
    #: The names of its steps, and the modules that opening it imports for steps of its own.
    steps: list[str]
    modules: list[str]
    origin: TrainingRecord | None


def read_model(path: Path) -> Predictor:
    with _opened(path) as groups:
        return _predictor(groups, path)


def read_rule(path: Path) -> DecisionRule:
    """Read only how a model decides, from a file that this run's own job wrote."""
    about = _About.model_validate_json(read_arrays(path, "model")["about"].item())
    neighbours = read_arrays(path, "store")
    return DecisionRule(
        classes=about.classes,
        multilabel=about.multilabel,
        is_one_class=cast(Classifier, step_class(about.classifier["type"])).is_one_class,
        calibration=read_arrays(path, "calibration"),
        held_out=HeldOutScores(**read_arrays(path, "held_out")),
        neighbours=NeighbourIndex(**neighbours) if neighbours else None,
    )


def read_summary(path: Path) -> Summary:
    """Build no step, and so import nothing that the file names."""
    with _opened(path) as groups:
        about = _about(groups)
        names = list(dict.fromkeys(place.name for place in about.steps if place.name))
        return Summary(
            format=int(groups["format"][""]),
            classes=about.classes,
            multilabel=about.multilabel,
            steps=names,
            modules=_modules(about),
            origin=_origin(groups),
        )


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, State]]:
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not an ordinary file.")
        with path.open("rb") as file:
            yield _groups(zipfile.ZipFile(file), path)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = for_terminal(f"its {'.'.join(map(str, fault['loc']))}: {fault['msg']}")
        raise InputError(f"Cannot read the model {path}: {cause}.") from error
    except (InputError, FileNotFoundError, PermissionError) as error:
        cause = for_terminal(getattr(error, "strerror", None) or str(error))
        raise InputError(f"Cannot read the model {path}: {cause.removesuffix('.')}.") from error
    except Exception as error:
        # One flipped bit can raise anything, from the archive, an array's header or JSON.
        raise InputError(f"{path} is not a cuefuse model, or is damaged.") from error


def _groups(archive: zipfile.ZipFile, path: Path) -> dict[str, State]:
    members = archive.infolist()
    if len(members) > MAX_ARRAYS:
        raise InputError(f"it has more than the limit of {MAX_ARRAYS:,} arrays.")
    most = max(_FREE_INFLATION_BYTES, _MOST_INFLATION * path.stat().st_size)
    if sum(member.file_size for member in members) > most:
        raise InputError(f"it unpacks to more than the limit of {_MOST_INFLATION} times its size.")
    if archive.getinfo("model/about.npy").file_size > MAX_SETTINGS_MEGABYTES * 1e6:
        raise InputError(f"its settings pass the limit of {MAX_SETTINGS_MEGABYTES} MB.")
    groups: dict[str, State] = defaultdict(dict)
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        group, _, name = member.filename.removesuffix(".npy").partition("/")
        # To its stated end, where the checksum is compared, and no further.
        with archive.open(member) as file:
            groups[group][name] = _array(file.read(member.file_size))
    check_version(path, int(groups["format"][""]))
    return groups


def _array(content: bytes) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    # NumPy would hand on characters that do not exist.
    codes = np.frombuffer(array.tobytes(), np.uint32) if array.dtype.kind == "U" else np.zeros(1)
    if not array.itemsize or codes.max(initial=0) > sys.maxunicode:
        raise zipfile.BadZipFile
    return array


def _about(groups: dict[str, State]) -> _About:
    about, version = json.loads(groups["model"]["about"].item()), int(groups["format"][""])
    return _About.model_validate(migrations.model_settings(about, groups, version))


def _origin(groups: dict[str, State]) -> TrainingRecord | None:
    if not groups["origin"]:
        return None
    stored, version = json.loads(groups["origin"]["json"].tobytes()), int(groups["format"][""])
    return TrainingRecord.model_validate(migrations.model_origin(stored, version))


def _modules(about: _About) -> list[str]:
    kinds = (each["type"] for each in nested_steps(about.classifier))
    return sorted({kind.partition(":")[0] for kind in kinds if ":" in kind})


def _predictor(groups: dict[str, State], path: Path) -> Predictor:
    about = _about(groups)
    settings = list(nested_steps(about.classifier))
    if len(settings) > MAX_STEPS:
        raise InputError(f"it has more than the limit of {MAX_STEPS:,} steps.")
    for module in _modules(about):
        check_module(module)
    for module in _modules(about):
        logger.warning(
            "cuefuse: %s has a step of its own, and imports the module %a.", path, module
        )
    for each in settings:
        for key, stand_in in _FILLED_IN.get(each["type"], {}).items():
            each[key] = each.get(key) or stand_in

    classifier, size = from_settings(about.classifier), WorkingSize(*about.size)
    if not isinstance(classifier, Classifier):
        raise InputError("it holds no classifier.")
    steps = list(_graph(classifier))
    places = {step.key: place for step, place in zip(steps, about.steps, strict=True)}
    for step in steps if size.enlarge else ():
        step.check_image_size(size.long_side, size.long_side // 2)
    states = {key: groups[place.state] for key, place in places.items()}
    states = migrations.model_states(steps, states, version := int(groups["format"][""]))
    check_states(steps, states, groups["calibration"], len(about.classes))
    check_records(groups["store"], groups["seen"], classifier, len(about.classes))
    check_held_out(groups["held_out"], len(about.classes))
    return Predictor(
        classifier=classifier,
        states=states,
        calibration=groups["calibration"],
        classes=about.classes,
        multilabel=about.multilabel,
        size=migrations.working_size(size, classifier, version),
        step_names={key: place.name for key, place in places.items() if place.name},
        pixels=migrations.pixel_rule(about.pixels),
        neighbours=NeighbourIndex(**groups["store"]) if groups["store"] else None,
        seen=groups["seen"].get("hashes"),
        origin=_origin(groups),
        held_out=HeldOutScores(**groups["held_out"]) if groups["held_out"] else None,
        class_values=about.class_values,
        training_images=migrations.training_images(groups, about.classes, version),
    )


def _graph(step: Step) -> Iterator[Step]:
    yield step
    for source in step.inputs:
        yield from _graph(source)
