"""Reading configs, and laying one over another."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cuefuse.config.documents import Config, read_config, read_pairs
from cuefuse.config.registry import step_class
from cuefuse.config.schema import Settings, Table
from cuefuse.config.sources import images_name
from cuefuse.errors import InputError, unknown
from cuefuse.home import HOME, PRESETS
from cuefuse.steps.validation import validated
from cuefuse.text import for_snakemake

# These describe the whole run, so one data set cannot have its own.
_RUN_KEYS = {"name", "extends", "images", "data", "datasets", "per_dataset"}
_RUN_KEYS |= {"tables", "figures", "claims", "adaptations"}

_NETWORKS = ("network", "pretrained")
_HANDMADE = {"fast", "accurate", "texture"}
_RIVALS = {"folds": ("train", "test"), "train": ("folds",), "test": ("folds",)}
_LONGEST_PATH = 4096
_DEFAULT = HOME / "config" / "config.yaml"
# snakedeploy copies the default here, and has the user's Snakefile declare it.
_DEPLOYED = Path("config/config.yaml")

_EVERYWHERE = {"datasets": None}


def read_settings(
    files: Sequence[Path],
    pairs: Sequence[str],
    launched_in: Path | None = None,
    first: str | None = None,
    default: str = "default",
) -> Settings:
    """Read config files and KEY=VALUE pairs, which extend `first` before all else."""
    if default == "default" and files and files[0] == _DEPLOYED:
        default, files = str(_DEPLOYED), files[1:]
    given = functools.reduce(amend, [*map(read_config, files), read_pairs(pairs)])
    if first:
        given["extends"] = [first, *_extends(given)]
    return load_settings(given, files, launched_in, default)


def load_settings(
    config: Mapping[str, Any],
    files: Sequence[Path] = (),
    launched_in: Path | None = None,
    default: str = "default",
) -> Settings:
    """Complete and check a config, which came from `files` and the command line."""
    merged = _completed(dict(config), _folder(files), default)
    for key in ("images", "corrections", "data", "w2c"):
        if merged.get(key) is not None and (key, merged[key]) != ("w2c", "auto"):
            merged[key] = str(_located(str(merged[key]), launched_in))
    if isinstance(merged.get("table"), dict) and merged["table"].get("folder"):
        merged["table"]["folder"] = str(_located(str(merged["table"]["folder"]), launched_in))
    for step in merged["steps"].values() if isinstance(merged.get("steps"), dict) else ():
        if isinstance(step, dict) and step.get("type") in _NETWORKS and step.get("model"):
            # Jobs run in the work folder, where a relative folder would pass for a name on the hub.
            folder = _located(str(step["model"]), launched_in)
            step |= {"model": str(folder)} if os.path.isdir(folder) else {}  # noqa: PTH112
    if merged.get("name") is None:
        merged["name"] = _default_name(merged.get("images"), files)
    settings = validated(Settings, merged)
    for dataset in settings.per_dataset:
        for_dataset(settings, dataset)
    return for_own_images(settings, images_name(settings.images)) if settings.images else settings


def for_dataset(settings: Settings, dataset: str) -> Settings:
    """Apply one data set's amendments."""
    amendments = next((s for name, s in settings.per_dataset.items() if name == dataset), {})
    if shared := _RUN_KEYS & amendments.keys():
        raise InputError(f"per_dataset.{dataset}: {min(shared)} belongs to the whole run.")
    config = amend(settings.model_dump(exclude_unset=True), amendments)
    return validated(Settings, config, f"per_dataset.{dataset}")


def amend(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    """Merge mappings at any depth. What names a `type` or `channels` is whole, and replaces."""
    merged = {
        key: value for key, value in base.items() if key != "add_rows" or "rows" not in changes
    }
    for key, value in changes.items():
        earlier = merged.get(key)
        if key == "add_rows" and isinstance(value, list) and isinstance(earlier, list):
            value = earlier + value
        if isinstance(value, Mapping) and isinstance(earlier, Mapping):
            # A split is drawn by folds or by counts, and naming one way drops the other.
            rivals = {r for name in value for r in _RIVALS.get(name, ())} if key == "split" else ()
            selected = {name: each for name, each in earlier.items() if name not in rivals}
            value = value if {"type", "channels"} & value.keys() else amend(selected, value)
        merged[key] = value
    return merged


def defines_experiments(config: Config) -> bool:
    """Tell a config with experiments of its own from one that only amends others'."""
    experiments = config.get("experiments")
    entries = experiments.values() if isinstance(experiments, Mapping) else ()
    return any(
        isinstance(entry, Mapping) and {"channels", "among"} & entry.keys() for entry in entries
    )


def _completed(given: Config, folder: Path, default: str) -> Config:
    """Lay a config over what it extends, and that over the default unless one starts afresh."""
    merged, is_complete = _extended(given, folder, ())
    if merged.get("one_class") and not _is_one_class(merged.get("classifier")):
        # The one-class config takes the presets' place, without a network if they have none.
        names = _extends(given)
        first = "one_class_handmade" if set(names) & _HANDMADE else "one_class"
        given = ({"tiles": True} if "detail" in names else {}) | given
        given = given | {"extends": [first, *(name for name in names if name not in PRESETS)]}
        merged, is_complete = _extended(given, folder, ())
    if is_complete:
        return merged
    has_own = defines_experiments(merged)
    # A preset's steps would be of no use to a config's own experiments.
    file = _find_config("default" if has_own and default in PRESETS else default, Path())
    base = _extended(read_config(file), file.parent, (file,))[0]
    if has_own:
        base = {key: value for key, value in base.items() if key not in ("experiments", "main")}
    return amend(base, merged)


def _extended(config: Config, folder: Path, below: tuple[Path, ...]) -> tuple[Config, bool]:
    names, base = _extends(config), Config()
    is_complete = ("extends" in config and not names) or below[-1:] == (_DEFAULT,)
    for name in names:
        path = _find_config(name, folder)
        if path in below:
            raise InputError(f"Configs extend one another in a circle, through {path}.")
        parent, is_parent_complete = _extended(read_config(path), path.parent, (*below, path))
        base, is_complete = amend(base, parent), is_complete or is_parent_complete
    # A variation must not overwrite the results of the run that it extends.
    base.pop("name", None)
    # What the newer config says holds for every data set, over the older one's exceptions.
    exceptions = base.get("per_dataset")
    for dataset, amendments in exceptions.items() if isinstance(exceptions, dict) else ():
        if isinstance(amendments, dict):
            newer = {key: config[key] for key in amendments if key in config}
            base["per_dataset"] = base["per_dataset"] | {dataset: amend(amendments, newer)}
    if names and not (below and below[-1].is_relative_to(HOME / "config")):
        _check_inherited(base, config)
    return amend(base, config), is_complete


def _check_inherited(base: Config, config: Config) -> None:
    """Refuse to drop or extend what is not there, and say where inherited rows are replaced."""
    for section in ("tables", "figures", "locations"):
        inherited, given = base.get(section) or {}, config.get(section)
        for name, entry in given.items() if isinstance(given, dict) else ():
            keys = entry.keys() if isinstance(entry, dict) else set()
            if name not in inherited and (
                entry is None or keys & {"rows", "add_rows"} == {"add_rows"}
            ):
                raise InputError(f"{section}: {unknown('inherited entry', name, inherited)}")
            if "rows" in keys and isinstance(old := inherited.get(name), dict) and old.get("rows"):
                logging.getLogger("cuefuse.workflow").warning(
                    "cuefuse: tables.%s.rows replaces the inherited rows; add_rows keeps them.",
                    name,
                )


def _extends(config: Config) -> list[str]:
    names = config.get("extends") or []
    return [
        str(name).strip() for name in (names if isinstance(names, list) else str(names).split(","))
    ]


def _folder(files: Sequence[Path]) -> Path:
    return Path(files[-1]).parent if files else Path()


def _find_config(name: str, folder: Path) -> Path:
    shipped = {path.stem: path for path in (HOME / "config").rglob("*.yaml")}
    shipped["default"] = shipped.pop("config")
    if name in shipped:
        return shipped[name]
    for path in (folder / name, Path(name)):
        if os.path.isfile(path):  # noqa: PTH113
            return path.resolve()
    raise InputError(f"extends: {unknown('config', name, [*shipped, 'the path of a YAML file'])}")


def _located(text: str, launched_in: Path | None) -> Path:
    """With `--directory`, a relative path may start there or where the command was typed."""
    if "\0" in text or len(text) > _LONGEST_PATH:
        raise InputError(f"{text[:60]!r} cannot be a path.")
    # Unlike Path's methods, these raise on no name.
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    return (path if os.path.lexists(path) or launched_in is None else launched_in / path).absolute()


def _default_name(images: str | None, files: Sequence[Path]) -> str:
    if images:
        name = for_snakemake(images_name(images)).lstrip("._")[:100]
        return name if name.lower() not in ("", "reference") else "images"
    return Path(files[-1]).stem if files and Path(files[-1]).stem != "config" else "demo"


def for_own_images(settings: Settings, name: str) -> Settings:
    """Run every experiment, claim and figure on the images, and drop what a paper printed."""
    sections = {
        "experiments": {
            n: e.model_copy(update=_EVERYWHERE) for n, e in settings.experiments.items()
        },
        "figures": {n: f.model_copy(update=_EVERYWHERE) for n, f in settings.figures.items()},
        "claims": [claim.model_copy(update=_EVERYWHERE) for claim in settings.claims],
        "tables": {n: _without_paper(table, name) for n, table in settings.tables.items()},
    }
    return settings.model_copy(update={key: new for key, new in sections.items() if new})


def _without_paper(table: Table, name: str) -> Table:
    """The paper's layout goes too, since its cells give another data set's settings."""
    if not any(row.paper for row in table.rows):
        return table
    rows = [row.model_dump(include={"experiment", "label", "ours"}) for row in table.rows]
    selected = table.model_dump(include={"metric", "contest", "across"})
    return Table(title=f"{table.title}: the same methods on {name}", rows=rows, **selected)


def _is_one_class(classifier: Any) -> bool:
    """Ask the type that a config's `classifier` names. The schema refuses a wrong entry later."""
    name = classifier.get("type") if isinstance(classifier, Mapping) else None
    return isinstance(name, str) and getattr(step_class(name), "is_one_class", False)
