"""Settings as text: YAML files and KEY=VALUE pairs, read alike by every command."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from cuefuse.errors import InputError

Config = dict[str, Any]

MAX_KILOBYTES, MAX_VALUES, MAX_DEPTH = 250, 100_000, 40
# These hold names and paths, in which `2024_06`, `007`, `1.10` and `no` are no numbers or truths.
_TEXT_KEYS = {"name", "images", "data", "w2c", "download_from", "exclude", "folder", "sheet"}
_TEXT_KEYS |= {"path", "label", "group", "split", "separator", "encoding", "corrections"}
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        for index, (key, value) in enumerate(pairs):
            is_text = isinstance(key, yaml.ScalarNode) and key.value in _TEXT_KEYS
            if is_text and isinstance(value, yaml.ScalarNode) and value.tag != f"{_TAG}null":
                node.value[index] = key, yaml.ScalarNode(f"{_TAG}str", value.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor(f"{_TAG}timestamp", lambda _, node: node.value)


def read_config(path: Path) -> Config:
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not an ordinary file")
        if path.stat().st_size > 1000 * MAX_KILOBYTES:
            raise ValueError(f"it is larger than the limit of {MAX_KILOBYTES} kB")
        config = _parsed(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the config {path}: {cause}.") from error
    if not isinstance(config, dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return config or {}


def read_pairs(pairs: Iterable[str]) -> Config:
    """Read `KEY=VALUE`s, in which a key may be `a.b` and a value is YAML."""
    return functools.reduce(overlaid, map(_pair, pairs), {})


def _pair(pair: str) -> Config:
    key, equals, text = pair.partition("=")
    *outer, last = key.strip().split(".")
    # The keys of these sections have a dot of their own.
    if (
        outer[:1] == ["experiments"]
        and outer[2:3] in (["set"], ["sweep"], ["choose"])
        and outer[3:]
    ):
        outer, last = outer[:3], ".".join([*outer[3:], last])
    openers = ("[", "{", "'", '"') if last in ("split", "exclude") else ("'", '"')
    try:
        if not equals:
            raise ValueError("there is no =")
        is_text = last in _TEXT_KEYS and not text.startswith(openers)
        value = text if is_text and text not in ("", "~", "null") else _parsed(text)
    except ValueError as error:
        raise InputError(f"--config takes KEY=VALUE, not '{pair}': {error}.") from error
    return functools.reduce(lambda inner, part: {part: inner}, reversed(outer), {last: value})


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    """Merge at any depth, losing only what cannot go with the changes."""
    merged = dict(base)
    for key, value in changes.items():
        earlier = merged.get(key)
        if isinstance(value, Mapping) and isinstance(earlier, Mapping):
            if value.get("type", kind := earlier.get("type")) != kind and kind:
                earlier = {}
            elif key == "split":
                earlier = {k: v for k, v in earlier.items() if k not in _rivals(value)}
            value = overlaid(earlier, value)
        merged[key] = value
    return merged


def _rivals(split: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the keys of the other way to draw splits."""
    return (
        ("train", "test") if "folds" in split else ("folds",) * bool({"train", "test"} & {*split})
    )


def _parsed(text: str | bytes) -> Any:
    """Raise a ValueError with one line for any fault."""
    try:
        loader = _Loader(text)
        if (node := loader.get_single_node()) is None:
            return None
        _count_values(node, 0, {})
        return loader.construct_document(node)
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    except Exception as error:
        # A tag such as `!!int` can raise anything.
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {error.problem}" if mark else str(error)  # type: ignore[attr-defined]
        raise ValueError(" ".join(cause.split())) from error


def _count_values(node: yaml.Node, depth: int, counted: dict[int, int]) -> int:
    """Count what anchors would unfold to, and refuse what YAML would silently drop."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or an anchor holds itself")
    if node.tag in (f"{_TAG}binary", f"{_TAG}set", f"{_TAG}pairs", f"{_TAG}omap"):
        raise ValueError(f"line {node.start_mark.line + 1}: {node.tag} is not a setting's type")
    if id(node) not in counted and not isinstance(node, yaml.ScalarNode):
        inner = node.value if isinstance(node, yaml.SequenceNode) else _values(node)
        counted[id(node)] = 1 + sum(_count_values(each, depth + 1, counted) for each in inner)
        if counted[id(node)] > MAX_VALUES:
            raise ValueError(f"it unfolds to more than the limit of {MAX_VALUES:,} values")
    return counted.get(id(node), 1)


def _values(mapping: yaml.Node) -> list[yaml.Node]:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise ValueError(f"line {line}: a key must be plain text")
        if key.tag != f"{_TAG}merge":
            if key.value in lines:
                raise ValueError(
                    f"'{key.value}' is on lines {lines[key.value]} and {line}; join them"
                )
            key.tag, lines[key.value] = f"{_TAG}str", line
    return [value for _, value in mapping.value]
