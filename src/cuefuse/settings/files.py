"""Reading configs, and laying one over another."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from cuefuse.core.errors import InputError, unknown
from cuefuse.core.validation import validated
from cuefuse.home import HOME
from cuefuse.settings.schema import Settings

# These describe the whole run, so one data set cannot have its own.
_RUN_KEYS = {"name", "extends", "images", "data", "datasets", "per_dataset"}
_RUN_KEYS |= {"tables", "figures", "claims"}

Config = dict[str, Any]


def load_settings(
    config: Mapping[str, Any], files: Sequence[Path] = (), launched_in: Path | None = None
) -> Settings:
    """Complete and check a config, which came from `files` and the command line."""
    folder = Path(files[-1]).parent if files else Path()
    given = dict(config)
    if "extends" not in given:
        given = amend(_own_experiments_or_default(given), given)
    merged = _extended(given, folder, ())
    for key in ("images", "data", "w2c"):
        if merged.get(key) is not None and (key, merged[key]) != ("w2c", "auto"):
            merged[key] = str(_located(str(merged[key]), launched_in))
    if isinstance(merged.get("table"), dict) and merged["table"].get("folder"):
        merged["table"]["folder"] = str(_located(str(merged["table"]["folder"]), launched_in))
    if merged.get("name") is None:
        merged["name"] = _default_name(merged.get("images"), files)
    settings = validated(Settings, merged)
    for dataset in settings.per_dataset:
        for_dataset(settings, dataset)
    return settings


def for_dataset(settings: Settings, dataset: str) -> Settings:
    """Apply one data set's amendments."""
    amendments = next((s for name, s in settings.per_dataset.items() if name == dataset), {})
    if shared := _RUN_KEYS & amendments.keys():
        raise InputError(f"per_dataset.{dataset}: {min(shared)} belongs to the whole run.")
    config = amend(settings.model_dump(exclude_unset=True), amendments)
    return validated(Settings, config, f"per_dataset.{dataset}")


def amend(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    """Merge mappings at any depth. What names a `type` or `channels` is whole, and replaces."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        whole = both and (key == "split" or {"type", "channels"} & value.keys())
        merged[key] = amend(merged[key], value) if both and not whole else value
    return merged


def read_config(path: Path) -> Config:
    try:
        config = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the config {path}: {error}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return config


def defines_experiments(config: Config) -> bool:
    """Tell a config with experiments of its own from one that only amends others'."""
    experiments = config.get("experiments")
    entries = experiments.values() if isinstance(experiments, Mapping) else ()
    return any(isinstance(entry, Mapping) and "channels" in entry for entry in entries)


def _own_experiments_or_default(config: Config) -> Config:
    default = read_config(HOME / "config" / "config.yaml")
    if defines_experiments(config):
        del default["experiments"], default["main"]
    return default


def _extended(config: Config, folder: Path, below: tuple[Path, ...]) -> Config:
    names = config.get("extends") or []
    base: Config = {}
    for name in names if isinstance(names, list) else str(names).split(","):
        path = _find_config(str(name).strip(), folder)
        if path in below:
            raise InputError(f"Configs extend one another in a circle, through {path}.")
        base = amend(base, _extended(read_config(path), path.parent, (*below, path)))
    # A variation must not overwrite the results of the run that it extends.
    base.pop("name", None)
    # What the newer config says holds for every data set, over the older one's exceptions.
    for dataset, amendments in base.get("per_dataset", {}).items():
        base["per_dataset"][dataset] = amend(
            amendments, {k: config[k] for k in amendments if k in config}
        )
    return amend(base, config)


def _find_config(name: str, folder: Path) -> Path:
    shipped = {path.stem: path for path in (HOME / "config").rglob("*.yaml")}
    shipped["default"] = shipped.pop("config")
    if name in shipped:
        return shipped[name]
    for path in (folder / name, Path(name)):
        if path.is_file():
            return path.resolve()
    raise InputError(f"extends: {unknown('config', name, [*shipped, 'the path of a YAML file'])}")


def _located(text: str, launched_in: Path | None) -> Path:
    """With `--directory`, a relative path may start there or where the command was typed."""
    path = Path(text).expanduser()
    return (path if path.exists() or launched_in is None else launched_in / path).absolute()


def _default_name(images: str | None, files: Sequence[Path]) -> str:
    if images:
        path = Path(images).resolve()
        name = path.stem if path.is_file() else path.name
        name = name.translate(dict.fromkeys(map(ord, "{}\\\n"), "_")).lstrip("._")[:100]
        return name if name.lower() not in ("", "reference") else "images"
    return Path(files[-1]).stem if files and Path(files[-1]).stem != "config" else "demo"
